"""Small text helpers that several features share."""

import hashlib
import json
import re
import unicodedata

from timonel.util.translatable import ONE_LINE, Translatable, joined, made

_COMPACT_JSON = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=str)
_ACCENTS = re.compile("[\u0300-\u036f]")
# Right-to-left letters need none of these, and the joiners that emoji and Persian do need are not among them.
_BIDI_CONTROLS = "\u061c\u200e\u200f\u202a-\u202e\u2066-\u206f"
_UNPRINTABLE = re.compile(f"[\x00-\x08\x0b-\x1f\x7f-\x9f{_BIDI_CONTROLS}\ud800-\udfff]")
_JSON_ESCAPE = re.compile(r"(?i)\\(?:\\|ud[89ab]..\\ud[c-f]..|(ud[89a-f]..))")


def fold(text: str) -> str:
    """Removes case and accents, for comparing what people type."""
    return _ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold()))


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def printable(text: str) -> str:
    """Removes the control characters that a terminal obeys or that reorder text, and lone surrogates."""
    return _UNPRINTABLE.sub("", text) if _UNPRINTABLE.search(text) else text  # which may be translatable


def printable_value(value: object) -> object:
    """Applies `printable` to every string in a JSON value."""
    if isinstance(value, dict):
        return {printable_value(key): printable_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [*map(printable_value, value)]
    return printable(value) if isinstance(value, str) else value


def without_half_pairs(json_text: str) -> str:
    """JSON can hold half a surrogate pair, which nothing can store or print. Each becomes U+FFFD."""
    if "\\ud" not in json_text and "\\uD" not in json_text:
        return json_text
    return _JSON_ESCAPE.sub(lambda escape: "\\ufffd" if escape[1] else escape[0], json_text)


def legible(name: str) -> str:
    """Turns a file name that the locale could not decode into text that the database accepts."""
    return name if name.isascii() else name.encode(errors="surrogateescape").decode(errors="replace")


def one_line(text: str, limit: int) -> str:
    line = clip(printable(" ".join(text.split())), limit)
    return made(line, [ONE_LINE, limit, text.recipe]) if isinstance(text, Translatable) else line


def paragraphs(*parts: str) -> str:
    return joined("\n\n", filter(None, parts))


def count(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:32]


def to_json(value: object) -> str:
    """Compact, and with accents left readable: models pay for every character."""
    return _COMPACT_JSON.encode(value)
