"""Claude Code's user-wide files."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from timonel.settings.places import Places, expand, variable

# The events that release 1.0 hooked. An install that has only these still works.
FIRST_EVENTS = (
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PostToolUse",
    "PostToolUseFailure",
    "Stop",
    "SessionEnd",
)


@dataclass(frozen=True)
class ClaudeHome:
    settings: Path  # hooks
    state: Path  # MCP servers, among much else

    @classmethod
    def find(cls, places: Places, env: Mapping[str, str]) -> "ClaudeHome":
        if chosen := variable(env, "CLAUDE_CONFIG_DIR"):
            folder = expand(chosen, places.user_home).absolute()
            return cls(folder / "settings.json", folder / ".claude.json")
        return cls(places.user_home / ".claude" / "settings.json", places.user_home / ".claude.json")

    @property
    def folder(self) -> Path:
        return self.settings.parent

    @property
    def projects(self) -> Path:
        return self.folder / "projects"

    def memory(self, project: Path) -> Path:
        return self.projects / re.sub("[^A-Za-z0-9]", "-", str(project)) / "memory"
