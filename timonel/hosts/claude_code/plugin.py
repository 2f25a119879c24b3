"""Timonel as a plugin of Claude Code: its names, and where Claude Code keeps it.

The plugin is the whole repository. `.claude-plugin/start.sh` builds it and starts it.
"""

import re
from pathlib import Path
from typing import Any

from timonel.hosts.base import Env
from timonel.hosts.launch import SERVER
from timonel.hosts.payloads import as_mapping
from timonel.settings.places import variable

ID = f"{SERVER}@{SERVER}"  # the plugin's name, and the marketplace's
PLUGIN_SERVER = f"plugin:{SERVER}:{SERVER}"
TOOL_PREFIX = f"mcp__plugin_{SERVER}_{SERVER}"
_SOURCE = (".claude-plugin", "pyproject.toml", "timonel")


def plugins_folder(home: Path, env: Env) -> Path:
    return Path(variable(env, "CLAUDE_CODE_PLUGIN_CACHE_DIR") or home / "plugins")


def data_folder(plugins: Path, plugin_id: str = ID) -> Path:
    return plugins / "data" / re.sub(r"[^\w-]", "-", plugin_id)


def own_entries(table: Any) -> dict[str, Any]:
    """Returns ours from a table of plugins or marketplaces. A fork's marketplace may have another name."""
    return {key: value for key, value in as_mapping(table).items() if key.partition("@")[0] == SERVER}


def own_places(plugins: Path, running_from: str | None) -> list[Path]:
    """A marketplace that was added from a folder is run from that folder, and not from Claude Code's copy."""
    copies = [plugins / "cache" / SERVER, plugins / "marketplaces" / SERVER, data_folder(plugins)]
    return [*copies, *(Path(running_from, name) for name in _SOURCE if running_from)]
