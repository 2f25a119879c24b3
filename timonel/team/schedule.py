"""The background sync. All the processes of one home keep one schedule."""

import logging
import sys
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import anyio

from timonel.core import Core
from timonel.team.state import Progress, TeamFolder
from timonel.util.errors import TimonelError, describe
from timonel.util.processes import run_program
from timonel.util.scrub import scrub

LOOK_SECONDS = 5.0  # how soon a server notices a join, or a new `sync_seconds`
_SYNC_SECONDS = 900
# In a process of its own, since a thread would compete with the pre-flight for the interpreter's lock.
_SYNC = (sys.executable, "-P", "-m", "timonel", "team", "sync")


@asynccontextmanager
async def locked(path: Path, patience: float) -> AsyncIterator[None]:
    from filelock import AsyncFileLock, Timeout

    lock = AsyncFileLock(path, timeout=patience, run_in_executor=False)
    try:
        await lock.acquire()
    except Timeout:
        raise TimonelError("Another process is syncing with the team. Try again.") from None
    try:
        yield
    finally:
        await lock.release()


class Schedule:
    def __init__(self, core: Core) -> None:
        self._core, self._folder = core, TeamFolder(core.places)
        self._started_at = 0.0  # counts when a sync fails too early to leave a record

    async def keep(self) -> None:
        """Syncs until cancelled. It never raises: status and doctor tell of failures."""
        while True:
            pause = LOOK_SECONDS
            try:
                await self._sync_if_due()
                pause = min(pause, max(self._seconds_left(), 0))  # a sync may outlast its period
            except TimonelError:
                pass  # broken settings are reported by every turn
            except Exception as error:
                logging.getLogger(__name__).warning("The team sync failed: %s", scrub(describe(error)))
            await anyio.sleep(pause)

    async def _sync_if_due(self) -> None:
        if self._seconds_left() > 0:
            return
        async with locked(self._folder.schedule_lock, patience=0):
            if self._seconds_left() <= 0:  # another process may have just finished
                self._started_at = time.time()
                await run_program(
                    _SYNC, self._core.places.home, self._env(), _SYNC_SECONDS, low_priority=True
                )

    def _seconds_left(self) -> float:
        if not self._folder.joined or not (every := self._core.settings.team.sync_seconds):
            return LOOK_SECONDS
        now = time.time()
        tries = (self._folder.load(Progress).tried_at, self._started_at)
        last = max((at for at in tries if at <= now), default=0)  # the clock may have been set back
        return last + every - now

    def _env(self) -> dict[str, str]:
        """Gives Timonel's places as absolute paths, since the sync runs in another folder."""
        places = self._core.places
        pinned = {
            "TIMONEL_HOME": places.home,
            "TIMONEL_DB_PATH": places.database,
            "TIMONEL_VAULT": places.vault_override,
            "SENTINELA_MEMORY_DIR": places.legacy_memory,
        }
        return {**self._core.env, **{name: str(path) for name, path in pinned.items() if path}}
