"""What the plugin remembers between Hermes's callbacks, each of which tells only part of the story."""

import threading
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from . import surroundings
from .additions import Additions
from .hearing import Steers

T = TypeVar("T")

_KEPT = 2000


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
