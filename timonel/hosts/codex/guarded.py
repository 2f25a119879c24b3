"""Timonel's entries in Codex's files, and the commands that would remove them."""

import json
import tomllib
from pathlib import Path
from typing import Any

from timonel.hosts.base import Env
from timonel.hosts.codex.home import CodexHome
from timonel.hosts.guarded import GIVES_A_COMMAND, NAMES_US, Guarded, at, dotenv, runs_timonel
from timonel.hosts.hook_groups import every_hook
from timonel.hosts.launch import SERVER
from timonel.settings.places import Places

DISABLING_COMMANDS = {
    "codex": rf"(?:^| )mcp (?:add|remove){NAMES_US}|(?:^| )features disable \w*hooks\b|{GIVES_A_COMMAND}"
}


def guarded(places: Places, env: Env) -> Guarded:
    home = CodexHome.find(places, env)
    shared = {
        home.hooks: _hooks,
        home.config: _config,
        home.folder / ".env": dotenv,
        Path(".codex/config.toml"): _config,
    }
    return Guarded(own={}, shared=shared, variables={"CODEX_HOME": home.folder})


def turns_hooks_off(config: Any) -> bool:
    return any(at(config, "features", name) is False for name in ("hooks", "codex_hooks"))


def _hooks(text: str) -> list[Any]:
    """With their positions, because a hook that moves loses its trust."""
    settings = json.loads(text or "{}")
    return [
        (event, group, index, at(settings["hooks"][event][group], "matcher"), hook)
        for event, group, index, hook in every_hook(settings)
        if runs_timonel(hook)
    ]


def _config(text: str) -> list[Any]:
    """Which hooks are trusted is the person's to say, whoever's they are."""
    config = tomllib.loads(text)
    entries = [at(config, "mcp_servers", SERVER), at(config, "hooks", "state"), turns_hooks_off(config)]
    return entries if any(entries) else []
