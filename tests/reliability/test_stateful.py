"""Random runs, completions, reports and restarts never break the record or activate an unwitnessed lesson."""

import asyncio
from contextlib import AsyncExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from tests.support.examples import examples
from tests.support.gates import ask, hook, turn
from tests.support.homes import Home, VirtualClock
from timonel.gates import passing
from timonel.gates.states import GATE, MISSION
from timonel.hosts.events import Moment
from timonel.learning.reports import SOURCES, LessonReport
from timonel.learning.review import Person
from timonel.lessons.changes import LESSON
from timonel.turns.callers import caller
from timonel.turns.passes import let_pass

SESSIONS = st.sampled_from(["s1", "s2"])
GATES = st.sampled_from(["1a", "1b", "1e"])
SAID = "never deploy the shop on a Friday"
MESSAGES = st.sampled_from([SAID, "ok, go on", "now the blog"])
CARDS = ["- [ ] Open", "- [ ] Late due:2020-01-01", "- [ ] Soon due:2027-01-16", "- [ ] Odd due:soon"]
RULE = {"command": "^deploy", "fix": "Wait.", "bad": ["deploy"], "good": ["ls"]}


def moves(table):
    return {(source, target) for sources, target in table.moves.values() for source in sources}


class Timonel(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder, self.runner, self.clock = TemporaryDirectory(), asyncio.Runner(), VirtualClock()
        self.home, self.stack = Home(Path(self.folder.name)), AsyncExitStack()
        self.home.settings("[projects.blog]", shop='checks = { good = "exit 0", bad = "exit 1" }')
        self.home.board(CARDS[1])
        self.said_in, self.witnessed = set(), set()
        self.restart()
        self.run_gates("s1", "the shop")

    def teardown(self):
        self.runner.run(self.stack.aclose())
        self.runner.close()
        self.folder.cleanup()

    @property
    def notes(self):
        return self.runner.run(self.app.vault().refresh()).notes

    @rule()
    def restart(self):
        self.runner.run(self.stack.aclose())
        self.app = self.runner.run(self.stack.enter_async_context(self.home.open(clock=self.clock)))

    @rule(session=SESSIONS, message=MESSAGES)
    def run_gates(self, session, message):
        assert self.runner.run(ask(self.app, message, session))["degraded"] == []

    @rule(session=SESSIONS, message=MESSAGES)
    def take_a_turn(self, session, message):
        self.runner.run(turn(self.app, message, session))
        if message == SAID:
            self.said_in.add(session)

    @rule(session=SESSIONS, failed=st.booleans())
    def end_a_conversation(self, session, failed):
        self.runner.run(hook(self.app, Moment.CONVERSATION_END, session, failed=failed))

    @rule(cards=st.lists(st.sampled_from(CARDS), unique=True), hours=st.sampled_from([0, 1, 30]))
    def let_things_change(self, cards, hours):
        self.home.board("\n".join(cards))
        self.clock.advance(hours=hours)

    @rule(session=SESSIONS, gate=GATES)
    def complete(self, session, gate):
        before = self.runner.run(passing.check_gate(self.app.core, gate, session))["state"]
        after = self.runner.run(passing.complete_gate(self.app.core, gate, session, ""))["state"]
        assert after == ("PASS" if before in ("WARN", "BLOCK") else before)

    @rule(gate=GATES)
    def pass_as_a_person(self, gate):
        self.runner.run(let_pass(self.app, gate, "", "person"))

    @rule(
        session=SESSIONS,
        number=st.integers(0, 2),
        source=st.sampled_from([*SOURCES, "myself"]),
        verdict=st.sampled_from(["sucesso", "erro"]),
        evidence=st.sampled_from(["", SAID, "words that nobody ever typed", "good", "bad"]),
        with_rule=st.booleans(),
    )
    def report(self, session, number, source, verdict, evidence, with_rule):
        detail = f"This is lesson number {number}"
        report = LessonReport(
            "a", "task", "", verdict, detail, source, evidence=evidence, rule=RULE if with_rule else None
        )
        result = self.runner.run(
            self.app.oracle.record(report, *self.runner.run(caller(self.app.core, session, "shop")))
        )
        quoted = source.startswith("chairman") and (verdict, evidence) == ("erro", SAID) and self.said_in
        checked = source == "metrica_objetiva" and (verdict, evidence) in (
            ("sucesso", "good"),
            ("erro", "bad"),
        )
        if quoted or checked:
            self.witnessed.add(result.taken.lesson.id)

    @precondition(lambda self: self.notes)
    @rule(choice=st.integers(0, 50), approve=st.booleans())
    def review(self, choice, approve):
        note_id = sorted(self.notes)[choice % len(self.notes)]
        self.runner.run(
            (self.app.review.approve if approve else self.app.review.retire)(note_id, Person("cli"))
        )
        if approve:
            self.witnessed.add(note_id)

    @invariant()
    def only_the_tables_transitions_occur(self):
        tables = {
            "gate_decided": GATE,
            "gate_completed": GATE,
            "mission_changed": MISSION,
            "note_changed": LESSON,
        }
        for kind, before, after in self.home.rows("SELECT kind, from_state, to_state FROM events"):
            if table := tables.get(kind):
                assert (before, after) in moves(table) | {("", table.initial)}
            if kind == "gate_completed":
                assert before in ("WARN", "BLOCK")

    @invariant()
    def replaying_the_log_gives_the_state(self):
        replayed = {}
        for *key, before, after in self.home.rows(
            "SELECT session_id, project, gate_name, from_state, to_state FROM gate_logs ORDER BY id"
        ):
            assert replayed.get(tuple(key), "PENDING") == before
            replayed[tuple(key)] = after
        stored = self.home.rows("SELECT session_id, project, gate_name, state FROM gate_state")
        assert replayed == {tuple(key): state for *key, state in stored}

    @invariant()
    def no_lesson_is_active_without_a_witness(self):
        for note in self.notes.values():
            if note.status == "active":
                assert note.id in self.witnessed
                assert note.meta["witness"]["kind"] in (
                    ["person"] if note.has_rule else ["person", "quote", "check"]
                )


TestTimonel = Timonel.TestCase
TestTimonel.settings = settings(
    derandomize=True, deadline=None, max_examples=examples(30), stateful_step_count=40
)
