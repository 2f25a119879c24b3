"""The life of one MCP connection, in a task of its own, so that no caller's deadline can end it."""

import asyncio
from collections.abc import Coroutine
from copy import copy
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import anyio

from timonel.backends.endpoint import Endpoint
from timonel.backends.failures import Disconnected, Failure, as_failure
from timonel.backends.off_loop import load_off_loop

if TYPE_CHECKING:
    from timonel.backends.mcp.session import Session

T = TypeVar("T")

_CHILD_START_SECONDS = 60  # `npx` and `uvx` may have to download it first
_HTTP_START_SECONDS = 10
_LAST_WORD_SECONDS = 0.1


class McpConnection:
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
        from timonel.backends.mcp.session import Session  # the SDK takes a second to load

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
