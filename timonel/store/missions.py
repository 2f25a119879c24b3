"""The `missions` table. Which status may follow which is the gates' business."""

import sqlite3
from datetime import datetime

from timonel.store.database import Transaction
from timonel.util.clock import to_stamp
from timonel.util.immutable import immutable

_ONE = "session_id = ? AND project = ?"
_ACTIVE = """
    SELECT session_id, project, EXISTS (
        SELECT 1 FROM gate_state AS gate WHERE gate.session_id = missions.session_id
            AND gate.project = missions.project AND state = 'BLOCK' AND mandatory
    ) AS is_blocked FROM missions WHERE status = 'active'
"""


@immutable
class ActiveMission:
    session_id: str
    project: str
    is_blocked: bool


def status(db: sqlite3.Connection, session_id: str, project: str) -> str | None:
    row = db.execute(f"SELECT status FROM missions WHERE {_ONE}", (session_id, project)).fetchone()
    return row["status"] if row else None


def active_in(db: sqlite3.Connection, session_id: str) -> list[ActiveMission]:
    return [ActiveMission(**row) for row in db.execute(f"{_ACTIVE} AND session_id = ?", (session_id,))]


def silent_since(db: sqlite3.Connection, moment: datetime) -> list[ActiveMission]:
    rows = db.execute(f"{_ACTIVE} AND coalesce(last_gate_run, started_at) < ?", (to_stamp(moment),))
    return [ActiveMission(**row) for row in rows]


def begin(tx: Transaction, session_id: str, project: str) -> None:
    tx.db.execute(
        "INSERT INTO missions (session_id, project, started_at) VALUES (?, ?, ?)",
        (session_id, project, tx.stamp),
    )


def set_status(tx: Transaction, session_id: str, project: str, status: str) -> None:
    tx.db.execute(
        f"UPDATE missions SET status = ?, completed_at = ? WHERE {_ONE}",
        (status, None if status == "active" else tx.stamp, session_id, project),
    )


def count_run(tx: Transaction, session_id: str, project: str, passed: int, total: int) -> None:
    tx.db.execute(
        f"UPDATE missions SET gates_passed = ?, gates_total = ?, last_gate_run = ? WHERE {_ONE}",
        (passed, total, tx.stamp, session_id, project),
    )


def count_completion(tx: Transaction, session_id: str, project: str) -> None:
    tx.db.execute(
        f"UPDATE missions SET gates_passed = min(gates_passed + 1, gates_total) WHERE {_ONE}",
        (session_id, project),
    )
