"""Hermes's past conversations, from the `state.db` of each profile. It is only read."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from timonel.hosts.events import HookEvent, Origin
from timonel.hosts.hermes import translate
from timonel.hosts.hermes.home import all_homes
from timonel.hosts.hermes.plugin import hearing
from timonel.hosts.payloads import Payload, mapping, records, text
from timonel.hosts.transcripts import Step, Transcript, files_in
from timonel.settings.places import Places

_SQLITE_HEADER = b"SQLite format 3\0"
_AS_JSON = "\0json:"  # starts the content of a message that has an image
_REFUSALS = ("BLOCKED", "Timonel ")


def transcripts(places: Places, paths: Sequence[Path]) -> list[Transcript]:
    found = []
    for file in files_in(paths or [home.folder / "state.db" for home in all_homes(places)], "state.db"):
        try:
            sessions = (
                list(_rows(file, "SELECT * FROM sessions ORDER BY started_at")) if _is_sqlite(file) else []
            )
        except (OSError, sqlite3.Error):
            if file.name == "state.db":  # any other may be another host's
                found.append(Transcript(file, lambda: iter([None])))
            continue
        found += [Transcript(file, partial(_read, file, session)) for session in sessions]
    return found


def _is_sqlite(path: Path) -> bool:
    with path.open("rb") as file:
        return path.name == "state.db" or file.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER


def _rows(path: Path, query: str, *parameters: Any) -> Iterator[dict[str, Any]]:
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as db:
        db.row_factory = sqlite3.Row
        db.text_factory = partial(bytes.decode, errors="replace")
        for row in db.execute(query, parameters):
            yield dict(row) | {"system_prompt": None}  # it is large, and of no use here


def _read(path: Path, session: Payload) -> Iterator[Step | None]:
    reader = _Reader(session)
    try:
        for row in _rows(path, "SELECT * FROM messages WHERE session_id = ? ORDER BY id", session.get("id")):
            yield from reader.steps(row)
    except sqlite3.Error:
        yield None
    yield from reader.unanswered()


class _Reader:
    """Rows are put to the translator of live events. A compaction stores its last messages a second time."""

    def __init__(self, session: Payload) -> None:
        self._session = session
        self._waiting: dict[str, tuple[Payload, Payload]] = {}  # a call and its row, until the result
        self._seen: set[int] = set()

    def steps(self, row: Payload) -> Iterator[Step | None]:
        content = text(row, "content")
        if row.get("role") == "tool":
            yield from self._result(row)
        elif not self._is_new(row.get("timestamp"), content.strip(), row.get("tool_calls")):
            return
        elif hearing.summary_digest([row]):
            yield self._step(row, self._event("timonel_summary"))
        elif row.get("tool_calls"):
            yield from self._calls(row)
        elif row.get("role") == "user":
            yield from self.unanswered()
            parts = records({"parts": content.removeprefix(_AS_JSON)}, "parts")
            said = parts if content.startswith(_AS_JSON) else content
            yield self._step(row, self._event("pre_llm_call", user_message=said))
        elif row.get("role") == "assistant" and content:
            yield self._step(row, self._event("pre_verify", final_response=content))

    def unanswered(self) -> Iterator[Step]:
        waiting, self._waiting = self._waiting, {}
        return (self._step(row, self._event("pre_tool_call", call)) for call, row in waiting.values())

    def _calls(self, row: Payload) -> Iterator[None]:
        calls = records(row, "tool_calls")
        if not calls and row["tool_calls"] != "[]":
            yield None
        for call in calls:
            if self._is_new(text(call, "id"), str(call.get("function"))):
                self._waiting[text(call, "id")] = call, row

    def _result(self, row: Payload) -> Iterator[Step]:
        if not (waiting := self._waiting.pop(text(row, "tool_call_id"), None)):
            return
        call, result = waiting[0], mapping(row, "content")
        is_refused = text(result, "error").startswith(_REFUSALS)
        status = "blocked" if is_refused else "error" if result.get("error") else "ok"
        outcome = hearing.outcome(text(mapping(call, "function"), "name"), row.get("content"), status)
        ended = {"status": outcome.status, "result": outcome.result}
        event = (
            self._event("pre_tool_call", call) if is_refused else self._event("post_tool_call", call, **ended)
        )
        yield self._step(row, event)
        remark = {"words": outcome.words, "refuses": outcome.is_refusal}
        yield from (
            self._step(row, each) for each in translate.remarks(event, {**self._facts(), "remark": remark})
        )

    def _is_new(self, *parts: Any) -> bool:
        key = hash(parts)
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new

    def _facts(self) -> Payload:
        return {"platform": self._session.get("source"), "sender_id": self._session.get("user_id")}

    def _event(self, name: str, call: Payload | None = None, **extra: Any) -> HookEvent:
        function = mapping(call or {}, "function")
        payload = {
            "hook_event_name": name,
            "session_id": self._session.get("id"),
            "cwd": self._session.get("cwd"),
            "tool_name": function.get("name"),
            "tool_input": function.get("arguments"),
            "extra": {**self._facts(), "tool_call_id": text(call or {}, "id"), **extra},
        }
        event = translate.to_event(payload)
        parent = text(self._session, "parent_session_id") if event.origin is Origin.SUBAGENT else ""
        return replace(event, parent_session_id=parent)

    def _step(self, row: Payload, event: HookEvent) -> Step:
        at = None
        with suppress(KeyError, TypeError, ValueError, OverflowError, OSError):
            at = datetime.fromtimestamp(row["timestamp"], UTC)
        return Step(event, text(self._session, "git_branch"), at)
