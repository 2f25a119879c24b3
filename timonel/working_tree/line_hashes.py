"""Remembers which lines a text had without keeping the text, which may hold secrets."""

import zlib
from collections.abc import Iterable, Mapping

from timonel.actions.model import lines_of

_WIDTH = 8


def hash_line(line: str) -> str:
    return f"{zlib.crc32(line.encode(errors='replace')):0{_WIDTH}x}"


def hash_lines(text: str) -> str:
    return "".join(map(hash_line, lines_of(text)))


def by_hash(texts: Iterable[str]) -> dict[str, str]:
    return {hash_line(line): line for text in texts for line in lines_of(text)}


def restore(hashes: str, known: Mapping[str, str]) -> str:
    """The hashed text, with a stand-in for each line that is no longer known."""
    each = (hashes[start : start + _WIDTH] for start in range(0, len(hashes), _WIDTH))
    return "".join(known.get(one, f"\0{one}") + "\n" for one in each)
