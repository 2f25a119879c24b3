"""What every back end outside Timonel shares: a deadline, a back-off, a breaker, and masked secrets."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import partial
from typing import TypeVar

import anyio

from timonel.backends.backoff import Backoff
from timonel.backends.breaker import Breaker
from timonel.backends.endpoint import Endpoint, Endpoints
from timonel.backends.failures import BadLogin, Busy, Failure, as_failure
from timonel.backends.last_good import LastGood
from timonel.backends.setup import Setup
from timonel.gates.model import GateAnswer, Query
from timonel.gates.states import GateState
from timonel.settings.projects import GENERAL
from timonel.util.text import one_line
from timonel.util.translatable import gettext

T = TypeVar("T")

_MARGIN_SECONDS = 0.03  # before the gate's own deadline, which would discard what there is to deliver
_MAX_CAUSE = 300


class ExternalBackend(ABC):
    """A subclass writes `fetch`, and `connect` and `disconnect` if it keeps a connection."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.last_good = LastGood()
        self._endpoints, self.backoff = Endpoints(setup), Backoff(setup.core)
        self._breaker = Breaker(self._probe)
        self._latest_query: Query | None = None
        self._first_login = asyncio.Lock()
        self._accepted: Endpoint | None = None

    @abstractmethod
    async def fetch(self, query: Query, endpoint: Endpoint) -> GateAnswer:
        """Must change nothing, because the breaker's probe repeats it."""

    def settle_unasked(self, query: Query) -> GateAnswer | None:
        """The answer, if it needs no back end."""
        return GateAnswer(GateState.SKIP, "No project.") if query.project == GENERAL else None

    async def connect(self, endpoint: Endpoint) -> object:
        return None

    async def disconnect(self) -> None:
        return None

    def explain_silence(self) -> Failure:
        return Failure(
            gettext("no answer within {ms} ms", ms=self.setup.settings.timeout_ms),
            gettext("Check that it runs, or raise gates.{gate}.timeout_ms.", gate=self.setup.name),
        )

    async def start(self) -> None:
        with suppress(Failure):  # the first turn meets it again, and reports it
            await self._guarded(self.connect)

    async def consult(self, query: Query) -> GateAnswer:
        if answer := self.settle_unasked(query):
            return answer
        self._latest_query = query
        try:
            self._breaker.check()
            return await self.ask(query)
        except Failure as failure:
            return self.last_good.instead(query, failure)

    async def ask(self, query: Query) -> GateAnswer:
        """One attempt, whatever the breaker says."""
        seconds = self.setup.settings.timeout_ms / 1000
        try:
            answer = await self.attempt(
                partial(self.fetch, query), max(seconds - _MARGIN_SECONDS, seconds / 2)
            )
        except Failure as failure:
            self._breaker.note(failure)
            raise
        self._breaker.note(None)
        self.last_good.keep(query, answer)
        return answer

    async def attempt(self, work: Callable[[Endpoint], Awaitable[T]], seconds: float) -> T:
        """Whatever goes wrong is raised as a Failure that holds no secret."""
        with _giving_up_after(seconds):
            async with self._one_login_at_a_time():
                return await self._guarded(work)
        raise self.explain_silence()

    async def end_backoff(self) -> bool:
        try:
            return await self.backoff.lift((await self._endpoints.current()).identity)
        except Failure:
            return False

    async def aclose(self) -> None:
        await self._breaker.aclose()
        await self.disconnect()

    async def _probe(self) -> None:
        assert self._latest_query
        await self.start()
        await self.ask(self._latest_query)

    async def _guarded(self, work: Callable[[Endpoint], Awaitable[T]]) -> T:
        endpoint = None
        try:
            endpoint = await self._endpoints.current()
            await self.backoff.check(endpoint.identity)
            return await work(endpoint)
        except Exception as error:
            failure = as_failure(error)
        if endpoint:
            failure.cause = one_line(endpoint.mask(failure.cause), _MAX_CAUSE)
            if isinstance(failure, BadLogin | Busy):
                await self.backoff.place(endpoint.identity, failure)
        raise failure

    @asynccontextmanager
    async def _one_login_at_a_time(self) -> AsyncIterator[None]:
        """Or twenty conversations at once would try a wrong password twenty times."""
        endpoint = await self._endpoints.current()
        if endpoint.secrets and endpoint != self._accepted:
            async with self._first_login:
                if endpoint != self._accepted:
                    yield
                    self._accepted = endpoint
                    return
        yield


@contextmanager
def _giving_up_after(seconds: float) -> Iterator[None]:
    """Unlike `move_on_after`, it returns even if a busy loop meets the gate's deadline in the same tick."""

    def give_up() -> None:
        scope.shield = True
        scope.cancel()

    timer = asyncio.get_running_loop().call_later(seconds, give_up)
    try:
        with anyio.CancelScope() as scope:
            yield
    finally:
        timer.cancel()
