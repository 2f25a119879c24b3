"""The findings on record, by period."""

import sqlite3
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from timonel.store import history
from timonel.store.history import LoggedEvent
from timonel.util.clock import to_stamp
from timonel.util.text import to_json

_IN_PERIOD = """
    FROM events INDEXED BY findings_by_time
    WHERE kind = 'finding_raised' AND created_at >= :since AND created_at < :until
"""
_CONDITIONS = {
    "standards": "subject IN (SELECT value FROM json_each(:standards))",
    "project": "project = :project COLLATE NOCASE",
    "verdict": "to_state = :verdict",
    "action": "iif(to_state = 'WARN', 'warn', coalesce(json_extract(data, '$.action'), 'block')) = :action",
    "without": "id NOT IN (SELECT value FROM json_each(:without))",
}


@dataclass(frozen=True)
class Wanted:
    """An empty field takes any finding."""

    since: datetime
    until: datetime
    standards: Collection[str] = ()
    project: str = ""
    verdict: str = ""
    action: str = ""  # what happened to the call, which is `warn` in advisory mode whatever the rule says
    without: Collection[int] = ()  # events' ids


def latest(db: sqlite3.Connection, wanted: Wanted, limit: int, offset: int = 0) -> list[LoggedEvent]:
    """Newest first."""
    rows = _select(db, "id", wanted, f"ORDER BY created_at DESC, id DESC LIMIT {limit:d} OFFSET {offset:d}")
    return history.with_ids(db, [row[0] for row in rows])


def total(db: sqlite3.Connection, wanted: Wanted) -> int:
    return int(_select(db, "count(*)", wanted).fetchone()[0])


def projects(db: sqlite3.Connection, wanted: Wanted) -> list[str]:
    return sorted(row[0] for row in _select(db, "DISTINCT project", wanted) if row[0])


def _select(db: sqlite3.Connection, columns: str, wanted: Wanted, ending: str = "") -> sqlite3.Cursor:
    conditions = "".join(f" AND {text}" for name, text in _CONDITIONS.items() if getattr(wanted, name))
    values = vars(wanted) | {
        "since": to_stamp(wanted.since),
        "until": to_stamp(wanted.until),
        "standards": to_json(list(wanted.standards)),
        "without": to_json(list(wanted.without)),
    }
    return db.execute(f"SELECT {columns} {_IN_PERIOD}{conditions} {ending}", values)
