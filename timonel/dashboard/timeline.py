"""One conversation's events, a page at a time, grouped into turns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from timonel.audit.records import MAX_RECORDED
from timonel.gates.states import can_complete
from timonel.store import gate_states, history, waivers
from timonel.store.database import Database
from timonel.store.events import Event
from timonel.store.history import LoggedEvent
from timonel.util.clock import to_stamp
from timonel.util.immutable import immutable

MAX_EVENTS = 300
MAX_TURNS = 15
_MAX_LIVE_EVENTS = 1500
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


@immutable
class Passage:
    """The way through a stop by a gate or by self-protection, or else what has become of the stop."""

    pass_id: str = ""
    outcome: str = ""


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


@immutable
class Timeline:
    turns: list[TurnSteps]  # newest first
    before: int  # 0 on the latest page
    older: int | None  # the `before` of the next page

    @property
    def entries(self) -> list[LoggedEvent]:
        return [step.entry for turn in self.turns for step in turn.steps]


def read_timeline(db: Database, session_id: str, before: int, since: int = 0) -> Timeline:
    """A live page that is being read keeps its old turns, back to the event `since`."""
    limit = _MAX_LIVE_EVENTS if since else MAX_EVENTS
    entries = history.latest(db, limit + 1, before=before, session_id=session_id)
    is_cut = len(entries) > limit
    turns = _turns(entries[-limit:])
    # The oldest turn of a full page may lack its start, so it is left for the next.
    whole = turns[1:] if is_cut and len(turns) > 1 else turns
    shown = [turn for turn in whole[:-MAX_TURNS] if 0 < since <= turn.first.id] + whole[-MAX_TURNS:]
    _note_earlier_topics(db, session_id, [turn for turn in shown if turn.summary])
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


def passages_of(db: Database, entries: Sequence[LoggedEvent]) -> dict[int, Passage]:
    """Returns the Passage of each stop among the events, by the event's id."""
    stops = sorted((entry for entry in entries if "pass_id" in entry.event.data), key=lambda it: it.id)
    gates = [entry for entry in stops if entry.event.kind == "gate_decided"]
    latest = {(it.event.session_id, it.event.project, it.event.subject): it for it in gates}.values()
    found = {entry.id: _through_gate(db, entry, entry in latest) for entry in gates}
    found |= {it.id: _through_guard(db, it) for it in stops if it.event.kind == "tampering_blocked"}
    return {key: passage for key, passage in found.items() if passage}


def _through_gate(db: Database, entry: LoggedEvent, is_latest: bool) -> Passage | None:
    event = entry.event
    gate = gate_states.get(db, event.session_id, event.project, event.subject)
    if is_latest and can_complete(gate.state) and gate.updated_at == to_stamp(entry.at):
        return Passage(event.data["pass_id"])
    same: dict[str, Any] = {
        "session_id": event.session_id,
        "project": event.project,
        "subject": event.subject,
    }
    passed = history.latest(db, 1, after=entry.id, kind="gate_completed", to_state="PASS", **same)
    return Passage(outcome="This gate has since been passed.") if passed else None


def _through_guard(db: Database, entry: LoggedEvent) -> Passage:
    event, call = entry.event, entry.event.data["call"]
    if waivers.given_since(db, call, entry.at):
        return Passage(outcome="A person has allowed this call once.")
    later = history.latest(db, MAX_EVENTS, after=entry.id, kind="tampering_allowed", subject=event.subject)
    if any(each.event.data.get("call") == call for each in later):
        return Passage(outcome="The same call has since been let through.")
    return Passage(event.data["pass_id"])
