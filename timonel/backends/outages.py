"""What happens while a back end fails: the back-off, the circuit breaker, and its last good answer."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import datetime, timedelta

import anyio

from timonel.backends.failures import BadLogin, Busy, Failure, Mistake
from timonel.core import Core
from timonel.core.waits import Waits
from timonel.gates.model import GateAnswer, Query, Reply
from timonel.gates.states import GateState
from timonel.store.database import Transaction
from timonel.store.state import STRIKES
from timonel.util.translatable import gettext, ngettext

THRESHOLD = 3
MIN_PAUSE_SECONDS = 0.5
_MAX_PAUSE_SECONDS = 60

MAX_AGE = timedelta(days=1)
_MAX_PROJECTS = 64


class BackingOff(Failure):
    """An earlier answer forbids asking now."""


class Backoff:
    """Keeps every process from asking again after a refused login or a Retry-After."""

    def __init__(self, core: Core) -> None:
        self._core, self._waits = core, Waits(core)

    async def check(self, identity: str) -> None:
        if not (wait := await self._waits.current(identity)):
            return
        if wait["until"] is None:
            raise BackingOff(wait["cause"], wait["remedy"])
        left = wait["until"] - self._core.clock().timestamp()
        raise BackingOff(
            wait["cause"], gettext("It is asked again in {seconds} s.", seconds=format(left, ".0f"))
        )

    async def place(self, identity: str, failure: BadLogin | Busy) -> None:
        until = self._waits.end_of(failure.retry_after) if isinstance(failure, Busy) else None
        await self._waits.put(identity, {"cause": failure.cause, "remedy": failure.remedy, "until": until})

    async def lift(self, identity: str) -> bool:
        """Ends the wait, and returns whether there was one."""
        if is_waiting := bool(await self._waits.get(identity)):
            await self._waits.put(identity, None)
        return is_waiting

    async def strike(self, identity: str, seconds: float) -> int:
        """Note a failure, and count those of the last `seconds`."""

        def note(tx: Transaction) -> int:
            strikes, now = STRIKES.about(identity), tx.now.timestamp()
            recent = [at for at in strikes.get(tx.db) if now - at < seconds]
            strikes.set(tx, [*recent, now])
            return len(recent) + 1

        return await self._core.store.write(note)


class Breaker:
    """After three outages in a row, turns skip the back end while a background probe waits for it.

    `probe` asks the back end once, and reports to `note` like any other attempt.
    """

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
        # A back end that is backing off is already skipped at once, and must not be probed.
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


class LastGood:
    """The cards or the checkpoint that a back end last gave, to show while it is down."""

    def __init__(self) -> None:
        self._seen: dict[str, tuple[datetime, GateAnswer]] = {}

    def keep(self, query: Query, answer: GateAnswer) -> None:
        """Keeps cards and checkpoints only. Memories and a custom gate's text answer one message."""
        self.forget(query.project)
        if answer.cards or answer.checkpoint:
            self._seen[query.project] = query.now, answer
        if len(self._seen) > _MAX_PROJECTS:
            self.forget(next(iter(self._seen)))

    def forget(self, project: str) -> None:
        self._seen.pop(project, None)

    def instead(self, query: Query, failure: Failure) -> GateAnswer:
        """Returns the kept data as a SKIP, because its verdict may be out of date."""
        seen_at, answer = self._seen.get(query.project, (query.now, None))
        if not answer or query.now - seen_at > MAX_AGE:
            return GateAnswer(GateState.SKIP, failure.remedy, failure=failure.cause)
        age = _age(query.now - seen_at)
        return GateAnswer(
            GateState.SKIP,
            gettext(
                "What is shown is stale: it was read {age} ago. {remedy}", age=age, remedy=failure.remedy
            ),
            failure=failure.cause,
            cards=[_stale(card, age) for card in answer.cards],
            total=answer.total,
            checkpoint=answer.checkpoint,
        )


def _stale(card: Reply, age: str) -> Reply:
    return {key: value for key, value in card.items() if key != "overdue"} | {"stale": age}


def _age(age: timedelta) -> str:
    seconds = max(int(age.total_seconds()), 0)
    if seconds < 120:
        return ngettext("{number} second", "{number} seconds", seconds)
    if seconds < 7200:
        return ngettext("{number} minute", "{number} minutes", seconds // 60)
    return ngettext("{number} hour", "{number} hours", seconds // 3600)
