"""Timonel's install in Copilot CLI, where its hooks have a file of their own."""

import json
from pathlib import Path
from typing import Any, ClassVar

from timonel.hosts.commented_json import CommentedJson
from timonel.hosts.copilot.host import PROJECT_SETTINGS, find_home, user_settings
from timonel.hosts.installer import CANNOT_START, Fault, Installer, seconds_for
from timonel.hosts.launch import SERVER
from timonel.hosts.payloads import as_list, at


class CopilotInstaller(Installer):
    program = "copilot"
    find_home = staticmethod(find_home)
    settings_format = CommentedJson
    server_options: ClassVar = {"deferTools": "never"}  # or the model might have to search for `remember`

    def own_files(self) -> dict[Path, str]:
        hooks = {event: [self.command_hook(event)] for event in self.host.moments}
        return {self.home.hooks: json.dumps({"version": 1, "hooks": hooks}, indent=2) + "\n"}

    def command_hook(self, event: str) -> dict[str, Any]:
        line = self.hook_line(event, {"type": "progress", "message": CANNOT_START})
        return {"type": "command", "bash": line, "timeoutSec": seconds_for(self.host.moments[event])}

    def installed_hooks(self) -> dict[str, list[dict[str, Any]]]:
        document = self.read(self.home.hooks)
        hooks = {event: document.get("hooks", event, empty=[]) for event in self.host.moments}
        return {event: [{"command": it["bash"]} for it in hooks[event] if at(it, "bash")] for event in hooks}

    def hooks_switch(self, folder: Path) -> Fault | None:
        paths = (*user_settings(self.home), *(folder / each for each in PROJECT_SETTINGS))
        off = (path for path in paths if self.read(path).data.get("disableAllHooks"))
        remedy = " ".join(f"Remove `disableAllHooks` from {path}." for path in off)
        return Fault("All hooks are turned off.", remedy) if remedy else None

    def server_switch(self, folder: Path) -> Fault | None:
        lists = (as_list(self.read(path).data.get("disabledMcpServers")) for path in user_settings(self.home))
        is_off = any(SERVER in disabled for disabled in lists)
        return Fault("It is turned off.", f"Run `copilot mcp enable {SERVER}`.") if is_off else None
