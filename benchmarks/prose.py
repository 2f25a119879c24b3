"""Real prose for a large vault, from the docstrings of Python and of the installed packages."""

import re
import sysconfig
from collections.abc import Iterator
from functools import cache
from itertools import islice
from pathlib import Path

_DOCSTRING = re.compile(r':\n\s+"""([A-Z][^\n"]{15,80})\n\n([^"]{40,500})')


@cache
def docstrings(limit: int) -> list[tuple[str, str]]:
    """Each one's first line, and the text that follows it. No two have the same first line."""
    return list(islice(_distinct(), limit))


def prose_notes(number: int) -> list[tuple[str, str]]:
    """That many titles and bodies. When the docstrings run out, each title gets another one's body."""
    found = docstrings(number)
    size = len(found)
    return [(found[place % size][0], found[(place + place // size) % size][1]) for place in range(number)]


def _distinct() -> Iterator[tuple[str, str]]:
    titles = set()
    for folder in ("stdlib", "purelib"):
        for path in sorted(Path(sysconfig.get_path(folder)).rglob("*.py")):
            for title, body in _DOCSTRING.findall(path.read_text("utf-8", errors="ignore")):
                if title not in titles:
                    titles.add(title)
                    yield title, body
