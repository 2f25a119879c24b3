"""Where sentences end, in English, Spanish and Portuguese."""

import re
from collections.abc import Iterator
from itertools import pairwise

from timonel.util.text import fold

_END = re.compile(r"[.!?…]++(?=\s|\Z)|\n")
_ABBREVIATION = re.compile(r"e\.g|i\.e|vs|cf|mrs?|ms|dra?|sra?|srta|ud|p|(?:p\.)?e[jx]|app?rox|num|pag")


def sentence_ends(text: str) -> Iterator[re.Match[str]]:
    """Yields each closing punctuation and line break, but no dot inside a word or after an abbreviation."""
    for end in _END.finditer(text):
        last_word = "".join(text[max(end.start() - 12, 0) : end.start()].split()[-1:]).lstrip("(")
        if end[0] != "." or not _ABBREVIATION.fullmatch(fold(last_word)):
            yield end


def sentences_of(text: str) -> list[str]:
    ends = [0, *(end.end() for end in sentence_ends(text)), len(text)]
    return [text[start:end] for start, end in pairwise(ends)]
