"""Ultratimonel's entry in a host's MCP servers, which an install takes over and an uninstall gives back."""

import os
import re
from pathlib import Path
from typing import Any

from timonel.hosts.documents import Document
from timonel.hosts.launch import SERVER
from timonel.hosts.payloads import as_list, at
from timonel.store import schema

DATABASE_VARIABLE = "ULTRATIMONEL_DB_PATH"
_NAME = "ultratimonel"
_RUNS_IT = re.compile(  # in a command and its arguments, with a line for each
    rf"\A(?:.*[/\\])?{_NAME}(?:\.exe)?$"
    rf"|(?:^-m|\buvx|^run)\s{_NAME}(?:[.@=].*)?$"
    rf"|{_NAME}[\w.-]*(?:[/\\]|/?\nrun\n(?:python3?\n)?)(?:main|server)\.py\b",
    re.M,
)


def is_ultratimonel(name: object, entry: Any) -> bool:
    """A server that only uses Ultratimonel's folder, or its Python, is another one."""
    words = "\n".join(map(str, [at(entry, "command"), *as_list(at(entry, "args"))])).lower()
    return name != SERVER and (str(name).lower() == _NAME or bool(_RUNS_IT.search(words)))


def names_ultratimonel(value: object) -> bool:
    return _NAME in str(value).lower()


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
    """Removes our server, and puts back what it displaced. Up to 1.1, a mention was enough for that."""
    document.drop(section, SERVER, original=original)
    for name, entry in original.get(section, empty={}).items():
        is_named = names_ultratimonel([name, at(entry, "command"), at(entry, "args")])
        if (name == SERVER or is_named) and not document.has(section, name):
            document.put(section, name, value=entry)
