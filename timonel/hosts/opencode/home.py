"""OpenCode's user-wide files."""

from pathlib import Path
from typing import NamedTuple

from timonel.hosts.base import Env
from timonel.settings.places import Places, variable

HOST = "opencode"


class OpenCodeHome(NamedTuple):
    folder: Path
    database: Path

    @classmethod
    def find(cls, places: Places, env: Env) -> "OpenCodeHome":
        config = Path(variable(env, "XDG_CONFIG_HOME") or places.user_home / ".config").absolute()
        data = Path(variable(env, "XDG_DATA_HOME") or places.user_home / ".local" / "share").absolute()
        return cls(config / "opencode", data / "opencode" / (variable(env, "OPENCODE_DB") or "opencode.db"))

    @property
    def plugin(self) -> Path:
        """All that an install writes: the plugin adds the MCP server as OpenCode starts."""
        return self.folder / "plugins" / "timonel.js"
