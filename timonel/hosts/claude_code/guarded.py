"""Timonel's entries in Claude Code's files, and the commands that would remove them."""

import json
from pathlib import Path
from typing import Any

from timonel.hosts.base import Env
from timonel.hosts.claude_code.home import ClaudeHome
from timonel.hosts.guarded import (
    GIVES_A_COMMAND,
    NAMES_US,
    OUR_VARIABLES,
    Guarded,
    as_list,
    as_mapping,
    at,
    runs_timonel,
)
from timonel.hosts.launch import SERVER
from timonel.settings.places import Places

DISABLING_COMMANDS = {
    "claude": rf"(?:^| )mcp (?:add|add-json|remove|disable){NAMES_US}"
    r"|(?:^| )config (?:set|add|remove|rm) (?:hooks|disableAllHooks)\b"
    rf"|{GIVES_A_COMMAND}"
}


def guarded(places: Places, env: Env) -> Guarded:
    home = ClaudeHome.find(places, env)
    folders, names = (home.folder, Path(".claude")), ("settings.json", "settings.local.json")
    settings = {folder / name: _settings for folder in folders for name in names}
    return Guarded(
        own={},
        shared={**settings, home.state: _servers, Path(".mcp.json"): _servers},
        variables={"CLAUDE_CONFIG_DIR": home.folder},
    )


def _settings(text: str) -> list[Any]:
    settings = json.loads(text or "{}")
    hooks = [
        (event, at(group, "matcher"), hook)
        for event in sorted(as_mapping(at(settings, "hooks")))
        for group in as_list(settings["hooks"][event])
        for hook in as_list(at(group, "hooks"))
        if runs_timonel(hook)
    ]
    variables = [(name, value) for name in OUR_VARIABLES if (value := at(settings, "env", name))]
    switches = ["disableAllHooks"] if at(settings, "disableAllHooks") else []
    denied = [each for each in as_list(at(settings, "permissions", "deny")) if f"mcp__{SERVER}" in str(each)]
    return [*hooks, *variables, *switches, *denied, *_disabled_in(settings)]


def _servers(text: str) -> list[Any]:
    state = json.loads(text or "{}")
    scopes = {"": state, **as_mapping(at(state, "projects"))}
    entries = [
        (name, at(scopes[name], "mcpServers", SERVER), _disabled_in(scopes[name])) for name in sorted(scopes)
    ]
    return [(name, server, disabled) for name, server, disabled in entries if server or disabled]


def _disabled_in(scope: Any) -> list[str]:
    keys = ("disabledMcpServers", "disabledMcpjsonServers")
    return [key for key in keys if SERVER in as_list(at(scope, key))]
