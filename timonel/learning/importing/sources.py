"""Finds a project's instruction files, the files that they include, and the paths that each is about."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from pkgutil import resolve_name

from timonel.core import Core
from timonel.hosts.base import Host, HostRule
from timonel.hosts.instruction_files import PAGES, is_instruction_file, project_patterns
from timonel.hosts.registry import HOSTS
from timonel.learning.importing import scopes
from timonel.learning.importing.blocks import CODE
from timonel.settings.checkouts import git_root
from timonel.util.errors import TimonelError, describe
from timonel.util.files import read_text
from timonel.util.immutable import immutable
from timonel.util.text import legible
from timonel.vault.front_matter import Page, split_page
from timonel.working_tree.git import Git, GitError
from timonel.working_tree.revisions import files_at

MAX_FILE_BYTES = 200_000
MAX_FILES = 500
_INCLUDE = re.compile(r"(?<!\S)@((?:\\ |[^\s,;)])*[^\s,;).:])")


@immutable
class Source:
    page: Page
    names: tuple[str, ...]  # its own, then those of the links to it and of the files that include it
    paths: tuple[str, ...] = ()  # globs of the files that it is about; none means the whole project
    is_private: bool = False  # the person's own, and no part of the repository
    host_rules: tuple[HostRule, ...] = ()  # in place of a page, if it holds a host's own rules


@dataclass
class Sources:
    read: dict[tuple[str, tuple[str, ...]], Source] = field(default_factory=dict)  # by real path and scope
    problems: list[str] = field(default_factory=list)


def find_files(core: Core, top: Path, *, is_project: bool) -> list[Path]:
    """Returns the files, nearest the top first. Outside a project, no subfolder is searched."""
    patterns = project_patterns()
    # A search of the top also finds personal files, which git ignores.
    found = {file for each in patterns for file in top.glob(each)}
    found |= {file for file in top.iterdir() if file.name.casefold() in map(str.casefold, patterns)}
    if is_project:
        names = (file.relative_to(top).as_posix() for file in files_at(top, core.env))
        found |= {top / name for name in names if is_instruction_file(name)}
    memories = [file for host in HOSTS.values() for file in host.memory_files(core.places, core.env, top)]
    files = sorted(
        found, key=lambda file: (len(_folder_of(file, top).parts), file.is_symlink(), len(file.parts), file)
    )
    own = [file for host in HOSTS.values() for each in host.rule_files for file in sorted(top.glob(each))]
    return [file for file in (*files, *own, *memories) if file.is_file()]


def pages_in(folder: Path, core: Core) -> list[Path]:
    """Returns the folder's instruction files or, if it has none, all its pages."""
    pages = sorted(files_at(folder, core.env))
    known = [page for page in pages if is_instruction_file(page.as_posix())]
    return [page for page in known or pages if (known or page.suffix.lower() in PAGES) and page.is_file()]


def is_user_wide(file: Path, user_home: Path) -> bool:
    name = name_of(file, None, user_home)
    return any(
        fnmatchcase(name, each)
        for host in HOSTS.values()
        for each in host.instruction_files
        if each[0] == "~" and "/*/" not in each  # such a folder is one project's
    )


def name_of(file: Path, top: Path | None, user_home: Path) -> str:
    """Returns the file's path from the project's top, or else from `~`."""
    if top and top != user_home and file.is_relative_to(top):
        return legible(file.relative_to(top).as_posix())
    return legible(
        f"~/{file.relative_to(user_home).as_posix()}" if file.is_relative_to(user_home) else str(file)
    )


def read_sources(files: Sequence[Path], top: Path, core: Core) -> Sources:
    if len(files) > MAX_FILES:
        raise TimonelError(f"That is {len(files):,} files, and the limit is {MAX_FILES}. Name fewer of them.")
    reader = _Reader(top, core)
    for file in files:
        reader.add(file, _folder_of(file, top))
    return reader.sources


def read_source(file: Path, top: Path, core: Core) -> Source | None:
    """Returns that one file, or None if it cannot be read."""
    return next(iter(read_sources([file], top, core).read.values()), None)


def page_of(text: str) -> Page:
    page = split_page(text)
    is_front_matter = page.closing and re.match(r"\s*(?:#.*\s+)*[\w-]+:|\s*$", page.front)
    return page if is_front_matter else Page("", "", "", text)


class _Reader:
    def __init__(self, top: Path, core: Core) -> None:
        self.sources = Sources()
        self._top, self._home, self._env = top, Path(os.path.realpath(core.places.user_home)), core.env
        self._visited: set[tuple[Path, str]] = set()

    def add(self, file: Path, folder: PurePosixPath, through: Source | None = None) -> None:
        real, name = Path(os.path.realpath(file)), name_of(file, self._top, self._home)
        if host := _host_with_rules_in(file):
            self._add_host_rules(host, file, name)
            return
        visit = real, through.names[-1] if through else name
        if visit in self._visited or len(self.sources.read) >= MAX_FILES:
            return
        if (text := self._text(file)) is None:
            return
        self._visited.add(visit)
        page = page_of(text)
        paths = scopes.of_file(page.front, folder) if not through else through.paths
        source = Source(page, (name, *(through.names if through else ())), paths, self._is_private(real))
        known = self.sources.read.setdefault((str(real), paths), source)
        self.sources.read[str(real), paths] = replace(
            known, names=(*dict.fromkeys(known.names + source.names),)
        )
        for included in self._includes(page.body, real.parent):
            self.add(included, folder, source)

    def _add_host_rules(self, host: Host, file: Path, name: str) -> None:
        try:
            text, real = self._text(file), Path(os.path.realpath(file))
            if text is not None:
                rules = tuple(resolve_name(host.rule_reader)(name, text))
                source = Source(Page("", "", "", ""), (name,), (), self._is_private(real), rules)
                self.sources.read[str(real), ()] = source
        except TimonelError as error:
            self.sources.problems.append(describe(error))

    def _text(self, file: Path) -> str | None:
        try:
            if not file.is_file():
                raise TimonelError(f"{file} is no regular file. Save its text in one.")
            text = read_text(file, MAX_FILE_BYTES)
            if "\0" in text:
                raise TimonelError(f"{file} is not UTF-8 text. Save it as UTF-8.")
        except (OSError, TimonelError) as error:
            self.sources.problems.append(describe(error))
            return None
        return text

    def _includes(self, body: str, folder: Path) -> Iterator[Path]:
        for typed in _INCLUDE.findall(CODE.sub("", body)):
            name = typed.replace("\\ ", " ")
            file = Path(os.path.normpath(self._home / name[2:] if name.startswith("~/") else folder / name))
            if file.suffix.lower() in PAGES and os.path.isfile(file):
                yield file

    def _is_private(self, real: Path) -> bool:
        if self._top == self._home or not real.is_relative_to(self._top) or ".local." in real.name.lower():
            return True
        with suppress(GitError):
            root = git_root(self._top)
            return bool(root and not Git(root, root, self._env).not_ignored([real]))
        return False


def _host_with_rules_in(file: Path) -> Host | None:
    return next((host for host in HOSTS.values() if any(map(file.match, host.rule_files))), None)


def _folder_of(file: Path, top: Path) -> PurePosixPath:
    """Returns the folder that the file is about: its own, or the one above a folder such as `.cursor/`."""
    name = file.relative_to(top).as_posix() if file.is_relative_to(top) else ""
    if not is_instruction_file(name):
        return PurePosixPath()
    parts = PurePosixPath(name).parent.parts
    end = next((at for at, part in enumerate(parts) if part.startswith(".")), len(parts))
    return PurePosixPath(*parts[:end])
