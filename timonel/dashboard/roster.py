"""The conversations on record, the latest first."""

import sqlite3
from dataclasses import dataclass
from datetime import datetime

from timonel.dashboard.page_request import Slice
from timonel.util.clock import from_stamp

PAGE_SIZE = 30
_RECENT_EVENTS = 1000

_SESSIONS = """
    SELECT id, topic, project, host, turns, coalesce(seen_at, created_at) AS at FROM sessions
    ORDER BY seen_at DESC LIMIT ? OFFSET ?
"""
# A host that only has its tools audited never runs the gates, which is what makes a row in `sessions`.
_UNGATED = f"""
    SELECT session_id AS id, '' AS topic, project, '' AS host, 0 AS turns, max(created_at) AS at
    FROM (SELECT session_id, project, created_at FROM events ORDER BY id DESC LIMIT {_RECENT_EVENTS})
    GROUP BY session_id HAVING session_id != '' AND session_id NOT IN (SELECT id FROM sessions)
    ORDER BY at DESC LIMIT {PAGE_SIZE}
"""


@dataclass(frozen=True)
class ConversationRow:
    id: str
    topic: str
    project: str
    host: str
    turns: int
    at: datetime | None
    state: str  # of its gates as they stand; empty if they never ran


def latest(db: sqlite3.Connection, page: int) -> Slice[ConversationRow]:
    rows = db.execute(_SESSIONS, (PAGE_SIZE + 1, (page - 1) * PAGE_SIZE)).fetchall()
    shown = rows[:PAGE_SIZE] + (db.execute(_UNGATED).fetchall() if page == 1 else [])
    shown.sort(key=lambda row: row["at"] or "", reverse=True)
    return Slice([_conversation(db, row) for row in shown], page, len(rows) > PAGE_SIZE)


def _conversation(db: sqlite3.Connection, row: sqlite3.Row) -> ConversationRow:
    topic, project, host = (row[name] or "" for name in ("topic", "project", "host"))
    at = from_stamp(row["at"]) if row["at"] else None
    return ConversationRow(row["id"], topic, project, host, row["turns"], at, _state(db, row["id"], project))


def _state(db: sqlite3.Connection, session_id: str, project: str) -> str:
    gates = db.execute(
        "SELECT state, mandatory FROM gate_state WHERE session_id = ? AND project = ?", (session_id, project)
    ).fetchall()
    if any(state == "BLOCK" and mandatory for state, mandatory in gates):
        return "BLOCK"
    if any(state in ("BLOCK", "WARN") for state, _ in gates):
        return "WARN"
    return "PASS" if gates else ""
