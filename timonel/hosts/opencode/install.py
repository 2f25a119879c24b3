"""Timonel's install in OpenCode, which is one plugin."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from timonel.core import Core
from timonel.hosts.documents import read_exactly
from timonel.hosts.events import Moment
from timonel.hosts.installer import CANNOT_START, Fault, Installer, seconds_for
from timonel.hosts.launch import HOST_VARIABLE, chosen_places, launch
from timonel.hosts.opencode.host import find_home
from timonel.hosts.payloads import as_list, as_mapping
from timonel.util.diagnosis import Diagnosis

_LAUNCH_LINE = re.compile(r"(?m)^const LAUNCH = (.*?)\r?$")


class OpenCodeInstaller(Installer):
    program = "opencode"
    find_home = staticmethod(find_home)

    def own_files(self) -> dict[Path, str]:
        start = launch() | {
            "env": chosen_places(self.places, self.env) | {HOST_VARIABLE: self.host.name},
            "eventSeconds": seconds_for(Moment.TURN_START),
            "stopSeconds": seconds_for(Moment.STOP),
            "cannotStart": CANNOT_START,
        }
        return {self.home.hooks: plugin_text(start)}

    def server_entry(self) -> dict[str, Any]:
        """Returns nothing if the plugin is edited, or of another release."""
        plugin = (read_exactly(self.home.hooks) or "").replace("\r\n", "\n")
        with suppress(IndexError, ValueError):
            start = as_mapping(json.loads(_LAUNCH_LINE.findall(plugin)[0]))
            if plugin == plugin_text(start):
                return start | {"args": [*as_list(start.get("args")), "serve"]}
        return {}

    def why_outdated(self) -> str:
        """OpenCode skips a plugin that does not parse, and says nothing."""
        return "" if self.server_entry() else f"{self.home.hooks} is edited, or of another release."

    def hooks_switch(self, folder: Path) -> Fault | None:
        is_pure = self.env.get("OPENCODE_PURE", "").lower() in ("1", "true")
        return Fault("OPENCODE_PURE is set, so OpenCode loads no plugin.", "Unset it.") if is_pure else None

    async def checks(self, core: Core) -> list[Diagnosis]:
        fault = self.hooks_switch(core.folder) or self.needs_reinstall(self.why_outdated())
        plugin = self.diagnosis("plugin", fault, f"It is {self.home.hooks}.")
        return [plugin] if fault else [await self.check_server(core), plugin]


def plugin_text(start: dict[str, Any]) -> str:
    source = Path(__file__).with_name("plugin.js").read_text(encoding="utf-8")
    return _LAUNCH_LINE.sub(lambda _: f"const LAUNCH = {json.dumps(start)}", source)
