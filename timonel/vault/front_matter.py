"""Finds a page's YAML front matter, and reads it within limits.

Values come out as JSON would hold them. Whatever YAML would change by guessing (`no`, `007`, `1.10`, `12:30`,
dates) stays the text that was typed.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

MAX_CHARACTERS = 100_000
MAX_DEPTH = 20

# Blank lines and a title may stand above the opening fence.
_OPENING = re.compile(r"\ufeff?\s*+(?:(?!---)(?P<title>[^\r\n]{1,300}+)[\r\n]\s*+)?---[ \t]*(?:\r\n?|\n)")
_CLOSING = re.compile(r"(?<=[\r\n])(?:---|\.\.\.)[ \t]*(?:\r\n?|\n|\Z)")
_KEY = re.compile(r"\s*+(?:#.*\s++)*+[\"']?[\w -]+[\"']?:")
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_DECIMAL = re.compile(r"-?(?:0|[1-9][0-9]{0,8})\.(?:0|[0-9]{0,5}[1-9])")
_CONSTANTS = {"": None, "~": None} | {
    spelling: value
    for word, value in (("null", None), ("true", True), ("false", False))
    for spelling in (word, word.title(), word.upper())
}


class FrontMatterError(ValueError):
    """Gives the cause and the remedy. It never quotes a value, which could be a secret."""


class Page(NamedTuple):
    """Joined in order, the parts are the page's text."""

    opening: str
    front: str
    closing: str
    body: str

    @property
    def title_above(self) -> str:
        found = _OPENING.match(self.opening)
        return (found["title"] or "").lstrip("# ").strip() if found else ""


def split_page(text: str) -> Page:
    """Without front matter, all is body. Front matter that never ends has no `closing`."""
    opening = _OPENING.match(text)
    # Under a line of text, `---` is more often a heading's underline or a ruler.
    if not opening or (opening["title"] and not _KEY.match(text, opening.end())):
        return Page("", "", "", text)
    closing = _CLOSING.search(text, opening.end())
    if not closing:
        return Page(opening[0], text[opening.end() :], "", "")
    return Page(opening[0], text[opening.end() : closing.start()], closing[0], text[closing.end() :])


def read_front_matter(page: Page) -> dict[str, Any]:
    """The page's keys, in lower case, with their values."""
    if page.opening and not page.closing:
        raise FrontMatterError("its front matter never ends. Close it with a line of `---`.")
    if len(page.front) > MAX_CHARACTERS:
        raise FrontMatterError(f"its front matter is over {MAX_CHARACTERS:,} characters. Shorten it.")
    value = _Builder(yaml_events(page.front, first_line=len(page.opening.splitlines()) + 1)).build()
    if not isinstance(value, dict | None):
        raise FrontMatterError("its front matter is not `key: value` lines. Put a space after each colon.")
    return lower_keys(value or {})


def lower_keys(mapping: dict[str, Any]) -> dict[str, Any]:
    lowered: dict[str, Any] = {}
    for key, value in mapping.items():
        _put(lowered, key.strip().lower(), value)
    return lowered


def yaml_events(front: str, first_line: int) -> Iterator[Any]:
    import yaml  # only now: a vault that comes from its cache has no use for it

    try:
        yield from yaml.parse(front, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except yaml.MarkedYAMLError as error:
        line = first_line + (error.problem_mark.line if error.problem_mark else 0)
        raise FrontMatterError(
            f"broken YAML at line {line}: {error.problem}. Indent with spaces, close each bracket and "
            "quote, and put a value that holds `: ` or `#` in quotes."
        ) from None
    except (yaml.YAMLError, UnicodeError):
        raise FrontMatterError("its front matter holds a control character. Remove it.") from None


def event_kind(event: Any) -> str:
    """Such as "Scalar" or "MappingStart"."""
    return type(event).__name__.removesuffix("Event")


class _Builder:
    """Builds values from parser events, so that a page is refused before it has grown past a limit."""

    def __init__(self, events: Iterator[Any]) -> None:
        self._events = events
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        self._size = 0
        self._deepest = 0

    def build(self) -> Any:
        events = self._events
        documents = [self._value(next(events), 0) for event in events if event_kind(event) == "DocumentStart"]
        if len(documents) > 1:
            raise FrontMatterError("its front matter holds a stray `---`. Remove it.")
        return documents[0] if documents else None

    def _value(self, event: Any, depth: int) -> Any:
        kind = event_kind(event)
        if kind == "Alias":
            return self._alias(event.anchor, depth)
        size_before, deepest_before, self._deepest = self._size, self._deepest, 0
        self._grow(1 + len(getattr(event, "value", "")), depth)
        if kind == "Scalar":
            value = _typed(event.value) if event.implicit[0] else event.value
        elif kind == "SequenceStart":
            value = [self._value(item, depth + 1) for item in self._until("SequenceEnd")]
        else:
            value = self._mapping(depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = value, self._size - size_before, self._deepest - depth
        self._deepest = max(self._deepest, deepest_before)
        return value

    def _mapping(self, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        for key in self._until("MappingEnd"):
            if event_kind(key) != "Scalar":
                raise FrontMatterError("a key is not plain text. Put a value with `{{` in quotes.")
            if key.value.startswith("\xa0"):  # pasted from a web page; a rule's keys would fall out of it
                raise FrontMatterError("a line is indented with no-break spaces. Use ordinary ones.")
            self._grow(len(key.value), depth)
            _put(own, key.value, self._value(next(self._events), depth))
        return own.pop("<<") | own if isinstance(own.get("<<"), dict) else own

    def _alias(self, anchor: str, depth: int) -> Any:
        if anchor not in self._anchors:
            raise FrontMatterError("a value starts with `*` but is no known alias. Put it in quotes.")
        value, size, height = self._anchors[anchor]
        self._grow(size, depth + height)
        return value

    def _until(self, end: str) -> Iterator[Any]:
        while event_kind(event := next(self._events)) != end:
            yield event

    def _grow(self, size: int, depth: int) -> None:
        self._size += size
        self._deepest = max(self._deepest, depth)
        if depth > MAX_DEPTH:
            raise FrontMatterError(f"its front matter is nested over {MAX_DEPTH} levels deep. Flatten it.")
        if self._size > MAX_CHARACTERS:
            raise FrontMatterError(
                f"its YAML aliases expand to over {MAX_CHARACTERS:,} characters. Use fewer."
            )


def _put(mapping: dict[str, Any], key: str, value: Any) -> None:
    if mapping.setdefault(key, value) != value:
        raise FrontMatterError(f"the key `{key[:40]}` is there twice. Keep one.")


def _typed(text: str) -> Any:
    if _INTEGER.fullmatch(text):
        return int(text)
    if _DECIMAL.fullmatch(text) and str(float(text)) == text:
        return float(text)
    return _CONSTANTS.get(text, text)
