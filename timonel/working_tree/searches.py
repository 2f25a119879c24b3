"""Which files a search through a folder would show."""

import os
import re
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from timonel.actions.linear import BadRegex, compile_regex
from timonel.actions.model import Read, Search, Unfinished
from timonel.util.braces import without_braces
from timonel.working_tree import files
from timonel.working_tree.git import GitError, repository

SECONDS = 3
MAX_FOUND = 200
_FEW_ENTRIES = 5000  # listing these is quicker than asking git which folders to leave out

# ripgrep's kinds of file that are not just their own suffix
_SUFFIXES = {
    "ts": "ts tsx mts cts",
    "typescript": "ts tsx mts cts",
    "js": "js jsx mjs cjs vue",
    "python": "py pyi",
    "rust": "rs",
    "ruby": "rb",
    "markdown": "md mdx",
    "yaml": "yaml yml",
    "config": "cfg conf config ini",
    "sh": "sh bash zsh env",
}


def shown_by(search: Search, wanted: Callable[[Path], bool], env: Mapping[str, str]) -> list[Read]:
    """Returns the wanted files in which the search would find a line. Raises Unfinished past a limit."""
    deadline, found = time.monotonic() + SECONDS, list[Read]()
    is_searched = cache(lambda: _filter_of(search))
    # A glob overrides .gitignore.
    obeys_git = not search.with_ignored and all(glob.startswith("!") for glob in search.globs)
    ignored = cache(lambda: _ignored(search.folder, env) if obeys_git else set())
    for path in _walk(search, wanted, ignored):
        if time.monotonic() > deadline:
            raise Unfinished(f"{search.folder} is too large to follow a search through in {SECONDS} s", found)
        if len(found) == MAX_FOUND:
            raise Unfinished(f"the search shows more than {MAX_FOUND} files that rules name", found)
        is_match = wanted(path) and is_searched()(path) and _has_match(path, search.regex)
        if is_match and ignored().isdisjoint((path, *path.parents)):
            found.append(Read(path, is_whole=False))
    return found


def _walk(search: Search, wanted: Callable[[Path], bool], ignored: Callable[[], set[Path]]) -> Iterator[Path]:
    """Yields the files, nearest first. A folder such as node_modules is entered only if a rule names it."""
    if search.folder.is_file():
        yield search.folder
    waiting, seen = deque([search.folder]), 0
    while waiting:
        folder = waiting.popleft()
        if seen > _FEW_ENTRIES and folder in ignored():
            continue
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                seen, path = seen + 1, folder / entry.name
                if entry.is_file(follow_symlinks=False):
                    yield path
                elif entry.is_dir(follow_symlinks=False):
                    is_hidden = entry.name.startswith(".") and not search.with_hidden
                    if not is_hidden and (not files.is_generated(entry.name) or wanted(path / "_")):
                        waiting.append(path)


def _ignored(folder: Path, env: Mapping[str, str]) -> set[Path]:
    try:
        git = repository(folder, env)
        paths = {git.top / name for name in git.ignored()}
    except GitError:  # outside a repository, nothing is ignored
        return set()
    # A folder that the search names is searched even if git ignores it.
    return paths.difference((folder, *folder.parents)) if folder.is_dir() else paths


def _filter_of(search: Search) -> Callable[[Path], bool]:
    included = [glob for glob in search.globs if not glob.startswith("!")]
    excluded = _matcher([glob[1:] for glob in search.globs if glob.startswith("!")])
    kinds = [f"*.{suffix}" for kind in search.types for suffix in _SUFFIXES.get(kind, kind).split()]
    is_included = _matcher(included or kinds or ["*"])

    def is_searched(path: Path) -> bool:
        name = path.relative_to(search.folder).as_posix()
        is_hidden = path.name.startswith(".") and not (search.with_hidden or included)
        return not is_hidden and is_included(name) and not excluded(name)

    return is_searched


def _matcher(globs: list[str]) -> Callable[[str], bool]:
    from pathspec import GitIgnoreSpec  # 5% of a hook's imports, and most searches never need it

    plain = [re.sub("[{}]", "", each) for glob in globs for each in without_braces(glob)]  # `{a}` is `a` here
    try:
        return GitIgnoreSpec.from_lines(plain).match_file
    except (ValueError, re.error):  # the search refuses such a glob too
        return lambda _: False


def _has_match(path: Path, regex: str) -> bool:
    content = files.read(path)
    if not content or not content.text:
        return content == files.TOO_LARGE
    try:
        return compile_regex(f"(?m){regex}").search(content.text) is not None
    except BadRegex:  # a look-around, which the search may know
        return True
