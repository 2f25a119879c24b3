"""Each gate as it stands in a conversation, how it got there, and what it saw."""

import json
import sqlite3

from timonel.store.database import Transaction
from timonel.store.events import Event
from timonel.util.immutable import immutable
from timonel.util.text import to_json

_SELECT = (
    "SELECT session_id, project, gate_name, state, mandatory, message, causes, result_data, updated_at"
    " FROM gate_state"
)
_MAX_OPEN = 200


@immutable
class StoredGate:
    session_id: str
    project: str
    name: str
    state: str = "PENDING"
    mandatory: bool = False
    message: str = "Not run yet."
    causes: frozenset[str] = frozenset()
    snapshot: str | None = None  # what it saw, as JSON
    updated_at: str | None = None


def get(db: sqlite3.Connection, session_id: str, project: str, name: str) -> StoredGate:
    row = db.execute(
        f"{_SELECT} WHERE session_id = ? AND project = ? AND gate_name = ?", (session_id, project, name)
    ).fetchone()
    return _from_row(row) if row else StoredGate(session_id, project, name)


def of(db: sqlite3.Connection, session_id: str, project: str) -> list[StoredGate]:
    rows = db.execute(f"{_SELECT} WHERE session_id = ? AND project = ?", (session_id, project))
    return [_from_row(row) for row in rows]


def open_gates(
    db: sqlite3.Connection, name: str | None, project: str | None, session_id: str | None = None
) -> list[StoredGate]:
    """The latest gates that warn or block, blocking ones first."""
    rows = db.execute(
        f"""
        {_SELECT} WHERE state IN ('WARN', 'BLOCK') AND gate_name = coalesce(?, gate_name)
            AND project = coalesce(?, project) COLLATE NOCASE AND session_id = coalesce(?, session_id)
        ORDER BY updated_at DESC LIMIT ?
        """,
        (name, project, session_id, _MAX_OPEN),
    )
    return sorted(map(_from_row, rows), key=lambda gate: gate.state != "BLOCK")


def save(tx: Transaction, gate: StoredGate, duration_ms: float) -> None:
    tx.db.execute(
        """
        INSERT INTO gate_state (session_id, project, gate_name, state, mandatory, duration_ms, message,
            result_data, causes, created_at, updated_at)
        VALUES (:session_id, :project, :name, :state, :mandatory, :ms, :message, :snapshot, :causes, :at, :at)
        ON CONFLICT DO UPDATE SET state = excluded.state, mandatory = excluded.mandatory,
            duration_ms = excluded.duration_ms, message = excluded.message, causes = excluded.causes,
            result_data = excluded.result_data, updated_at = excluded.updated_at
        """,
        vars(gate) | {"ms": round(duration_ms), "causes": to_json(sorted(gate.causes)), "at": tx.stamp},
    )


def save_state(tx: Transaction, gate: StoredGate) -> None:
    """Updates only the gate's state and message."""
    tx.db.execute(
        "UPDATE gate_state SET state = :state, message = :message, updated_at = :at"
        " WHERE session_id = :session_id AND project = :project AND gate_name = :name",
        vars(gate) | {"at": tx.stamp},
    )


def keep_snapshot(tx: Transaction, gate: StoredGate, run_id: str) -> None:
    tx.db.execute(
        "INSERT INTO checkpoints (session_id, gate_name, raw_result, extracted, run_id, created_at)"
        " VALUES (?, ?, ?, ?, ?, ?)",
        (gate.session_id, gate.name, gate.snapshot, gate.message, run_id, tx.stamp),
    )


def log_transition(tx: Transaction, event: Event) -> None:
    tx.db.execute(
        """
        INSERT INTO gate_logs (session_id, project, gate_name, from_state, to_state, reason, run_id, actor,
            duration_ms, created_at)
        VALUES (:session_id, :project, :subject, :from_state, :to_state, :cause, :run_id, :actor,
            :duration_ms, :at)
        """,
        vars(event) | {"at": tx.stamp},
    )
    tx.emit(event)


def _from_row(row: sqlite3.Row) -> StoredGate:
    return StoredGate(
        session_id=row["session_id"],
        project=row["project"],
        name=row["gate_name"],
        state=row["state"],
        mandatory=bool(row["mandatory"]),
        message=row["message"] or "",
        causes=frozenset(json.loads(row["causes"] or "[]")),
        snapshot=row["result_data"],
        updated_at=row["updated_at"],
    )
