"""What a later Ultratimonel leaves in Hermes's home: its projects, its boards and its skills."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from timonel.hosts import project_maps, takeover
from timonel.hosts.changes import FileEdit, Plan
from timonel.hosts.documents import read_exactly
from timonel.hosts.hermes.home import HermesHome
from timonel.settings.edit import edited_text
from timonel.settings.places import Places, expand, variable
from timonel.settings.schema import Settings
from timonel.store import schema
from timonel.util.errors import TimonelError, describe
from timonel.util.files import read_text
from timonel.util.text import count

SKILL_REMEDY = "Move it out of skills/, or the model will go on looking for them."
_MAPS_VARIABLE = "ULTRATIMONEL_PROJECT_MAPS"
_DECK_BACKENDS = ("nextcloud", "nextcloud-mcp")
_MAX_SKILL_BYTES = 1_000_000


def take_projects(
    plan: Plan, places: Places, env: Mapping[str, str], settings: Settings, servers: Mapping[str, Any]
) -> None:
    """Only the move itself adds projects, so that one which is removed later stays so."""
    entries = [entry for name, entry in servers.items() if takeover.is_ultratimonel(name, entry)]
    if not (path := _maps_file(places, env, entries)):
        return
    try:
        mapped = project_maps.read_maps(path)
        is_move = bool(entries) or not settings.projects
        has_boards = any(project.board for project in mapped)
        server = _deck_server(servers) if entries and has_boards and "1e" not in settings.gates else ""
        reads_deck = bool(server) or settings.live_gates["1e"].backend in _DECK_BACKENDS
        projects = project_maps.as_settings(mapped, settings, with_new=is_move, with_boards=reads_deck)
        if not projects:
            return
        gates = {"1e": {"backend": "nextcloud-mcp", "server": server}} if server else {}
        text = edited_text(places.settings, {"projects": projects, "gates": gates})
    except (TimonelError, OSError) as error:
        plan.notices.append(
            f"Ultratimonel's projects were not taken: {describe(error)} Mend it, and install again."
        )
        return
    plan.add(FileEdit(places.settings, read_exactly(places.settings), text, ours=True))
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


def own_database(plan: Plan, places: Places, env: Mapping[str, str]) -> dict[str, str]:
    """The variable that keeps Hermes's runs on record, if the shell still names a database of no use."""
    if variable(env, "TIMONEL_DB_PATH") or not schema.is_later_ultratimonel(
        schema.version_at(places.database)
    ):
        return {}
    plan.notices.append(
        f"{takeover.DATABASE_VARIABLE} names a later Ultratimonel's database, so Timonel keeps its own. "
        "Unset that variable, or commands in your terminal will not find it."
    )
    return {"TIMONEL_DB_PATH": str(places.home / "timonel.db")}


def leftover_skills(home: HermesHome) -> list[str]:
    """A sentence for each skill that has the model call Ultratimonel's tools."""
    found = []
    for page in sorted({*home.folder.glob("skills/*/SKILL.md"), *home.folder.glob("skills/*/*/SKILL.md")}):
        with suppress(OSError, TimonelError):
            text = read_text(page, _MAX_SKILL_BYTES)
            if (
                "ultratimonel" in f"{page.parent.name} {text}".lower()
                and not page.parent.parent.name.startswith(".")
            ):
                found.append(f"The skill in {page.parent} is written for Ultratimonel, whose tools are gone.")
    return found


def _maps_file(places: Places, env: Mapping[str, str], entries: list[Any]) -> Path | None:
    named = [
        *(takeover.variable_of(entry, _MAPS_VARIABLE) for entry in entries),
        variable(env, _MAPS_VARIABLE),
    ]
    homes = (places.hermes_home, places.user_home / ".hermes")
    scripts = (word for entry in entries if isinstance(entry, dict) for word in entry.get("args") or ())
    candidates = [
        *(expand(name, places.user_home) for name in named if name),
        *(home / "ultratimonel" / project_maps.FILE for home in homes),
        *(Path(word).with_name(project_maps.FILE) for word in map(str, scripts) if word.endswith("/main.py")),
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
