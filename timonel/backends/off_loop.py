"""Importing `mcp` or `httpx`, and loading certificates, would stall every other gate."""

import threading
from collections.abc import Callable
from typing import TypeVar

import anyio.to_thread

T = TypeVar("T")

# Threads that import packages with cycles at the same time can each see the other's half-made modules.
_importing = threading.Lock()


async def load_off_loop(load: Callable[[], T]) -> T:
    def exclusively() -> T:
        with _importing:
            return load()

    return await anyio.to_thread.run_sync(exclusively, abandon_on_cancel=True)
