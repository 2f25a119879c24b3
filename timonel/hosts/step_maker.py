"""Turns what a transcript records into steps, pairing each call with its result."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from timonel.hosts.events import HookEvent, Moment, Origin
from timonel.hosts.payloads import Payload, text
from timonel.hosts.prompt_host import as_typed
from timonel.hosts.transcripts import Step, Transcript, files_in, json_lines

_FIRST_LINE_BYTES = 2**20


@dataclass
class StepMaker:
    """Its reader keeps `event`, `branch` and `at` up to date, and each step is made from them."""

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

    def end_call(self, call_id: str, *, refused: bool = False, **result: Any) -> Iterator[Step]:
        if step := self._waiting.pop(call_id, None):
            ran = replace(step.event, moment=Moment.AFTER_TOOL, **result)
            yield step if refused else step._replace(event=ran)

    def unanswered(self) -> Iterator[Step]:
        waiting, self._waiting = self._waiting, {}
        return iter(waiting.values())


def line_files(
    paths: Sequence[Path],
    pattern: str,
    is_first_line: Callable[[Payload], bool],
    read: Callable[[Path], Iterator[Step | None]],
    *,
    otherwise: Sequence[Path],
) -> list[Transcript]:
    """Files in `paths` may be any host's, and are known by their first line. Without any, `otherwise`."""

    def is_ours(path: Path) -> bool:
        with suppress(OSError), path.open("rb") as file:
            return any(row and is_first_line(row) for row in json_lines([file.readline(_FIRST_LINE_BYTES)]))
        return False

    files = files_in(paths or otherwise, pattern)
    return [Transcript(file, partial(read, file)) for file in files if not paths or is_ours(file)]
