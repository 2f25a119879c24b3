"""The scan that all text passes before it is pushed."""

import re
from collections import Counter

from timonel.util.scrub import MASK, holds_secret, scrub

# A rule against secrets needs examples of them.
_PLAINLY_FAKE = re.compile(r"(?i)fake|example|dummy|placeholder|not-a-real")
_MAX_EXAMPLE = 120  # a long key could hold one of those words by chance


def line_with_secret(text: str, published: str = "") -> int | None:
    """The number of the first such line. One that the team already has gives nothing away."""
    if not holds_secret(text):
        return None
    known = Counter(published.split("\n"))
    for number, line in enumerate(text.split("\n"), 1):
        known[line] -= 1
        if known[line] < 0 and not all(map(_is_plainly_fake, _secrets_in(line))):
            return number
    return None


def _is_plainly_fake(secret: str) -> bool:
    return len(secret) <= _MAX_EXAMPLE and bool(_PLAINLY_FAKE.search(secret))


def _secrets_in(line: str) -> list[str]:
    scrubbed = scrub(line)
    if scrubbed == line:
        return []
    before, *between, after = scrubbed.split(MASK)
    rest, secrets = line.removeprefix(before).removesuffix(after), []
    for part in between:
        secret, _, rest = rest.partition(part) if part else ("", "", rest)
        secrets.append(secret)
    return [*secrets, rest]
