"""Gate 1e on Markdown: the file or folder that the settings name, `boards/<project>.md`, or a TODO.md."""

import os
import re
import time
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple

import anyio.to_thread

from timonel.backends.board_file import Item, finished_ids, open_cards, read_items
from timonel.backends.due_dates import KanbanSettings
from timonel.backends.registry import Setup
from timonel.gates.board import BoardContent, board_called, judge_board, next_change
from timonel.gates.model import GateAnswer, Query
from timonel.gates.states import GateState
from timonel.settings.places import expand
from timonel.settings.projects import GENERAL, MAX_NAME
from timonel.util.errors import BackendError, TimonelError, describe
from timonel.util.files import (
    MARKDOWN_SUFFIXES,
    Signature,
    is_conflict_copy,
    is_markdown,
    read_text,
    signature,
    without_markdown_suffix,
)
from timonel.util.scrub import scrub
from timonel.util.text import fold, legible
from timonel.util.translatable import gettext
from timonel.vault.spot_check import are_as_seen, is_settled

MAX_PAGE_BYTES = 1_000_000
MAX_ENTRIES = 50_000
_SKIPPED_FOLDER = re.compile(r"\..*|node_modules|[\W\d_]*(?:templates?|plantillas?|modelos)")
_MAY_BE_TASK = re.compile(r"\[.?\]\s")


class _Judged(NamedTuple):
    seen: object
    since: datetime
    until: datetime
    answer: GateAnswer


class _Unchanged(NamedTuple):
    """An answer that stands until one of the files changes, or a card falls due."""

    answer: GateAnswer
    files: dict[str, Signature | None]
    since: datetime
    until: datetime

    def holds(self, local: datetime) -> bool:
        return self.since <= local < self.until and are_as_seen(self.files)


class MarkdownBoard:
    def __init__(self, setup: Setup) -> None:
        self._core, self._settings = setup.core, setup.settings
        self._folders: defaultdict[Path, BoardFolder] = defaultdict(BoardFolder)
        self._last: dict[Path, _Judged] = {}  # most turns see the same boards
        self._unchanged: dict[Hashable, _Unchanged] = {}

    async def start(self) -> None:
        """Files need no warming."""

    async def consult(self, query: Query) -> GateAnswer:
        if query.project == GENERAL:
            return GateAnswer(GateState.SKIP, "No project.")
        loaded = self._core.settings_source.load()
        title = loaded.settings.project(query.project).board
        project = query.project, query.earlier_names, query.project_folder
        key = loaded.vault, title, project, query.now.utcoffset()
        if (last := self._unchanged.get(key)) and last.holds(query.now.replace(tzinfo=None)):
            return last.answer
        # On a thread, because the folder may be on a network drive that hangs.
        look = partial(self._look, key, query, loaded.vault, title)
        return await anyio.to_thread.run_sync(look, abandon_on_cancel=True)

    async def projects(self) -> Sequence[str]:
        def names(vault: Path) -> list[str]:
            boards = _entry(vault, "boards")
            pages = [page for page in pages_in(boards) if page.parent == boards] if boards else []
            return [legible(page.stem)[:MAX_NAME] for page in pages]

        return await anyio.to_thread.run_sync(names, self._core.vault_folder, abandon_on_cancel=True)

    def _look(self, key: Hashable, query: Query, vault: Path, title: str | None) -> GateAnswer:
        """Spares later turns the thread, if all is in the two folders that every hook looks at anyway."""
        began, answer = time.time_ns(), self._judge(query, vault, title)
        page, boards = Path(answer.location) if answer.location else None, _entry(vault, "boards")
        paths = [vault, boards, None if page and page.parent == boards else query.project_folder, page]
        if title or (page and not page.is_file()) or any(map(os.path.islink, filter(None, (boards, page)))):
            return answer
        with suppress(OSError):
            names = [*map(str, filter(None, paths)), *(KanbanSettings.sources(page) if page else ())]
            files = {name: signature(name) for name in names}
            if all(is_settled(seen, began) for seen in files.values()):
                until = self._last[page].until if page else datetime.max
                self._unchanged[key] = _Unchanged(answer, files, query.now.replace(tzinfo=None), until)
        return answer

    def _judge(self, query: Query, vault: Path, title: str | None) -> GateAnswer:
        name = f"{without_markdown_suffix(title or query.project)}.md"
        boards = _entry(vault, "boards") or vault / "boards"
        if path := _page(boards, name) or (title and self._named(title, vault, query.project)):
            return self._answer(path, board_called(path.stem), query.now, "block")
        if title:
            cause = gettext("there is no {path}. Create it, or mend projects.{project}.board")
            missing = boards / name if Path(title).name == title else vault / self._typed(title)
            raise BackendError(cause.format(path=missing, project=query.project))
        for earlier in query.earlier_names:
            if path := _entry(boards, f"{earlier}.md"):
                return self._answer(path, board_called(path.stem), query.now, "block")
        if query.project_folder and (path := _page(query.project_folder, "TODO.md")):
            # Nobody asked for this file to be enforced, so by default it only warns.
            return self._answer(path, path.name, query.now, "warn")
        return GateAnswer(GateState.SKIP, f"{query.project} has no board.")

    def _named(self, title: str, vault: Path, project: str) -> Path | None:
        """Finds a board by its path or, as in an Obsidian link, by its name alone."""
        typed = self._typed(title)
        spellings = [f"{typed}{suffix}" for suffix in (*MARKDOWN_SUFFIXES, "")]
        if path := next(filter(None, (_in_any_case(vault / each) for each in spellings)), None):
            return path
        names = set(map(fold, spellings))
        found = [page for page in pages_in(vault) if fold(page.name) in names] if not typed.parts[1:] else []
        if found[1:]:
            cause = gettext("several pages have that name: {paths}. Set projects.{project}.board to one")
            paths = ", ".join(page.relative_to(vault).as_posix() for page in found[:4])
            raise BackendError(cause.format(paths=paths, project=project))
        return next(iter(found), None)

    def _typed(self, title: str) -> Path:
        plain = title.strip().removeprefix("[[").removesuffix("]]").replace("\\", "/")
        return expand(plain, self._core.places.user_home)

    def _answer(self, path: Path, name: str, now: datetime, overdue: str) -> GateAnswer:
        items, unread = self._read(path)
        seen, local = (items, unread, name, overdue, now.utcoffset()), now.replace(tzinfo=None)
        if (last := self._last.get(path)) and last.seen == seen and last.since <= local < last.until:
            return last.answer
        cards, problems = open_cards(items)
        board = BoardContent(name, cards, problems + unread, finished_ids(items))
        answer = judge_board(board, now, self._settings.overdue or overdue, self._settings.stale_days)
        answer = replace(answer, location=legible(str(path)))
        self._last[path] = _Judged(seen, local, next_change(board, now), answer)
        return answer

    def _read(self, path: Path) -> tuple[Sequence[Item], list[str]]:
        settings = KanbanSettings.around(path)
        if path.is_file():
            return read_items(read_text(path, MAX_PAGE_BYTES), settings), []
        if path.is_dir() and not is_markdown(path.name):
            return self._folders[path].items(path, settings)
        raise BackendError(gettext("{path} is not a file", path=path))

    async def aclose(self) -> None:
        """No file stays open."""


def _in_any_case(path: Path) -> Path | None:
    if os.path.exists(path):
        return path
    parent = _in_any_case(path.parent) if path.parent != path else None
    return parent and _entry(parent, path.name)


def _page(folder: Path, name: str) -> Path | None:
    """Finds the folder's page of that name, with either Markdown suffix."""
    stem = without_markdown_suffix(name)
    return next(filter(None, (_entry(folder, stem + suffix) for suffix in MARKDOWN_SUFFIXES)), None)


def _entry(folder: Path, name: str) -> Path | None:
    """Finds the folder's entry of that name, in any letter case."""
    if Path(name).name == name and os.path.exists(folder / name):  # a name like `../x` stays inside
        return folder / name
    try:
        names = sorted(os.listdir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return None
    return next((folder / entry for entry in names if fold(entry) == fold(name)), None)


class BoardFolder:
    """The dated tasks of every page in a folder. A page is parsed again only when it has changed."""

    def __init__(self) -> None:
        self._read: dict[Path, tuple[Signature | None, KanbanSettings, list[Item]]] = {}

    def items(self, folder: Path, settings: KanbanSettings) -> tuple[list[Item], list[str]]:
        """Returns the tasks, and a message for each page that could not be read."""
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
        page = scrub(legible(path.relative_to(folder).with_suffix("").as_posix()))
        dated = [it._replace(card=replace(it.card, stack=page)) for it in found if it.card.due or it.problem]
        self._read[path] = now, settings, dated
        return dated


def pages_in(top: Path) -> Iterator[Path]:
    """Yields the Markdown files, except for hidden ones, templates and conflict copies."""
    entries = 0
    for folder, folders, names in os.walk(top):
        folders[:] = sorted(name for name in folders if not _SKIPPED_FOLDER.fullmatch(fold(name)))
        if (entries := entries + len(folders) + len(names)) > MAX_ENTRIES:
            cause = gettext("{folder} holds over {number} files. Name a smaller folder as the board")
            raise BackendError(cause.format(folder=top, number=MAX_ENTRIES))
        for name in sorted(names):
            if is_markdown(name) and not name.startswith(".") and not is_conflict_copy(name):
                yield Path(folder, name)
