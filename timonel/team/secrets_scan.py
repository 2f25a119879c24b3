"""The scan that all text passes before it is pushed."""

import re
from collections import Counter

from timonel.util.scrub import find_secrets

# A rule against secrets needs examples of them.
_PLAINLY_FAKE = re.compile(r"(?i)fake|example|dummy|placeholder|not-a-real")
_MAX_EXAMPLE = 120  # a long key could hold one of those words by chance


def line_with_secret(text: str, published: str = "") -> int | None:
    """The number of the first such line. One that the team already has gives nothing away."""
    secrets = find_secrets(text)
    new = _new_lines(text, published) if secrets else set()
    for start, end, line in secrets:
        secret = text[start:end]
        if not (_is_plainly_fake(secret) or new.isdisjoint(range(line, line + secret.count("\n") + 1))):
            return line
    return None


def _new_lines(text: str, published: str) -> set[int]:
    known, new = Counter(published.split("\n")), set()
    for number, line in enumerate(text.split("\n"), 1):
        known[line] -= 1
        if known[line] < 0:
            new.add(number)
    return new


def _is_plainly_fake(secret: str) -> bool:
    return len(secret) <= _MAX_EXAMPLE and "\n" not in secret and bool(_PLAINLY_FAKE.search(secret))
