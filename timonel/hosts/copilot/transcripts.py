"""Copilot CLI's past conversations: a file of JSON lines for each, which also holds its subagents."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from timonel.hosts.base import Env
from timonel.hosts.copilot.host import COPILOT, FROM_HOST, TRANSCRIPT, arguments_of, call_result, find_home
from timonel.hosts.events import HookEvent, Moment, Origin
from timonel.hosts.payloads import Payload, at, folder, mapping, text
from timonel.hosts.replies import SENT_BACK
from timonel.hosts.transcripts import Step, StepMaker, Transcript, line_files
from timonel.settings.places import Places

# The transcript has the model's names for tools, and hooks get these.
_HOOK_NAMES = {
    "bash": "Bash",
    "create": "Write",
    "edit": "Edit",
    "apply_patch": "Edit",
    "view": "Read",
    "grep": "Grep",
    "rg": "Grep",
    "glob": "Glob",
    "task": "Agent",
    "web_fetch": "WebFetch",
}


def find(places: Places, env: Env, paths: Sequence[Path]) -> list[Transcript]:
    own = sorted(find_home(places, env).folder.glob(TRANSCRIPT.format("*")))
    return line_files(paths, own, _read, lambda row: row.get("type") == "session.start")


def _read(path: Path) -> Iterator[Step | None]:
    stop_reason = ""

    def steps(past: StepMaker, row: Payload) -> Iterator[Step]:
        nonlocal stop_reason
        data, parent = mapping(row, "data"), past.event.session_id if row.get("agentId") else ""
        if data.get("hookType") == "agentStop":
            stop_reason = text(mapping(data, "output"), "reason")
        origin = Origin.SUBAGENT if parent else Origin.PERSON
        past.event = replace(past.event, origin=origin, parent_session_id=parent)
        return _steps(past, text(row, "type"), data, stop_reason)

    return StepMaker(HookEvent(Moment.TURN_START, COPILOT.name, path.parent.name)).read(path, steps)


def _steps(past: StepMaker, kind: str, data: Payload, stop_reason: str) -> Iterator[Step]:
    said, call_id = text(data, "content"), text(data, "toolCallId")
    match kind:
        case "session.start" | "session.resume" | "session.context_changed":
            context = mapping(data, "context") or data
            past.update(session_id=text(data, "sessionId"), folder=folder(context))
            past.branch = text(context, "branch")
        case "session.compaction_complete":
            yield past.step(Moment.COMPACTED)
        case "user.message" if SENT_BACK not in said:
            is_typed = not data.get("source") and said != stop_reason and not said.startswith(FROM_HOST)
            yield from past.prompt(said, is_typed=is_typed)
        case "assistant.message" if not data.get("toolRequests"):
            yield from past.answer(said)
        case "tool.execution_start":
            tool = text(data, "toolName")
            past.begin_call(call_id, _HOOK_NAMES.get(tool, tool), arguments_of(data, "arguments"))
        case "tool.execution_complete":
            failed = not data.get("success") or bool(at(data, "shellExecution", "exitCode"))
            refused = at(data, "error", "code") in ("denied", "rejected")
            result = text(mapping(data, "result"), "content")
            ended = call_result(past.tool_of(call_id), result, is_error=failed)
            ended["failed"] = failed or ended.get("in_background", False)  # its status is on record here
            yield from past.end_call(call_id, refused=refused, **ended)
