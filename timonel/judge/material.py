"""Which standards apply to a change, and the bounded, scrubbed diff that the judge sees."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from timonel.actions.model import FORGOTTEN, Change, added_lines, lines_of, plain
from timonel.policy.findings import relative
from timonel.rules.globs import GlobSet, Scope
from timonel.rules.languages import language_named, language_of_file
from timonel.util.literals import hide_opaque
from timonel.util.scrub import MASK, scrub
from timonel.util.secret_formats import PRIVATE_KEY
from timonel.util.text import clip, fold, printable
from timonel.vault.note import Note

MAX_LINE_CHARS = 400
_CONTEXT_LINES = 5
_SCRUBBED_CHARS = 2000


@dataclass
class Diff:
    files: list[dict[str, Any]] = field(default_factory=list)
    changes: dict[str, Change] = field(default_factory=dict)  # those in `files`, by path
    unseen: int = 0  # added lines that did not fit


def applies(note: Note, change: Change, scope: Scope) -> bool:
    """Raises RuleError if the note's `paths` are not valid."""
    if note.paths and not _matcher(note.paths).taking_change(change, scope):
        return False
    if note.languages and not any(_is_in(language, change) for language in note.languages):
        return False
    return not note.triggers or any(fold(word) in _folded(change) for word in note.triggers)


def narrowness(note: Note) -> int:
    return 2 * bool(note.triggers) + bool(note.paths) + bool(note.languages)


def added_text(change: Change) -> str:
    return "\n".join(text for _, text in change.added)


def diff_of(changes: Sequence[Change], scope: Scope, limit: int, secrets: Collection[str]) -> Diff:
    """Changed lines have the first claim on the limit, and context gets what is left."""
    diff, room = Diff(), limit
    spare = max(limit - sum(len(change.added) for change in changes), 0)
    for change in changes:
        added = min(len(change.added), room)
        diff.unseen += len(change.added) - added
        if added:
            shown = lines_to_show(change, added + spare, secrets)
            room, spare = room - added, spare - (len(shown) - added)
            path = safe(relative(change.path, scope))
            diff.files.append({"path": path, "lines": shown})
            diff.changes[path] = change
    return diff


def lines_to_show(
    change: Change, limit: int, secrets: Collection[str] = (), first: Collection[str] = ()
) -> list[str]:
    """Returns a numbered diff of at most `limit` lines.

    The changed lines in `first` and those around them come before the other added, removed and context lines.
    """
    old, new = lines_of(plain(change.before or "")), lines_of(change.text)
    added = [number for number, _ in change.added]
    is_known = change.after is not None or change.deleted
    removed = [number for number, _ in added_lines(new, old)] if is_known else []
    # A line's place is the number of unchanged lines before it, which orders the old among the new.
    rows = [(at - index - 1, "-", at, old[at - 1]) for index, at in enumerate(removed)]
    rows += [(at - index - 1, "+", at, new[at - 1]) for index, at in enumerate(added)]
    rows = [row for row in rows if not row[3].startswith(FORGOTTEN)]
    unchanged = sorted(set(range(1, len(new) + 1)).difference(added))
    near = {place + step for place, *_ in rows for step in range(-_CONTEXT_LINES, _CONTEXT_LINES)}
    rows += [(place, " ", at, new[at - 1]) for place, at in enumerate(unchanged) if place in near]
    rows.sort(key=lambda row: (row[0], "-+ ".index(row[1])))
    chosen = [index for index, row in enumerate(rows) if row[1] != " " and row[3] in first]
    beside = [at + step for at in chosen for step in range(-_CONTEXT_LINES, _CONTEXT_LINES + 1)]
    others = sorted(range(len(rows)), key=lambda index: "+- ".index(rows[index][1]))
    wanted = [index for index in dict.fromkeys([*chosen, *beside, *others]) if 0 <= index < len(rows)]
    of_old, of_new = masker(old, secrets), masker(new, secrets)
    shown = (rows[index] for index in sorted(wanted[:limit]))
    return [f"{at}{sign} {(of_old if sign == '-' else of_new)(at)}" for _, sign, at, _ in shown]


def masker(lines: Sequence[str], secrets: Collection[str]) -> Callable[[int], str]:
    """Returns a function that gives the line of that number, fit to be sent or stored."""
    hidden = _private_key_lines(lines)
    return lambda at: MASK if at in hidden or lines[at - 1] in secrets else safe(lines[at - 1])


@lru_cache(maxsize=1024)
def _matcher(globs: tuple[str, ...]) -> GlobSet:
    return GlobSet({"": globs})


@lru_cache(maxsize=1)
def _folded(change: Change) -> str:
    return fold(added_text(change))


def _is_in(language: str, change: Change) -> bool:
    """A language that has no parser here, such as `sql`, goes by the file's suffix."""
    if known := language_named(language):
        return known == language_of_file(change.path, change.text)
    return change.path.suffix.lower() == f".{language.lower().lstrip('.')}"


def _private_key_lines(lines: Sequence[str]) -> set[int]:
    """Found in the whole file, since the diff may hold a key's body without its first line."""
    text, found, line, position = "\n".join(lines), set[int](), 1, 0
    for key in re.finditer(PRIVATE_KEY, text):
        line, position = line + text.count("\n", position, key.start()), key.start()
        found.update(range(line, line + key[0].count("\n") + 1))
    return found


def safe(line: str) -> str:
    return clip(printable(hide_opaque(scrub(line[: MAX_LINE_CHARS + _SCRUBBED_CHARS]))), MAX_LINE_CHARS)
