"""Which outside services must not be asked for now, remembered for every process that shares the home."""

import re
from datetime import UTC
from email.utils import parsedate_to_datetime

from timonel.core import Core
from timonel.store.state import BACK_OFF, Wait
from timonel.util.errors import StoreError

_MAX_SECONDS = 24 * 3600
_UNREADABLE_SECONDS = 30


class Waits:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._unstored: dict[str, Wait | None] = {}  # those that the database could not take

    async def get(self, identity: str) -> Wait | None:
        """Returns the stored wait, even if it is over."""
        try:
            return self._unstored.get(identity) or await self._core.store.read(BACK_OFF.about(identity).get)
        except StoreError:
            return None

    async def current(self, identity: str) -> Wait | None:
        """Returns the wait that is in force. One over the maximum came from a wrong clock, and is ignored."""
        wait = await self.get(identity)
        if wait and wait["until"] is not None:
            return wait if 0 < wait["until"] - self._core.clock().timestamp() <= _MAX_SECONDS else None
        return wait

    async def put(self, identity: str, wait: Wait | None) -> None:
        self._unstored[identity] = wait
        try:
            await self._core.store.write(lambda tx: BACK_OFF.about(identity).set(tx, wait))
        except StoreError:
            return
        self._unstored.pop(identity, None)

    def end_of(self, retry_after: str) -> float:
        """Returns the Unix time at which a Retry-After, in seconds or as a date, ends."""
        now = self._core.clock().timestamp()
        if re.fullmatch(r"[0-9]+(?:\.[0-9]+)?", retry_after.strip()):
            return now + min(float(retry_after), _MAX_SECONDS)
        try:
            moment = parsedate_to_datetime(retry_after)
        except ValueError:
            return now + _UNREADABLE_SECONDS
        return min(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp(), now + _MAX_SECONDS)
