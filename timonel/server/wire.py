"""The server's standard input."""

import io
import os

import anyio

from timonel.util.text import without_half_pairs


class _Lines(io.TextIOWrapper):
    """The SDK refuses a whole request over half a surrogate pair, and the call would go unchecked."""

    def readline(self, size: int = -1, /) -> str:  # type: ignore[override]
        return without_half_pairs(super().readline(size))


def take_stdin() -> anyio.AsyncFile[str]:
    """Children inherit an empty input from now on, so that none can swallow a request."""
    lines = _Lines(os.fdopen(os.dup(0), "rb"), encoding="utf-8", errors="replace")
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    return anyio.wrap_file(lines)
