"""Timonel's entries in Copilot CLI's files, and the commands that would remove them."""

from pathlib import Path
from typing import Any

from timonel.hosts.base import Env
from timonel.hosts.commented_json import loads
from timonel.hosts.copilot.home import PROJECT_SETTINGS, CopilotHome
from timonel.hosts.guarded import GIVES_A_COMMAND, NAMES_US, Guarded, as_list, at
from timonel.hosts.launch import SERVER
from timonel.settings.places import Places

DISABLING_COMMANDS = {"copilot": rf"(?:^| )mcp (?:add|remove|disable){NAMES_US}|{GIVES_A_COMMAND}"}


def guarded(places: Places, env: Env) -> Guarded:
    home = CopilotHome.find(places, env)
    settings = dict.fromkeys((*home.settings, *map(Path, PROJECT_SETTINGS)), _switches)
    shared = {**settings, home.servers: _server, Path(".github/mcp.json"): _server}
    return Guarded({home.hooks: "Timonel's hooks in Copilot CLI"}, shared, {"COPILOT_HOME": home.folder})


def _switches(text: str) -> list[Any]:
    settings = loads(text)
    is_server_off = SERVER in as_list(at(settings, "disabledMcpServers"))
    switches = [bool(at(settings, "disableAllHooks")), at(settings, "disabledHooks") or None, is_server_off]
    return switches if any(switches) else []


def _server(text: str) -> list[Any]:
    return list(filter(None, [at(loads(text), "mcpServers", SERVER)]))
