"""Where work stands: each conversation's handover, and each project's checkpoint."""

import json
import sqlite3
from collections.abc import Sequence

from timonel.store.database import Transaction
from timonel.util.immutable import immutable
from timonel.util.text import to_json

_COLUMNS = "session_id, project, audience, requests, files, branch, answer, updated_at"


@immutable
class Handover:
    session_id: str
    project: str
    audience: str  # a chat member or a shared chat. Empty for the user's own terminal
    requests: Sequence[str] = ()  # oldest first
    files: Sequence[str] = ()
    branch: str = ""
    answer: str = ""
    updated_at: str = ""


def get(db: sqlite3.Connection, session_id: str, project: str, audience: str) -> Handover | None:
    query = f"SELECT {_COLUMNS} FROM handovers WHERE session_id = ? AND project = ? AND audience = ?"
    return _from_row(db.execute(query, (session_id, project, audience)).fetchone())


def latest(
    db: sqlite3.Connection, audiences: Sequence[str], project: str | None, besides: str
) -> Handover | None:
    """Returns the newest handover of any conversation but `besides`. A `project` of None matches all."""
    row = db.execute(
        f"""
        SELECT {_COLUMNS} FROM handovers WHERE audience IN (SELECT value FROM json_each(?))
            AND project = coalesce(?, project) AND session_id != ?
        ORDER BY updated_at DESC, rowid DESC LIMIT 1
        """,
        (to_json(audiences), project, besides),
    ).fetchone()
    return _from_row(row)


def save(tx: Transaction, handover: Handover) -> None:
    lists = {"requests": to_json(handover.requests), "files": to_json(handover.files)}
    tx.db.execute(
        f"REPLACE INTO handovers ({_COLUMNS})"
        " VALUES (:session_id, :project, :audience, :requests, :files, :branch, :answer, :updated_at)",
        vars(handover) | lists | {"updated_at": tx.stamp},
    )


def _from_row(row: sqlite3.Row | None) -> Handover | None:
    if not row:
        return None
    return Handover(**{**row, "requests": json.loads(row["requests"]), "files": json.loads(row["files"])})


@immutable
class StoredCheckpoint:
    state: str  # as JSON
    version: int


def checkpoint(db: sqlite3.Connection, project: str) -> StoredCheckpoint | None:
    row = db.execute(
        "SELECT state, version FROM project_checkpoints WHERE project = ?", (project,)
    ).fetchone()
    return StoredCheckpoint(**row) if row else None


def save_checkpoint(tx: Transaction, project: str, checkpoint: StoredCheckpoint) -> None:
    tx.db.execute(
        "REPLACE INTO project_checkpoints (project, state, version, updated_at) VALUES (?, ?, ?, ?)",
        (project, checkpoint.state, checkpoint.version, tx.stamp),
    )
