"""Codex's user-wide files."""

from pathlib import Path
from typing import NamedTuple

from timonel.hosts.base import Env
from timonel.settings.places import Places, expand, variable


class CodexHome(NamedTuple):
    folder: Path

    @classmethod
    def find(cls, places: Places, env: Env) -> "CodexHome":
        return cls(expand(variable(env, "CODEX_HOME") or "~/.codex", places.user_home).absolute())

    @property
    def config(self) -> Path:
        """MCP servers, and which hooks the person trusts."""
        return self.folder / "config.toml"

    @property
    def hooks(self) -> Path:
        return self.folder / "hooks.json"
