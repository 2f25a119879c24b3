"""Work that outlives the call that began it, but not the process."""

import asyncio
import logging
from collections.abc import Coroutine
from typing import Any, TypeVar

from timonel.util.errors import describe
from timonel.util.scrub import scrub

T = TypeVar("T")


class Background:
    """Runs tasks until it is closed. Unlike in a task group, one task's failure cancels no other."""

    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[Any]] = set()

    def spawn(self, work: Coroutine[Any, Any, T], name: str | None = None) -> asyncio.Task[T]:
        task = asyncio.create_task(work, name=name)
        self._tasks.add(task)
        task.add_done_callback(self._forget)
        return task

    async def finish(self, name: str | None = None) -> None:
        """Waits for the tasks of that name, or for all."""
        while tasks := [task for task in self._tasks if name in (None, task.get_name())]:
            await asyncio.wait(tasks)

    async def aclose(self) -> None:
        tasks = list(self._tasks)
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _forget(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            logging.getLogger(__name__).warning("Background work failed: %s", scrub(describe(error)))
