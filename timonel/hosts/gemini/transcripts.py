"""Gemini CLI's past conversations: a file of JSON lines for each, and for each subagent."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from timonel.hosts.base import Env
from timonel.hosts.events import HookEvent, Moment, Origin
from timonel.hosts.gemini.host import GEMINI, call_result, find_home, without_context
from timonel.hosts.payloads import Payload, at, mapping, records, text, text_parts
from timonel.hosts.replies import SENT_BACK
from timonel.hosts.transcripts import Step, StepMaker, Transcript, line_files, read_lines
from timonel.settings.places import Places

_REFUSALS = ("Tool execution blocked", "Tool execution denied")


def find(places: Places, env: Env, paths: Sequence[Path]) -> list[Transcript]:
    own = sorted(find_home(places, env).folder.glob("tmp/*/chats"))
    return line_files(paths, own, _read, lambda row: "projectHash" in row)


def _read(path: Path) -> Iterator[Step | None]:
    past = StepMaker(HookEvent(Moment.TURN_START, GEMINI.name, path.stem, folder=_project_of(path)))
    messages: dict[str, Payload] = {}  # a later line with the same id replaces an earlier one
    for row in read_lines(path):
        if row is None:
            yield None
        elif "projectHash" in row:
            past.update(session_id=text(row, "sessionId"))
            if row.get("kind") == "subagent":  # its folder is named after its parent
                past.update(origin=Origin.SUBAGENT, parent_session_id=path.parent.name)
        elif text(row, "id") and "type" in row:
            messages[row["id"]] = row
    for message in messages.values():
        past.set_time(message)
        yield from _steps(past, message)


def _steps(past: StepMaker, message: Payload) -> Iterator[Step]:
    said = text_parts(message, "displayContent") or text_parts(message, "content")
    if message["type"] == "user":
        if said and not said.startswith("<session_context>") and SENT_BACK not in said:
            yield from past.prompt(without_context(said))
    elif calls := records(message, "toolCalls"):
        for call in calls:
            yield from _call(past, call)
    elif message["type"] == "gemini":
        yield from past.answer(said)


def _call(past: StepMaker, call: Payload) -> Iterator[Step]:
    response = next((at(part, "functionResponse", "response") for part in records(call, "result")), None)
    status, error = call.get("status"), str(at(response, "error") or "")
    tool, args, said = text(call, "name"), mapping(call, "args"), str(at(response, "output") or error)
    past.begin_call(text(call, "id"), tool, args)
    yield from past.end_call(
        text(call, "id"),
        refused=status not in ("success", "error") or error.startswith(_REFUSALS),
        **call_result(tool, args, said, is_error=status != "success"),
    )


def _project_of(path: Path) -> Path | None:
    for folder in path.parents[1:3]:
        with suppress(OSError, ValueError):
            return Path((folder / ".project_root").read_text(encoding="utf-8").strip())
    return None
