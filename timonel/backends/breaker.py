"""After three outages in a row, turns skip a back end while a background probe waits for it to return."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

import anyio

from timonel.backends.backoff import BackingOff
from timonel.backends.failures import BadLogin, Busy, Failure, Mistake
from timonel.util.translatable import gettext

THRESHOLD = 3
MIN_PAUSE_SECONDS = 0.5
_MAX_PAUSE_SECONDS = 60


class Breaker:
    """`probe` asks the back end once, and reports to `note` like any other attempt."""

    def __init__(self, probe: Callable[[], Awaitable[object]]) -> None:
        self._probe = probe
        self._outages = 0
        self._latest = Failure("")
        self._wanted = asyncio.Event()
        self._prober: asyncio.Task[None] | None = None
        self._lifetime = anyio.CancelScope()
        self._closed = False

    def check(self) -> None:
        if self._outages >= THRESHOLD:
            self._wanted.set()
            raise Failure(
                gettext("{cause} (skipped until it answers again)", cause=self._latest.cause),
                self._latest.remedy,
            )

    def note(self, failure: Failure | None) -> None:
        # A back end that is on hold is already skipped at once, and must not be probed.
        if failure is None or isinstance(failure, Mistake | BadLogin | Busy | BackingOff):
            self._outages = 0
            return
        self._outages, self._latest = self._outages + 1, failure
        if self._outages >= THRESHOLD and not self._closed and (not self._prober or self._prober.done()):
            self._lifetime = anyio.CancelScope()
            self._prober = asyncio.create_task(self._wait_for_return())

    async def aclose(self) -> None:
        self._closed = True
        self._lifetime.cancel()
        if self._prober:
            await asyncio.wait([self._prober])

    async def _wait_for_return(self) -> None:
        """The pauses grow while nobody is waiting, and a skipped turn cuts one short."""
        pause = 0.0
        with self._lifetime:
            while self._outages >= THRESHOLD:
                await anyio.sleep(MIN_PAUSE_SECONDS)
                with anyio.move_on_after(pause):
                    await self._wanted.wait()
                self._wanted.clear()
                with suppress(Failure):
                    await self._probe()
                pause = min(pause * 2 + MIN_PAUSE_SECONDS, _MAX_PAUSE_SECONDS)
