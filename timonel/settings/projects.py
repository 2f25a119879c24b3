"""Which project a name, a message or a folder belongs to."""

import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from timonel.settings.checkouts import Location, git_root, locate, main_checkout
from timonel.settings.places import Places
from timonel.settings.schema import Settings
from timonel.util.errors import TimonelError
from timonel.util.text import fold, printable

__all__ = ["GENERAL", "MAX_NAME", "Project", "Projects", "git_root"]

GENERAL = "general"  # counts as no project
MAX_NAME = 200
_AROUND = 50


@dataclass(frozen=True)
class Project:
    name: str
    folder: Path | None = None

    def working_folder(self, folder: Path) -> Path:
        """That folder, unless the project has one that does not hold it."""
        is_outside = self.folder and not Path(os.path.realpath(folder)).is_relative_to(self.folder)
        return self.folder if self.folder and is_outside else folder


@dataclass(frozen=True)
class Mention:
    """A project's name in a message, with the words around it in lower case and without accents."""

    project: str
    before: str
    after: str


class Projects:
    def __init__(self, settings: Settings, places: Places) -> None:
        self._settings, self._places = settings, places
        self._names = {
            _spelling(name): project
            for project, table in settings.projects.items()
            for name in (project, *table.aliases)
            if name.strip()
        } | {GENERAL: GENERAL}

    def canonical(self, typed: str) -> str:
        """The configured project of this name or alias, else the name as typed."""
        name = " ".join(printable(typed).split())
        if not name or len(name) > MAX_NAME:
            raise TimonelError(f"A project's name has 1 to {MAX_NAME} characters.")
        return self._names.get(_spelling(name), name)

    def aliases_of(self, name: str) -> tuple[str, ...]:
        return tuple(spelling for spelling, project in self._names.items() if project == name)

    def mentioned(self, message: str) -> list[Mention]:
        """Configured projects that the message names as whole words, in order."""
        names = sorted(self._names.keys() - {GENERAL}, key=len, reverse=True)
        if not names:
            return []
        pattern = rf"(?<![\w-])(?:{'|'.join(map(re.escape, names))})(?![\w-])"
        text = _spelling(message)
        return [
            Mention(
                self._names[it[0]],
                text[max(it.start() - _AROUND, 0) : it.start()],
                text[it.end() :][:_AROUND],
            )
            for it in re.finditer(pattern, text)
        ]

    def holding(self, path: Path) -> Project:
        """The project whose configured folder, or else whose git repository, holds the path."""
        return self.at(locate(path))

    def at(self, location: Location) -> Project:
        configured = self._configured_over(location)
        worktree, main = location.worktree or (None, None)
        if worktree and main and not (configured.folder and configured.folder.is_relative_to(worktree)):
            there = self._configured_over(locate(main / location.path.relative_to(worktree)))
            if there.folder and there.folder.is_relative_to(main):
                return Project(there.name, worktree / there.folder.relative_to(main))
            if there.folder and there != configured:  # the project's folder holds the checkout, and more
                return Project(there.name, worktree)
        if configured.folder:
            return configured
        if root := location.top:
            return Project(self.canonical(_repository_name(root, location.main)), root)
        return Project(GENERAL)

    def around(self, project: Project) -> list[Project]:
        """For a repository that no setting names, those that it is nested in, nearest first.

        A home that is kept in git is no project of which all the others are parts.
        """
        folder = project.folder
        if not folder or self._configured_folder(project.name):
            return []
        folder = main_checkout(folder) or folder
        outer = self.holding(folder.parent) if folder != folder.parent else Project(GENERAL)
        if not outer.folder or Path(os.path.realpath(self._places.user_home)).is_relative_to(outer.folder):
            return []
        return [outer, *self.around(outer)]

    def named(self, name: str, working_folder: Path | None = None) -> Project:
        """With the working folder's checkout if that is this project's, or else its configured folder."""
        configured = self._configured_folder(name)
        here = self.holding(working_folder) if working_folder else Project(GENERAL)
        if not here.folder or fold(here.name) != fold(name):
            return Project(name, configured)
        # Another clone may bear the name, but only a worktree stands in for the configured folder.
        return Project(name, configured if configured and not locate(here.folder).worktree else here.folder)

    def _configured_over(self, location: Location) -> Project:
        holders = map(self._by_folder.get, map(os.path.normcase, location.upwards))
        return next(filter(None, holders), Project(GENERAL))

    @cached_property
    def _by_folder(self) -> dict[str, Project]:
        projects = (Project(name, self._configured_folder(name)) for name in sorted(self._settings.projects))
        return {os.path.normcase(each.folder): each for each in projects if each.folder}

    def _configured_folder(self, name: str) -> Path | None:
        table = self._settings.projects.get(name)
        return Path(os.path.realpath(self._places.resolve(table.path))) if table and table.path else None


def _repository_name(root: Path, main: Path | None) -> str:
    """A linked worktree belongs to the repository that it was made from."""
    if main:
        return main.name.removesuffix(".git") or GENERAL
    if os.path.isfile(marker := f"{root}/.git"):  # one that was moved by hand
        pointer = Path(marker).read_text(encoding="utf-8", errors="replace")
        if linked := re.search(r"([^/\\]+)[/\\]\.git[/\\]worktrees[/\\]", pointer):
            return linked[1]
    return root.name or GENERAL


def _spelling(text: str) -> str:
    return " ".join(fold(text).split())
