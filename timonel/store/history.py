"""The `events` table and its daily counts."""

import json
import sqlite3
from collections.abc import Collection, Iterable, Sequence
from datetime import date, datetime

from timonel.store.events import Event
from timonel.util.clock import from_stamp, to_stamp
from timonel.util.immutable import immutable
from timonel.util.text import to_json

_FIELDS = ("kind", "subject", "from_state", "to_state", "actor", "cause", "session_id", "project", "run_id")
_COLUMNS = f"{', '.join(_FIELDS)}, duration_ms, data, created_at"
_INSERT = f"INSERT INTO events ({_COLUMNS}) VALUES ({'?, ' * 11}?)"
_COUNT = """
    INSERT INTO daily_counts (day, kind, subject, outcome, total, total_ms) VALUES (?, ?, ?, ?, 1, ?)
    ON CONFLICT DO UPDATE SET total = total + 1, total_ms = total_ms + excluded.total_ms
"""

LESSON_KINDS = (
    "note_changed",
    "note_edited",
    "note_repeated",
    "rule_proposed",
    "rule_decided",
    "finding_raised",
    "finding_waived",
    "waiver_withdrawn",
    "observation_saved",
)


@immutable
class LoggedEvent:
    id: int
    at: datetime
    event: Event


@immutable
class DailyCount:
    day: date
    kind: str
    subject: str
    outcome: str  # the events' `to` state
    total: int
    total_ms: float


def insert(db: sqlite3.Connection, events: Sequence[Event], now: datetime) -> None:
    stamp, day = to_stamp(now), now.date().isoformat()
    rows = [
        (*[getattr(e, name) for name in _FIELDS], e.duration_ms, to_json(e.data) if e.data else None, stamp)
        for e in events
    ]
    db.executemany(_INSERT, rows)
    db.executemany(_COUNT, [(day, e.kind, e.subject, e.to_state, e.duration_ms or 0) for e in events])


def latest(
    db: sqlite3.Connection, limit: int, *, after: int = 0, before: int | None = None, **equal: str | None
) -> list[LoggedEvent]:
    """The last entries, oldest first. `session_id`, and `kind` with `subject`, are indexed filters."""
    wanted = {name: value for name, value in equal.items() if value is not None}
    conditions = "".join(f" AND {name} = :{name}" for name in _FIELDS if name in wanted)
    rows = db.execute(
        f"SELECT id, {_COLUMNS} FROM events WHERE id > :after AND id < :before{conditions}"
        " ORDER BY id DESC LIMIT :limit",
        {**wanted, "after": after, "before": before or 2**62, "limit": limit},
    )
    return [_entry(row) for row in rows][::-1]


def last_id(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT coalesce(max(id), 0) FROM events").fetchone()[0])


def latest_of_kinds(
    db: sqlite3.Connection, session_id: str, kinds: Collection[str], limit: int
) -> list[LoggedEvent]:
    """A conversation's last entries of these kinds, oldest first."""
    rows = db.execute(
        f"SELECT id, {_COLUMNS} FROM events INDEXED BY events_by_session"
        " WHERE session_id = ? AND kind IN (SELECT value FROM json_each(?)) ORDER BY id DESC LIMIT ?",
        (session_id, to_json(list(kinds)), limit),
    )
    return [_entry(row) for row in rows][::-1]


def counts(db: sqlite3.Connection, since: date, kind: str | None = None) -> list[DailyCount]:
    rows = db.execute(
        "SELECT day, kind, subject, outcome, total, total_ms FROM daily_counts"
        " WHERE day >= ? AND kind = coalesce(?, kind)",
        (since.isoformat(), kind),
    )
    return [DailyCount(date.fromisoformat(day), *rest) for day, *rest in rows]


def _entry(row: sqlite3.Row) -> LoggedEvent:
    fields = {name: row[name] for name in _FIELDS}
    event = Event(**fields, duration_ms=row["duration_ms"], data=json.loads(row["data"] or "{}"))
    return LoggedEvent(row["id"], from_stamp(row["created_at"]), event)


def of_lesson(
    db: sqlite3.Connection, ids: Iterable[str], limit: int, *, after: int = 0, session_id: str | None = None
) -> list[LoggedEvent]:
    """Oldest first. `limit` applies to each kind of event, so that many blocks cannot hide the correction."""
    entries = [
        entry
        for lesson_id in ids
        for kind in LESSON_KINDS
        for entry in latest(db, limit, after=after, kind=kind, subject=lesson_id, session_id=session_id)
    ]
    return sorted(entries, key=lambda entry: entry.id)
