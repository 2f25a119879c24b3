"""The stdio transport for the SDK's client.

The SDK's own waits 2 s for a child and then sends SIGTERM, on which AgentMemory writes a stale copy over
its file. It also reads lines of any length, and keeps nothing of what a dying child said.
"""

import asyncio
import math
import os
import shutil
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import anyio
from anyio.abc import Process
from anyio.streams.buffered import BufferedByteReceiveStream
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp.shared.message import SessionMessage
from mcp_types import jsonrpc_message_adapter

from timonel.backends.endpoint import Endpoint
from timonel.backends.failures import MAX_REPLY_BYTES, Failure, too_large
from timonel.util.errors import describe
from timonel.util.processes import kill_group

_EXIT_SECONDS = 0.5
_KEPT_STDERR_BYTES = 16 * 1024


class StdioTransport:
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
                await anyio.lowlevel.checkpoint()  # a flood of lines must not hold the loop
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
