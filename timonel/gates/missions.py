"""A mission is one conversation's work on one project."""

from datetime import timedelta

from timonel.gates.model import Run
from timonel.gates.states import MISSION, MissionStatus
from timonel.store import missions
from timonel.store.database import Transaction
from timonel.store.events import Event
from timonel.store.missions import ActiveMission

SILENCE = timedelta(days=1)


def note_run(tx: Transaction, run: Run) -> None:
    key = (run.query.session_id, run.query.project)
    status = missions.status(tx.db, *key)
    if not status:
        missions.begin(tx, *key)
        tx.emit(_changed(*key, "", MISSION.initial, "the first run of the gates"))
    elif status != MissionStatus.ACTIVE:
        _move(tx, *key, MissionStatus(status), "resume", "the conversation went on")
    missions.count_run(tx, *key, sum(gate.state in ("PASS", "SKIP") for gate in run.gates), len(run.gates))


def end(tx: Transaction, session_id: str, trigger: str, cause: str) -> None:
    """End a conversation's missions by `complete`, `abort` or `fail`. One left blocked always fails."""
    _end_all(tx, missions.active_in(tx.db, session_id), trigger, cause)


def end_silent(tx: Transaction) -> None:
    _end_all(tx, missions.silent_since(tx.db, tx.now - SILENCE), "abort", "a day of silence")


def _end_all(tx: Transaction, active: list[ActiveMission], trigger: str, cause: str) -> None:
    for mission in active:
        ending = ("fail", f"{cause}, with a gate left blocked") if mission.is_blocked else (trigger, cause)
        _move(tx, mission.session_id, mission.project, MissionStatus.ACTIVE, *ending)


def _move(
    tx: Transaction, session_id: str, project: str, before: MissionStatus, trigger: str, cause: str
) -> None:
    after = MISSION.step(before, trigger)
    missions.set_status(tx, session_id, project, after)
    tx.emit(_changed(session_id, project, before, after, cause))


def _changed(session_id: str, project: str, before: str, after: str, cause: str) -> Event:
    return Event("mission_changed", "", before, after, cause=cause, session_id=session_id, project=project)
