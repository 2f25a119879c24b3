"""Gate 1b on Timonel's own database."""

import sqlite3
from typing import Any

from timonel.backends.setup import Setup
from timonel.gates.checkpoints import consult_checkpoint, decode_state, encode_state
from timonel.gates.model import Checkpoint, GateAnswer, Query
from timonel.store.database import Transaction


class BuiltinCheckpoint:
    def __init__(self, setup: Setup) -> None:
        self._store = setup.core.store

    async def start(self) -> None:
        """The store opens itself on first use."""

    async def consult(self, query: Query) -> GateAnswer:
        return await consult_checkpoint(self, query)

    async def get(self, project: str) -> Checkpoint | None:
        return _checkpoint(await self._store.read(lambda db: _row(db, project)), project)

    async def set(
        self, project: str, state: Any, expected_version: int | None
    ) -> tuple[bool, Checkpoint | None]:
        def save(tx: Transaction) -> tuple[bool, Checkpoint | None]:
            row = _row(tx.db, project)
            version = row["version"] if row else 0
            if expected_version not in (None, version):
                return False, _checkpoint(row, project)
            tx.db.execute(
                "REPLACE INTO project_checkpoints VALUES (?, ?, ?, ?)",
                (project, encode_state(state), version + 1, tx.stamp),
            )
            return True, Checkpoint(state, version + 1)

        return await self._store.write(save)

    async def aclose(self) -> None:
        """The store belongs to the app."""


def _row(db: sqlite3.Connection, project: str) -> sqlite3.Row | None:
    row: sqlite3.Row | None = db.execute(
        "SELECT state, version FROM project_checkpoints WHERE project = ?", (project,)
    ).fetchone()
    return row


def _checkpoint(row: sqlite3.Row | None, project: str) -> Checkpoint | None:
    return Checkpoint(decode_state(row["state"], project), row["version"]) if row else None
