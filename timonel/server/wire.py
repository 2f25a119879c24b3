"""The server's standard input and output.

The SDK takes three thread hops for each request, which is a quarter of what a tool call waits. A host's
pipes can be asked whether they are ready, so they need none.
"""

import asyncio
import io
import os
import select
import stat
import sys
from contextlib import suppress

import anyio

from timonel.util.text import without_half_pairs

_CHUNK = 1 << 16


class Requests(anyio.AsyncFile[str]):
    def __init__(self, descriptor: int) -> None:
        super().__init__(io.TextIOWrapper(os.fdopen(descriptor, "rb"), encoding="utf-8", errors="replace"))
        self._descriptor, self._unread = descriptor, asyncio.StreamReader(limit=sys.maxsize)
        self._is_pipe = _is_pipe(descriptor)
        self._peeked: list[str] = []
        if self._is_pipe:
            asyncio.get_running_loop().add_reader(descriptor, self._read_pipe)

    async def peek(self) -> str:
        self._peeked.append(line := await self.readline())
        return line

    async def readline(self) -> str:
        """The SDK refuses a whole request over half a surrogate pair, and the call would go unchecked."""
        if self._peeked:
            return self._peeked.pop()
        if self._is_pipe:
            return without_half_pairs((await self._unread.readline()).decode(errors="replace"))
        return without_half_pairs(await super().readline())

    def _read_pipe(self) -> None:
        with suppress(ConnectionError):
            if chunk := os.read(self._descriptor, _CHUNK):
                self._unread.feed_data(chunk)
                return
        asyncio.get_running_loop().remove_reader(self._descriptor)  # the host has closed it
        self._unread.feed_eof()


class _Replies(anyio.AsyncFile[str]):
    def __init__(self, descriptor: int) -> None:
        file = os.fdopen(descriptor, "wb")
        super().__init__(io.TextIOWrapper(file, encoding="utf-8", newline="\n", line_buffering=True))
        self._descriptor, self._is_pipe = descriptor, _is_pipe(descriptor)

    async def write(self, line: str) -> int:
        """A pipe that is ready takes PIPE_BUF bytes at once. Any more could hold up the event loop."""
        is_small = self._is_pipe and len(line.encode()) <= select.PIPE_BUF
        if is_small and select.select([], [self._descriptor], [], 0)[1]:
            return self.wrapped.write(line)
        return await super().write(line)

    async def flush(self) -> None:
        """Each line has left with its write."""


def take_stdin() -> Requests:
    """Children inherit an empty input from now on, so that none can swallow a request."""
    requests = Requests(os.dup(0))
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    return requests


def take_stdout() -> anyio.AsyncFile[str]:
    """Whatever else is printed goes to stderr from now on, so that nothing can break into a reply."""
    replies = _Replies(os.dup(1))
    os.dup2(2, 1)
    return replies


def _is_pipe(descriptor: int) -> bool:
    """Node gives its children sockets. Windows cannot wait on either kind."""
    mode = os.fstat(descriptor).st_mode
    return sys.platform != "win32" and (stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode))
