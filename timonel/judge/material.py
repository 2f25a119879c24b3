"""Which standards apply to a change, and the bounded, scrubbed diff that the judge sees."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from timonel.actions.model import Change, lines_of
from timonel.audit.findings import relative
from timonel.policy.globs import GlobSet, Scope
from timonel.policy.languages import language_named, language_of_file
from timonel.util.literals import hide_opaque
from timonel.util.scrub import MASK, scrub
from timonel.util.secret_formats import PRIVATE_KEY
from timonel.util.text import clip, fold, printable
from timonel.vault.note import Note

MAX_LINE_CHARS = 400
_CONTEXT_LINES = 2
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
    """Added lines have the first claim on the limit, and context gets what is left."""
    diff, room = Diff(), limit
    spare = limit - sum(len(change.added) for change in changes)
    for change in changes:
        added = {number for number, _ in change.added[:room]}
        diff.unseen += len(change.added) - len(added)
        if added:
            lines = lines_of(change.text)
            context = _around(added, len(lines))[: max(spare, 0)]
            room, spare = room - len(added), spare - len(context)
            hidden = _private_key_lines(lines)
            shown = [
                f"{number}{'+' if number in added else ' '} "
                + (MASK if number in hidden or lines[number - 1] in secrets else _safe(lines[number - 1]))
                for number in sorted({*added, *context})
            ]
            path = relative(change.path, scope)
            diff.files.append({"path": path, "lines": shown})
            diff.changes[path] = change
    return diff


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


def _around(added: set[int], total: int) -> list[int]:
    near = {number + step for number in added for step in range(-_CONTEXT_LINES, _CONTEXT_LINES + 1)}
    return sorted(number for number in near - added if 1 <= number <= total)


def _private_key_lines(lines: Sequence[str]) -> set[int]:
    """Found in the whole file, since the diff may hold a key's body without its first line."""
    text, found, line, position = "\n".join(lines), set[int](), 1, 0
    for key in re.finditer(PRIVATE_KEY, text):
        line, position = line + text.count("\n", position, key.start()), key.start()
        found.update(range(line, line + key[0].count("\n") + 1))
    return found


def _safe(line: str) -> str:
    return clip(printable(hide_opaque(scrub(line[: MAX_LINE_CHARS + _SCRUBBED_CHARS]))), MAX_LINE_CHARS)
