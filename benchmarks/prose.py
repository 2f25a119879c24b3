"""Real prose for a large vault, from the docstrings of Python and of the installed packages."""

import re
import sysconfig
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

_DOCSTRING = re.compile(r':\n\s+"""([A-Z][^\n"]{15,80})\n\n([^"]{40,500})')


def docstrings(limit: int) -> list[tuple[str, str]]:
    """Each one's first line, and the text that follows it. No two have the same first line."""
    return list(islice(_distinct(), limit))


def _distinct() -> Iterator[tuple[str, str]]:
    titles = set()
    for folder in ("stdlib", "purelib"):
        for path in sorted(Path(sysconfig.get_path(folder)).rglob("*.py")):
            for title, body in _DOCSTRING.findall(path.read_text("utf-8", errors="ignore")):
                if title not in titles:
                    titles.add(title)
                    yield title, body
