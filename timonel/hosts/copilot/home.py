"""Copilot CLI's user-wide files."""

from pathlib import Path
from typing import NamedTuple

from timonel.hosts.base import Env
from timonel.settings.places import Places, expand, variable

PROJECT_SETTINGS = (".github/copilot/settings.json", ".github/copilot/settings.local.json")


class CopilotHome(NamedTuple):
    folder: Path

    @classmethod
    def find(cls, places: Places, env: Env) -> "CopilotHome":
        return cls(expand(variable(env, "COPILOT_HOME") or "~/.copilot", places.user_home).absolute())

    @property
    def hooks(self) -> Path:
        """A file that is wholly ours."""
        return self.folder / "hooks" / "timonel.json"

    @property
    def servers(self) -> Path:
        return self.folder / "mcp-config.json"

    @property
    def settings(self) -> tuple[Path, ...]:
        return self.folder / "settings.json", self.folder / "config.json"

    def transcript(self, session_id: str) -> Path:
        return self.folder / "session-state" / session_id / "events.jsonl"
