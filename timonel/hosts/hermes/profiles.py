"""Hermes's profiles. Each has a folder with its own settings, plugins and conversations."""

from contextlib import closing, suppress
from pathlib import Path

from timonel.hosts.base import Env, Home
from timonel.hosts.launch import SERVER
from timonel.settings.places import Places
from timonel.util.errors import TimonelError
from timonel.util.files import read_text

_ROOM = "SELECT source, chat_id, thread_id, chat_type FROM sessions WHERE id = ?"


def find_home(places: Places, env: Env) -> Home:
    """Returns the profile that `hermes` would use. `hermes profile use` redirects only the default one."""
    root = places.hermes_home
    choice = root / "active_profile"
    name = read_text(choice, 1000).strip().lower() if choice.is_file() else ""
    if root.parent.name == "profiles" or name in ("", "default"):
        return _home(root)
    if not (root / "profiles" / name).is_dir():
        raise TimonelError(f"Hermes's active profile, {name}, is missing. Run `hermes profile use default`.")
    return _home(root / "profiles" / name)


def all_homes(places: Places) -> list[Home]:
    """The default profile comes first."""
    chosen = places.hermes_home
    root = chosen.parent.parent if chosen.parent.name == "profiles" else chosen
    return [_home(folder) for folder in (root, *sorted(root.glob("profiles/*/")))]


def _home(folder: Path) -> Home:
    plugin = folder / "plugins" / SERVER
    return Home(folder, folder / "config.yaml", plugin, own=plugin)


def stored_room(session_id: str, places: Places) -> str:
    """Returns a conversation's chat from Hermes's own record, if others than the sender can read it."""
    import sqlite3  # every hook imports this module, and few come here

    for home in all_homes(places):
        address = f"{(home.folder / 'state.db').as_uri()}?mode=ro"
        with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True, timeout=1)) as db:
            for platform, chat, thread, kind in db.execute(_ROOM, (session_id,)):
                return "" if kind in (None, "dm") else f"{platform} chat {chat} {thread or ''}".strip()
    return ""
