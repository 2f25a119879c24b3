"""A back end behind MCP: one connection, shared by every run, and started again when it ends."""

import asyncio
import math
from contextlib import suppress
from typing import Any, TypeVar

import anyio
from pydantic import BaseModel, ValidationError

from timonel.backends.endpoint import Endpoint
from timonel.backends.external import ExternalBackend
from timonel.backends.failures import Failure, SessionLost, unreadable
from timonel.backends.mcp.connection import McpConnection
from timonel.backends.setup import Setup

Shape = TypeVar("Shape", bound=BaseModel)

_FIRST_PAUSE_SECONDS = 0.25
_MAX_PAUSE_SECONDS = 15
_MIN_PATIENCE_SECONDS = 3
_CLOSED = "its settings changed, or Timonel is stopping"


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
        """Stands for whatever the server reads only once. When it changes, the server is renewed."""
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

    async def call_for(self, shape: type[Shape], endpoint: Endpoint, tool: str, /, **arguments: Any) -> Shape:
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
