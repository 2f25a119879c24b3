"""Gate 1b on Timonel's own database."""

from typing import Any

from timonel.backends.registry import Setup
from timonel.gates.checkpoints import consult_checkpoint, decode_state, encode_state
from timonel.gates.model import Checkpoint, GateAnswer, Query
from timonel.store import handovers
from timonel.store.database import Transaction
from timonel.store.handovers import StoredCheckpoint


class BuiltinCheckpoint:
    def __init__(self, setup: Setup) -> None:
        self._store = setup.core.store

    async def start(self) -> None:
        """The store opens itself on first use."""

    async def consult(self, query: Query) -> GateAnswer:
        return await consult_checkpoint(self, query)

    async def get(self, project: str) -> Checkpoint | None:
        stored = await self._store.look_up(lambda db: handovers.checkpoint(db, project))
        return _checkpoint(stored, project)

    async def set(
        self, project: str, state: Any, expected_version: int | None
    ) -> tuple[bool, Checkpoint | None]:
        def save(tx: Transaction) -> tuple[bool, Checkpoint | None]:
            stored = handovers.checkpoint(tx.db, project)
            version = stored.version if stored else 0
            if expected_version not in (None, version):
                return False, _checkpoint(stored, project)
            handovers.save_checkpoint(tx, project, StoredCheckpoint(encode_state(state), version + 1))
            return True, Checkpoint(state, version + 1)

        return await self._store.write(save)

    async def aclose(self) -> None:
        """The store belongs to the app."""


def _checkpoint(stored: StoredCheckpoint | None, project: str) -> Checkpoint | None:
    return Checkpoint(decode_state(stored.state, project), stored.version) if stored else None
