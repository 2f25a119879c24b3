"""Does the slow part of an `import` or a `learn` that a person has typed in a conversation."""

import json
import sys
from pathlib import Path

import anyio

from timonel.app import open_app
from timonel.turns.setting_up import work_and_tell


async def work(job: str, folder: str) -> None:
    async with open_app(folder=Path(folder), one_shot=True) as app:
        await work_and_tell(app, job)


if __name__ == "__main__":
    order = json.load(sys.stdin)
    anyio.run(lambda: work(**order))
