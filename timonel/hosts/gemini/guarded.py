"""Timonel's entries in Gemini CLI's files, and the commands that would remove them."""

from pathlib import Path
from typing import Any

from timonel.hosts.base import Env
from timonel.hosts.commented_json import loads
from timonel.hosts.gemini.home import GeminiHome
from timonel.hosts.guarded import (
    GIVES_A_COMMAND,
    NAMES_US,
    OUR_VARIABLES,
    Guarded,
    as_list,
    as_mapping,
    at,
    dotenv,
    runs_timonel,
)
from timonel.hosts.hook_groups import every_hook
from timonel.hosts.launch import SERVER
from timonel.settings.places import Places

DISABLING_COMMANDS = {"gemini": rf"(?:^| )mcp (?:add|remove|disable){NAMES_US}|{GIVES_A_COMMAND}"}


def guarded(places: Places, env: Env) -> Guarded:
    home = GeminiHome.find(places, env)
    shared = {
        home.settings: _settings,
        home.server_switches: lambda text: list(filter(None, [at(loads(text), SERVER)])),
        home.trusted_folders: lambda text: sorted(as_mapping(loads(text)).items()),
        Path(".gemini/settings.json"): _settings,
        Path(".gemini/.env"): dotenv,
    }
    own = {home.policy: "Timonel's policy in Gemini CLI"}
    return Guarded(own, shared, variables={"GEMINI_CLI_HOME": home.folder.parent})


def hook_switches(settings: Any) -> list[str]:
    """The keys that keep our hooks from running."""
    is_named = any(SERVER in str(name) for name in as_list(at(settings, "hooksConfig", "disabled")))
    keys = {
        "hooksConfig.enabled": at(settings, "hooksConfig", "enabled") is False,
        "hooksConfig.disabled": is_named,
    }
    return [key for key, is_set in keys.items() if is_set]


def server_switches(settings: Any) -> list[str]:
    allowed, excluded = (as_list(at(settings, "mcp", key)) for key in ("allowed", "excluded"))
    keys = {"mcp.allowed": allowed and SERVER not in allowed, "mcp.excluded": SERVER in excluded}
    return [key for key, is_set in keys.items() if is_set]


def _settings(text: str) -> list[Any]:
    settings = loads(text)
    hooks = [
        (event, at(settings["hooks"][event][group], "matcher"), hook)
        for event, group, _, hook in every_hook(settings)
        if runs_timonel(hook) or at(hook, "name") == SERVER
    ]
    shut_out = [
        name for name in OUR_VARIABLES if name in as_list(at(settings, "advanced", "excludedEnvVars"))
    ]
    server = filter(None, [at(settings, "mcpServers", SERVER)])
    return [*hooks, *server, *shut_out, *hook_switches(settings), *server_switches(settings)]
