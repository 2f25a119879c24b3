"""Hermes's past conversations, from the `state.db` of each profile."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from timonel.hosts.base import Env
from timonel.hosts.events import HookEvent, Origin
from timonel.hosts.hermes import translate
from timonel.hosts.hermes.plugin import hearing
from timonel.hosts.hermes.profiles import all_homes
from timonel.hosts.payloads import Payload, mapping, records, text
from timonel.hosts.transcripts import Step, Transcript, database_sessions, read_rows
from timonel.settings.places import Places

_AS_JSON = "\0json:"  # starts the content of a message that has an image
_REFUSALS = ("BLOCKED", "Timonel ")


def find(places: Places, env: Env, paths: Sequence[Path]) -> list[Transcript]:
    own = [home.folder / "state.db" for home in all_homes(places)]
    return database_sessions(paths or own, "state.db", "SELECT * FROM sessions ORDER BY started_at", _read)


def _read(path: Path, session: Payload) -> Iterator[Step | None]:
    reader = _Reader(session)
    for row in read_rows(path, "SELECT * FROM messages WHERE session_id = ? ORDER BY id", session.get("id")):
        yield from reader.steps(row)
    yield from reader.unanswered()


class _Reader:
    """Puts each row to the translator of live events. A compaction stores its last messages a second time."""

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
        elif words := hearing.steer_in(row):
            yield from self._remarks(row, self._event("timonel_remark"), {"words": words})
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
        outcome = hearing.outcome(_called(call)[0], row.get("content"), status)
        ended = {"status": outcome.status, "result": outcome.result}
        event = (
            self._event("pre_tool_call", call) if is_refused else self._event("post_tool_call", call, **ended)
        )
        yield self._step(row, event)
        yield from self._remarks(row, event, {"words": outcome.words, "refuses": outcome.is_refusal})

    def _remarks(self, row: Payload, event: HookEvent, remark: Payload) -> list[Step]:
        return [self._step(row, it) for it in translate.remarks(event, {**self._facts(), "remark": remark})]

    def _is_new(self, *parts: Any) -> bool:
        key = hash(parts)
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new

    def _facts(self) -> Payload:
        session = self._session
        room = {"chat": session.get("chat_id"), "is_shared": session.get("chat_type") not in (None, "dm")}
        return {"platform": session.get("source"), "sender_id": session.get("user_id"), **room}

    def _event(self, name: str, call: Payload | None = None, **extra: Any) -> HookEvent:
        tool, args = _called(call or {})
        payload = {
            "hook_event_name": name,
            "session_id": self._session.get("id"),
            "cwd": self._session.get("cwd"),
            "tool_name": tool,
            "tool_input": args,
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


def _called(call: Payload) -> tuple[str, Payload]:
    """Later versions reach their deferred tools through `tool_call`, and show hooks the tool inside it."""
    function = mapping(call, "function")
    if function.get("name") == "tool_call":
        inside = mapping(function, "arguments")
        function = next(iter(records(inside, "calls")), inside)
    return text(function, "name"), mapping(function, "arguments")
