"""What a model makes of real messages, from the typed words to the mistake that comes again.

    python -m benchmarks.reading FOLDER [--tuning]

TIMONEL_CORRECTIONS names the messages, as for benchmarks.corrections. Each goes through the hooks, and the
model is a command that plays `FOLDER/answers/KEY.txt`. Where there is no such file yet, it saves the request
as `FOLDER/requests/KEY.txt`. Have a model answer those, and run this again, until none is left. With no
argument, TIMONEL_READING names the folder. No message is ever printed, so that the held-out ones stay unread.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tomllib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import count
from pathlib import Path
from typing import Any

import anyio

from benchmarks.harness import Row, at_least, at_most, scratch_env, table
from timonel.app import App, open_app
from timonel.hosts.events import Decision, HookEvent, Moment
from timonel.learning import quotes
from timonel.learning.review import Person
from timonel.lessons.model import READER, Lesson
from timonel.store import findings
from timonel.store.findings import Outcome
from timonel.util.clock import local_now

HELD_OUT = ("melagiri/code-insights", "obsessiondb/chkit", "roo-oliv/monodreams")
VARIABLE = "TIMONEL_CORRECTIONS"
FOLDER_VARIABLE = "TIMONEL_READING"
PROPOSED_TARGET, FALSE_TARGET, RULE_TARGET, SIZE_TARGET = 80, 2, 85, 12_000
HELD_TARGET, REMINDED_TARGET = 75, 2
FEW_CALLS, ALL_CALLS = 4, 12  # only the labelled messages keep more than four, which would give them away
_MISTAKES = Path(__file__).parent / "data" / "mistakes.toml"
_SETTINGS = '[lessons]\nembedding_model = ""\n'
_MODEL = """\
cd "$(dirname "$0")"; key=$(cat key); cat > request
if grep -q '"rejected":' request; then key="$key-again"; else wc -m < request >> sizes; fi
cat "$1/answers/$key.txt" 2>/dev/null || { cp request "$1/requests/$key.txt"; echo '{"lessons": []}'; }
"""

Record = Mapping[str, Any]


@dataclass
class Bench:
    app: App
    home: Path
    sessions: Iterable[int] = field(default_factory=count)

    def conversation(self, source: str) -> "Conversation":
        folder = self.home / source.partition("/")[2]
        if not folder.is_dir():
            subprocess.run(["git", "init", "-q", "-b", "work", folder], check=True, env=self.app.core.env)
        return Conversation(self.app, f"s{next(iter(self.sessions))}", folder)

    async def read(self, record: Record, calls: int) -> list[Lesson]:
        """Returns what Timonel proposes after the message. It stays in the vault."""
        (self.home / "key").write_text(f"{record['id']}-{calls}")
        conversation = self.conversation(record["source"])
        await conversation.begin(record["asked"] or "")
        for call in record["calls"][-calls:]:
            await conversation.call(call)
        await conversation.send(Moment.TURN_END, message=record["answer"] or "")
        await conversation.send(Moment.TURN_START, message=record["text"], typed=record["text"])
        for call in record["then"]:
            await conversation.call(call)
        await conversation.send(Moment.TURN_END)
        await self.app.core.background.finish()
        return [it for it in (await self.app.lessons.current()).all() if it.author == READER]

    async def forget(self) -> None:
        for lesson in (await self.app.lessons.current()).all():
            lesson.path.unlink()


@dataclass
class Conversation:
    app: App
    id: str
    folder: Path
    calls: int = 0

    async def send(self, moment: Moment, **fields: Any) -> Decision:
        return await self.app.hooks.handle(
            HookEvent(moment, "claude-code", self.id, folder=self.folder, **fields)
        )

    async def begin(self, asked: str) -> None:
        """The earlier message is on record, and is not itself read."""
        await self.send(Moment.TURN_START, message=asked)
        await self.app.core.store.write(lambda tx: quotes.keep(tx, self.id, self.folder.name, asked))

    async def call(self, call: Record) -> Decision:
        names = {
            "path": "file_path",
            "old": "old_string",
            "new": "new_string" if "old" in call else "content",
        }
        args = {names.get(key, key): value for key, value in call.items() if key != "tool"}
        self.calls += 1
        # An edit finds its old text, and a write finds no file.
        if "path" in call and (path := (self.folder / call["path"]).resolve()).is_relative_to(self.folder):
            with suppress(OSError):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(call["old"], "utf-8") if "old" in call else path.unlink()
        fields = {"tool": call["tool"], "args": args, "call_id": f"{self.id}-{self.calls}"}
        decision = await self.send(Moment.BEFORE_TOOL, **fields)
        if not decision.block:
            await self.send(Moment.AFTER_TOOL, **fields)
        return decision

    async def outcomes(self) -> list[tuple[int | None, Outcome]]:
        found = await self.app.core.store.read(lambda db: findings.latest(db, findings.Filter(), 500))
        return [(each.call_id, each.outcome) for each in found if each.session_id == self.id]


def measure(folder: str | None = None, *, tuning: bool = False) -> list[Row]:
    path, folder = os.environ.get(VARIABLE), folder or os.environ.get(FOLDER_VARIABLE)
    if not (path and folder):
        return [Row("Corrections read by a model", f"not measured: set {VARIABLE} and {FOLDER_VARIABLE}")]
    records = [json.loads(line) for line in Path(path).read_text("utf-8-sig").split("\n") if line.strip()]
    records = [it for it in records if (it["source"] in HELD_OUT) != tuning]
    if tuning:  # a sample is enough to tune on
        records = [it for it in records if it["label"] == "lasting" or it["id"] < "14"]
    requests = Path(folder).resolve() / "requests"
    shutil.rmtree(requests, ignore_errors=True)
    requests.mkdir(parents=True)
    rows = anyio.run(_measure, records, requests.parent)
    unanswered = len(list(requests.iterdir()))
    return [Row("Requests that have no answer yet", str(unanswered)), *rows] if unanswered else rows


async def _measure(records: Sequence[Record], folder: Path) -> list[Row]:
    with scratch_env() as env:
        home = Path(env["HOME"])
        (home / "model.sh").write_text(_MODEL)
        command = json.dumps(["/bin/sh", str(home / "model.sh"), str(folder)])
        config = Path(env["TIMONEL_HOME"]) / "config.toml"
        config.write_text(f'{_SETTINGS}[model]\nprovider = "command"\ncommand = {command}\ndaily_limit = 0\n')
        minutes, start = count(), local_now()
        # Time passes with each message, or one malformed reply would be an outage for the next ones too.
        offset = [timedelta()]
        async with open_app(env, clock=lambda: start + offset[0]) as app:
            bench, found = Bench(app, home), []
            for record in (it for it in records if it["label"] != "maybe"):
                offset[0] = timedelta(minutes=2 * next(minutes))
                found.append((record["label"], await bench.read(record, FEW_CALLS)))
                await bench.forget()
            sizes = [int(size) for size in (home / "sizes").read_text().split()]
            rows = _proposal_rows(found, sizes)
            lasting, drafts = [it for it in records if it["label"] == "lasting"], []
            for record in lasting:
                offset[0] = timedelta(minutes=2 * next(minutes))
                lessons = await bench.read(record, ALL_CALLS if record["calls"][FEW_CALLS:] else FEW_CALLS)
                for lesson in lessons:
                    await app.review.approve(lesson.id, Person("cli"))
                drafts.append((record, lessons, [lesson.path.read_text("utf-8") for lesson in lessons]))
                await bench.forget()
            config.write_text(_SETTINGS)
            return [*rows, await _held_row(bench, drafts), *await _reminder_rows(bench, drafts, records)]


def _proposal_rows(found: Sequence[tuple[str, list[Lesson]]], sizes: Sequence[int]) -> list[Row]:
    lasting, others = ([lessons for label, lessons in found if label == it] for it in ("lasting", "none"))
    proposed = [*filter(None, lasting)]
    with_rule = [lessons for lessons in proposed if any(lesson.all_rules for lesson in lessons)]
    return [
        _share(at_least, "Lasting corrections proposed", len(proposed), len(lasting), PROPOSED_TARGET),
        _share(at_most, "Other messages with a proposal", sum(map(bool, others)), len(others), FALSE_TARGET),
        _share(
            at_least, "Of those corrections, with a verified rule", len(with_rule), len(proposed), RULE_TARGET
        ),
        at_most(
            "A request's size, median",
            statistics.median(sizes),
            SIZE_TARGET,
            " characters",
            f"at most {max(sizes):,}",
        ),
    ]


Drafts = Sequence[
    tuple[Record, Sequence[Lesson], Sequence[str]]
]  # with the text of each approved lesson's file


async def _held_row(bench: Bench, drafts: Drafts) -> Row:
    """Makes each mistake again in a new conversation. With no model, a rule for the judge reminds."""
    mistakes, fates = tomllib.loads(_MISTAKES.read_text("utf-8")), Counter[str]()
    for record, lessons, notes in (each for each in drafts if mistakes.get(each[0]["id"])):
        _restore(bench, notes)
        conversation = bench.conversation(record["source"])
        await conversation.begin("")
        decisions = [await conversation.call(call) for call in record["calls"][: mistakes[record["id"]]]]
        # A reminder that came earlier in the same conversation is still in the agent's context.
        is_held = any("[lesson-" in each.block + each.context for each in decisions)
        has_rule = any(lesson.all_rules for lesson in lessons)
        fates[
            "held"
            if is_held
            else "missed by the rule"
            if has_rule
            else "no rule"
            if lessons
            else "not proposed"
        ] += 1
        await bench.forget()
    lost = ", ".join(f"{fates[step]} {step}" for step in ("not proposed", "no rule", "missed by the rule"))
    row = _share(
        at_least,
        "Mistakes stopped, judged or reminded when they come again",
        fates["held"],
        fates.total(),
        HELD_TARGET,
    )
    return Row(row.name, f"{row.result}; lost: {lost}", row.target, row.met)


async def _reminder_rows(bench: Bench, drafts: Drafts, records: Sequence[Record]) -> list[Row]:
    """Each recorded conversation is one context, with all of its project's lessons in force and no model."""
    _restore(bench, [note for _, _, notes in drafts for note in notes])
    by_conversation: dict[tuple[str, int], dict[str, Record]] = {}
    for record in records:
        calls = by_conversation.setdefault((record["source"], record["conversation"]), {})
        calls |= {json.dumps(call): call for call in (*record["calls"], *record["then"])}
    total, reminded, stopped = 0, 0, 0
    for (source, _), calls in by_conversation.items():
        conversation = bench.conversation(source)
        await conversation.begin("")
        refused = sum(["[lesson-" in (await conversation.call(call)).block for call in calls.values()])
        graver = {call for call, outcome in await conversation.outcomes() if outcome in findings.STOPPING}
        total, reminded, stopped = total + len(calls), reminded + refused - len(graver), stopped + len(graver)
    return [
        _share(at_most, "Calls refused only to remind", reminded, total, REMINDED_TARGET),
        Row("Calls that those lessons block or ask about", f"{stopped} of {total:,}"),
    ]


def _restore(bench: Bench, notes: Sequence[str]) -> None:
    for note in notes:
        name = f"lesson-{next(iter(bench.sessions))}"
        (bench.app.lessons.folder / f"{name}.md").write_text(note, "utf-8")


def _share(kind: Any, name: str, part: int, whole: int, target: float) -> Row:
    row: Row = kind(name, 100 * part / max(whole, 1), target, "%", f"{part} of {whole:,}")
    return row


if __name__ == "__main__":
    print(table(measure(*[it for it in sys.argv[1:] if it != "--tuning"], tuning="--tuning" in sys.argv)))
