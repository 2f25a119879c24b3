"""Where nothing watches the vault, tells from a few files whether its rules are still as they were read.

It looks at every folder and link, so a note that is added, moved, deleted or saved by renaming shows at once.
So does any edit of a note with a rule, or of a recent one. Only a scan finds an old note that was edited in
place to have its first rule.
"""

import time
from collections.abc import Mapping
from dataclasses import field

from timonel.util.files import Signature, signature
from timonel.util.immutable import immutable
from timonel.vault.snapshot import Snapshot

MIN_FILES = 250  # so a vault of that size is checked whole
MIN_RECENT_FILES = 20
# FAT's clock, the coarsest in use, ticks every two seconds.
_CLOCK_TICK_NS = 2_100_000_000


@immutable
class SpotCheck:
    snapshot: Snapshot
    signatures: Mapping[str, Signature | None]
    scanned_at: float = field(default_factory=time.monotonic)

    def passes(self) -> bool:
        return are_as_seen(self.signatures)


def are_as_seen(signatures: Mapping[str, Signature | None]) -> bool:
    try:
        return all(signature(path) == seen for path, seen in signatures.items())
    except OSError:
        return False


def is_settled(seen: Signature | None, at_ns: int = 0) -> bool:
    """Whether its last change is so long ago that the next one must change its signature."""
    return not seen or (at_ns or time.time_ns()) - max(seen[:2]) > _CLOCK_TICK_NS
