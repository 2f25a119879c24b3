"""The server's standard input and output."""

import io
import os

import anyio

from timonel.util.text import without_half_pairs


class _Lines(io.TextIOWrapper):
    """The SDK refuses a whole request over half a surrogate pair, and the call would go unchecked."""

    def readline(self, size: int = -1, /) -> str:  # type: ignore[override]
        return without_half_pairs(super().readline(size))


class _Replies(anyio.AsyncFile[str]):
    async def flush(self) -> None:
        """Each line has left with its write. The SDK's own output takes a second thread hop for this."""


def take_stdout() -> anyio.AsyncFile[str]:
    """Whatever else is printed goes to stderr from now on, so that nothing can break into a reply."""
    lines = io.TextIOWrapper(os.fdopen(os.dup(1), "wb"), encoding="utf-8", newline="\n", line_buffering=True)
    os.dup2(2, 1)
    return _Replies(lines)


def take_stdin() -> anyio.AsyncFile[str]:
    """Children inherit an empty input from now on, so that none can swallow a request."""
    lines = _Lines(os.fdopen(os.dup(0), "rb"), encoding="utf-8", errors="replace")
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    return anyio.wrap_file(lines)
