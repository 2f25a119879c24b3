"""The causes that have been excused: the agent's for its conversation, a person's for the project."""

import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass

from timonel.store.database import Transaction
from timonel.store.events import AGENT
from timonel.util.text import to_json

_APPLICABLE = "project = ? AND session_id IN ('', ?) AND gate_name = ?"


@dataclass(frozen=True)
class Completion:
    cause: str
    actor: str
    reason: str


def add(
    tx: Transaction, project: str, session_id: str, gate: str, causes: Iterable[str], actor: str, reason: str
) -> None:
    scope = session_id if actor == AGENT else ""
    tx.db.executemany(
        "REPLACE INTO completions (project, session_id, gate_name, cause, actor, reason, created_at)"
        " VALUES (?, ?, ?, ?, ?, ?, ?)",
        [(project, scope, gate, cause, actor, reason, tx.stamp) for cause in causes],
    )


def of(db: sqlite3.Connection, project: str, session_id: str, gate: str) -> list[Completion]:
    """Oldest first."""
    rows = db.execute(
        f"SELECT cause, actor, reason FROM completions WHERE {_APPLICABLE} ORDER BY created_at",
        (project, session_id, gate),
    )
    return [Completion(**row) for row in rows]


def forget_others(tx: Transaction, project: str, session_id: str, gate: str, causes: frozenset[str]) -> None:
    """A cause that has gone is no longer excused: if it comes back, it is news."""
    tx.db.execute(
        f"DELETE FROM completions WHERE {_APPLICABLE} AND cause NOT IN (SELECT value FROM json_each(?))",
        (project, session_id, gate, to_json(list(causes))),
    )
