"""One MCP session on the official SDK, over stdio or HTTP. This is slow to import."""

import asyncio
import logging
import math
import os
import shutil
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import anyio
import httpx2
from anyio.abc import Process
from anyio.streams.buffered import BufferedByteReceiveStream
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp import ClientSession
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from mcp.shared.message import SessionMessage
from mcp_types import PARSE_ERROR, Implementation, TextContent, jsonrpc_message_adapter
from pydantic import ValidationError

from timonel.backends.endpoint import Endpoint
from timonel.backends.failures import (
    MAX_REPLY_BYTES,
    Disconnected,
    Failure,
    SessionLost,
    ToolFailed,
    check_response,
    too_large,
    unreachable,
    unreadable,
)
from timonel.util.errors import describe
from timonel.util.processes import kill_group
from timonel.util.text import to_json
from timonel.util.version import __version__

# They log whole replies and addresses, which may hold a login. Each failure is reported by the gate.
for _logger in ("client", "mcp.client", "httpx2", "httpcore2"):
    logging.getLogger(_logger).setLevel(logging.CRITICAL)

_GOODBYE_SECONDS = 0.3

_EXIT_SECONDS = 0.5
_KEPT_STDERR_BYTES = 16 * 1024


class Session:
    _client: ClientSession

    def __init__(self, endpoint: Endpoint, folder: Path, close: Callable[[Failure], None]) -> None:
        """The transport calls `close` with the cause, which the SDK would not pass on to the callers."""
        self.transport = (
            HttpTransport(endpoint, close) if endpoint.url else StdioTransport(endpoint, folder, close)
        )

    @asynccontextmanager
    async def open(self) -> AsyncIterator[None]:
        name = Implementation(name="timonel", version=__version__)
        async with (
            self.transport.open() as streams,
            # Validating costs a `tools/list`, and the back ends check what they use.
            ClientSession(*streams, client_info=name, validate_tool_results=False) as self._client,
        ):
            yield

    async def initialize(self) -> None:
        try:
            await self._client.initialize()
        except (MCPError, ValidationError) as error:
            raise _as_failure(error, "initialize") from None

    async def call(self, tool: str, arguments: dict[str, Any]) -> str:
        try:
            result = await self._client.call_tool(tool, arguments)
        except (MCPError, ValidationError) as error:
            raise _as_failure(error, tool) from None
        text = "\n".join(block.text for block in result.content if isinstance(block, TextContent))
        if result.is_error:
            raise _tool_failed(tool, text)
        return text or (to_json(result.structured_content) if result.structured_content else "")

    async def ping(self) -> None:
        with suppress(MCPError):  # a refusal shows life too
            await self._client.send_ping()


def _as_failure(error: MCPError | ValidationError, asked: str) -> Failure:
    if isinstance(error, ValidationError) or error.code == PARSE_ERROR:
        return unreadable("valid MCP")
    if isinstance(error, SessionNotFoundError):
        return SessionLost("it does not know the session that it gave", "Check the server's log.")
    if isinstance(error, ConnectionClosedError):
        return Disconnected("the connection closed before its answer", "Check the server's log.")
    return _tool_failed(asked, error.message)


def _tool_failed(tool: str, text: str) -> Failure:
    return ToolFailed(
        f"{tool} gave an error: {text[:10_000]}", "Check the gate's settings and the server's log."
    )


class HttpTransport:
    """The SDK's streamable HTTP transport, made to name the HTTP status and to bound a reply."""

    garbled = False  # here a reply that cannot be read fails its own request

    def __init__(self, endpoint: Endpoint, close: Callable[[Failure], None]) -> None:
        self._url, self._close = endpoint.url, close
        self._client = httpx2.AsyncClient(
            # Uncompressed, so that the bytes counted are the bytes parsed.
            headers={"Accept-Encoding": "identity", **endpoint.headers},
            timeout=None,
            event_hooks={"request": [_hurry_goodbye], "response": [self._inspect]},
        )

    @asynccontextmanager
    async def open(self) -> AsyncIterator[tuple[Any, Any]]:
        try:
            async with (
                self._client as client,
                streamable_http_client(self._url, http_client=client, max_sse_event_size=None) as streams,
            ):
                yield streams
        except* httpx2.TransportError as errors:
            self._close(unreachable(self._url, errors))

    async def _inspect(self, response: httpx2.Response) -> None:
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        response.stream = _Bounded(response.stream, self._close)
        if response.request.method == "POST" and not _is_left_to_the_sdk(response):
            try:
                check_response(response.status_code, response.headers)
            except Failure as failure:
                self._close(failure)


def _is_left_to_the_sdk(response: httpx2.Response) -> bool:
    """An accepted notification, a redirect within the site, or a session that has ended."""
    in_session = "mcp-session-id" in response.request.headers
    return response.status_code in (202, 307, 308) or (in_session and response.status_code == 404)


async def _hurry_goodbye(request: httpx2.Request) -> None:
    """The SDK would wait 5 s for a hung server to end the session, and delay Timonel's exit."""
    if request.method == "DELETE":
        request.extensions["timeout"] = httpx2.Timeout(_GOODBYE_SECONDS).as_dict()


class _Bounded(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream, close: Callable[[Failure], None]) -> None:
        self._stream, self._close = stream, close

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            size += len(chunk)
            if size > MAX_REPLY_BYTES:
                self._close(too_large())
                return
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


class StdioTransport:
    """Replaces the SDK's stdio transport.

    That one waits 2 s for a child and then sends SIGTERM, on which AgentMemory writes a stale copy over
    its file. It also reads lines of any length, and keeps nothing of what a dying child said.
    """

    def __init__(self, endpoint: Endpoint, folder: Path, close: Callable[[Failure], None]) -> None:
        self._endpoint, self._folder, self._close = endpoint, folder, close
        self._program = shutil.which(endpoint.command[0], path=endpoint.env.get("PATH"))
        self._stderr, self._stderr_ended = bytearray(), asyncio.Event()
        self.garbled = False  # since its last message, the child has printed something else

    @asynccontextmanager
    async def open(self) -> AsyncIterator[tuple[Any, Any]]:
        with anyio.CancelScope(shield=True):
            process = await self._spawn()
        deliver, incoming = anyio.create_memory_object_stream[SessionMessage | Exception](math.inf)
        outgoing, to_send = anyio.create_memory_object_stream[SessionMessage](math.inf)
        try:
            with deliver, incoming, outgoing, to_send:
                async with anyio.create_task_group() as tasks:
                    tasks.start_soon(self._read, process, deliver)
                    tasks.start_soon(self._write, process, to_send)
                    tasks.start_soon(self._keep_stderr, process)
                    yield incoming, outgoing
                    tasks.cancel_scope.cancel()
        finally:
            with anyio.CancelScope(shield=True):
                await _stop(process)

    async def _spawn(self) -> Process:
        typed, *arguments = self._endpoint.command
        remedy = "Install it, or give the gate's `command` a full path."
        if not self._program:
            problem = "cannot be run" if os.path.exists(typed) else "not found"
            raise Failure(f"command {problem}: {typed}", remedy)
        try:
            return await _open_process(
                [os.path.abspath(self._program), *arguments], self._endpoint.env, self._folder
            )
        except OSError as error:
            raise Failure(f"could not start: {describe(error)}", remedy) from None

    async def _read(
        self, process: Process, deliver: MemoryObjectSendStream[SessionMessage | Exception]
    ) -> None:
        assert process.stdout
        lines = BufferedByteReceiveStream(process.stdout)
        try:
            while True:
                if message := self._parse(await lines.receive_until(b"\n", MAX_REPLY_BYTES)):
                    await deliver.send(message)
                await anyio.lowlevel.checkpoint()  # a flood of lines must not block the loop
        except anyio.DelimiterNotFound:
            self._close(too_large())
        except anyio.IncompleteRead:
            self._close(await self._ending(process))

    def _parse(self, line: bytes) -> SessionMessage | None:
        """Many servers print a banner, so a stray line matters only if no answer follows."""
        try:
            message = jsonrpc_message_adapter.validate_json(line, by_name=False)
        except ValueError:
            self.garbled = self.garbled or bool(line.strip())
            return None
        self.garbled = False
        return SessionMessage(message)

    async def _write(self, process: Process, to_send: MemoryObjectReceiveStream[SessionMessage]) -> None:
        assert process.stdin
        with suppress(anyio.BrokenResourceError, OSError):  # the reader says how the child ended
            async for item in to_send:
                line = item.message.model_dump_json(by_alias=True, exclude_unset=True)
                await process.stdin.send(f"{line}\n".encode())

    async def _keep_stderr(self, process: Process) -> None:
        assert process.stderr
        async for chunk in process.stderr:
            self._stderr += chunk
            del self._stderr[:-_KEPT_STDERR_BYTES]
        self._stderr_ended.set()

    async def _ending(self, process: Process) -> Failure:
        with anyio.move_on_after(_EXIT_SECONDS):
            await process.wait()
            await self._stderr_ended.wait()
        code, remedy = process.returncode, "Run the gate's `command` by hand to see why."
        if code is None or code < 0:
            return Failure(f"it was killed by signal {-code}" if code else "it closed its output", remedy)
        lines = self._endpoint.mask(self._stderr.decode(errors="replace")).strip().splitlines()
        last_words = next((line for line in reversed(lines) if "error" in line.lower()), "".join(lines[-1:]))
        return Failure(f"it exited with status {code}: {last_words}".removesuffix(": "), remedy)


async def _stop(process: Process) -> None:
    assert process.stdin
    with suppress(OSError, anyio.BrokenResourceError), anyio.move_on_after(_EXIT_SECONDS):
        await process.stdin.aclose()
        await process.wait()
    await _kill_tree(process)
    with anyio.move_on_after(_EXIT_SECONDS):
        await process.aclose()


if sys.platform == "win32":
    from subprocess import PIPE
    from typing import cast

    from mcp.os.win32.utilities import create_windows_process
    from mcp.os.win32.utilities import terminate_windows_process_tree as _kill_tree

    async def _open_process(command: list[str], env: dict[str, str], folder: Path) -> Process:
        started = await create_windows_process(command[0], command[1:], env, cast(Any, PIPE), folder)
        return cast(Process, started)

else:

    async def _open_process(command: list[str], env: dict[str, str], folder: Path) -> Process:
        return await anyio.open_process(command, env=env, cwd=folder, start_new_session=True)

    async def _kill_tree(process: Process) -> None:
        kill_group(process)
