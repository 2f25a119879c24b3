"""Time, injected so that tests can move it."""

from collections.abc import Callable
from datetime import UTC, datetime

Clock = Callable[[], datetime]
"""Returns the present as an aware datetime in the user's time zone."""


def local_now() -> datetime:
    return datetime.now().astimezone()


def to_stamp(moment: datetime) -> str:
    """UTC in the form of SQLite's `datetime()`, with milliseconds, so that stamps sort as text."""
    return moment.astimezone(UTC).replace(tzinfo=None).isoformat(" ", "milliseconds")


def from_stamp(stamp: str) -> datetime:
    return datetime.fromisoformat(stamp).replace(tzinfo=UTC)


def to_iso(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds")
