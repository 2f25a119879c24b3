"""Globs in .gitignore syntax, and the folders that they start from."""

import fnmatch
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any

from timonel.actions import disk
from timonel.actions.linear import compile_regex
from timonel.actions.model import Change
from timonel.rules.fields import Fields, RuleError, unquoted
from timonel.rules.regexes import RegexSet
from timonel.util.braces import MAX_GLOBS, without_braces
from timonel.util.immutable import immutable
from timonel.util.text import one_line

TOP = "./"  # the name of the folder that globs start from

_SEPARATOR = re.compile(r"\s*(?<!\\)[,;|](?![^\[]*\])\s*")
_LIKE_A_PATH = re.compile(r"\S*(?:/|/\*+|\.[A-Za-z]\w*)")
_WINDOWS_SLASH = re.compile(r"(?<=[\w.*])\\(?=\w|\*[*.]|$)")
_SLIPS = {
    "is a regular expression. Use .gitignore syntax, as in `src/**/*.py`.": re.compile(r"^!?\^|\\\.\w+\$$"),
    "has a space beside a slash. Remove it, or list each glob by itself.": re.compile(r"(?<!\\) /|/ "),
    "could never match: globs start at the project's folder or at `~/`.": re.compile(r"^!?\.\./"),
}
_NAMES_HOST_FOLDER = re.compile(r"\.\w+/plans\b")
_FOR_HOST_FILES_TOO = ("staged", "audit.skip_patterns")
_Entry = tuple[int, str, bool]  # a glob's place in its rule, the rule, and whether it includes


@immutable
class Scope:
    """Where globs start."""

    roots: tuple[Path, ...] = ()  # the project's folder first; a path is named from the first that holds it
    user_home: Path | None = None  # for globs that start with `~/`
    outer: tuple[Path, ...] = ()  # the repositories that the project is nested in; globs start there too
    host_files: tuple[str, ...] = ()  # the hosts' plans and memory, as `Host.own_files` gives them

    def is_hosts_own(self, path: Path) -> bool:
        return bool(self.host_files and self._host_files.match(path.as_posix()))

    def root_of(self, path: Path) -> Path | None:
        return self._holder(path, self._spellings)

    def within_project(self, folder: Path) -> Path:
        """The folder, or the project's top if it lies outside."""
        is_outside = self.roots and not self._holder(folder, _with_resolved(self.roots[:1]))
        return self.roots[0] if is_outside else folder

    def name_of(self, path: Path) -> str:
        """Returns the path from its root, or from the top of the disk if no root holds it."""
        root = self.root_of(path) or Path(path.anchor)
        return "/".join(path.parts[len(root.parts) :]) or "."

    def all_names(self, paths: Iterable[Path]) -> Iterator[tuple[Path, str]]:
        for path in paths:
            yield from ((path, path.relative_to(top).as_posix()) for top in self.outer if top in path.parents)
            yield path, self.name_of(path)

    def name_from_home(self, path: Path) -> str:
        home = self._holder(path, self._homes)
        return path.relative_to(home).as_posix() if home else ""

    @cached_property
    def ignores_case(self) -> bool:
        """Whether the file system ignores case, so that `.ENV` is `.env`."""
        folder = next(iter(self.roots), self.user_home)
        return folder is not None and disk.ignores_case(folder)

    def _holder(self, path: Path, folders: list[Path]) -> Path | None:
        """The first of the folders that holds the path, as the path spells it."""
        for folder in folders:
            if path.parts[: len(folder.parts)] == folder.parts:  # `is_relative_to` is slow
                return folder
            start = Path(*path.parts[: len(folder.parts)])
            if str(start).casefold() == str(folder).casefold() and self.ignores_case:
                return start
        return None

    @cached_property
    def _host_files(self) -> re.Pattern[str]:
        return re.compile("|".join(map(fnmatch.translate, self.host_files)))

    @cached_property
    def _spellings(self) -> list[Path]:
        return _with_resolved(self.roots)

    @cached_property
    def _homes(self) -> list[Path]:
        return _with_resolved([self.user_home] if self.user_home else [])


class GlobSet:
    """The globs of many rules, matched in one pass."""

    def __init__(self, globs: Mapping[str, Sequence[str]], key: str = "paths") -> None:
        parsed = [
            ((order, name, glob.includes), glob)
            for name, lines in globs.items()
            for order, line in enumerate(lines)
            if (glob := _parse(line, key))
        ]
        self._regexes = cache(lambda from_home, ignores_case: _regex_set(parsed, from_home, ignores_case))
        self._has_home = any(glob.from_home for _, glob in parsed)
        self._is_empty = not parsed
        # A host's own plans and memory are no part of the project, unless a rule names their place.
        self._for_host_files = {
            name
            for name, lines in globs.items()
            if key in _FOR_HOST_FILES_TOO or any(map(_NAMES_HOST_FOLDER.search, lines))
        }
        self._including = [glob for _, glob in parsed if glob.includes]

    def taking(self, paths: Iterable[Path], scope: Scope, *, is_folder: bool = False) -> dict[str, str]:
        """Maps each rule whose globs match one of a file's paths to the name that matched."""
        found: dict[str, str] = {}
        paths = () if self._is_empty else tuple(paths)
        for path, name in scope.all_names(paths):
            name += "/" * is_folder
            matches = self._regexes(False, scope.ignores_case).matching(name)
            if matches and any(map(scope.is_hosts_own, paths)):
                matches = [each for each in matches if each[1] in self._for_host_files]
            if self._has_home and (from_home := scope.name_from_home(path)):
                matches += self._regexes(True, scope.ignores_case).matching(from_home + "/" * is_folder)
            # As in .gitignore, the last glob that matches decides.
            verdicts = {rule: includes for _, rule, includes in sorted(matches)}
            found |= {rule: name for rule, includes in verdicts.items() if includes}
        return found

    def may_take(self, path: Path) -> bool:
        """A quick test for the many files of a search. It is never false for a path that `taking` takes."""
        return bool(self._anywhere.matching(path.as_posix()))

    @cached_property
    def _anywhere(self) -> RegexSet[None]:
        sources = (re.sub(r"^\^(?:\(\?:\.\+/\)\?)?", "", glob.regex.pattern) for glob in self._including)
        return RegexSet([(None, compile_regex(f"(?i)/(?:{source})")) for source in sources])

    def taking_change(self, change: Change, scope: Scope) -> dict[str, str]:
        return self.taking(change.paths, scope, is_folder=change.is_folder)


class Globs:
    """The globs under one key of one rule, such as `when.folder`."""

    def __init__(self, lines: Sequence[str], key: str) -> None:
        self.lines, self._key = tuple(lines), key
        if lines and not any(glob.includes for line in lines if (glob := _parse(line, key))):
            raise RuleError(f"The rule's `{key}` only exclude. Put `*` first, to start from everything.")

    @classmethod
    def of(cls, fields: Fields, key: str) -> "Globs":
        lines = read_globs(fields, key)
        refuse_slips(lines, fields.name(key))
        return cls(lines, fields.name(key))

    def takes(self, path: Path, scope: Scope, *, is_folder: bool = False) -> bool:
        return bool(self._set.taking([path], scope, is_folder=is_folder))

    @cached_property
    def _set(self) -> GlobSet:
        return GlobSet({"": self.lines}, self._key)


def read_globs(fields: Fields, key: str) -> tuple[str, ...]:
    """Returns the key's globs as they were meant: `dist/, build/` and `*.{ts,tsx}` are two each."""
    globs = [each for line in fields.lines(key) for glob in without_braces(line) for each in _listed(glob)]
    if len(globs) > MAX_GLOBS:
        raise fields.error(key, f"expands to more than {MAX_GLOBS:,} globs. Split the rule.")
    return tuple(dict.fromkeys(_WINDOWS_SLASH.sub("/", re.sub(r"^! +", "!", glob)) for glob in globs))


def refuse_slips(lines: Sequence[str], key: str) -> None:
    """Raises RuleError for a glob that .gitignore accepts but that can match nothing."""
    for line in lines:
        if slip := slip_in(line, key):
            raise RuleError(f"`{one_line(line, 80)}` in the rule's `{key}` {slip}")


def slip_in(glob: str, key: str) -> str:
    """Returns why the glob can match nothing, or ""."""
    if glob.startswith("#"):
        return ""
    if not _parse(glob, key):
        return "is not valid. Use .gitignore syntax."
    return next((cause for cause, slip in _SLIPS.items() if slip.search(glob)), "")


def _listed(line: str) -> list[str]:
    """Splits several globs that were written as one."""
    if line.startswith(("#", "^")):
        return [line]
    parts = [unquoted(part).strip() for part in _SEPARATOR.split(line) if part]
    # `Report, final.docx` may be two names or one, so it stands for all three.
    is_one_name = (
        len(parts) > 1
        and "." in parts[-1][1:]
        and not re.search(r"[*/.]", parts[0][-1:] + parts[0].rpartition("/")[2])
    )
    globs = [line] * is_one_name
    for part in parts:
        words = [word for word in part.split() if word not in ("and", "or")]
        globs += words if all(map(_LIKE_A_PATH.fullmatch, words)) else [part]
    return globs


@immutable
class _Glob:
    regex: Any
    includes: bool
    from_home: bool = False


def _regex_set(globs: list[tuple[_Entry, _Glob]], from_home: bool, ignores_case: bool) -> RegexSet[_Entry]:
    return RegexSet(
        [
            (entry, compile_regex(f"(?i){glob.regex.pattern}") if ignores_case else glob.regex)
            for entry, glob in globs
            if glob.from_home == from_home
        ]
    )


@lru_cache(maxsize=4096)
def _parse(line: str, key: str) -> _Glob | None:
    """Returns None for a comment."""
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern  # 5% of a hook's imports

    mark, glob = ("!", line[1:]) if line.startswith("!") else ("", line)
    if glob in (".", TOP):
        return _Glob(compile_regex(r"^\./$"), not mark)
    anchored = glob[1:] if glob.startswith((TOP, "~/")) else glob
    try:
        source, includes = GitIgnoreSpecPattern.pattern_to_regex(mark + anchored)
        return None if source is None else _Glob(compile_regex(str(source)), bool(includes), glob[:2] == "~/")
    except ValueError:
        raise RuleError(
            f"`{one_line(line, 80)}` in the rule's `{key}` is not valid. Use .gitignore syntax."
        ) from None


def _with_resolved(folders: Sequence[Path]) -> list[Path]:
    return list(dict.fromkeys(each for one in folders for each in (one, Path(os.path.realpath(one)))))


def exact_glob(path: str) -> str:
    """Returns the glob that matches this path from the project's top, and no other."""
    escaped = re.sub(r"[*?\[\]!#\\]", r"\\\g<0>", path)
    return escaped if "/" in path else f"/{escaped}"
