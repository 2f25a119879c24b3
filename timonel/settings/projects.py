"""Which project a name, a message or a folder belongs to."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from timonel.settings.checkouts import Location, locate, main_checkout
from timonel.settings.identity import birthmark_of
from timonel.settings.one_reading import read_once
from timonel.settings.places import Places
from timonel.settings.registry import (
    Checkout,
    Configured,
    Editor,
    folder_name,
    is_elsewhere,
    registry_of,
    spelling,
)
from timonel.settings.schema import Settings
from timonel.util.errors import TimonelError
from timonel.util.files import upwards
from timonel.util.immutable import immutable
from timonel.util.text import fold, printable
from timonel.util.translatable import gettext

GENERAL = "general"  # counts as no project
MAX_NAME = 200
_AROUND = 50
_IS_IT_THE_SAME = gettext(
    "This repository's project is {project}. The lessons, checkpoint, board and settings of {other} are "
    "another repository's, and do not apply here. If the two are one, type: {prefix} project bind {other}"
)
_WHOSE_ARE_THEY = gettext(
    "This repository's project is {project}. It is not known whether some of what was saved for {other} was "
    "made here, so any such lessons apply here for now. If it was, type: {prefix} project claim. "
    "If not: {prefix} project bind {project}"
)
_ARE_THEY_THIS_ONES = gettext(
    "Another repository was also called {project}, and it is not known which one made some lessons or the "
    "checkpoint. If this one did, type: {prefix} project claim"
)


@immutable
class Project:
    name: str
    folder: Path | None = None
    # Its earlier names, and those whose lessons it borrows. No code reads them, but policies are cached by
    # Project, so a change in them must make it unequal.
    other_names: tuple[str, ...] = ()

    def working_folder(self, folder: Path) -> Path:
        """Returns that folder, or the project's own if it lies outside the project."""
        is_outside = self.folder and not Path(os.path.realpath(folder)).is_relative_to(self.folder)
        return self.folder if self.folder and is_outside else folder


@immutable
class Mention:
    """A project's name in a message, with the words around it in lower case and without accents."""

    project: str
    before: str
    after: str


class Projects:
    def __init__(self, settings: Settings, places: Places) -> None:
        self._settings, self._places, self._registry = settings, places, registry_of(places)
        self.records = self._registry.records()
        self._names = {
            spelling(name): project
            for project, table in settings.projects.items()
            for name in (project, *table.aliases)
            if name.strip()
        } | {GENERAL: GENERAL}
        self._spoken = {name: project for name, project in self._names.items() if name != GENERAL}

    def canonical(self, typed: str) -> str:
        """Returns the project that has this name, alias or earlier name, or else the name as typed."""
        name = " ".join(printable(typed).split())
        if not name or len(name) > MAX_NAME:
            raise TimonelError(f"A project's name has 1 to {MAX_NAME} characters.")
        if spelling(name) not in self._names:
            name = self.records.project_called(name) or name
        return self._names.get(spelling(name), name)

    def meant(self, typed: str, working_folder: Path) -> str:
        """Like `canonical`, but the name of the working folder's repository means that repository.

        A model names a project after the folder that it sees, and in south/api `api` is not north's.
        """
        location = locate(working_folder)
        here, name = self.at(location), self.canonical(typed)
        folders = filter(None, (location.top, location.checkout) if here.folder == location.top else ())
        is_folders = spelling(typed) in (spelling(folder_name(each)) for each in folders)
        return here.name if is_folders else name

    def aliases_of(self, name: str) -> tuple[str, ...]:
        """Returns the spellings of every name under which a note applies to the project."""
        configured = (each for each, project in self._names.items() if project == name)
        return tuple(dict.fromkeys((*configured, *map(spelling, self._other_names(name)))))

    def earlier_names(self, name: str) -> tuple[str, ...]:
        own = (it for each in self.checkouts_of(name) for it in (each.project, *each.earlier_names))
        return tuple(dict.fromkeys(each for each in own if each != name and self.canonical(each) == name))

    def checkouts_of(self, name: str) -> list[Checkout]:
        """Returns the checkouts that are this project, and not only a part of it or more than it."""
        path = self._paths.get(name)
        aliases = (each for each, project in self._names.items() if project == name)
        projects = {name, *filter(None, map(self.records.project_called, aliases))}
        if path and (at_path := self.records.at(path)):
            projects.add(at_path.project)
        return [each for each in self.records.checkouts if each.project in projects]

    def checkout_at(self, location: Location) -> Checkout | None:
        if not (folder := location.checkout):
            return None
        name = str(folder)
        for checkout in self.records.checkouts:
            if checkout.folder == name and checkout.is_as_recorded:
                return checkout
        if not birthmark_of(folder):  # a worktree whose main checkout was moved or deleted
            known = (it for it in self.records.checkouts if name in (it.folder, *it.earlier_folders))
            return next(known, Checkout(name, folder_name(folder)))
        with self.editing() as editor:
            return editor.register(folder)

    def bind(self, folder: Path, typed: str) -> None:
        location, name = locate(folder), self.canonical(typed)
        if (configured := self._configured_at(location)).folder:
            cause = gettext(
                "This folder's project is set by projects.{project}.path. Change that setting instead."
            )
            raise TimonelError(cause.format(project=configured.name))
        if not (main := location.checkout):
            raise TimonelError(gettext("This folder is in no git repository."))
        if name == GENERAL:
            raise TimonelError(gettext("`general` means no project. Choose another name."))
        with self.editing() as editor:
            checkout = editor.register(main)
            earlier = (each for each in checkout.earlier_names if spelling(each) == spelling(typed))
            editor.bind(checkout, next(earlier, name))

    def has_left(self, folder: Path, name: str) -> bool:
        """Whether the folder's repository is not that project after all, and nobody has been told yet."""
        if not any(each.resembles == name for each in self.records.checkouts):
            return False
        checkout = self.checkout_at(locate(folder))
        return checkout is not None and checkout.resembles == name

    def has_unsettled_work(self, folder: Path) -> bool:
        """Whether rows or lessons must still follow their repository. A new checkout may bring that about."""
        self.at(locate(folder))
        return bool(self.records.moves or self.records.splits)

    def question_at(self, folder: Path, prefix: str, *, only_new: bool = False) -> str:
        """Returns what the person should know or settle about the folder's project, if anything."""
        location = locate(folder)
        if not (checkout := self.checkout_at(location)):
            return ""
        contested = {self.canonical(each.contests) for each in self.records.checkouts if each.contests}
        if not (contested or checkout.resembles):
            return ""
        project = self.at(location).name
        if not (only_new and checkout.is_asked):
            if checkout.contests:
                return _WHOSE_ARE_THEY.format(prefix=prefix, project=project, other=checkout.contests)
            if project in contested:
                return _ARE_THEY_THIS_ONES.format(prefix=prefix, project=project)
        if only_new and checkout.resembles and checkout.project == project:
            return _IS_IT_THE_SAME.format(prefix=prefix, project=project, other=checkout.resembles)
        return ""

    def note_asked(self, folder: Path) -> None:
        with self.editing() as editor:
            if (main := locate(folder).checkout) and (checkout := editor.records.at(main)):
                for each in editor.records.of(checkout.project):
                    each.resembles, each.is_asked = "", True

    @contextmanager
    def editing(self) -> Iterator[Editor]:
        with self._registry.editing(self._configured) as editor:
            yield editor
        self.records = editor.records

    def add_boards(self, names: Iterable[str]) -> None:
        """Lets a message name a project that has a board and no settings."""
        taken = {
            GENERAL,
            *(spelling(Path(it.board).stem) for it in self._settings.projects.values() if it.board),
        }
        boards = {
            spelling(name): self.canonical(name) for name in names if spelling(name) not in ("", *taken)
        }
        self._spoken = boards | self._spoken

    def mentionable(self) -> list[str]:
        return sorted(set(self._spoken.values()))

    def mentioned(self, message: str) -> list[Mention]:
        """The projects that the message names as whole words, in order."""
        names = sorted(self._spoken, key=len, reverse=True)
        if not names:
            return []
        pattern = rf"(?<![\w-])(?:{'|'.join(map(re.escape, names))})(?![\w-])"
        text = " ".join(fold(message).split())
        return [
            Mention(
                self._spoken[it[0]],
                text[max(it.start() - _AROUND, 0) : it.start()],
                text[it.end() :][:_AROUND],
            )
            for it in re.finditer(pattern, text)
        ]

    def holding(self, path: Path) -> Project:
        """The project whose configured folder, or else whose git repository, holds the path."""
        return self.at(locate(path))

    def at(self, location: Location) -> Project:
        decisive = location.path if self._paths else location.top  # only a `path` setting divides a checkout
        return read_once((self, decisive), lambda: self._at(location))

    def _at(self, location: Location) -> Project:
        checkout = self.checkout_at(location)
        project = self._configured_at(location)
        if not project.folder and checkout and location.top:
            project = self._of_repository(checkout, location.top, location.path)
        return Project(project.name, project.folder, self._other_names(project.name))

    def around(self, project: Project) -> list[Project]:
        """Returns the other projects whose rules apply in this one.

        Those are any whose lessons it borrows and, for a repository that no setting names, the ones that it
        is nested in, nearest first. A home that is kept in git is no project of which the others are parts.
        """
        folder, lenders = project.folder, [Project(self.canonical(it)) for it in self._borrowed(project.name)]
        if not folder or self._paths.get(project.name):
            return lenders
        folder = main_checkout(folder) or folder
        outer = self.holding(folder.parent) if folder != folder.parent else Project(GENERAL)
        if not outer.folder or Path(os.path.realpath(self._places.user_home)).is_relative_to(outer.folder):
            return lenders
        return [*lenders, outer, *self.around(outer)]

    def named(self, name: str, working_folder: Path | None = None) -> Project:
        """With the working folder's checkout if that is this project's, or else its configured folder."""
        here = self.holding(working_folder) if working_folder else Project(GENERAL)
        if here.folder and fold(here.name) == fold(name):
            return replace(here, name=name)
        return Project(name, self._paths.get(name), self._other_names(name))

    def _configured_at(self, location: Location) -> Project:
        """Returns the project whose `path` holds the location, or the same place in its main checkout."""
        if not self._paths:
            return Project(GENERAL)
        configured = self._configured_over(location.path)
        worktree, main = location.worktree or (None, None)
        if worktree and main and not (configured.folder and configured.folder.is_relative_to(worktree)):
            there = self._configured_in_twin(main, worktree, location.path)
            if there.folder and there.folder.is_relative_to(worktree):
                return there
            if there.folder and there != configured:  # the project's folder holds the checkout, and more
                return Project(there.name, worktree)
        return configured

    def _configured_in_twin(self, twin: Path, top: Path, path: Path) -> Project:
        """Returns the configured project that would hold the path, if the checkout `top` were at `twin`."""
        there = self._configured_over(twin / path.relative_to(top))
        if there.folder and there.folder.is_relative_to(twin):
            return Project(there.name, top / there.folder.relative_to(twin))
        return there

    def _of_repository(self, checkout: Checkout, top: Path, path: Path) -> Project:
        clones = [each for each in self.records.of(checkout.project) if each.folder]
        folders = [name for each in clones for name in (each.folder, *each.earlier_folders)]
        for folder in folders if self._paths else ():
            if folder == str(top):
                continue
            there = self._configured_in_twin(Path(folder), top, path)
            # A folder that the repository has left may hold another one by now.
            if there.folder and (not os.path.exists(folder) or self.records.at(folder) in clones):
                return there if there.folder.is_relative_to(top) else Project(there.name, top)
        name, reserved = checkout.project, self._configured.get(spelling(checkout.project))
        if reserved and clones and not any(each.is_chosen for each in clones):
            own = [Path(each) for each in folders if self.records.at(each) in clones]
            if is_elsewhere(reserved, own):  # the settings have since given its name to another folder
                with self.editing() as editor:
                    members = editor.records.of(name)  # that folder is on record now, and may be among them
                    if members and is_elsewhere(reserved, (Path(it.folder) for it in members if it.is_there)):
                        editor.contest(name, editor.records.of(editor.give_up_name(name))[0])
                    name = editor.register(Path(checkout.folder)).project
        return Project(self._names.get(spelling(name), name), top)

    def _other_names(self, name: str) -> tuple[str, ...]:
        return (*self.earlier_names(name), *self._borrowed(name))

    def _borrowed(self, name: str) -> list[str]:
        moving = (move.source for move in self.records.moves if move.lessons and move.target == name)
        contested = (each.contests for each in self.records.of(name) if each.contests and each.borrows)
        return [*dict.fromkeys((*contested, *moving))]

    @cached_property
    def _configured(self) -> Configured:
        return {each: self._paths.get(project) for each, project in self._names.items()}

    def _configured_over(self, path: Path) -> Project:
        holders = map(self._by_folder.get, map(os.path.normcase, upwards(str(path))))
        return next(filter(None, holders), Project(GENERAL))

    @cached_property
    def _by_folder(self) -> dict[str, Project]:
        projects = (Project(name, self._paths.get(name)) for name in sorted(self._settings.projects))
        return {os.path.normcase(each.folder): each for each in projects if each.folder}

    @cached_property
    def _paths(self) -> dict[str, Path]:
        typed = {name: table.path for name, table in self._settings.projects.items() if table.path}
        return {name: Path(os.path.realpath(self._places.resolve(path))) for name, path in typed.items()}
