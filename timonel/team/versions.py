"""Two versions of one file: what merges by itself, and the copy that is kept when it does not. No I/O."""

import tomllib
from collections.abc import MutableMapping
from pathlib import Path, PurePosixPath
from typing import Any

import tomlkit

from timonel.settings.team_layer import TEAM_SETTINGS, parse_team_layer
from timonel.team.paths import SETTINGS
from timonel.util.errors import SettingsError
from timonel.util.text import digest
from timonel.vault.front_matter import read_front_matter, split_page
from timonel.vault.note import NoteError, NoteStatus, text_of
from timonel.vault.note_text import edit_note, render_note

_MAX_STEM_BYTES = 200
# Timonel writes these, so two people who do the same thing to a note still differ in them.
_BOOKKEEPING = ("repeats", "witness", "retired", "date")


def only_counted(before: str | None, after: str) -> bool:
    """Whether the two differ at most in the count of repeats."""
    if before is None or before == after:
        return before is not None
    if _repeats(before) == _repeats(after):
        return False
    keys = ("repeats",) if "date" in _meta(before) else ("repeats", "date")  # a repeat writes a missing date
    return _without(before, *keys) == _without(after, *keys)


def is_same_note(key: str, one: str | None, other: str | None) -> bool:
    """Whether the two are equal apart from the count of repeats. None is no file."""
    return one == other or (key != SETTINGS and other is not None and only_counted(one, other))


def merge_note(base: str | None, mine: str, theirs: str, counted_apart: bool) -> str | None:
    """Returns the merged text, or None when a person must choose.

    Two machines that each counted one repeat have the same text. That is two repeats if they `counted_apart`.
    """
    if mine == base:
        return theirs
    if mine == theirs and not (counted_apart and base is not None and _repeats(mine) > _repeats(base)):
        return theirs
    if only_counted(base, theirs):
        chosen = mine
    elif only_counted(base, mine) or _without(mine, *_BOOKKEEPING) == _without(theirs, *_BOOKKEEPING):
        chosen = theirs
    else:
        return None
    counts = _repeats(mine), _repeats(theirs)
    total = max(counts) if base is None else max(sum(counts) - _repeats(base), 0)
    return chosen if total == _repeats(chosen) else _edited(chosen, {"repeats": total})


def merge_settings(base: str | None, mine: str, theirs: str) -> str | None:
    """Changes to different settings are both kept, in the team's layout. None when they clash."""
    if mine in (base, theirs):
        return theirs
    try:
        merged = tomlkit.parse(theirs)
        _carry_over(tomllib.loads(base or ""), tomllib.loads(mine), merged)
        parse_team_layer(text := tomlkit.dumps(merged), TEAM_SETTINGS, {})
    except (ValueError, RecursionError, SettingsError):
        return None
    return text


def note_id(path: str, text: str) -> str:
    return text_of(_meta(text).get("id")) or Path(path).stem


def as_rival(text: str, other_id: str) -> str:
    return _edited(text, {"id": None, "status": NoteStatus.PENDING, "replaces": other_id})


def without_id(text: str) -> str:
    return _without(text, "id")


def path_beside(path: str, *versions: str) -> str:
    """Returns a path for a copy. It depends on the content, so a repeated sync makes no second one."""
    place = PurePosixPath(path)
    stem = place.stem.encode()[:_MAX_STEM_BYTES].decode(errors="ignore")
    return str(place.with_stem(f"{stem}-{digest(*versions)[:6]}"))


def _carry_over(base: dict[str, Any], mine: dict[str, Any], theirs: MutableMapping[str, Any]) -> None:
    for key in base | mine:
        old, new, other = base.get(key), mine.get(key), theirs.get(key)
        if new in (old, other):
            continue
        if other == old and new is None:
            del theirs[key]
        elif (
            isinstance(new, dict)
            and isinstance(other, dict)
            and (other == old or not _is_endpoint(new, other))
        ):
            _carry_over(old if isinstance(old, dict) else {}, new, other)
        elif other == old:
            theirs[key] = new
        else:
            raise ValueError(key)


def _is_endpoint(*tables: dict[str, Any]) -> bool:
    """Whether a table names an endpoint. Merged, one person's key could go to the other's address."""
    return any(key.lower() in ("model", "backend") for table in tables for key in table)


def _meta(text: str) -> dict[str, Any]:
    return read_front_matter(split_page(text))


def _repeats(text: str) -> int:
    repeats = _meta(text).get("repeats")
    return repeats if isinstance(repeats, int) else 0


def _without(text: str, *keys: str) -> str:
    present = _meta(text).keys() & keys
    return _edited(text, dict.fromkeys(present)) if present else text


def _edited(text: str, changes: dict[str, Any]) -> str:
    try:
        return edit_note(text, changes)
    except NoteError:  # YAML aliases tie the keys together, so they are written out in full
        return render_note(_meta(text) | changes, split_page(text).body)
