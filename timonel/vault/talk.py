"""How often developers say a word to their agent."""

from functools import cache
from pathlib import Path

from timonel.vault.words import iberian_forms

COUNTS_FILE = Path(__file__).with_name("talk_counts.txt")
TRANSLATED = (
    "~"  # marks a Spanish or Portuguese word, which is given in its dictionary form and not as a stem
)


def times_said(word: str, stem: str) -> int:
    """In how many of the counted conversations the person typed it, in any form."""
    counts = _counts()
    return max(counts.get(key, 0) for key in (stem, *(TRANSLATED + form for form in iberian_forms(word))))


@cache
def _counts() -> dict[str, int]:
    counts: dict[str, int] = {}
    for line in COUNTS_FILE.read_text("utf-8").splitlines():
        if not line.startswith("#"):
            times, *keys = line.split()
            counts |= dict.fromkeys(keys, int(times))
    return counts
