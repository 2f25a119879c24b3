"""The back ends by name, and the live one of each gate. A new back end is one module and one line here."""

import asyncio
from collections.abc import Callable
from pkgutil import resolve_name
from typing import TYPE_CHECKING

import anyio

from timonel.core import Core
from timonel.gates.model import Backend
from timonel.settings.gates import BACKENDS, GateSettings
from timonel.util.immutable import immutable
from timonel.vault.service import Vault

if TYPE_CHECKING:  # it loads the rule engine, which a server starts without
    from timonel.audit.service import Auditor

# Named as text, so that a process imports only the back ends that it uses.
BACKEND_CLASSES = {
    "vault": "timonel.backends.vault_lessons:VaultLessons",
    "builtin": "timonel.backends.builtin_checkpoint:BuiltinCheckpoint",
    "markdown": "timonel.backends.markdown_board:MarkdownBoard",
    "agentmemory": "timonel.backends.agentmemory:AgentMemory",
    "agentcheckpoint": "timonel.backends.agentcheckpoint:AgentCheckpoint",
    "nextcloud": "timonel.backends.deck:Nextcloud",
    "nextcloud-mcp": "timonel.backends.deck:NextcloudMcp",
    "hermes-kanban": "timonel.backends.hermes_kanban:HermesKanban",
    "command": "timonel.backends.custom:CommandGate",
    "mcp": "timonel.backends.custom:ToolGate",
}
START_SECONDS = 20


@immutable
class Setup:
    """What a back end is built from."""

    name: str
    settings: GateSettings
    core: Core
    vault: Callable[[], Vault]  # a call, because the settings can move the vault
    auditor: "Callable[[], Auditor]"


class Backends:
    """A back end lives for as long as its gate's settings stay the same."""

    def __init__(self, core: Core, vault: Callable[[], Vault], auditor: "Callable[[], Auditor]") -> None:
        self._core, self._vault, self._auditor = core, vault, auditor
        self._live: dict[str, tuple[GateSettings, Backend]] = {}
        self._closing: set[asyncio.Task[None]] = set()

    async def get(self, name: str, settings: GateSettings) -> Backend:
        if not self._live.keys() <= BACKENDS.keys():  # only a custom gate can leave the settings
            for removed in self._live.keys() - self._core.settings.live_gates.keys():
                self._retire(self._live.pop(removed)[1])
        built_with, backend = self._live.get(name, (None, None))
        if backend and (built_with is settings or built_with == settings):
            return backend
        fresh: Backend = resolve_name(BACKEND_CLASSES[str(settings.backend)])(
            Setup(name, settings, self._core, self._vault, self._auditor)
        )
        self._live[name] = settings, fresh
        if backend:
            self._retire(backend)
        if self._core.one_shot:
            with anyio.move_on_after(START_SECONDS):
                await fresh.start()
        else:
            self._core.background.spawn(fresh.start())
        return fresh

    async def start_all(self) -> None:
        for name, settings in self._core.settings.live_gates.items():
            await self.get(name, settings)

    async def aclose(self) -> None:
        while self._live:
            self._retire(self._live.popitem()[1][1])
        await asyncio.gather(*self._closing)

    def _retire(self, backend: Backend) -> None:
        """Closes it in its own task: an exit would cancel background work, and leave the child running."""
        task = asyncio.create_task(backend.aclose())
        self._closing.add(task)
        task.add_done_callback(self._closing.discard)
