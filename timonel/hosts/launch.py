"""How a host starts Timonel."""

import sys
from collections.abc import Mapping
from typing import Any

from timonel.settings.places import Places, variable

SERVER = "timonel"  # its name in a host's settings
# A host's PYTHONPATH (-E) and the modules in a project's folder (-P) must not shadow ours.
_MODULE = ["-E", "-P", "-m", "timonel"]


def launch(subcommand: str) -> dict[str, Any]:
    return {"command": sys.executable, "args": [*_MODULE, subcommand]}


def is_launch(entry: Mapping[str, Any], subcommand: str) -> bool:
    """Whichever Python it names, so that an install from another one is replaced and not doubled."""
    return entry.get("args") == [*_MODULE, subcommand]


def chosen_places(places: Places, env: Mapping[str, str]) -> dict[str, str]:
    """The place variables that are set now, as absolute paths. A host started elsewhere may lack them."""
    paths = {
        "TIMONEL_HOME": places.home,
        "HERMES_HOME": places.hermes_home,
        "TIMONEL_DB_PATH": places.database,
        "ULTRATIMONEL_DB_PATH": places.database,
        "TIMONEL_VAULT": places.vault_override,
        "SENTINELA_MEMORY_DIR": places.legacy_memory,
    }
    return {name: str(path) for name, path in paths.items() if variable(env, name)}
