"""Ultratimonel's entry in a host's MCP servers, which an install takes over and an uninstall gives back."""

import os
from pathlib import Path
from typing import Any

from timonel.hosts.documents import Document
from timonel.hosts.launch import SERVER
from timonel.hosts.payloads import at
from timonel.store import schema

DATABASE_VARIABLE = "ULTRATIMONEL_DB_PATH"
_NAME = "ultratimonel"


def is_ultratimonel(name: object, entry: Any = None) -> bool:
    starts = [entry.get("command"), entry.get("args")] if isinstance(entry, dict) else []
    return name != SERVER and _NAME in str([name, starts]).lower()


def take_over(document: Document, section: str) -> list[str]:
    """Removes Ultratimonel's servers from the document. Returns what the user should be told."""
    servers = document.get(section, empty={})
    notices = []
    for name in [name for name, entry in servers.items() if is_ultratimonel(name, entry)]:
        notices.append(f"Timonel takes over the MCP server `{name}`. Uninstalling gives it back.")
        if database := at(servers.pop(name), "env", DATABASE_VARIABLE):
            notices += _about_database(Path(os.path.expanduser(str(database))))
    return notices


def _about_database(path: Path) -> list[str]:
    """Returns a notice about Ultratimonel's database, which Timonel can use only in its first schema."""
    version = schema.version_at(path)
    if version == schema.ULTRATIMONEL:
        return [
            f"That entry set {DATABASE_VARIABLE}. To go on with that database, "
            "set the variable in your shell too, and install again."
        ]
    if schema.is_later_ultratimonel(version):
        return [f"{path} is a later Ultratimonel's database. It is left alone, and Timonel keeps its own."]
    return []


def give_back(document: Document, section: str, original: Document) -> None:
    """Removes our server, and puts back what it displaced."""
    document.drop(section, SERVER, original=original)
    for name, entry in original.get(section, empty={}).items():
        if (name == SERVER or is_ultratimonel(name, entry)) and not document.has(section, name):
            document.put(section, name, value=entry)
