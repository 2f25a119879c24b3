"""Finds a project's instruction files, the files that they include, and the paths that each is about."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from timonel.core import Core
from timonel.hosts.registry import HOSTS
from timonel.learning.importing import scopes
from timonel.settings.checkouts import git_root
from timonel.util.errors import TimonelError, describe
from timonel.util.files import read_text
from timonel.util.text import legible
from timonel.vault.front_matter import Page, split_page
from timonel.working_tree.git import Git, GitError
from timonel.working_tree.revisions import files_at

MAX_FILE_BYTES = 200_000
MAX_FILES = 500
# Those that no host of ours is known by. Each host adds its own.
_OTHERS = ("AGENTS.md", ".cursorrules", ".cursor/rules/**/*.mdc", ".cursor/rules/**/*.md")
_PAGES = (".md", ".mdc", ".markdown", ".txt")
_CODE = re.compile(r"(?ms)^ *(```|~~~).*?(?:^ *\1|\Z)|`[^`\n]*`")
_INCLUDE = re.compile(r"(?<!\S)@((?:\\ |[^\s,;)])*[^\s,;).:])")


@dataclass(frozen=True)
class Source:
    page: Page
    names: tuple[str, ...]  # its own, then those of the links to it and of the files that include it
    paths: tuple[str, ...] = ()  # globs of the files that it is about; none means the whole project
    is_private: bool = False  # the person's own, and no part of the repository


@dataclass
class Sources:
    read: dict[tuple[str, tuple[str, ...]], Source] = field(default_factory=dict)  # by real path and scope
    problems: list[str] = field(default_factory=list)


def find_files(core: Core, top: Path, *, is_project: bool) -> list[Path]:
    """Those nearest the top first. Outside a project nothing is searched, since the folder may be a home."""
    patterns = _project_patterns()
    # A search of the top also finds personal files, which git ignores.
    found = {file for each in patterns for file in top.glob(each)}
    found |= {file for file in top.iterdir() if file.name.casefold() in map(str.casefold, patterns)}
    if is_project:
        names = (file.relative_to(top).as_posix() for file in files_at(top, core.env))
        found |= {top / name for name in names if _is_instruction_file(name, patterns)}
    memories = [file for host in HOSTS.values() for file in host.memory_files(core.places, core.env, top)]
    files = sorted(
        found, key=lambda file: (len(_folder_of(file, top).parts), file.is_symlink(), len(file.parts), file)
    )
    return [file for file in (*files, *memories) if file.is_file()]


def pages_in(folder: Path, core: Core) -> list[Path]:
    """Its instruction files or, if it has none, all its pages, as in a folder of rules."""
    pages, patterns = sorted(files_at(folder, core.env)), _project_patterns()
    known = [page for page in pages if _is_instruction_file(page.as_posix(), patterns)]
    return [page for page in known or pages if (known or page.suffix.lower() in _PAGES) and page.is_file()]


def is_user_wide(file: Path, user_home: Path) -> bool:
    name = name_of(file, None, user_home)
    return any(
        fnmatchcase(name, each)
        for host in HOSTS.values()
        for each in host.instruction_files
        if each[0] == "~"
    )


def name_of(file: Path, top: Path | None, user_home: Path) -> str:
    """From the project's top, else from `~`."""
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


class _Reader:
    def __init__(self, top: Path, core: Core) -> None:
        self.sources = Sources()
        self._top, self._home, self._env = top, Path(os.path.realpath(core.places.user_home)), core.env
        self._visited: set[tuple[Path, str]] = set()

    def add(self, file: Path, folder: PurePosixPath, through: Source | None = None) -> None:
        real, name = Path(os.path.realpath(file)), name_of(file, self._top, self._home)
        visit = real, through.names[-1] if through else name
        if visit in self._visited or len(self.sources.read) >= MAX_FILES or not (page := self._page(file)):
            return
        self._visited.add(visit)
        paths = scopes.of_file(page.front, folder) if not through else through.paths
        source = Source(page, (name, *(through.names if through else ())), paths, self._is_private(real))
        known = self.sources.read.setdefault((str(real), paths), source)
        self.sources.read[str(real), paths] = replace(
            known, names=(*dict.fromkeys(known.names + source.names),)
        )
        for included in self._includes(page.body, real.parent):
            self.add(included, folder, source)

    def _page(self, file: Path) -> Page | None:
        try:
            if not file.is_file():
                raise TimonelError(f"{file} is no regular file. Save its text in one.")
            text = read_text(file, MAX_FILE_BYTES)
            if "\0" in text:
                raise TimonelError(f"{file} is not UTF-8 text. Save it as UTF-8.")
        except (OSError, TimonelError) as error:
            self.sources.problems.append(describe(error))
            return None
        page = split_page(text)
        is_front_matter = page.closing and re.match(r"\s*(?:#.*\s+)*[\w-]+:|\s*$", page.front)
        return page if is_front_matter else Page("", "", "", text)

    def _includes(self, body: str, folder: Path) -> Iterator[Path]:
        for typed in _INCLUDE.findall(_CODE.sub("", body)):
            name = typed.replace("\\ ", " ")
            file = Path(os.path.normpath(self._home / name[2:] if name.startswith("~/") else folder / name))
            if file.suffix.lower() in _PAGES and os.path.isfile(file):
                yield file

    def _is_private(self, real: Path) -> bool:
        if self._top == self._home or not real.is_relative_to(self._top) or ".local." in real.name.lower():
            return True
        with suppress(GitError):
            root = git_root(self._top)
            return bool(root and not Git(root, root, self._env).not_ignored([real]))
        return False


def _project_patterns() -> list[str]:
    own = (each for host in HOSTS.values() for each in host.instruction_files if not each.startswith("~"))
    return list(dict.fromkeys(each.removeprefix("**/") for each in (*_OTHERS, *own)))


def _is_instruction_file(name: str, patterns: Sequence[str]) -> bool:
    """In any folder. The letter case must be exact there, since `docs/agents.md` is just a page."""
    return name.endswith((*_PAGES, "rules")) and any(
        fnmatchcase(f"/{name}", f"*/{each.replace('**/', '')}") for each in patterns
    )


def _folder_of(file: Path, top: Path) -> PurePosixPath:
    """The one that it speaks for: its own, or the one above a tool's folder such as `.cursor/`."""
    name = file.relative_to(top).as_posix() if file.is_relative_to(top) else ""
    if not _is_instruction_file(name, _project_patterns()):
        return PurePosixPath()
    parts = PurePosixPath(name).parent.parts
    end = next((at for at, part in enumerate(parts) if part.startswith(".")), len(parts))
    return PurePosixPath(*parts[:end])
