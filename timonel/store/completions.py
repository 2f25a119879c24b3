"""The causes that have been excused: the agent's for its conversation, a person's for the project."""

from collections.abc import Iterable, Mapping
from datetime import datetime

from timonel.store.database import Transaction
from timonel.store.events import AGENT
from timonel.util.clock import to_stamp
from timonel.util.immutable import immutable
from timonel.util.text import to_json

_APPLICABLE = "project = ? AND session_id IN ('', ?) AND gate_name = ?"


@immutable
class Completion:
    cause: str
    actor: str
    reason: str
    expires_at: str | None


def add(
    tx: Transaction,
    project: str,
    session_id: str,
    gate: str,
    causes: Iterable[str],
    actor: str,
    reason: str,
    until: datetime | None = None,
) -> None:
    scope = session_id if actor == AGENT else ""
    tx.db.executemany(
        "REPLACE INTO completions"
        " (project, session_id, gate_name, cause, actor, reason, created_at, expires_at)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        [
            (project, scope, gate, cause, actor, reason, tx.stamp, until and to_stamp(until))
            for cause in causes
        ],
    )


def of(tx: Transaction, project: str, session_id: str, gate: str) -> list[Completion]:
    """Returns the completions that have not expired, oldest first."""
    rows = tx.db.execute(
        f"SELECT cause, actor, reason, expires_at FROM completions WHERE {_APPLICABLE}"
        " AND (expires_at IS NULL OR expires_at > ?) ORDER BY created_at",
        (project, session_id, gate, tx.stamp),
    )
    return [Completion(**row) for row in rows]


def rename(tx: Transaction, project: str, gate: str, renamed: Mapping[str, str]) -> None:
    tx.db.executemany(
        "UPDATE OR REPLACE completions SET cause = ? WHERE project = ? AND gate_name = ? AND cause = ?",
        [(new, project, gate, old) for old, new in renamed.items()],
    )


def forget_others(tx: Transaction, project: str, session_id: str, gate: str, causes: frozenset[str]) -> None:
    """A cause that has gone is no longer excused: if it comes back, it is news."""
    tx.db.execute(
        f"DELETE FROM completions WHERE {_APPLICABLE} AND cause NOT IN (SELECT value FROM json_each(?))",
        (project, session_id, gate, to_json(list(causes))),
    )
