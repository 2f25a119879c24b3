"""What a later Ultratimonel leaves in Hermes's home: its projects, its boards and its skills."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from timonel.hosts import takeover
from timonel.hosts.base import Env
from timonel.hosts.changes import Plan
from timonel.hosts.installer import Fault
from timonel.hosts.payloads import as_list, at
from timonel.settings.edit import edited_text
from timonel.settings.places import Places, expand, variable
from timonel.settings.projects import GENERAL, MAX_NAME
from timonel.settings.schema import Settings
from timonel.store import schema
from timonel.util.errors import TimonelError, describe
from timonel.util.files import read_text
from timonel.util.immutable import immutable
from timonel.util.text import count, fold, one_line

_MAPS_FILE = "project_maps.json"
_MAPS_VARIABLE = "ULTRATIMONEL_PROJECT_MAPS"
_DECK_BACKENDS = ("nextcloud", "nextcloud-mcp")
_MAX_BYTES = 1_000_000
_SECTIONS = {"decks", "collectives"}  # the file's earlier form: an id for each project


@immutable
class MappedProject:
    name: str
    aliases: tuple[str, ...]
    board: str  # a Nextcloud Deck board's id


def move_in(plan: Plan, places: Places, env: Env, settings: Settings, servers: Mapping[str, Any]) -> None:
    """Takes its projects and boards. Only the first install adds projects, so a removed one stays removed."""
    if own_database(places, env):
        plan.notices.append(
            f"{takeover.DATABASE_VARIABLE} names a later Ultratimonel's database, so Timonel keeps its own. "
            "Unset that variable, or commands in your terminal will not find it."
        )
    entries = [entry for name, entry in servers.items() if takeover.is_ultratimonel(name, entry)]
    if not (path := _maps_file(places, env, entries)):
        return
    try:
        mapped = _read_maps(path)
        is_move = bool(entries) or not settings.projects
        has_boards = any(project.board for project in mapped)
        server = _deck_server(servers) if entries and has_boards and "1e" not in settings.gates else ""
        reads_deck = bool(server) or settings.live_gates["1e"].backend in _DECK_BACKENDS
        projects = _as_settings(mapped, settings, with_new=is_move, with_boards=reads_deck)
        if not projects:
            return
        gates = {"1e": {"backend": "nextcloud-mcp", "server": server}} if server else {}
        text = edited_text(places.settings, {"projects": projects, "gates": gates})
    except (TimonelError, OSError) as error:
        plan.notices.append(
            f"Ultratimonel's projects were not taken: {describe(error)} Mend it, and install again."
        )
        return
    plan.add_own(places.settings, text)
    plan.notices.append(
        f"Timonel takes {count(len(projects), 'project')} from {path}: {', '.join(projects)}."
    )
    if server:
        plan.notices.append(f"Gate 1e reads their Deck boards through your MCP server `{server}`.")
    elif has_boards and not reads_deck:
        plan.notices.append(
            "Their boards are in Nextcloud Deck. To take those too, set gates.1e.backend to "
            "nextcloud or nextcloud-mcp, and install again."
        )


def own_database(places: Places, env: Env) -> dict[str, str]:
    """Returns the variable that keeps Hermes's runs on record, if the shell names a database of no use."""
    if variable(env, "TIMONEL_DB_PATH"):
        return {}
    is_foreign = schema.is_later_ultratimonel(schema.version_at(places.database))
    return {"TIMONEL_DB_PATH": str(places.home / "timonel.db")} if is_foreign else {}


def leftover_skills(profile: Path) -> Iterator[Fault]:
    """Yields a fault for each skill that has the model call Ultratimonel's tools."""
    for page in sorted({*profile.glob("skills/*/SKILL.md"), *profile.glob("skills/*/*/SKILL.md")}):
        with suppress(OSError, TimonelError):
            words = f"{page.parent.name} {read_text(page, _MAX_BYTES)}".lower()
            if "ultratimonel" in words and not page.parent.parent.name.startswith("."):
                cause = f"The skill in {page.parent} is written for Ultratimonel, whose tools are gone."
                yield Fault(cause, "Move it out of skills/, or the model will go on looking for them.")


def _maps_file(places: Places, env: Env, entries: list[Any]) -> Path | None:
    named = [*(at(entry, "env", _MAPS_VARIABLE) for entry in entries), variable(env, _MAPS_VARIABLE)]
    homes = (places.hermes_home, places.user_home / ".hermes")
    scripts = (word for entry in entries for word in as_list(at(entry, "args")))
    candidates = [
        *(expand(str(name), places.user_home) for name in named if name),
        *(home / "ultratimonel" / _MAPS_FILE for home in homes),
        *(Path(word).with_name(_MAPS_FILE) for word in map(str, scripts) if word.endswith("/main.py")),
    ]
    return next((path for path in candidates if path.is_file()), None)


def _deck_server(servers: Mapping[str, Any]) -> str:
    found = [
        name
        for name, entry in servers.items()
        if isinstance(entry, dict) and entry.get("enabled") is not False
        if not takeover.is_ultratimonel(name, entry)
        if "nextcloud" in str([name, entry.get("command"), entry.get("args")]).lower()
    ]
    return found[0] if len(found) == 1 else ""


def _read_maps(path: Path) -> list[MappedProject]:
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


def _as_settings(
    mapped: list[MappedProject], settings: Settings, *, with_new: bool, with_boards: bool
) -> dict[str, dict[str, Any]]:
    """Returns the changes to `[projects]`. Whatever the user has set stays as it is."""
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
