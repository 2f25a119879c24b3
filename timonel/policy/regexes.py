"""A rule's regular expressions, matched many at a time and in linear time."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, Generic, TypeVar

import re2

from timonel.actions.linear import BadRegex, compile_regex
from timonel.policy.fields import Fields, RuleError, nfc
from timonel.util.text import one_line

Key = TypeVar("Key")

MAX_PROGRAM_SIZE = 20_000  # RE2 instructions in one rule
_SET_PROGRAM_SIZE = 50_000
_SET_MEMORY = 64 << 20  # a ceiling: RE2 fills it only as texts need
_TEXT_ANCHOR = re.compile(r"\\[Az]|\(\?[a-zU]*-[a-zU]*m")  # these would see only the first and last line


class Regex:
    """Matches where any of its sources does."""

    def __init__(self, key: str, sources: Sequence[str]) -> None:
        # A YAML block scalar ends in a line break that its author never meant to match.
        self.sources = tuple(source.strip("\r\n") for source in sources)
        self.compiled = _compile(key, self.sources)

    @classmethod
    def of(cls, fields: Fields, key: str) -> "Regex":
        return cls(fields.name(key), fields.texts(key))

    def finds(self, text: str) -> bool:
        return self.compiled.search(nfc(text)) is not None


class RegexSet(Generic[Key]):
    def __init__(self, regexes: Sequence[tuple[Key, Any]], flags: str = "") -> None:
        batches: list[list[tuple[Key, Any]]] = []
        size = 0
        for key, regex in regexes:
            if not batches or size + regex.programsize > _SET_PROGRAM_SIZE:
                batches.append([])
                size = 0
            batches[-1].append((key, regex))
            size += regex.programsize
        self._sets = [
            ([key for key, _ in batch], _search_set([flags + each.pattern for _, each in batch]))
            for batch in batches
        ]

    def matching(self, text: str) -> list[Key]:
        text = nfc(text)
        return [keys[index] for keys, regexes in self._sets for index in regexes.Match(text) or ()]


class LineRegexSet(RegexSet[Key]):
    """Can rule out all the lines of a file in one search."""

    def __init__(self, regexes: Sequence[tuple[Key, Any]]) -> None:
        super().__init__(regexes, flags="(?m)")  # which changes nothing within one line
        self._ends_are_lines = not any(_TEXT_ANCHOR.search(regex.pattern) for _, regex in regexes)

    def may_match(self, lines: Iterable[str]) -> bool:
        return not self._ends_are_lines or bool(self.matching("\n".join(lines)))


def _compile(key: str, sources: Sequence[str]) -> Any:
    if any("\b" in source for source in sources):
        raise RuleError(
            f"The rule's `{key}` holds a backspace, which is what `\\b` means inside double quotes. "
            "Put the expression in single quotes, or write `\\\\b`."
        )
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


def _search_set(sources: list[str]) -> Any:
    options = re2.Options()
    options.log_errors, options.max_mem = False, _SET_MEMORY
    found = re2.Set.SearchSet(options)
    for source in sources:
        found.Add(source)
    found.Compile()
    return found
