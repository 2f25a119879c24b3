"""A host's past conversations, in the terms of its live events."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from timonel.hosts.events import HookEvent
from timonel.util.text import without_half_pairs


class Step(NamedTuple):
    """A prompt, a remark, a compaction, an answer (STOP) or a call.

    Each call is one step: AFTER_TOOL if it ran, and BEFORE_TOOL if it was refused or has no result.
    """

    event: HookEvent
    branch: str = ""  # empty if it is not known
    at: datetime | None = None


@dataclass
class Transcript:
    """Nothing is read until `steps` is, so a list of these is cheap, and gives a progress bar its length."""

    source: Path
    read: Callable[[], Iterator[Step | None]]  # None stands for a damaged line
    damaged: int = 0

    def steps(self) -> Iterator[Step]:
        """Oldest first. A file that cannot be read counts as one damaged line."""
        self.damaged = 0
        try:
            for step in self.read():
                if step:
                    yield step
                else:
                    self.damaged += 1
        except OSError:
            self.damaged += 1


def files_in(paths: Sequence[Path], pattern: str) -> list[Path]:
    """Each file that is named, and those that match inside each folder."""
    found = (file for path in paths for file in (sorted(path.rglob(pattern)) if path.is_dir() else [path]))
    return list(dict.fromkeys(filter(Path.is_file, found)))


def json_lines(lines: Iterable[bytes]) -> Iterator[dict[str, Any] | None]:
    """None for a line that holds no object. Blank lines are left out."""
    for line in filter(bytes.strip, lines):
        try:
            record = json.loads(without_half_pairs(line.decode("utf-8-sig")))
        except (ValueError, RecursionError):
            record = None
        yield record if isinstance(record, dict) else None
