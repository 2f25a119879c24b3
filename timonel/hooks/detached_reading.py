"""Reads one message in a process of its own, for a hook or a server that will not live long enough."""

import json
import sys
from pathlib import Path

import anyio

from timonel.app import open_app
from timonel.hosts.events import HookEvent, Moment
from timonel.turns.reading import read_message


async def read(at: float, host: str, session_id: str, tool: str, typed: str, **paths: str | None) -> None:
    folder, transcript = (Path(path) if (path := paths[name]) else None for name in ("folder", "transcript"))
    event = HookEvent(
        Moment.REMARK, host, session_id, folder=folder, typed=typed, tool=tool, transcript=transcript
    )
    async with open_app(one_shot=True) as app:
        await read_message(app, event, at)
        await app.core.background.finish()


if __name__ == "__main__":
    order = json.load(sys.stdin)
    anyio.run(lambda: read(**order))
