"""How a host starts Timonel."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from timonel.settings.places import Places, variable

SERVER = "timonel"  # its name in a host's settings
HOST_FIELD = "timonel_host"  # names the host in a payload
HOST_VARIABLE = "TIMONEL_HOST"  # names it in the server's environment
PLUGIN_VARIABLE = "TIMONEL_PLUGIN"  # the plugin's data folder, if this process is the plugin's copy
# How long Timonel may take. Installed hooks are given longer, after which a host goes on regardless.
EVENT_SECONDS = 30
STOP_SECONDS = 90
# A host's PYTHONPATH (-E) and the modules in a project's folder (-P) must not shadow ours.
_MODULE = ["-E", "-P", "-m", "timonel"]


def launch(*words: str) -> dict[str, Any]:
    return {"command": sys.executable, "args": [*_MODULE, *words]}


def command_line(*words: str) -> list[str]:
    return [sys.executable, *_MODULE, *words]


def bridge_line(places: Places, host: str) -> list[str]:
    script = Path(__file__).with_name("model_bridge.py")
    return [sys.executable, "-I", "-S", str(script), str(places.home), host]


def has_hooks(env: Mapping[str, str]) -> bool:
    """Whether this server was started by a host in which the installer also put hooks."""
    return bool(variable(env, HOST_VARIABLE))


def plugin_command(env: Mapping[str, str]) -> Path | None:
    """Returns the `timonel` command of the plugin's copy, if this process is that copy."""
    folder = variable(env, PLUGIN_VARIABLE)
    return Path(folder, "timonel") if folder else None


def chosen_places(places: Places, env: Mapping[str, str]) -> dict[str, str]:
    """Returns the place variables that are set now, as absolute paths, since a host may lack them."""
    paths = {
        "TIMONEL_HOME": places.home,
        "HERMES_HOME": places.hermes_home,
        "TIMONEL_DB_PATH": places.database,
        "ULTRATIMONEL_DB_PATH": places.database,
        "TIMONEL_VAULT": places.vault_override,
        "SENTINELA_MEMORY_DIR": places.legacy_memory,
    }
    return {name: str(path) for name, path in paths.items() if variable(env, name)}
