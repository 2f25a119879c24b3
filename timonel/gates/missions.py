"""A mission is one conversation's work on one project."""

from datetime import timedelta

from timonel.gates.model import Run
from timonel.gates.states import MISSION, MissionStatus
from timonel.store.database import Transaction
from timonel.store.events import Event
from timonel.util.clock import to_stamp

SILENCE = timedelta(days=1)
_ITS_GATES = (
    "FROM gate_state AS gate WHERE gate.session_id = missions.session_id AND gate.project = missions.project"
)
_BLOCKED = f"EXISTS (SELECT 1 {_ITS_GATES} AND state = 'BLOCK' AND mandatory)"


def note_run(tx: Transaction, run: Run) -> None:
    key = (run.query.session_id, run.query.project)
    row = tx.db.execute("SELECT status FROM missions WHERE session_id = ? AND project = ?", key).fetchone()
    if not row:
        tx.db.execute(
            "INSERT INTO missions (session_id, project, started_at) VALUES (?, ?, ?)", (*key, tx.stamp)
        )
        tx.emit(_changed(*key, "", MISSION.initial, "the first run of the gates"))
    elif row["status"] != MissionStatus.ACTIVE:
        _move(tx, *key, MissionStatus(row["status"]), "resume", "the conversation went on")
    tx.db.execute(
        "UPDATE missions SET gates_passed = ?, gates_total = ?, last_gate_run = ?"
        " WHERE session_id = ? AND project = ?",
        (sum(gate.state in ("PASS", "SKIP") for gate in run.gates), len(run.gates), tx.stamp, *key),
    )


def note_completion(tx: Transaction, session_id: str, project: str) -> None:
    tx.db.execute(
        "UPDATE missions SET gates_passed = min(gates_passed + 1, gates_total)"
        " WHERE session_id = ? AND project = ?",
        (session_id, project),
    )


def end(tx: Transaction, session_id: str, trigger: str, cause: str) -> None:
    """End a conversation's missions by `complete`, `abort` or `fail`. One left blocked always fails."""
    _end_where(tx, "session_id = ?", session_id, trigger, cause)


def end_silent(tx: Transaction) -> None:
    condition = "coalesce(last_gate_run, started_at) < ?"
    _end_where(tx, condition, to_stamp(tx.now - SILENCE), "abort", "a day of silence")


def _end_where(tx: Transaction, condition: str, value: str, trigger: str, cause: str) -> None:
    rows = tx.db.execute(
        f"SELECT session_id, project, {_BLOCKED} FROM missions WHERE status = 'active' AND {condition}",
        (value,),
    ).fetchall()
    for session_id, project, blocked in rows:
        ending = ("fail", f"{cause}, with a gate left blocked") if blocked else (trigger, cause)
        _move(tx, session_id, project, MissionStatus.ACTIVE, *ending)


def _move(
    tx: Transaction, session_id: str, project: str, before: MissionStatus, trigger: str, cause: str
) -> None:
    after = MISSION.step(before, trigger)
    tx.db.execute(
        "UPDATE missions SET status = ?, completed_at = ? WHERE session_id = ? AND project = ?",
        (after, None if after is MissionStatus.ACTIVE else tx.stamp, session_id, project),
    )
    tx.emit(_changed(session_id, project, before, after, cause))


def _changed(session_id: str, project: str, before: str, after: str, cause: str) -> Event:
    return Event("mission_changed", "", before, after, cause=cause, session_id=session_id, project=project)
