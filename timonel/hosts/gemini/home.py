"""Gemini CLI's user-wide files."""

from pathlib import Path
from typing import NamedTuple

from timonel.hosts.base import Env
from timonel.settings.places import Places, variable


class GeminiHome(NamedTuple):
    folder: Path
    trusted_folders: Path

    @classmethod
    def find(cls, places: Places, env: Env) -> "GeminiHome":
        folder = Path(variable(env, "GEMINI_CLI_HOME") or places.user_home).absolute() / ".gemini"
        trusted = variable(env, "GEMINI_CLI_TRUSTED_FOLDERS_PATH") or folder / "trustedFolders.json"
        return cls(folder, Path(trusted).absolute())

    @property
    def settings(self) -> Path:
        return self.folder / "settings.json"

    @property
    def server_switches(self) -> Path:
        """Written by `gemini mcp disable`."""
        return self.folder / "mcp-server-enablement.json"

    @property
    def policy(self) -> Path:
        return self.folder / "policies" / "timonel.toml"
