"""Which files a search through a folder would show."""

import os
import re
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path

from timonel.actions.linear import BadRegex, compile_regex
from timonel.actions.model import Read, Search
from timonel.working_tree import files
from timonel.working_tree.git import GitError, repository

MAX_SEARCHED = 20_000  # files, nearest first
MAX_OPENED = 200

_BRACES = re.compile(r"\{([^{}]*)\}")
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
    """Returns the wanted files in which the search would find a line."""
    candidates = [*filter(wanted, islice(_walk(search), MAX_SEARCHED))]
    if not candidates:
        return []
    included = [glob for glob in search.globs if not glob.startswith("!")]
    excluded = _matcher([glob[1:] for glob in search.globs if glob.startswith("!")])
    kinds = [f"*.{suffix}" for kind in search.types for suffix in _SUFFIXES.get(kind, kind).split()]
    is_included = _matcher(included or kinds or ["*"])

    def is_searched(path: Path) -> bool:
        name = path.relative_to(search.folder).as_posix()
        is_hidden = path.name.startswith(".") and not (search.with_hidden or included)
        return not is_hidden and is_included(name) and not excluded(name)

    found = [
        path for path in islice(filter(is_searched, candidates), MAX_OPENED) if _has_match(path, search.regex)
    ]
    if found and not (search.with_ignored or included):  # a glob overrides .gitignore
        with suppress(GitError):  # outside a repository, nothing is ignored
            found = repository(search.folder, env).not_ignored(found)
    return [Read(path, is_whole=False) for path in found]


def _walk(search: Search) -> Iterator[Path]:
    if search.folder.is_file():
        yield search.folder
    waiting = deque([search.folder])
    for _ in range(MAX_SEARCHED):
        if not waiting:
            return
        with suppress(OSError), os.scandir(folder := waiting.popleft()) as entries:
            for entry in entries:
                if entry.is_file(follow_symlinks=False):
                    yield folder / entry.name
                elif entry.is_dir(follow_symlinks=False) and _is_entered(entry.name, search):
                    waiting.append(folder / entry.name)


def _is_entered(name: str, search: Search) -> bool:
    return not files.is_generated(name) and (search.with_hidden or not name.startswith("."))


def _without_braces(glob: str) -> list[str]:
    braces = _BRACES.search(glob)
    return [glob.replace(braces[0], choice, 1) for choice in braces[1].split(",")] if braces else [glob]


def _matcher(globs: list[str]) -> Callable[[str], bool]:
    from pathspec import GitIgnoreSpec  # 5% of a hook's imports, and most searches never need it

    plain = [each for glob in globs for each in _without_braces(glob)]
    try:
        return GitIgnoreSpec.from_lines(plain).match_file
    except (ValueError, re.error):  # the search refuses such a glob too
        return lambda _: False


def _has_match(path: Path, regex: str) -> bool:
    content = files.read(path)
    if not content or not content.text:
        return False
    try:
        return compile_regex(f"(?m){regex}").search(content.text) is not None
    except BadRegex:  # a look-around, which the search may know
        return True
