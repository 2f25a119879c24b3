"""Whether others can read the chat of a Hermes conversation."""

import sqlite3
from contextlib import closing, suppress

from timonel.hosts.hermes.home import all_homes
from timonel.settings.places import Places

_QUERY = "SELECT source, chat_id, thread_id, chat_type FROM sessions WHERE id = ?"


def stored_room(session_id: str, places: Places) -> str:
    """From Hermes's own record, for the hooks that do not say. Empty for a private chat or an unknown one."""
    for home in all_homes(places):
        address = f"{(home.folder / 'state.db').as_uri()}?mode=ro"
        with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True, timeout=1)) as db:
            for platform, chat, thread, kind in db.execute(_QUERY, (session_id,)):
                return "" if kind in (None, "dm") else f"{platform} chat {chat} {thread or ''}".strip()
    return ""
