"""A host's past conversations, in the terms of its live events. Its files are only read."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self

from timonel.hosts.events import HookEvent, Moment, Origin
from timonel.hosts.payloads import Payload, as_typed, text
from timonel.util.text import without_half_pairs

_MAX_LINE_BYTES = 2**20  # of those by which a file is recognised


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
        """Yields the oldest first. A file that cannot be read counts as one damaged line."""
        self.damaged = 0
        try:
            for step in self.read():
                if step:
                    yield step
                else:
                    self.damaged += 1
        except (OSError, sqlite3.Error):
            self.damaged += 1


@dataclass
class StepMaker:
    """Pairs calls with their results. Each step is made from `event`, `branch` and `at` as they are then."""

    event: HookEvent
    branch: str = ""
    at: datetime | None = None
    _waiting: dict[str, Step] = field(default_factory=dict)

    def update(self, **fields: Any) -> None:
        """An empty value changes nothing."""
        self.event = replace(self.event, **{name: value for name, value in fields.items() if value})

    def set_time(self, record: Payload) -> None:
        with suppress(ValueError):
            self.at = datetime.fromisoformat(text(record, "timestamp"))

    def step(self, moment: Moment, **fields: Any) -> Step:
        return Step(replace(self.event, moment=moment, **fields), self.branch, self.at)

    def prompt(self, words: str, *, is_typed: bool = True) -> Iterator[Step]:
        step = self.step(Moment.TURN_START, message=words)
        if self.event.origin is Origin.PERSON:
            yield from self.unanswered()
            event = as_typed(step.event, words) if is_typed else replace(step.event, origin=Origin.SCHEDULED)
            step = step._replace(event=event)
        yield step

    def answer(self, words: str) -> Iterator[Step]:
        if words.strip():
            yield self.step(Moment.STOP, message=words)

    def begin_call(self, call_id: str, tool: str, args: Payload) -> None:
        self._waiting.setdefault(
            call_id, self.step(Moment.BEFORE_TOOL, tool=tool, args=args, call_id=call_id)
        )

    def tool_of(self, call_id: str) -> str:
        return self._waiting[call_id].event.tool if call_id in self._waiting else ""

    def end_call(self, call_id: str, *, refused: bool, **result: Any) -> Iterator[Step]:
        if step := self._waiting.pop(call_id, None):
            ran = replace(step.event, moment=Moment.AFTER_TOOL, **result)
            yield step if refused else step._replace(event=ran)

    def unanswered(self) -> Iterator[Step]:
        waiting, self._waiting = self._waiting, {}
        return iter(waiting.values())

    def read(self, path: Path, steps: Callable[[Self, Payload], Iterable[Step]]) -> Iterator[Step | None]:
        """Yields the steps of each JSON line of a file, and then the calls that got no result."""
        for row in read_lines(path):
            if row is None:
                yield None
            else:
                self.set_time(row)
                yield from steps(self, row)
        yield from self.unanswered()


def line_files(
    paths: Sequence[Path],
    own: Sequence[Path],
    read: Callable[[Path], Iterator[Step | None]],
    is_own_line: Callable[[Payload], bool],
    lines: int = 1,
) -> list[Transcript]:
    """Returns the transcripts in `own`. Files in `paths` may be any host's, so their first lines decide."""

    def is_ours(path: Path) -> bool:
        with suppress(OSError), path.open("rb") as file:
            start = (file.readline(_MAX_LINE_BYTES) for _ in range(lines))
            return any(row and is_own_line(row) for row in _json_lines(start))
        return False

    files = _files_in(paths or own, "*.jsonl")
    return [Transcript(file, partial(read, file)) for file in files if not paths or is_ours(file)]


def database_sessions(
    paths: Sequence[Path], pattern: str, query: str, read: Callable[[Path, Payload], Iterator[Step | None]]
) -> list[Transcript]:
    """Returns a transcript for each row that the query finds in each SQLite file."""
    found = []
    for file in _files_in(paths, pattern):
        try:
            found += [Transcript(file, partial(read, file, session)) for session in read_rows(file, query)]
        except sqlite3.Error:
            if file.match(pattern):  # any other may be another host's
                found.append(Transcript(file, lambda: iter([None])))
    return found


def read_rows(path: Path, query: str, *parameters: Any) -> Iterator[dict[str, Any]]:
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as db:
        db.row_factory = sqlite3.Row
        db.text_factory = partial(bytes.decode, errors="replace")
        for row in db.execute(query, parameters):
            yield dict(row) | {"system_prompt": None}  # it is large, and of no use here


def read_lines(path: Path) -> Iterator[dict[str, Any] | None]:
    with path.open("rb") as file:
        yield from _json_lines(file)


def _files_in(paths: Sequence[Path], pattern: str) -> list[Path]:
    """Returns each file that is named, and those that match inside each folder."""
    found = (file for path in paths for file in (sorted(path.rglob(pattern)) if path.is_dir() else [path]))
    return list(dict.fromkeys(filter(Path.is_file, found)))


def _json_lines(lines: Iterable[bytes]) -> Iterator[dict[str, Any] | None]:
    """Yields None for a line that holds no object. Blank lines are left out."""
    for line in filter(bytes.strip, lines):
        try:
            record = json.loads(without_half_pairs(line.decode("utf-8-sig")))
        except (ValueError, RecursionError):
            record = None
        yield record if isinstance(record, dict) else None
