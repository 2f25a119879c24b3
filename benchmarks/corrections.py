"""How many real corrections Timonel notices with no model, and how many messages it disturbs.

    python -m benchmarks.corrections [FILE] [--tuning]

The file is JSON Lines, and is no part of the project: an argument or TIMONEL_CORRECTIONS names it. A line has
a message's `text`, `how` it came, its `source`, the agent's next calls in `then`, and a model's `label`.
`--tuning` leaves out the held-out sources. No message is ever printed, so that they stay unread.
"""

import json
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.harness import Row, at_least, at_most, table
from timonel.hosts.instruction_files import is_instruction_file
from timonel.language.corrections import find_correction
from timonel.learning.drafting import draft_from_words
from timonel.learning.importing.additions import Addition, added_keys, asked_for
from timonel.learning.importing.passages import passages_of
from timonel.learning.importing.sources import Source, page_of
from timonel.learning.known_lessons import key_of

VARIABLE = "TIMONEL_CORRECTIONS"
HELD_OUT = ("melagiri/code-insights", "obsessiondb/chkit", "roo-oliv/monodreams")
NOTICED_TARGET, DISTURBED_TARGET = 50, 6


@dataclass(frozen=True)
class Message:
    label: str  # lasting, maybe or none
    by_phrase: bool  # the agent is asked to call `remember`
    by_file: bool
    is_proposed: bool  # the person is asked, whatever the agent does

    @property
    def is_noticed(self) -> bool:
        return self.by_phrase or self.by_file


def measure(path: str | None = None, *, tuning_only: bool = False) -> list[Row]:
    if not (path := path or os.environ.get(VARIABLE)):
        return [Row("Corrections noticed", f"not measured: set {VARIABLE}")]
    records = [json.loads(line) for line in Path(path).read_text("utf-8-sig").split("\n") if line.strip()]
    rows = _rows("the tuning sources", [_message(it) for it in records if it["source"] not in HELD_OUT])
    if not tuning_only:
        rows += _rows("the held-out sources", [_message(it) for it in records if it["source"] in HELD_OUT])
    return rows


def _message(record: Mapping[str, Any]) -> Message:
    found = find_correction(record["text"], at_refusal=record["how"] != "prompt")
    draft = found and draft_from_words(found.words, ())
    by_file = asked_for(record["text"], list(_additions(record["then"]))) is not None
    is_saved = bool(found and (found.is_clear or (draft and draft.is_choice)))
    return Message(record["label"], found is not None, by_file, is_saved or by_file)


def _additions(calls: Sequence[Mapping[str, Any]]) -> Iterator[Addition]:
    """A recorded edit has only its own old and new text, which stand in for the whole file."""
    for call in calls:
        name, new = call.get("path", ""), call.get("new", "")
        if is_instruction_file(name) or Path(name or ".").match("projects/*/memory/*.md"):
            keys, source = added_keys(call.get("old", ""), new), Source(page_of(new), (name,))
            yield from (Addition(it, source) for it in passages_of(source.page) if key_of(it.text) in keys)


def _rows(part: str, messages: Sequence[Message]) -> list[Row]:
    lasting, others = ([it for it in messages if it.label == label] for label in ("lasting", "none"))
    noticed, of_lasting = _share(lasting, lambda it: it.is_noticed)
    disturbed, of_others = _share(others, lambda it: it.is_noticed)
    by_phrase, by_file = sum(it.by_phrase for it in lasting), sum(it.by_file for it in lasting)
    how = f"{of_lasting}: {by_phrase} by a phrase, {by_file} by a file"
    right, wrong = (_share(each, lambda it: it.is_proposed)[1] for each in (lasting, others))
    return [
        at_least(f"Lasting corrections noticed with no model, {part}", noticed, NOTICED_TARGET, "%", how),
        at_most(f"Other messages disturbed, {part}", disturbed, DISTURBED_TARGET, "%", of_others),
        Row(f"Proposed without the agent's help, {part}", f"{right} lasting, {wrong} others"),
    ]


def _share(messages: Sequence[Message], test: Callable[[Message], bool]) -> tuple[float, str]:
    found = sum(map(test, messages))
    return 100 * found / max(len(messages), 1), f"{found} of {len(messages)}"


if __name__ == "__main__":
    named = [argument for argument in sys.argv[1:] if argument != "--tuning"]
    print(table(measure(*named[:1], tuning_only="--tuning" in sys.argv)))
