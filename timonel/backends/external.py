"""What the back ends outside Timonel share: a deadline, masked secrets, and the choice of a board."""

import asyncio
import re
import threading
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import partial
from typing import TypeVar

import anyio
import anyio.to_thread
from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from timonel.backends.endpoint import Endpoint, Endpoints
from timonel.backends.failures import BadLogin, Busy, Failure, Mistake, as_failure
from timonel.backends.outages import Backoff, Breaker, LastGood
from timonel.backends.registry import Setup
from timonel.gates.model import GateAnswer, Query
from timonel.gates.states import GateState
from timonel.settings.projects import GENERAL
from timonel.util.immutable import immutable
from timonel.util.text import fold, one_line
from timonel.util.translatable import gettext

T = TypeVar("T")

_MARGIN_SECONDS = 0.03  # before the gate's own deadline, which would discard what there is to deliver
_MAX_CAUSE = 300


# Threads that import packages with cycles at the same time can each see the other's half-made modules.
_importing = threading.Lock()

_LISTED = 6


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

    def answer_without_asking(self, query: Query) -> GateAnswer | None:
        """Returns the answer if the back end need not be asked."""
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
        if answer := self.answer_without_asking(query):
            return answer
        self._latest_query = query
        try:
            self._breaker.check()
            return await self.ask(query)
        except Failure as failure:
            return self.last_good.instead(query, failure)

    async def ask(self, query: Query) -> GateAnswer:
        """Asks once, whatever the breaker says."""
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
        """Keeps twenty conversations from trying a wrong password twenty times."""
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


class Shape(BaseModel):
    """A back end's reply. It names only the fields that Timonel uses, so that a back end may add others."""

    model_config = ConfigDict(alias_generator=to_camel, defer_build=True, coerce_numbers_to_str=True)


async def load_off_loop(load: Callable[[], T]) -> T:
    """Loads on a thread: importing `mcp` or `httpx`, or reading certificates, would stall the other gates."""

    def exclusively() -> T:
        with _importing:
            return load()

    return await anyio.to_thread.run_sync(exclusively, abandon_on_cancel=True)


@immutable
class Board:
    id: str
    title: str


def choose_board(boards: Sequence[Board], project: str, configured: str | None) -> Board | None:
    """Returns the project's board, or None if it has none. A board that the settings name must exist."""
    wanted = configured or project
    similar = [board for board in boards if f" {_words(wanted)} " in f" {_words(board.title)} "]
    matches = (
        [board for board in boards if board.title == wanted]
        or [board for board in boards if fold(board.id) == fold(wanted)]
        or [board for board in boards if fold(board.title.strip()) == fold(wanted)]
    )
    remedy = gettext("Set projects.{project}.board to the title or the id of one.", project=project)
    if configured and not matches:
        raise Mistake(
            gettext(
                'unknown board "{board}" (open boards: {boards})',
                board=configured,
                boards=_listed(similar or boards),
            ),
            remedy,
        )
    matches = matches or similar
    if len(matches) > 1:
        raise Mistake(
            gettext('the board "{board}" is ambiguous: {boards}', board=wanted, boards=_listed(matches)),
            remedy,
        )
    return matches[0] if matches else None


def _words(text: str) -> str:
    """Whole words, so that `shop` does not get the board of the workshop."""
    return " ".join(re.findall(r"[^\W_]+", fold(text))) or text


def _listed(boards: Sequence[Board]) -> str:
    named = [f'"{one_line(board.title, 30)}" with id {board.id}' for board in boards[:_LISTED]]
    more = f" and {len(boards) - _LISTED} more" if len(boards) > _LISTED else ""
    return ", ".join(named) + more or "none"
