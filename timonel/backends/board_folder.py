"""The dated tasks of every page in a folder, as one board."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from timonel.backends.board_file import Item, read_items
from timonel.backends.kanban_settings import KanbanSettings
from timonel.util.errors import BackendError, TimonelError, describe
from timonel.util.files import Signature, is_conflict_copy, read_text, signature
from timonel.util.text import fold, legible
from timonel.util.translatable import gettext

MAX_PAGE_BYTES = 1_000_000
MAX_ENTRIES = 50_000
_SKIPPED_FOLDER = re.compile(r"\..*|node_modules|[\W\d_]*(?:templates?|plantillas?|modelos)")
_MAY_BE_TASK = re.compile(r"\[.?\]\s")


class BoardFolder:
    """It parses a page again only when that has changed."""

    def __init__(self) -> None:
        self._read: dict[Path, tuple[Signature | None, KanbanSettings, list[Item]]] = {}

    def items(self, folder: Path, settings: KanbanSettings) -> tuple[list[Item], list[str]]:
        """With the pages that could not be read."""
        items, problems = [], []
        paths = list(pages_in(folder))
        for path in paths:
            try:
                items += self._items_of(path, folder, settings)
            except FileNotFoundError:  # moved meanwhile, or a link to nothing
                continue
            except (OSError, TimonelError) as error:
                problems.append(legible(describe(error)).removesuffix("."))
        self._read = {path: self._read[path] for path in paths if path in self._read}
        return items, problems

    def _items_of(self, path: Path, folder: Path, settings: KanbanSettings) -> list[Item]:
        now, known = signature(path), self._read.get(path)
        if known and known[:2] == (now, settings):
            return known[2]
        text = read_text(path, MAX_PAGE_BYTES) if path.is_file() else ""
        found = read_items(text, settings) if _MAY_BE_TASK.search(text) else ()
        page = legible(path.relative_to(folder).with_suffix("").as_posix())
        dated = [it._replace(card=replace(it.card, stack=page)) for it in found if it.card.due or it.problem]
        self._read[path] = now, settings, dated
        return dated


def pages_in(top: Path) -> Iterator[Path]:
    """Without hidden folders, templates, and the copies that a syncing service leaves."""
    entries = 0
    for folder, folders, names in os.walk(top):
        folders[:] = sorted(name for name in folders if not _SKIPPED_FOLDER.fullmatch(fold(name)))
        if (entries := entries + len(folders) + len(names)) > MAX_ENTRIES:
            cause = gettext("{folder} holds over {number} files. Name a smaller folder as the board")
            raise BackendError(cause.format(folder=top, number=MAX_ENTRIES))
        for name in sorted(names):
            if name.lower().endswith(".md") and not name.startswith(".") and not is_conflict_copy(name):
                yield Path(folder, name)
