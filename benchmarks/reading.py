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
import time
import tomllib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import anyio

from benchmarks.corrections import HELD_OUT, VARIABLE
from benchmarks.harness import TIMONEL, Row, at_least, at_most, scratch_env, table
from testkit.stdio_server import StdioServer
from timonel.app import App, open_app
from timonel.hosts.events import Decision, HookEvent, Moment
from timonel.learning import quotes
from timonel.learning.review import Person
from timonel.lessons.model import Lesson
from timonel.store import findings
from timonel.store.findings import Outcome
from timonel.util.clock import local_now

FOLDER_VARIABLE = "TIMONEL_READING"
PROPOSED_TARGET, FALSE_TARGET, RULE_TARGET, SIZE_TARGET = 80, 2, 85, 12_000
HELD_TARGET, REMINDED_TARGET = 75, 2
HOOK_TARGET = 1.15  # two runs of one server differ by about this much
FEW_CALLS, ALL_CALLS = 4, 12  # only the labelled messages keep more than four, which would give them away
_MISTAKES = Path(__file__).parent / "data" / "mistakes.toml"
_SETTINGS = '[lessons]\nembedding_model = ""\n'
_NAMED = "[lesson-"  # how a refusal names a lesson that `restore` wrote
_STEPS = ("not proposed", "with no rule", "missed by the rule")
_MODEL = """\
cd "$(dirname "$0")"; key=$(cat key); cat > request
if grep -q '"rejected":' request; then key="$key-again"; else wc -m < request >> sizes; fi
cat "$1/answers/$key.txt" 2>/dev/null || { cp request "$1/requests/$key.txt"; echo '{"lessons": []}'; }
"""

Record = Mapping[str, Any]


class Draft(NamedTuple):
    record: Record
    lessons: Sequence[Lesson]  # as they were approved
    notes: Sequence[str]  # the text of their files


@dataclass
class Bench:
    app: App
    home: Path
    conversations: int = 0

    def conversation(self, source: str) -> "Conversation":
        folder = self.home / source.partition("/")[2]
        if not folder.is_dir():
            subprocess.run(["git", "init", "-q", "-b", "work", folder], check=True, env=self.app.core.env)
        self.conversations += 1
        return Conversation(self.app, f"s{self.conversations}", folder)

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
        return (await self.app.lessons.current()).all()

    def restore(self, notes: Sequence[str]) -> None:
        for number, note in enumerate(notes):
            (self.app.lessons.folder / f"lesson-{self.conversations}-{number}.md").write_text(note, "utf-8")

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
        missing = f"not measured: set {VARIABLE} and {FOLDER_VARIABLE}"
        return [Row("Corrections read by a model", missing), *_hook_rows()]
    records = [json.loads(line) for line in Path(path).read_text("utf-8-sig").split("\n") if line.strip()]
    records = [it for it in records if (it["source"] in HELD_OUT) != tuning]
    if tuning:  # a sample is enough to tune on
        records = [it for it in records if it["label"] == "lasting" or it["id"] < "14"]
    requests = Path(folder).resolve() / "requests"
    shutil.rmtree(requests, ignore_errors=True)
    requests.mkdir(parents=True)
    rows = anyio.run(_measure, records, requests.parent) + ([] if tuning else _hook_rows())
    unanswered = len(list(requests.iterdir()))
    return [Row("Requests that have no answer yet", str(unanswered)), *rows] if unanswered else rows


async def _measure(records: Sequence[Record], folder: Path) -> list[Row]:
    with scratch_env() as env:
        home, start = Path(env["HOME"]), local_now()
        (home / "model.sh").write_text(_MODEL)
        _lend(env, "/bin/sh", str(home / "model.sh"), str(folder))
        # Time passes with each conversation, or one malformed reply would be an outage for the next too.
        async with open_app(env, clock=lambda: start + timedelta(minutes=2 * bench.conversations)) as app:
            bench, found, drafts = Bench(app, home), [], []
            for record in (it for it in records if it["label"] != "maybe"):
                found.append((record["label"], await bench.read(record, FEW_CALLS)))
                await bench.forget()
            rows = _proposal_rows(found, [int(size) for size in (home / "sizes").read_text().split()])
            for record in (it for it in records if it["label"] == "lasting"):
                lessons = await bench.read(record, ALL_CALLS if record["calls"][FEW_CALLS:] else FEW_CALLS)
                approved = [await app.review.approve(lesson.id, Person("cli")) for lesson in lessons]
                drafts.append(Draft(record, approved, [it.path.read_text("utf-8") for it in approved]))
                await bench.forget()
            _lend(env)
            rows.append(await _held_row(bench, drafts))
            bench.restore([note for draft in drafts for note in draft.notes])
            rows += await _reminder_rows(bench, records, "with no model")
            _lend(env, "echo", '{"breaches": []}')
            return [*rows, (await _reminder_rows(bench, records, "while a model judges"))[0]]


def _lend(env: Mapping[str, str], *command: str) -> None:
    """With no command, it lends nothing."""
    model = f'[model]\nprovider = "command"\ncommand = {json.dumps(command)}\ndaily_limit = 0\n'
    (Path(env["TIMONEL_HOME"]) / "config.toml").write_text(_SETTINGS + model * bool(command))


def _hook_rows() -> list[Row]:
    """The prompt's own hook, and that of a call which comes while the message is being read."""
    taken: dict[tuple[str, bool], list[float]] = defaultdict(list)
    with scratch_env() as plain, scratch_env() as lent:
        _lend(plain)
        _lend(lent, "/bin/sh", "-c", """sleep 0.2; echo '{"lessons": []}'""")
        with StdioServer([TIMONEL, "serve"], plain) as one, StdioServer([TIMONEL, "serve"], lent) as other:
            for turn, (server, env) in product(range(40), [(one, plain), (other, lent)]):
                for name, fields, pause in (
                    ("UserPromptSubmit", {"prompt": f"why is number {turn} mocked?"}, 0.15),
                    ("PreToolUse", {"tool_name": "Bash", "tool_input": {"command": f"make {turn}"}}, 0.2),
                    ("Stop", {"last_assistant_message": "Done."}, 0.05),
                ):
                    started = time.perf_counter()
                    server.call("hook", hook_event_name=name, session_id="s", cwd=env["HOME"], **fields)
                    taken[name, env is lent].append((time.perf_counter() - started) * 1000)
                    time.sleep(pause)
    medians = {key: statistics.median(times) for key, times in taken.items()}
    return [
        at_most(
            f"{name} while a model reads, to the same with none",
            medians[name, True] / medians[name, False],
            HOOK_TARGET,
            detail=f"{medians[name, True]:.1f} ms",
        )
        for name in ("UserPromptSubmit", "PreToolUse")
    ]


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


async def _held_row(bench: Bench, drafts: Sequence[Draft]) -> Row:
    """Makes each mistake again in a new conversation. With no model, a rule for the judge reminds."""
    mistakes, lost, held = tomllib.loads(_MISTAKES.read_text("utf-8")), dict.fromkeys(_STEPS, 0), 0
    for record, lessons, notes in (draft for draft in drafts if draft.record["id"] in mistakes):
        bench.restore(notes)
        conversation = bench.conversation(record["source"])
        await conversation.begin("")
        *_, last = [await conversation.call(call) for call in record["calls"][: mistakes[record["id"]]]]
        # A reminder that came at an earlier call is still in the agent's context.
        was_reminded = any(outcome is Outcome.REMINDED for _, outcome in await conversation.outcomes())
        if was_reminded or _NAMED in last.block + last.context:
            held += 1
        else:
            lost[_STEPS[bool(lessons) + any(lesson.rules for lesson in lessons)]] += 1
        await bench.forget()
    name = "Mistakes stopped, judged or reminded when they come again"
    row = _share(at_least, name, held, held + sum(lost.values()), HELD_TARGET)
    return replace(row, result=f"{row.result}; " + ", ".join(f"{n} {step}" for step, n in lost.items()))


async def _reminder_rows(bench: Bench, records: Sequence[Record], how: str) -> list[Row]:
    """Each recorded conversation is one context, with all of its project's lessons in force."""
    by_conversation: dict[tuple[str, int], dict[str, Record]] = defaultdict(dict)
    for record in records:
        calls = {json.dumps(call): call for call in (*record["calls"], *record["then"])}
        by_conversation[record["source"], record["conversation"]] |= calls
    total, reminded, stopped = 0, 0, 0
    for (source, _), calls in by_conversation.items():
        conversation = bench.conversation(source)
        await conversation.begin("")
        refused = sum([_NAMED in (await conversation.call(call)).block for call in calls.values()])
        graver = {call for call, outcome in await conversation.outcomes() if outcome in findings.STOPPING}
        total, reminded, stopped = total + len(calls), reminded + refused - len(graver), stopped + len(graver)
    return [
        _share(at_most, f"Calls refused only to remind, {how}", reminded, total, REMINDED_TARGET),
        Row("Calls that those lessons block or ask about", f"{stopped} of {total:,}"),
    ]


def _share(kind: Any, name: str, part: int, whole: int, target: float) -> Row:
    row: Row = kind(name, 100 * part / max(whole, 1), target, "%", f"{part} of {whole:,}")
    return row


if __name__ == "__main__":
    print(table(measure(*[it for it in sys.argv[1:] if it != "--tuning"], tuning="--tuning" in sys.argv)))
