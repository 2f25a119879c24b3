"""What the plugin remembers between Hermes's callbacks, each of which tells only part of the story."""

import threading
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from . import surroundings
from .hearing import Steers

T = TypeVar("T")

_KEPT = 2000
_LOOKED_AT = 3  # messages, from the end
_TEXT_PARTS: dict[str, dict[str, str]] = {"codex_responses": {"type": "input_text"}, "bedrock_converse": {}}


@dataclass
class _Addition:
    text: str
    lasting: bool  # later turns need it too
    index: int | None = None  # of its message. It stays there, so that the provider's cache holds


class Additions:
    """Context to put into model requests, where Hermes has no way to add it or has lost it.

    Hermes drops a plugin's context from a message with an image, and from the first one after `/compress`.
    """

    def __init__(self) -> None:
        self._all: list[_Addition] = []

    def add(self, text: str | None, *, lasting: bool = False) -> None:
        if text:
            self._all.append(_Addition(text.strip(), lasting))

    def move_to_end(self) -> None:
        for addition in self._all:
            addition.index = None

    def lasting(self) -> str:
        """Returns what was only ever in this turn's requests, and so is missing from the history."""
        return "\n\n".join(addition.text for addition in self._all if addition.lasting)

    def put_in(self, request: dict[str, Any], api_mode: str) -> dict[str, Any] | None:
        """Returns a copy of the request with the additions, or None if there is nothing to add."""
        key = "messages" if "messages" in request else "input"
        if not self._all or not request.get(key) or not isinstance(request[key], list):
            return None
        messages = list(request[key])
        latest = messages[-_LOOKED_AT:]
        self._all = [it for it in self._all if it.index is not None or not _contains(latest, it.text)]
        for addition in self._all:
            if addition.index is None or addition.index >= len(messages):
                addition.index = len(messages) - 1
            messages[addition.index] = _with_text(messages[addition.index], addition.text, api_mode)
        return {**request, key: messages} if self._all else None


def _contains(value: Any, text: str) -> bool:
    if isinstance(value, dict | list):
        return any(_contains(item, text) for item in (value.values() if isinstance(value, dict) else value))
    return isinstance(value, str) and text in value


def _with_text(message: dict[str, Any], text: str, api_mode: str) -> dict[str, Any]:
    key = "output" if "output" in message else "content"
    content = message.get(key) or ""
    if isinstance(content, list):
        return {**message, key: [*content, {**_TEXT_PARTS.get(api_mode, {"type": "text"}), "text": text}]}
    return {**message, key: f"{content}\n\n{text}"}


@dataclass
class Turn:
    session_id: str
    task_id: str = ""
    facts: dict[str, Any] = field(default_factory=dict)  # who started it; sent with each of its events
    halt: str = ""
    warnings: dict[str, list[str]] = field(default_factory=dict)  # by tool call, until its result is back
    reported: set[str] = field(default_factory=set)  # calls whose end Timonel has been told of
    additions: Additions = field(default_factory=Additions)
    steers: Steers = field(default_factory=Steers)
    summary: str = ""  # the digest of the last compaction's
    late_stop: tuple[Future[dict[str, Any]], str] | None = None  # a verdict still to come, and on what answer
    passed_answer: str | None = None  # the answer with which Timonel let the agent stop
    ended: bool = False

    @property
    def audience(self) -> str:
        """The conversation in which a person reads this turn's notices."""
        return str(self.facts.get("parent_session_id") or self.session_id)

    @property
    def is_seen(self) -> bool:
        return not (self.facts.get("parent_session_id") or self.facts.get("background"))


class Recent(Generic[T]):
    """A mapping that forgets its oldest entries, because a gateway's conversations may never end."""

    def __init__(self) -> None:
        self._items: dict[str, T] = {}
        self._lock = threading.Lock()

    def put(self, key: str, value: T) -> None:
        with self._lock:
            self._items.pop(key, None)
            self._items[key] = value
            if len(self._items) > _KEPT:
                del self._items[next(iter(self._items))]

    def get(self, key: str) -> T | None:
        with self._lock:
            return self._items.get(key)

    def pop(self, key: str) -> T | None:
        with self._lock:
            return self._items.pop(key, None)

    def newest_first(self) -> list[T]:
        with self._lock:
            return list(reversed(self._items.values()))


class Turns(Recent[Turn]):
    """The turns under way, by task id: a background review shares its conversation's session id."""

    def find(self, session_id: str, task_id: str = "") -> Turn:
        return self.get(task_id) or self._latest(session_id) or Turn(session_id, task_id)

    def _latest(self, session_id: str) -> Turn | None:
        here = (session_id, surroundings.is_background())
        turns = self.newest_first()
        return next((it for it in turns if (it.session_id, bool(it.facts.get("background"))) == here), None)
