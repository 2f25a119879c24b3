"""The team's settings: what applies at once, and what waits for each member's trust."""

import json
from dataclasses import field
from pathlib import Path
from typing import Any

from timonel.settings.layer import Layer, parse_layer
from timonel.settings.schema import JudgeSettings
from timonel.util.errors import SettingsError
from timonel.util.immutable import immutable

TEAM_SETTINGS = Path(".team", "settings.toml")
_SHARED_TABLES = ("audit", "projects", "gates")
_HARMLESS_PROJECT_KEYS = ("aliases", "board")

# Settings that run a command or name an endpoint, keyed by their JSON-encoded path in the file.
Sensitive = dict[str, Any]


@immutable
class TeamLayer:
    applied: Layer = field(default_factory=dict)
    sensitive: Sensitive = field(default_factory=dict)  # as the file has them now
    waiting: tuple[str, ...] = ()  # the dotted keys among those that are not yet trusted

    @property
    def judge(self) -> JudgeSettings | None:
        """As the file has it now."""
        table = self.sensitive.get(json.dumps(["audit", "judge"]))
        return JudgeSettings.model_validate(table) if table else None


def parse_team_layer(text: str, path: Path, trusted: Sensitive) -> TeamLayer:
    """Until a changed sensitive setting is trusted, its last trusted value stays in force."""
    layer = json.loads(json.dumps(parse_layer(text, path)))  # as the trust file holds it: lists, not tuples
    if personal := [key for key in layer if key not in _SHARED_TABLES]:
        raise SettingsError(f"{path}: {personal[0]} is personal. A team sets: {', '.join(_SHARED_TABLES)}.")
    sensitive, waiting = {}, []
    for where, table in _sensitive_places(layer):
        name = json.dumps(where)
        sensitive[name] = table.pop(where[-1])
        if name in trusted:
            table[where[-1]] = trusted[name]
        if trusted.get(name) != sensitive[name]:
            waiting.append(".".join(where))
    return TeamLayer(layer, sensitive, tuple(waiting))


def _sensitive_places(layer: Layer) -> list[tuple[list[str], Layer]]:
    places = [(["gates", name], layer["gates"]) for name in layer.get("gates", {})]
    if "judge" in layer.get("audit", {}):
        places.append((["audit", "judge"], layer["audit"]))
    for name, project in layer.get("projects", {}).items():
        places += [(["projects", name, key], project) for key in project if key not in _HARMLESS_PROJECT_KEYS]
    return places
