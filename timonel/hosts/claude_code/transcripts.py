"""Claude Code's past conversations: a file of JSON lines for each, and for each subagent."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from timonel.hosts.base import Env
from timonel.hosts.claude_code.host import find_home
from timonel.hosts.claude_code.translate import HOST, SHELLS, is_from_host, refusal_words
from timonel.hosts.events import HookEvent, Moment, Origin, output_end
from timonel.hosts.payloads import (
    Payload,
    folder,
    mapping,
    records,
    text,
    text_parts,
    typed_part,
    without_additions,
)
from timonel.hosts.transcripts import Step, Transcript, line_files, read_lines
from timonel.settings.places import Places

_LINES_TO_RECOGNISE = 200
_NOT_PROMPTS = ("[Request interrupted", "<command-", "<local-command-", "<bash-")


def find(places: Places, env: Env, paths: Sequence[Path]) -> list[Transcript]:
    own = [find_home(places, env).folder / "projects"]
    return line_files(paths, own, _read, _is_message, _LINES_TO_RECOGNISE)


def _is_message(row: Payload) -> bool:
    return row.get("type") in ("user", "assistant") and isinstance(row.get("message"), dict)


def _read(path: Path) -> Iterator[Step | None]:
    waiting: dict[str, Step] = {}  # calls, until their result
    for row in read_lines(path):
        if row is None:
            yield None
        elif _is_message(row):
            read = _from_model if row["type"] == "assistant" else _from_user
            yield from read(row, _step(row, path), waiting)
        elif text(mapping(row, "attachment"), "type") == "queued_command":  # typed in mid-turn
            yield _prompt(_step(row, path), text_parts(mapping(row, "attachment"), "prompt"))
    yield from waiting.values()


def _from_model(row: Payload, step: Step, waiting: dict[str, Step]) -> Iterator[Step]:
    message = row["message"]
    for part in records(message, "content"):
        if part.get("type") == "tool_use":
            call_id = text(part, "id")
            call = {"tool": text(part, "name"), "args": mapping(part, "input"), "call_id": call_id}
            if unanswered := waiting.pop(call_id, None):
                yield unanswered
            waiting[call_id] = _changed(step, moment=Moment.BEFORE_TOOL, **call)
    if message.get("stop_reason") == "end_turn" and (answer := text_parts(message, "content")):
        yield _changed(step, moment=Moment.STOP, message=answer)


def _from_user(row: Payload, step: Step, waiting: dict[str, Step]) -> Iterator[Step]:
    results = [part for part in records(row["message"], "content") if part.get("type") == "tool_result"]
    for result in results:
        if call := waiting.pop(text(result, "tool_use_id"), None):
            yield from _with_result(call, result, row)
    said = text_parts(row["message"], "content")
    if row.get("isCompactSummary"):
        yield _changed(step, moment=Moment.COMPACTED)
    elif said and not results and not row.get("isMeta") and not said.startswith(_NOT_PROMPTS):
        yield from waiting.values()
        waiting.clear()
        yield _prompt(step, said)


def _with_result(call: Step, result: Payload, row: Payload) -> Iterator[Step]:
    is_error, details = bool(result.get("is_error")), mapping(row, "toolUseResult")
    words = refusal_words(text_parts(result, "content")) if is_error else None
    if words is None and not row.get("toolDenialKind"):
        in_background = call.event.tool == "Monitor" or bool(details.get("backgroundTaskId"))
        yield _changed(
            call,
            moment=Moment.AFTER_TOOL,
            failed=is_error or in_background or bool(details.get("interrupted")),
            in_background=in_background,
            output=output_end(text_parts(result, "content")) if call.event.tool in SHELLS else None,
        )
        return
    yield call
    if words:
        yield _changed(call, moment=Moment.REMARK, message=words, typed=words)


def _prompt(step: Step, said: str) -> Step:
    if step.event.origin is Origin.SUBAGENT:
        return _changed(step, message=said)
    if is_from_host(said):
        return _changed(step, origin=Origin.SCHEDULED, message=said)
    return _changed(step, message=without_additions(said), typed=typed_part(said))


def _step(row: Payload, path: Path) -> Step:
    session_id, is_subagent = text(row, "sessionId") or path.stem, bool(row.get("isSidechain"))
    event = HookEvent(
        Moment.TURN_START,
        HOST,
        session_id,
        folder=folder(row),
        origin=Origin.SUBAGENT if is_subagent else Origin.PERSON,
        parent_session_id=session_id if is_subagent else "",
    )
    branch, at = text(row, "gitBranch"), None
    with suppress(ValueError):
        at = datetime.fromisoformat(text(row, "timestamp"))
    return Step(event, "" if branch == "HEAD" else branch, at)


def _changed(step: Step, **fields: Any) -> Step:
    return Step(HookEvent(**vars(step.event) | fields), step.branch, step.at)
