"""Telling the person a thing once in a conversation, even while the store is down."""

from collections import deque
from contextlib import suppress

from timonel.store.database import Store
from timonel.store.state import TOLD_ONCE
from timonel.util.errors import StoreError
from timonel.util.text import digest


class Once:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._told: deque[str] = deque(maxlen=1000)

    async def tell(self, session_id: str, notice: str) -> str:
        """The notice the first time, and then nothing."""
        key = digest(session_id, notice)
        if key in self._told:
            return ""
        self._told.append(key)
        with suppress(StoreError):
            if not await self._store.write(lambda tx: TOLD_ONCE.about(key).change(tx, session_id, True)):
                return ""
        return notice
