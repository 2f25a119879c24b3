"""The projects and boards that a later Ultratimonel keeps in project_maps.json, as Timonel's settings."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from timonel.settings.projects import GENERAL, MAX_NAME
from timonel.settings.schema import Settings
from timonel.util.errors import TimonelError
from timonel.util.files import read_text
from timonel.util.text import fold, one_line

FILE = "project_maps.json"
_MAX_BYTES = 1_000_000
_SECTIONS = {"decks", "collectives"}  # the file's earlier form: an id for each project


@dataclass(frozen=True)
class MappedProject:
    name: str
    aliases: tuple[str, ...]
    board: str  # a Nextcloud Deck board's id


def read_maps(path: Path) -> list[MappedProject]:
    try:
        maps = json.loads(read_text(path, _MAX_BYTES))
    except (ValueError, RecursionError) as error:
        raise TimonelError(f"{path} is not JSON ({error}).") from None
    if not isinstance(maps, dict):
        raise TimonelError(f"{path} does not hold an object of projects.")
    entries = {name: entry for name, entry in maps.items() if isinstance(entry, dict) and name[:1] != "_"}
    if "decks" in entries and entries.keys() <= _SECTIONS and "patterns" not in entries["decks"]:
        boards = dict.fromkeys(entries.get("collectives", ())) | entries["decks"]
        entries = {name: {"deck_board_id": board} for name, board in boards.items() if name[:1] != "_"}
    return [
        MappedProject(one_line(name, MAX_NAME), tuple(_patterns(entry)), _board(entry))
        for name, entry in entries.items()
        if fold(name.strip()) not in ("", GENERAL)
    ]


def as_settings(
    mapped: list[MappedProject], settings: Settings, *, with_new: bool, with_boards: bool
) -> dict[str, dict[str, Any]]:
    """The changes to `[projects]`. Whatever the user has set stays as it is."""
    owners = {fold(it): name for name, table in settings.projects.items() for it in (name, *table.aliases)}
    for project in mapped if with_new else ():
        owners.setdefault(fold(project.name), project.name)
    changes: dict[str, dict[str, Any]] = {}
    for project in mapped:
        if not (name := owners.get(fold(project.name))):
            continue
        table: dict[str, Any] = {}
        if name not in settings.projects and name not in changes:
            unclaimed = {fold(it): it for it in project.aliases if fold(it) not in (*owners, GENERAL)}
            owners |= dict.fromkeys(unclaimed, name)
            table["aliases"] = list(unclaimed.values())
        if with_boards and project.board and not settings.project(name).board:
            table["board"] = project.board
        if table:
            changes[name] = changes.get(name, {}) | table
    return changes


def _patterns(entry: Mapping[str, Any]) -> Iterator[str]:
    patterns = entry.get("patterns")
    for pattern in patterns if isinstance(patterns, list) else [patterns]:
        if isinstance(pattern, str) and pattern.strip():
            yield one_line(pattern, MAX_NAME)


def _board(entry: Mapping[str, Any]) -> str:
    board = str(entry.get("deck_board_id")).strip().removesuffix(".0")
    return board if board.isdecimal() and int(board[:20]) else ""
