"""Lets the parts of one hook share what they read from the disk."""

from collections.abc import Awaitable, Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

T = TypeVar("T")


@dataclass
class _Reading:
    values: dict[Hashable, Any] = field(default_factory=dict)
    is_over: bool = False  # a background task keeps a copy of the context, and must read afresh


_reading: ContextVar[_Reading | None] = ContextVar("one reading", default=None)


@contextmanager
def one_reading() -> Iterator[None]:
    """Caches `read_once` for the block, which must change no setting and no checkout."""
    token = _reading.set(reading := _Reading())
    try:
        yield
    finally:
        reading.is_over = True
        _reading.reset(token)


def read_once(key: Hashable, read: Callable[[], T]) -> T:
    """Outside `one_reading`, it reads every time."""
    if key not in (values := _values()):
        values[key] = read()
    value: T = values[key]
    return value


async def await_once(key: Hashable, read: Callable[[], Awaitable[T]]) -> T:
    """Like `read_once`, for a reading that may wait."""
    if key not in (values := _values()):
        values[key] = await read()
    value: T = values[key]
    return value


def end_reading() -> None:
    """For code that changes a lesson, or an exception to one. The rest of the block reads afresh."""
    if reading := _reading.get():
        reading.is_over = True


def _values() -> dict[Hashable, Any]:
    """What this reading has so far. Outside one, it is a new dict, which keeps nothing."""
    reading = _reading.get()
    return reading.values if reading and not reading.is_over else {}
