"""One conversation's events, a page at a time, grouped into turns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from timonel.audit.records import MAX_RECORDED
from timonel.gates.states import can_complete
from timonel.store import gate_states, history
from timonel.store.database import Database
from timonel.store.events import Event
from timonel.store.history import LoggedEvent
from timonel.util.clock import to_stamp

MAX_EVENTS = 300
MAX_TURNS = 15
VERDICT_KINDS = (
    "preflight_ran",
    "change_audited",
    "tampering_blocked",
    "stop_checked",
    "finding_waived",
    "ask_answered",
)
_ORDER = ("", "SKIP", "PASS", "WARN", "BLOCK")


@dataclass
class TimelineStep:
    entry: LoggedEvent
    times: int = 1  # clean audits of one tool in a row are one step
    pass_id: str = ""  # set while a person can still pass its gate


@dataclass
class TurnSteps:
    run_id: str  # empty for what happened outside a turn, or in one that began on an older page
    first: LoggedEvent
    summary: Event | None = None
    has_earlier_topic: bool = False  # a message such as "go on" has none of its own
    steps: list[TimelineStep] = field(default_factory=list)

    @property
    def state(self) -> str:
        of_gates = self.summary.to_state if self.summary else ""
        return worst(of_gates, last_verdict(step.entry.event for step in self.steps))


@dataclass(frozen=True)
class Timeline:
    turns: list[TurnSteps]  # newest first
    before: int  # 0 on the latest page
    older: int | None  # the `before` of the next page

    @property
    def entries(self) -> list[LoggedEvent]:
        return [step.entry for turn in self.turns for step in turn.steps]


def read_timeline(db: Database, session_id: str, before: int) -> Timeline:
    entries = history.latest(db, MAX_EVENTS + 1, before=before, session_id=session_id)
    is_cut = len(entries) > MAX_EVENTS
    turns = _turns(entries[-MAX_EVENTS:])
    # The oldest turn of a full page may lack its start, so it is left for the next.
    shown = (turns[1:] if is_cut and len(turns) > 1 else turns)[-MAX_TURNS:]
    _note_earlier_topics(db, session_id, [turn for turn in shown if turn.summary])
    _offer_passes(db, [step for turn in shown for step in turn.steps])
    return Timeline(shown[::-1], before, shown[0].first.id if is_cut or len(shown) < len(turns) else None)


def timeline_holding(db: Database, session_id: str, event_id: int) -> Timeline:
    """The latest page if the event is on it, and otherwise one that ends with the event's own audit."""
    for before in (0, event_id + MAX_RECORDED, event_id + 1):
        timeline = read_timeline(db, session_id, before)
        if any(entry.id == event_id for entry in timeline.entries):
            return timeline
    return read_timeline(db, session_id, 0)


def last_verdict(events: Iterable[Event]) -> str:
    """Returns BLOCK, WARN or nothing. A clean stop clears an earlier stop, but not a refused call."""
    of_call = of_stop = ""
    for event in (event for event in events if event.kind in VERDICT_KINDS):
        verdict = "BLOCK" if event.kind == "tampering_blocked" else event.to_state
        verdict = verdict if verdict in ("BLOCK", "WARN") and event.kind != "preflight_ran" else ""
        of_call, of_stop = (of_call, verdict) if event.kind == "stop_checked" else (verdict, "")
    return worst(of_call, of_stop)


def worst(*verdicts: str) -> str:
    return max(verdicts, key=lambda verdict: _ORDER.index(verdict) if verdict in _ORDER else 0)


def _turns(entries: Sequence[LoggedEvent]) -> list[TurnSteps]:
    turns: list[TurnSteps] = []
    for entry in entries:
        event = entry.event
        run_id = event.run_id if event.kind in ("gate_decided", "preflight_ran") else ""
        if not turns or run_id not in ("", turns[-1].run_id):
            turns.append(TurnSteps(run_id, entry))
        _add(turns[-1], entry)
    return turns


def _add(turn: TurnSteps, entry: LoggedEvent) -> None:
    event = entry.event
    if event.kind == "preflight_ran":
        turn.summary = event
    elif turn.steps and _is_same_clean_audit(turn.steps[-1].entry.event, event):
        turn.steps[-1].times += 1
    elif (event.kind, event.to_state) != ("mission_changed", "active"):  # the turn itself says as much
        turn.steps.append(TimelineStep(entry))


def _is_same_clean_audit(*events: Event) -> bool:
    clean = ("change_audited", "PASS", events[0].subject)
    return all((event.kind, event.to_state, event.subject) == clean for event in events)


def _note_earlier_topics(db: Database, session_id: str, turns: Sequence[TurnSteps]) -> None:
    if not turns:
        return
    before = history.latest(db, 1, before=turns[0].first.id, session_id=session_id, kind="preflight_ran")
    earlier = before[0].event.cause if before else ""
    for turn in turns:
        topic = turn.summary.cause if turn.summary else ""
        turn.has_earlier_topic, earlier = bool(topic) and topic == earlier, topic


def _offer_passes(db: Database, steps: Sequence[TimelineStep]) -> None:
    decisions = (step for step in steps if step.entry.event.kind == "gate_decided")
    for step in {(step.entry.event.project, step.entry.event.subject): step for step in decisions}.values():
        event = step.entry.event
        gate = gate_states.get(db, event.session_id, event.project, event.subject)
        if can_complete(gate.state) and gate.updated_at == to_stamp(step.entry.at):
            step.pass_id = event.data.get("pass_id", "")
