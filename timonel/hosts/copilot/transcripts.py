"""Copilot CLI's past conversations: a file of JSON lines for each, which also holds its subagents."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from timonel.hosts.copilot.home import CopilotHome
from timonel.hosts.copilot.tools import arguments_of
from timonel.hosts.copilot.translate import FROM_HOST, HOST, shell_result
from timonel.hosts.events import HookEvent, Moment, Origin
from timonel.hosts.guarded import at
from timonel.hosts.payloads import Payload, folder, mapping, text
from timonel.hosts.prompt_host import SENT_BACK
from timonel.hosts.step_maker import StepMaker, line_files
from timonel.hosts.transcripts import Step, Transcript, json_lines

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


def transcripts(home: CopilotHome, paths: Sequence[Path]) -> list[Transcript]:
    own = sorted(home.folder.glob("session-state/*/events.jsonl"))
    return line_files(paths, "*.jsonl", lambda row: row.get("type") == "session.start", _read, otherwise=own)


def _read(path: Path) -> Iterator[Step | None]:
    past, stop_reason = StepMaker(HookEvent(Moment.TURN_START, HOST, path.parent.name)), ""
    with path.open("rb") as file:
        for row in json_lines(file):
            if row is None:
                yield None
                continue
            data = mapping(row, "data")
            if data.get("hookType") == "agentStop":
                stop_reason = text(mapping(data, "output"), "reason")
            past.set_time(row)
            parent = past.event.session_id if row.get("agentId") else ""
            origin = Origin.SUBAGENT if parent else Origin.PERSON
            past.event = replace(past.event, origin=origin, parent_session_id=parent)
            yield from _steps(past, text(row, "type"), data, stop_reason)
    yield from past.unanswered()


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
            is_shell = past.tool_of(call_id) == "Bash"
            ended = shell_result(text(mapping(data, "result"), "content")) if is_shell else {}
            ended["failed"] = failed or ended.get("in_background", False)
            yield from past.end_call(call_id, refused=refused, **ended)
