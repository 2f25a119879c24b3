"""Each conversation's tool calls and their results."""

import sqlite3
import time
from collections.abc import Iterator
from enum import StrEnum

from timonel.store.database import Transaction
from timonel.util.immutable import immutable

KEPT = 2000  # calls of one conversation
_TRIM_EVERY = 50
_COLUMNS = "session_id, call_key, project, action, result, started_at, ended_at"


class CallResult(StrEnum):
    OPEN = ""  # it is under way, or the host never ran it
    OK = "ok"
    FAILED = "failed"
    REFUSED = "refused"  # by Timonel, or by the person whom it asked


@immutable
class StoredCall:
    session_id: str
    key: str
    project: str
    action: str  # as `audit.call_summary` writes it
    result: CallResult = CallResult.OPEN
    started_at: float = 0
    ended_at: float | None = None


def add(tx: Transaction, call: StoredCall) -> int | None:
    """Returns the call's id."""
    values = (call.session_id, call.key, call.project, call.action, call.result)
    row = tx.db.execute(
        f"INSERT INTO calls ({_COLUMNS}, created_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        (*values, call.started_at or time.time(), call.ended_at, tx.stamp),
    ).lastrowid
    if row and row % _TRIM_EVERY == 0:
        tx.db.execute(
            "DELETE FROM calls WHERE id IN"
            " (SELECT id FROM calls WHERE session_id = ? ORDER BY id DESC LIMIT -1 OFFSET ?)",
            (call.session_id, KEPT),
        )
    return row


def settle(tx: Transaction, session_id: str, key: str, result: CallResult) -> int | None:
    """Gives the latest open call with that key its result, and returns its id."""
    row = tx.db.execute(
        "SELECT id FROM calls WHERE session_id = ? AND call_key = ? AND result = '' ORDER BY id DESC LIMIT 1",
        (session_id, key),
    ).fetchone()
    if not row:
        return None
    ended_at = time.time() if result in (CallResult.OK, CallResult.FAILED) else None
    tx.db.execute("UPDATE calls SET result = ?, ended_at = ? WHERE id = ?", (result, ended_at, row["id"]))
    return int(row["id"])


def action_of(db: sqlite3.Connection, call_id: int) -> str:
    return str(db.execute("SELECT action FROM calls WHERE id = ?", (call_id,)).fetchone()["action"])


def set_action(tx: Transaction, call_id: int, action: str) -> None:
    tx.db.execute("UPDATE calls SET action = ? WHERE id = ?", (action, call_id))


def latest(db: sqlite3.Connection, session_id: str, limit: int = KEPT) -> list[StoredCall]:
    """Oldest first."""
    query = f"SELECT {_COLUMNS} FROM calls WHERE session_id = ? ORDER BY id DESC LIMIT ?"
    return [_from_row(row) for row in db.execute(query, (session_id, limit))][::-1]


def running(
    db: sqlite3.Connection, session_id: str, start: float, end: float, turn_began: float
) -> list[str]:
    """Returns the actions of the turn's calls that ran between two times. One with no end may still run."""
    rows = db.execute(
        "SELECT action FROM calls WHERE session_id = ? AND result != 'refused' AND started_at <= ?"
        " AND coalesce(ended_at >= ?, started_at >= ?)",
        (session_id, end, start, turn_began),
    )
    return [row["action"] for row in rows]


def of_all(db: sqlite3.Connection, limit: int) -> Iterator[StoredCall]:
    """The last calls of the whole home, oldest first."""
    query = (
        f"SELECT {_COLUMNS} FROM calls WHERE id > (SELECT coalesce(max(id), 0) FROM calls) - ? ORDER BY id"
    )
    return map(_from_row, db.execute(query, (limit,)).fetchall())


def _from_row(row: sqlite3.Row) -> StoredCall:
    return StoredCall(
        session_id=row["session_id"],
        key=row["call_key"],
        project=row["project"],
        action=row["action"],
        result=CallResult(row["result"]),
        started_at=row["started_at"],
        ended_at=row["ended_at"],
    )
