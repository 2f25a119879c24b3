"""Expands globs against the workspace."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path

from timonel.actions.limits import MAX_LISTED
from timonel.actions.shell.words import Expander, Word
from timonel.actions.workspace import Workspace, locate

_LONGEST_GLOB = 1000


def expand_all(raw: Iterable[str], expander: Expander, folder: Path) -> list[str]:
    return expand_globs([word for each in raw for word in expander.words(each)], expander.workspace, folder)


def expand_globs(words: list[Word], workspace: Workspace, folder: Path) -> list[str]:
    return [name for word in words for name in _matches(word, workspace, folder) or [word.text]]


def _matches(word: Word, workspace: Workspace, folder: Path) -> list[str]:
    if not word.glob or len(word.glob) > _LONGEST_GLOB:
        return []
    found = [""]
    has_matched = False
    for part in word.glob.split("/"):
        is_wild = any(wildcard in part for wildcard in "*?[")
        if is_wild or (has_matched and part not in ("", ".", "..")):
            has_matched = True
            found = [
                f"{start}{name}/"
                for start in found
                for name in _names(part, workspace, locate(start, folder))
            ]
        else:
            found = [
                f"{start}{part}/" for start in found if not has_matched or workspace.is_folder(folder / start)
            ]
        if len(found) > MAX_LISTED:
            workspace.skip(f"a glob matches more than {MAX_LISTED:,} files; the rest were not audited")
            del found[MAX_LISTED:]
    return [name.removesuffix("/") for name in found]


def _names(pattern: str, workspace: Workspace, folder: Path) -> list[str]:
    names = (
        name for name in workspace.children(folder) if pattern.startswith(".") or not name.startswith(".")
    )
    return [name for name in names if fnmatchcase(name, pattern)]
