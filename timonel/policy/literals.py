"""The plain texts that a simple regular expression stands for, so that a person need not read it."""

import re
from collections.abc import Sequence
from itertools import product

_MAX_TEXTS = 8
_START = re.compile(r"^(?:\(\?i\))?\^?")
_END = re.compile(r"(?:\$|\((?:\?:)?(?:(?: |\\s)\|\$|\$\|(?: |\\s))\))$")
_PIECE = re.compile(
    r"(?P<bound>\\b)|(?P<space>(?:\\s| )\+?(?![*?]))|(?P<gap>\.[*+])"
    r"|\((?:\?:)?(?P<choices>[\w |./@-]+)\)(?P<optional_group>\??)"
    r"|(?:\\(?P<escaped>\W)|(?P<char>[^\\.^$*+?()\[\]{}|]))(?P<optional>\??)"
)


def literals(sources: Sequence[str]) -> list[str]:
    """Such as `npm i` and `yarn i` for `^(npm|yarn) i\\b`. Empty if any of the sources is not that simple."""
    each = [_of_one(_END.sub("", _START.sub("", source))) for source in sources]
    return list(dict.fromkeys(text for texts in each for text in texts)) if all(each) else []


def _of_one(source: str) -> list[str]:
    pieces = list(_PIECE.finditer(source))
    options, total = [_options(piece) for piece in pieces], 1
    for choices in options:
        total *= len(choices)
    if "".join(piece[0] for piece in pieces) != source or total > _MAX_TEXTS:
        return []
    texts = [" ".join("".join(parts).split()).strip("… ") for parts in product(*options)]
    return texts if all(texts) else []


def _options(piece: re.Match[str]) -> list[str]:
    if piece["bound"] or piece["space"] or piece["gap"]:
        return ["" if piece["bound"] else " " if piece["space"] else " … "]
    texts = piece["choices"].split("|") if piece["choices"] else [piece["escaped"] or piece["char"]]
    return ["", *texts] if piece["optional"] or piece["optional_group"] else texts
