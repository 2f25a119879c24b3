"""Gemini CLI's past conversations: a file of JSON lines for each, and for each subagent."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from timonel.hosts.events import HookEvent, Moment, Origin
from timonel.hosts.gemini.home import GeminiHome
from timonel.hosts.gemini.translate import HOST, call_result
from timonel.hosts.gemini.typed import without_context
from timonel.hosts.guarded import at
from timonel.hosts.payloads import Payload, mapping, records, text
from timonel.hosts.prompt_host import SENT_BACK
from timonel.hosts.step_maker import StepMaker, line_files
from timonel.hosts.transcripts import Step, Transcript, json_lines
from timonel.util.text import paragraphs

_REFUSALS = ("Tool execution blocked", "Tool execution denied")


def transcripts(home: GeminiHome, paths: Sequence[Path]) -> list[Transcript]:
    own = sorted(home.folder.glob("tmp/*/chats"))
    return line_files(paths, "*.jsonl", lambda row: "projectHash" in row, _read, otherwise=own)


def _read(path: Path) -> Iterator[Step | None]:
    past = StepMaker(HookEvent(Moment.TURN_START, HOST, path.stem, folder=_project_of(path)))
    messages: dict[str, Payload] = {}  # a later line with the same id replaces an earlier one
    with path.open("rb") as file:
        for row in json_lines(file):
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
    said = _text_of(message, "displayContent") or _text_of(message, "content")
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


def _text_of(message: Payload, name: str) -> str:
    return text(message, name) or paragraphs(*(text(part, "text") for part in records(message, name)))
