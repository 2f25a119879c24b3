"""A rule's regular expressions, matched many at a time and in linear time."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, Generic, TypeVar

import re2

from timonel.actions.linear import BadRegex, compile_regex
from timonel.rules.fields import Fields, RuleError, nfc, unquoted
from timonel.util.text import one_line

Key = TypeVar("Key")

MAX_PROGRAM_SIZE = 20_000  # RE2 instructions in one rule
_SET_PROGRAM_SIZE = 50_000
_SET_MEMORY = 64 << 20  # a ceiling: RE2 fills it only as texts need
_TEXT_ANCHOR = re.compile(r"\\[Az]|\(\?[a-zU]*-[a-zU]*m")  # these would see only the first and last line

_COMMAND_KEYS = ("command", "needs.ran")
_PIECE = re.compile(
    r"\\Q.*?(?:\\E|$)|\\[pPx]\{[^}]*\}|\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*\]|\(\?[\w-]*[:)]|.", re.DOTALL
)
_ENCLOSED = re.compile(
    r"""\s*(?P<mark>["'`/])(?P<inside>\^.*|.*[^\\]\$)(?P=mark)(?P<flags>(?<=/)[gim]*)?\s*"""
)
_PADDED_CHOICES = re.compile(r"(?<!\\)\((?:\?:)?[\w-]+(?: \| [\w-]+)+\)")
_ODD_SPACES = str.maketrans({"\xa0": " ", "\u202f": " ", "\u200b": None, "\ufeff": None})
_WORD_START, _WORD_END = "(?:^| )", "(?: |$)"


class Regex:
    """Matches where any of its sources does."""

    def __init__(self, key: str, sources: Sequence[str], *, has_good_example: bool = False) -> None:
        self.sources = tuple(_as_meant(source, key) for source in sources)
        if key in _COMMAND_KEYS:
            self.sources = tuple(_for_commands(each, has_good_example) for each in self.sources)
        self.compiled = _compile(key, self.sources)

    @classmethod
    def of(cls, fields: Fields, key: str) -> "Regex":
        return cls(fields.name(key), fields.texts(key), has_good_example=fields.has("good"))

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


def _as_meant(source: str, key: str) -> str:
    """Mends the slips with which an expression compiles and can never match. Raises RuleError if unsure."""
    # A YAML block scalar ends in a line break that its author never meant to match.
    source = _without_quotes(source.strip("\r\n"), key)
    if "^" not in source and "$" not in source:
        return source
    pieces: list[str] = []
    for piece, following in pairwise([*_PIECE.findall(source), ""]):
        if piece == "^":
            while pieces and pieces[-1].isspace() and pieces[-1] != "\n":
                pieces.pop()
            if pieces and (pieces[-1].isalnum() or pieces[-1] in ",;"):
                raise RuleError(
                    f"The rule's `{key}` has `^` after other text, so `{one_line(source, 80)}` can never "
                    "match. Give several expressions as a list, or write `\\^` for the character itself."
                )
        if piece == "$" and (following.isalpha() or following == "_"):  # a variable, as in `rm $HOME`
            pieces.append(r"\$")
        elif piece != " " or pieces[-1:] != ["$"] or following in ("*", "?"):
            pieces.append(piece)
    return "".join(pieces)


def _without_quotes(source: str, key: str) -> str:
    if enclosed := _ENCLOSED.fullmatch(source):  # an anchor inside quotes or slashes could never hold
        return "(?i)" * ("i" in (enclosed["flags"] or "")) + enclosed["inside"]
    inside = unquoted(source)
    if inside == source or inside == "|":
        return source
    has_text = any(piece.isalnum() or piece in "^$" for piece in _PIECE.findall(inside))
    if not has_text or "\\\\" in inside:
        raise RuleError(
            f"The rule's `{key}` stands in curly quotes, which YAML does not take for quotes. Use straight "
            "single quotes. To match a curly quote itself, put it in brackets."
        )
    return inside


def _for_commands(source: str, has_good_example: bool) -> str:
    """Fits an expression's spaces to a command's text, which has one between words and none at its ends."""
    source = _PADDED_CHOICES.sub(lambda group: group[0].replace(" ", ""), source.translate(_ODD_SPACES))
    source = re.sub(r"(?<=\w) {2,}(?=[\w-])", " ", source)
    source = re.sub(r"(?<![\\\[])\^ +(?=[\w(])", "^", source)
    source = re.sub(r"(?<=\w) +\$$", "$", source)
    source = re.sub(r"^ +(?=\w)", _WORD_START, source)
    # With `^git tag ` a good example may well be the bare `git tag`.
    return source if has_good_example else re.sub(r"(?<=[\w)]) +$", _WORD_END, source)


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
