"""Regular expressions and gitignore globs, matched many at a time and in linear time."""

import os
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, Generic, TypeVar

from timonel.actions.linear import BadRegex, compile_regex
from timonel.actions.model import Change
from timonel.policy.spec import RuleError, nfc
from timonel.util.text import one_line

Key = TypeVar("Key")

MAX_PROGRAM_SIZE = 20_000  # RE2 instructions in one rule
_SET_PROGRAM_SIZE = 50_000
_SET_MEMORY = 64 << 20  # a ceiling: RE2 fills it only as texts need


def check_regex(key: str, sources: Sequence[str]) -> Any:
    """One compiled expression that matches where any of the sources does."""
    try:
        compiled = [compile_regex(source) for source in sources]
        regex = (
            compiled[0] if len(compiled) == 1 else compile_regex("|".join(f"(?:{each})" for each in sources))
        )
    except BadRegex as cause:
        raise RuleError(
            f"The rule's `{key}` does not compile: {one_line(str(cause), 120)}. Use RE2 syntax, which has no "
            "look-around or back-references; `unless` can name the exceptions."
        ) from None
    if regex.programsize > MAX_PROGRAM_SIZE:
        raise RuleError(f"The rule's `{key}` is too large. Use smaller counts in its `{{n,m}}` repeats.")
    return regex


def check_globs(globs: Sequence[str]) -> None:
    if globs and not any(includes for _, includes in filter(None, map(_glob, globs))):
        raise RuleError("The rule's `paths` only exclude. Put `*` first, to start from every file.")


class RegexSet(Generic[Key]):
    def __init__(self, regexes: Sequence[tuple[Key, Any]]) -> None:
        batches: list[list[tuple[Key, Any]]] = []
        size = 0
        for key, regex in regexes:
            if not batches or size + regex.programsize > _SET_PROGRAM_SIZE:
                batches.append([])
                size = 0
            batches[-1].append((key, regex))
            size += regex.programsize
        self._sets = [
            ([key for key, _ in batch], _search_set([each for _, each in batch])) for batch in batches
        ]

    def matching(self, text: str) -> list[Key]:
        return [keys[index] for keys, regexes in self._sets for index in regexes.Match(text) or ()]


class PathMatcher:
    def __init__(self, globs: Mapping[str, Sequence[str]]) -> None:
        self._globs = RegexSet(
            [
                ((order, name, compiled[1]), compiled[0])
                for name, lines in globs.items()
                for order, compiled in enumerate(map(_glob, lines))
                if compiled
            ]
        )
        self._is_empty = not any(globs.values())

    def matching(self, path: str) -> list[str]:
        """The rules whose globs take the path. As in .gitignore, the last glob that matches decides."""
        verdicts = {name: includes for _, name, includes in sorted(self._globs.matching(nfc(path)))}
        return [name for name, includes in verdicts.items() if includes]

    def place(self, change: Change, root: Path | None) -> dict[str, str]:
        """Each rule that takes the changed path, as named or as resolved, with the path that it took."""
        if self._is_empty:
            return {}
        names = (_relative(path, root) + ("/" if change.is_folder else "") for path in change.paths)
        return {rule: name for name in names for rule in self.matching(name)}


def _search_set(regexes: list[Any]) -> Any:
    import re2

    options = re2.Options()
    options.log_errors, options.max_mem = False, _SET_MEMORY
    found = re2.Set.SearchSet(options)
    for regex in regexes:
        found.Add(regex.pattern)
    found.Compile()
    return found


@lru_cache(maxsize=4096)
def _glob(line: str) -> tuple[Any, bool] | None:
    """The glob's expression and whether it includes, or None for a comment."""
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

    try:
        source, includes = GitIgnoreSpecPattern.pattern_to_regex(
            line.removeprefix(".") if line[:2] == "./" else line
        )
        return None if source is None else (compile_regex(str(source)), bool(includes))
    except ValueError:
        raise RuleError(
            f"`{one_line(line, 80)}` in the rule's `paths` is not valid. Use .gitignore syntax."
        ) from None


def _relative(path: Path, root: Path | None) -> str:
    """Outside the project a path keeps all its folders, so only globs such as `*.pem` can take it."""
    if root and not path.is_relative_to(root):
        root = Path(os.path.realpath(root))
    return path.relative_to(root if root and path.is_relative_to(root) else path.anchor).as_posix()
