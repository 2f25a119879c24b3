"""A back end behind MCP: one connection, shared by every run, and started again when it ends."""

import asyncio
import math
from collections.abc import Coroutine
from contextlib import suppress
from copy import copy
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import anyio
from pydantic import ValidationError

from timonel.backends.endpoint import Endpoint
from timonel.backends.external import ExternalBackend, Shape, load_off_loop
from timonel.backends.failures import Disconnected, Failure, SessionLost, as_failure, unreadable
from timonel.backends.registry import Setup

if TYPE_CHECKING:
    from timonel.backends.mcp_session import Session

T = TypeVar("T")
Answer = TypeVar("Answer", bound=Shape)

_FIRST_PAUSE_SECONDS = 0.25
_MAX_PAUSE_SECONDS = 15
_MIN_PATIENCE_SECONDS = 3
_CLOSED = "its settings changed, or Timonel is stopping"


_CHILD_START_SECONDS = 60  # `npx` and `uvx` may have to download it first
_HTTP_START_SECONDS = 10
_LAST_WORD_SECONDS = 0.1


class McpConnection:
    """One connection, run in a task of its own so that no caller's deadline can end it."""

    def __init__(self, endpoint: Endpoint, folder: Path, patience: float) -> None:
        """`patience` is how long it may ignore a ping before it counts as hung."""
        self.endpoint, self._folder, self._patience = endpoint, folder, patience
        self._session: Session | None = None
        self._lifetime = anyio.CancelScope()
        self._doubted = asyncio.Event()
        loop = asyncio.get_running_loop()
        self.ready: asyncio.Future[None] = loop.create_future()
        self.ended: asyncio.Future[Failure] = loop.create_future()
        self.task = asyncio.create_task(self._live())  # done once nothing is left of the child

    @property
    def garbled(self) -> bool:
        return bool(self._session and self._session.transport.garbled)

    async def wait_until_ready(self) -> None:
        if not self.ready.done():
            await self._until(self.ready)
        if self.ended.done():
            raise copy(self.ended.result())

    async def call(self, tool: str, arguments: dict[str, Any]) -> str:
        assert self._session
        try:
            return await self._unless_it_ends(self._session.call(tool, arguments))
        except Disconnected:
            await asyncio.wait([self.ended], timeout=_LAST_WORD_SECONDS)  # the transport knows why
            self._doubted.set()
            if self.ended.done():
                raise copy(self.ended.result()) from None
            raise
        except asyncio.CancelledError:
            self._doubted.set()
            raise

    def close(self, why: Failure) -> None:
        self._end(why)
        self._lifetime.cancel()

    async def _unless_it_ends(self, work: Coroutine[Any, Any, T]) -> T:
        """In a task, because a cancelled SDK call may take seconds to tell a hung server so."""
        task = asyncio.create_task(work)
        task.add_done_callback(lambda done: done.cancelled() or done.exception())
        try:
            await self._until(task)
            if task.done():
                return task.result()
            raise copy(self.ended.result())
        finally:
            task.cancel()

    async def _until(self, future: asyncio.Future[Any]) -> None:
        await asyncio.wait([future, self.ended], return_when=asyncio.FIRST_COMPLETED)

    async def _live(self) -> None:
        try:
            with self._lifetime:
                session = self._session = await load_off_loop(self._new_session)
                async with session.open():
                    await self._initialize(session)
                    self.ready.set_result(None)
                    await self._watch(session)
        except Exception as error:
            self._end(as_failure(error))

    def _new_session(self) -> "Session":
        from timonel.backends.mcp_session import Session  # the SDK takes a second to load

        return Session(self.endpoint, self._folder, self.close)

    async def _initialize(self, session: "Session") -> None:
        seconds = _HTTP_START_SECONDS if self.endpoint.url else _CHILD_START_SECONDS
        with anyio.move_on_after(seconds):
            return await session.initialize()
        raise Failure(f"it did not start within {seconds} s", "Check that it is an MCP server.")

    async def _watch(self, session: "Session") -> None:
        """After a call that got no answer, tell a slow tool from a hung server."""
        while True:
            await self._doubted.wait()
            with anyio.move_on_after(self._patience) as waiting:
                await self._unless_it_ends(session.ping())
            if waiting.cancelled_caught:
                self.close(Failure("it hung, and is being started again", "Check the server's log."))
            self._doubted.clear()

    def _end(self, why: Failure) -> None:
        if not self.ended.done():
            self.ended.set_result(why)


class McpBackend(ExternalBackend):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._connection: McpConnection | None = None
        self._successor: McpConnection | None = None
        self._loaded: object = None
        self._lives: set[asyncio.Task[None]] = set()
        self._pause = 0.0  # before a dead child is started again; grows until a call succeeds
        self._restart_at = 0.0
        self._restart: asyncio.TimerHandle | None = None
        self._closed = False

    def read_at_start(self, endpoint: Endpoint) -> object:
        """Returns a signature of what the server reads only at start. A change restarts the server."""
        return None

    async def call(self, endpoint: Endpoint, tool: str, /, **arguments: Any) -> str:
        connection = await self.connect(endpoint)
        try:
            text = await connection.call(tool, arguments)
        except SessionLost as lost:
            connection.close(lost)
            text = await (await self.connect(endpoint)).call(tool, arguments)
        self._pause = 0
        return text

    async def call_for(
        self, shape: type[Answer], endpoint: Endpoint, tool: str, /, **arguments: Any
    ) -> Answer:
        try:
            return shape.model_validate_json(await self.call(endpoint, tool, **arguments))
        except ValidationError:
            raise unreadable(f"what {tool} should give") from None

    async def connect(self, endpoint: Endpoint) -> McpConnection:
        if self._is_outdated(endpoint):
            await self._renew(endpoint)
        if self._closed:
            raise Failure(_CLOSED)
        if (
            not self._connection
            or self._connection.endpoint != endpoint
            or self._may_replace(self._connection)
        ):
            self._open(endpoint)
        connection = self._connection
        assert connection
        await connection.wait_until_ready()
        return connection

    async def disconnect(self) -> None:
        self._closed = True
        self._drop()
        if self._lives:
            await asyncio.wait(self._lives)

    def explain_silence(self) -> Failure:
        connection = self._connection
        if connection and not connection.ready.done():
            noise = ", and has printed text that is not MCP" if connection.garbled else ""
            return Failure(f"it is still starting{noise}", "If that lasts, check that it is an MCP server.")
        if connection and connection.garbled:
            return unreadable("valid MCP")
        return super().explain_silence()

    def _is_outdated(self, endpoint: Endpoint) -> bool:
        connection = self._connection
        running = connection and connection.ready.done() and not connection.ended.done()
        return bool(running and (self._successor or self._loaded != self.read_at_start(endpoint)))

    def _may_replace(self, connection: McpConnection) -> bool:
        return connection.ended.done() and (
            bool(connection.endpoint.url) or anyio.current_time() >= self._restart_at
        )

    async def _renew(self, endpoint: Endpoint) -> None:
        """The old child serves until its successor is up, so that a slow start costs no turn."""
        successor = self._successor = self._successor or self._launch(endpoint)
        with anyio.move_on_after(self.setup.settings.timeout_ms / 2000), suppress(Failure):
            await successor.wait_until_ready()
        if successor is self._successor and (successor.ready.done() or successor.ended.done()):
            self._successor = None
            if not successor.ended.done():
                self._adopt(successor)

    def _open(self, endpoint: Endpoint) -> None:
        self._adopt(self._launch(endpoint))

    def _launch(self, endpoint: Endpoint) -> McpConnection:
        patience = max(_MIN_PATIENCE_SECONDS, 2 * self.setup.settings.timeout_ms / 1000)
        self._loaded = self.read_at_start(endpoint)
        # In the user's home, so that no repository's files decide what `npx` or `python -m` runs.
        connection = McpConnection(endpoint, self.setup.core.places.user_home, patience)
        self._lives.add(connection.task)
        connection.task.add_done_callback(self._lives.discard)
        return connection

    def _adopt(self, connection: McpConnection) -> None:
        self._drop()
        self._connection = connection
        self._restart_at = math.inf  # until the connection's end has been seen
        if not connection.endpoint.url:
            connection.ended.add_done_callback(lambda _: self._plan_restart(connection))

    def _plan_restart(self, ended: McpConnection) -> None:
        """A child that once ran is restarted unasked. One that never did waits for a turn or a probe."""
        if ended is not self._connection:
            return
        grown = min(self._pause * 2 or _FIRST_PAUSE_SECONDS, _MAX_PAUSE_SECONDS)
        pause = self._pause if ended.ready.done() else grown
        self._pause, self._restart_at = grown, anyio.current_time() + pause
        if ended.ready.done() and not self.setup.core.one_shot:
            self._restart = asyncio.get_running_loop().call_later(pause, self._open, ended.endpoint)

    def _drop(self) -> None:
        if self._restart:
            self._restart.cancel()
        for connection in filter(None, (self._connection, self._successor)):
            connection.close(Failure(_CLOSED))
        self._connection = self._successor = None
