"""The checkpoints that Timonel keeps itself."""

import sqlite3
from dataclasses import dataclass

from timonel.store.database import Transaction


@dataclass(frozen=True)
class StoredCheckpoint:
    state: str  # as JSON
    version: int


def get(db: sqlite3.Connection, project: str) -> StoredCheckpoint | None:
    row = db.execute(
        "SELECT state, version FROM project_checkpoints WHERE project = ?", (project,)
    ).fetchone()
    return StoredCheckpoint(**row) if row else None


def save(tx: Transaction, project: str, checkpoint: StoredCheckpoint) -> None:
    tx.db.execute(
        "REPLACE INTO project_checkpoints (project, state, version, updated_at) VALUES (?, ?, ?, ?)",
        (project, checkpoint.state, checkpoint.version, tx.stamp),
    )
