"""Hides the values in a line of code before it leaves the machine. No pattern can know every secret."""

import keyword
import re
from collections.abc import Collection

from timonel.util.secret_values import is_odd, is_opaque

HIDDEN = "…"

_CONTRACTION = r"(?<=[a-z])'(?:s|t|d|m|ll|re|ve)(?= )"
# A string may be cut short, or go on in the next line.
_STRING = r"(?P<quote>\"\"\"|'''|[\"'`])(?P<text>(?:\\.?|(?!(?P=quote))[^\\])*+)(?P<end>(?P=quote)?)"
_WORD = r"(?:\w|[^\x00-\x7f])(?:[\w+/.-]|[^\x00-\x7f])*+"
_COMMENT = r"(?P<comment>#|//|/\*|-- |^\*)(?P<remark>.*)"
_CODE = rf"{_CONTRACTION}|{_STRING}|{_COMMENT}|(?P<words>{_WORD}(?: {_WORD})*+)"
# A name that is called, indexed or assigned, or a string's prefix.
_USED_NAME = r"(?a)(?![\w.]*\d{4})[A-Za-z_][\w.]*(?:[(\[]| ?:?=(?![=>]))|[bfr]{1,2}[\"']"
_KEYWORDS = {*map(str.lower, keyword.kwlist), "const", "let", "var", "func", "function", "new", "null", "nil"}
_KEY = r"(?:export |- )?[\"']?(?P<key>[A-Za-z_][\w.-]*)[\"']? ?[:=](?= ?[^\s=])"
_DATUM = r"[^\s\"'`=<>]+"
_OPTION = r"--[a-z][a-z-]*|-[a-zA-Z]{1,3}|[|&;,:(){}\[\]\\-]{1,2}"
_QUOTED_WORD = r"(?<=[\"'`])[^\s\"'`]{6,}+(?=[\"'`])"
_PASSWORD = r"(?=.*[A-Za-z]{2})(?=.*\d)[A-Za-z\d][A-Za-z\d!@#$%^&*]*"
_LONG_WORD = r"[A-Za-z\d][A-Za-z\d+_-]{15,}+={0,2}"


def words_in(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.lower()))


def hide_in_code(line: str, public: Collection[str]) -> str:
    """Keeps only what is plainly code, and `public` words: the line may be from the middle of a string."""
    known = {*public, *_KEYWORDS}

    def hide(found: re.Match[str]) -> str:
        if quote := found["quote"]:
            return quote + (found["text"] if _is_public(found["text"], public) else HIDDEN) + found["end"]
        if found["comment"]:
            return found["comment"] + _hide_words(found["remark"], public)
        if not (words := found["words"]):
            return found[0]
        before, _, last = words.rpartition(" ")
        name = re.match(_USED_NAME, line[found.end() - len(last) :])
        is_name = name and not is_odd(last) and _is_public(before, known)
        is_small_number = re.search(r"(?:= ?|\w[(\[])\d{1,3}$", line[: found.end()])
        return words if is_name or is_small_number else _hide_words(words, known)

    return re.sub(_CODE, hide, line)


def hide_in_data(line: str, public: Collection[str]) -> str:
    """In settings and prose any word may be a value, so only a key, options and `public` words stay."""
    key = re.match(_KEY, line)
    kept = key[0] if key and not is_odd(key["key"]) else ""
    return kept + _hide_words(line[len(kept) :], public)


def hide_in_command(line: str, public: Collection[str]) -> str:
    """Like `hide_in_data`, but keeps the program's name."""
    program = re.match(r"[\w./-]*", line)
    return hide_in_data(line, {*public, *words_in(program[0] if program else "")})


def hide_opaque(line: str) -> str:
    """For a reader that needs the words: hides only what looks like a key or a password."""

    def hide_quoted(found: re.Match[str]) -> str:
        return HIDDEN if re.fullmatch(_PASSWORD, found[0][:100]) and is_odd(found[0]) else found[0]

    def hide_long(found: re.Match[str]) -> str:
        is_quoted = found.string[found.start() - 1 : found.start()] in ("'", '"')
        could_be_name = not is_quoted and len(found[0]) < 24 and sum(map(str.isdigit, found[0])) < 2
        return HIDDEN if is_opaque(found[0]) and not could_be_name else found[0]

    return re.sub(_LONG_WORD, hide_long, re.sub(_QUOTED_WORD, hide_quoted, line))


def _hide_words(text: str, public: Collection[str]) -> str:
    def hide(found: re.Match[str]) -> str:
        return found[0] if re.fullmatch(_OPTION, found[0]) or _is_public(found[0], public) else HIDDEN

    return re.sub(f"{HIDDEN}(?: +{HIDDEN})+", HIDDEN, re.sub(_DATUM, hide, text))


def _is_public(text: str, public: Collection[str]) -> bool:
    words = words_in(text)
    return all(word in public for word in words) if words else len(text) < 4
