"""The gates, for embedding in a Python program."""

import json
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from timonel.app import App, open_app
from timonel.gates import passing
from timonel.gates.context import Request
from timonel.util.text import to_json


class Gates:
    """Made by `open_gates`. Each method returns its MCP tool's reply, or raises TimonelError."""

    def __init__(self, _app: App) -> None:
        self._app = _app

    async def assert_gates(
        self, message: str, session_id: str, sender: str = "user", project: str | None = None
    ) -> dict[str, Any]:
        return _plain(await self._app.preflight.assert_gates(Request(message, session_id, sender, project)))

    async def check_gate(self, name: str, session_id: str) -> dict[str, Any]:
        return _plain(await passing.check_gate(self._app.core, name, session_id))

    async def complete_gate(self, name: str, session_id: str, reason: str = "") -> dict[str, Any]:
        return _plain(await passing.complete_gate(self._app.core, name, session_id, reason))

    async def get_checkpoint(self, project: str) -> dict[str, Any]:
        return _plain(await self._app.checkpoints.get(project))

    async def set_checkpoint(
        self, project: str, state: Any, expected_version: int | None = None
    ) -> dict[str, Any]:
        return _plain(await self._app.checkpoints.set(project, state, expected_version))


@asynccontextmanager
async def open_gates(home: str | os.PathLike[str] | None = None) -> AsyncIterator[Gates]:
    """`home` takes the place of TIMONEL_HOME."""
    env = {**os.environ, **({"TIMONEL_HOME": os.fspath(home)} if home else {})}
    async with open_app(env, one_shot=True) as app:  # a script's first call should wait for its back ends
        yield Gates(app)


def _plain(reply: dict[str, Any]) -> dict[str, Any]:
    """JSON values only, so that no private type becomes part of the API."""
    return dict(json.loads(to_json(reply)))
