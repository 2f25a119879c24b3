"""The causes that have been excused: the agent's for its conversation, a person's for the project."""

import sqlite3
from collections.abc import Iterable

from timonel.store.database import Transaction
from timonel.store.events import AGENT
from timonel.util.text import to_json

_APPLICABLE = "project = ? AND session_id IN ('', ?) AND gate_name = ?"


def add(
    tx: Transaction, project: str, session_id: str, gate: str, causes: Iterable[str], actor: str, reason: str
) -> None:
    scope = session_id if actor == AGENT else ""
    tx.db.executemany(
        "REPLACE INTO completions VALUES (?, ?, ?, ?, ?, ?, ?)",
        [(project, scope, gate, cause, actor, reason, tx.stamp) for cause in causes],
    )


def excuse(db: sqlite3.Connection, project: str, session_id: str, gate: str, causes: frozenset[str]) -> str:
    """Who completed the gate, and why; empty unless every one of the causes is excused."""
    rows = db.execute(
        f"SELECT cause, actor, reason FROM completions WHERE {_APPLICABLE} ORDER BY created_at",
        (project, session_id, gate),
    ).fetchall()
    if not rows or not causes <= {row["cause"] for row in rows}:
        return ""
    return wording(rows[-1]["actor"], rows[-1]["reason"])


def forget_others(tx: Transaction, project: str, session_id: str, gate: str, causes: frozenset[str]) -> None:
    """A cause that has gone is no longer excused: if it comes back, it is news."""
    tx.db.execute(
        f"DELETE FROM completions WHERE {_APPLICABLE} AND cause NOT IN (SELECT value FROM json_each(?))",
        (project, session_id, gate, to_json(list(causes))),
    )


def wording(actor: str, reason: str) -> str:
    who = "the agent" if actor == AGENT else "a person"
    return f"Completed by {who} ({reason})." if reason else f"Completed by {who}."
