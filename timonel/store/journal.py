"""audit.jsonl, which several processes append to and rotate."""

import os
from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise
from pathlib import Path

import structlog

from timonel.store.events import Event
from timonel.util.clock import to_iso
from timonel.util.errors import describe
from timonel.util.translatable import gettext

MAX_BYTES = 20 * 1024 * 1024
KEPT_FILES = 4


class _Echo:
    """A structlog sink that hands the line back, so that a transaction's lines go out in one write."""

    def info(self, line: str) -> str:
        return line


class Journal:
    def __init__(self, path: Path, max_bytes: int = MAX_BYTES) -> None:
        self._path, self._max_bytes = path, max_bytes
        self._log = structlog.BoundLogger(
            _Echo(), [structlog.processors.JSONRenderer(ensure_ascii=False)], {}
        )
        self.problem = ""

    def append(self, events: Sequence[Event], moment: datetime) -> None:
        """Never raises: the latest failure stands in `problem`."""
        if not events:
            return
        timestamp = to_iso(moment)
        lines = "".join(self._line(event, timestamp) + "\n" for event in events)
        try:
            if self._write(lines.encode(errors="replace")) > self._max_bytes:
                self._rotate()
            self.problem = ""
        except OSError as error:
            self.problem = gettext(
                "{name} cannot be written ({cause}).", name=self._path.name, cause=describe(error)
            )

    def _line(self, event: Event, timestamp: str) -> str:
        line: str = self._log.info(event.kind, **as_record(event, timestamp))
        return line

    def _write(self, lines: bytes) -> int:
        # Opened anew each time, so that no process goes on writing to a file that another has rotated.
        with open(
            self._path, "ab", buffering=0, opener=lambda path, flags: os.open(path, flags, 0o600)
        ) as file:
            written = file.write(lines)
            if written < len(lines):
                file.truncate(file.tell() - written)
                raise OSError("the disk is full")
            return file.tell()

    def _rotate(self) -> None:
        from filelock import FileLock  # every hook's process would pay for what only a rotation needs

        with FileLock(f"{self._path}.lock", timeout=1):
            if self._path.exists() and self._path.stat().st_size > self._max_bytes:
                names = [self._path, *(Path(f"{self._path}.{n}") for n in range(1, KEPT_FILES + 1))]
                for newer, older in reversed(list(pairwise(names))):
                    if newer.exists():
                        newer.replace(older)


def as_record(event: Event, timestamp: str) -> dict[str, object]:
    """The fields of a log line, apart from `event`."""
    record: dict[str, object] = {
        "timestamp": timestamp,
        "run_id": event.run_id,
        "session_id": event.session_id,
        "project": event.project,
        "subject": event.subject,
        "from": event.from_state,
        "to": event.to_state,
        "actor": event.actor,
        "cause": event.cause,
        "duration_ms": event.duration_ms,
    }
    if event.kind.startswith(("gate_", "source_")):
        record["gate"] = event.subject
    if event.data:
        record["data"] = event.data
    return record
