"""Changing a settings file, with its comments and its order kept."""

import json
import secrets
from collections.abc import Mapping, MutableMapping
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import InlineTable, Table

from timonel.settings.layer import Layer, parse_layer, read_settings_text
from timonel.settings.team_layer import parse_team_layer
from timonel.settings.trust import TrustFile
from timonel.util.errors import SettingsError, describe
from timonel.util.files import write_atomically

_GONE = secrets.token_hex(16)  # as a comment, it marks a header to be dropped


def edited_text(path: Path, changes: Layer) -> str:
    """The file's text with the changes, checked but not written. Tables merge, and None removes a key."""
    text = read_settings_text(path)
    parse_layer(text, path)
    document = tomlkit.parse(text)
    # Among dotted keys, a new table's header would capture the keys below it.
    _merge(document, changes, inline=any(key and key.is_dotted() for key, _ in document.body))
    edited = "".join(line for line in tomlkit.dumps(document).splitlines(keepends=True) if _GONE not in line)
    parse_layer(edited, path)
    return edited


def edit_settings(path: Path, changes: Layer) -> None:
    """A file that holds a mistake, before the change or after it, is left alone."""
    text = edited_text(path, changes)
    try:
        is_crlf = path.exists() and b"\r\n" in path.read_bytes()
        write_atomically(path, text.replace("\n", "\r\n") if is_crlf else text)
    except OSError as error:
        raise SettingsError(f"The settings were not saved ({describe(error)}).") from None


def trust_team_setting(trust: TrustFile, team_file: Path, *where: str) -> None:
    """Trust this one setting as the team's file has it now. Whatever else is waiting goes on waiting."""
    name = json.dumps(where)
    offered = parse_team_layer(read_settings_text(team_file), team_file, {}).sensitive
    accepted = {key: value for key, value in (trust.accepted(team_file) or {}).items() if key != name}
    trust.accept(team_file, accepted | ({name: offered[name]} if name in offered else {}))


def _merge(table: MutableMapping[str, Any], changes: Mapping[str, Any], *, inline: bool) -> None:
    inline = inline or isinstance(table, InlineTable)
    for name, value in changes.items():
        key = next((key for key in table if key.lower() == name), name)
        if value is None:
            _remove(table, key)
        elif not isinstance(value, Mapping):
            if table.get(key) != value:
                table[key] = value
        elif key in table:
            _merge(table[key], value, inline=inline)
        else:
            child = tomlkit.inline_table() if inline else tomlkit.table()
            _merge(child, value, inline=inline)
            if child:
                table[key] = child


def _remove(table: MutableMapping[str, Any], key: str) -> None:
    """To tomlkit, the comments above the next header are part of this table. So only its lines go."""
    child = table.get(key)
    if isinstance(child, Table) and not child.is_super_table():
        for name in list(child):
            del child[name]
        child.comment(_GONE)
    else:
        table.pop(key, None)
