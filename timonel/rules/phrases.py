"""The parts of a rule, as they are quoted in a sentence."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from math import prod

from timonel.rules.regexes import Regex
from timonel.util.text import one_line
from timonel.util.translatable import gettext, joined

AND, OR = gettext(" and "), gettext(" or ")
_SHOWN = 4
_MAX_CHARS = 100
_MAX_TEXTS = 8
_START = re.compile(r"^(?:\(\?i\))?(?:\^|\(\?:\^\| \))?")
_END = re.compile(r"(?:\$|\((?:\?:)?(?:(?: |\\s)\|\$|\$\|(?: |\\s))\))$")
_PIECE = re.compile(
    r"(?P<bound>\\b)|(?P<space>(?:\\s| )\+?(?![*?]))|(?P<gap>\.[*+])"
    r"|\((?:\?:)?(?P<choices>[\w |./@-]+)\)(?P<optional_group>\??)"
    r"|(?:\\(?P<escaped>\W)|(?P<char>[^\\.^$*+?()\[\]{}|]))(?P<optional>\??)"
)


def any_of(texts: Iterable[str], joint: str = OR, words: Mapping[str, str] | None = None) -> str:
    """Lists the texts in quotes. `words` gives plain wording for special ones, such as `<default>`."""
    quoted = [(words or {}).get(text) or f"`{one_line(text, _MAX_CHARS)}`" for text in texts]
    if len(quoted) > _SHOWN:
        quoted[_SHOWN:] = [gettext("{number} more", number=len(quoted) - _SHOWN)]
    *first, last = quoted
    return joined(", ", first) + joint + last if first else last


def globs(lines: Sequence[str], words: Mapping[str, str] | None = None) -> str:
    taken = [line for line in lines if not line.startswith("!")]
    spared = [line[1:] for line in lines if line.startswith("!")]
    listed = any_of(taken, words=words)
    if not spared:
        return listed
    return gettext("{taken} (but not {spared})", taken=listed, spared=any_of(spared, words=words))


def by_hand(deed: str) -> str:
    return gettext("{deed} by hand", deed=deed)


def command(regex: Regex) -> str:
    if plain := literals(regex.sources):
        return any_of(plain)
    return gettext("a command that matches {patterns}", patterns=any_of(regex.sources))


def text(regex: Regex) -> str:
    """Completes "a line that …"."""
    if plain := literals(regex.sources):
        return gettext("holds {texts}", texts=any_of(plain))
    return gettext("matches {patterns}", patterns=any_of(regex.sources))


def files(names: Iterable[str]) -> str:
    listed = sorted(names)
    shown, more = ", ".join(one_line(name, _MAX_CHARS) for name in listed[:_SHOWN]), len(listed) - _SHOWN
    return gettext("{items} and {number} more", items=shown, number=more) if more > 0 else shown


def literals(sources: Sequence[str]) -> list[str]:
    """Returns the plain texts that simple expressions match, or nothing if one of them is not simple.

    `^(npm|yarn) i` gives `npm i` and `yarn i`.
    """
    each = [_literals_of(_END.sub("", _START.sub("", source))) for source in sources]
    return list(dict.fromkeys(text for texts in each for text in texts)) if all(each) else []


def _literals_of(source: str) -> list[str]:
    pieces = list(_PIECE.finditer(source))
    options = [_options(piece) for piece in pieces]
    if "".join(piece[0] for piece in pieces) != source or prod(map(len, options)) > _MAX_TEXTS:
        return []
    texts = [" ".join("".join(parts).split()).strip("… ") for parts in product(*options)]
    return texts if all(texts) else []


def _options(piece: re.Match[str]) -> list[str]:
    if piece["bound"] or piece["space"] or piece["gap"]:
        return ["" if piece["bound"] else " " if piece["space"] else " … "]
    texts = piece["choices"].split("|") if piece["choices"] else [piece["escaped"] or piece["char"]]
    return ["", *texts] if piece["optional"] or piece["optional_group"] else texts
