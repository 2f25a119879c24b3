"""Claude Code's user-wide files, and our hooks in them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from timonel.hosts.documents import Document
from timonel.hosts.launch import SERVER, is_launch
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


def is_our_hook(hook: Any) -> bool:
    if not isinstance(hook, dict):
        return False
    return (hook.get("server"), hook.get("tool")) == (SERVER, "hook") or is_launch(hook, "hook")


def hooks_in(group: Any) -> list[Any]:
    hooks = group.get("hooks") if isinstance(group, dict) else None
    return hooks if isinstance(hooks, list) else []


def our_hooks(settings: Document, event: str) -> list[dict[str, Any]]:
    groups = settings.get("hooks", event, empty=[])
    return [hook for group in groups for hook in hooks_in(group) if is_our_hook(hook)]
