"""Puts a run, or any other change of a gate, on record."""

import json
import sqlite3
from dataclasses import dataclass, replace
from functools import lru_cache

from timonel.gates import completions, missions
from timonel.gates.model import GateAnswer, GateResult, Run
from timonel.gates.states import GATE, GateState
from timonel.store import conversations, tickets
from timonel.store.database import Transaction
from timonel.store.events import Event
from timonel.util.scrub import scrub_value
from timonel.util.text import clip, to_json

MAX_SNAPSHOT = 4000
_SNAPSHOT_ITEMS = 20


@dataclass(frozen=True)
class StoredGate:
    session_id: str
    project: str
    name: str
    state: GateState = GATE.initial
    message: str = "Not run yet."
    causes: frozenset[str] = frozenset()
    snapshot: str | None = None
    updated_at: str | None = None


def stored_gate(db: sqlite3.Connection, session_id: str, project: str, name: str) -> StoredGate:
    row = db.execute(
        "SELECT * FROM gate_state WHERE session_id = ? AND project = ? AND gate_name = ?",
        (session_id, project, name),
    ).fetchone()
    return _from_row(row) if row else StoredGate(session_id, project, name)


def open_gates(
    db: sqlite3.Connection, name: str | None = None, project: str | None = None, session_id: str | None = None
) -> list[StoredGate]:
    """The latest gates that warn or block, blocking ones first."""
    rows = db.execute(
        """
        SELECT * FROM gate_state WHERE state IN ('WARN', 'BLOCK') AND gate_name = coalesce(?, gate_name)
            AND project = coalesce(?, project) COLLATE NOCASE AND session_id = coalesce(?, session_id)
        ORDER BY updated_at DESC LIMIT 200
        """,
        (name, project, session_id),
    )
    return sorted(map(_from_row, rows), key=lambda gate: gate.state is not GateState.BLOCK)


def record_run(tx: Transaction, run: Run, conversation: conversations.Conversation, softened_by: str) -> Run:
    """The run as it stands once completions have been applied. `softened_by` says why nothing may block."""
    conversations.count_turn(tx, conversation)
    run = replace(run, gates=[_record_gate(tx, run, gate, softened_by) for gate in run.gates])
    missions.note_run(tx, run)
    tx.emit(*closing_events(run))
    return run


def soften(gate: GateResult, why: str) -> GateResult:
    if why and gate.state is GateState.BLOCK:
        return replace(gate, state=GateState.WARN, message=f"{gate.message} Not blocking: {why}.")
    return gate


def decision(run: Run, gate: GateResult, before: GateState) -> Event:
    return Event(
        "gate_decided",
        gate.name,
        before,
        GATE.step(before, gate.state.lower()),
        cause=gate.message,
        session_id=run.query.session_id,
        project=run.query.project,
        run_id=run.id,
        duration_ms=gate.duration_ms,
        data={"pass_id": gate.ticket} if gate.ticket else {},
    )


def closing_events(run: Run) -> list[Event]:
    query = run.query
    summary = Event(
        "preflight_ran",
        to_state=run.status,
        cause=query.topic,
        session_id=query.session_id,
        project=query.project,
        run_id=run.id,
        duration_ms=max(gate.duration_ms for gate in run.gates),
    )
    failures = [
        replace(summary, kind="source_failed", subject=gate.name, to_state=gate.state, cause=gate.message)
        for gate in run.gates
        if gate.answer.failure
    ]
    return [*failures, summary]


def log_transition(tx: Transaction, event: Event) -> None:
    tx.db.execute(
        "INSERT INTO gate_logs (session_id, project, gate_name, from_state, to_state, reason, run_id, actor,"
        " duration_ms, created_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (
            *(event.session_id, event.project, event.subject, event.from_state, event.to_state),
            *(event.cause, event.run_id, event.actor, event.duration_ms, tx.stamp),
        ),
    )
    tx.emit(event)


def _record_gate(tx: Transaction, run: Run, gate: GateResult, softened_by: str) -> GateResult:
    session_id, project = run.query.session_id, run.query.project
    before = stored_gate(tx.db, session_id, project, gate.name)
    causes = _causes(gate)
    if not gate.answer.failure and gate.state is not GateState.SKIP:  # it really looked
        completions.forget_others(tx, project, session_id, gate.name, causes)
    if causes and (excuse := completions.excuse(tx.db, project, session_id, gate.name, causes)):
        gate = replace(gate, state=GateState.PASS, message=f"{excuse} {gate.message}")
    elif causes:
        ticket = tickets.Ticket(
            "gate", session_id, project, gate.name, gate.message, {"causes": sorted(causes)}
        )
        gate = soften(replace(gate, ticket=tickets.issue(tx, ticket)), softened_by)
    log_transition(tx, decision(run, gate, before.state))
    snapshot = _snapshot(gate.answer)
    tx.db.execute(
        """
        INSERT INTO gate_state (session_id, project, gate_name, state, mandatory, duration_ms, message,
            result_data, causes, created_at, updated_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
        ON CONFLICT DO UPDATE SET state = excluded.state, mandatory = excluded.mandatory,
            duration_ms = excluded.duration_ms, message = excluded.message, causes = excluded.causes,
            result_data = excluded.result_data, updated_at = excluded.updated_at
        """,
        (
            *(session_id, project, gate.name, gate.state, gate.mandatory, round(gate.duration_ms)),
            *(gate.message, snapshot, to_json(sorted(causes)), tx.stamp, tx.stamp),
        ),
    )
    if snapshot != before.snapshot:
        tx.db.execute(
            "INSERT INTO checkpoints (session_id, gate_name, raw_result, extracted, run_id, created_at)"
            " VALUES (?, ?, ?, ?, ?, ?)",
            (session_id, gate.name, snapshot, gate.message, run.id, tx.stamp),
        )
    return gate


def _causes(gate: GateResult) -> frozenset[str]:
    if not GATE.allows(gate.state, "complete"):
        return frozenset()
    return gate.answer.causes or frozenset([gate.message])


def _snapshot(answer: GateAnswer) -> str:
    seen = {
        "memory_snippets": [
            {"id": it["id"], "title": it["title"]} for it in answer.lessons[:_SNAPSHOT_ITEMS]
        ],
        "checkpoint_state": answer.checkpoint and answer.checkpoint.state,
        "deck_cards": answer.cards[:_SNAPSHOT_ITEMS],
        "output": answer.output,
    }
    return _scrubbed_and_bounded(to_json({key: value for key, value in seen.items() if value}))


@lru_cache(maxsize=32)  # most turns see what the last one saw
def _scrubbed_and_bounded(snapshot: str) -> str:
    text = to_json(scrub_value(json.loads(snapshot)))
    return text if len(text) <= MAX_SNAPSHOT else to_json({"truncated": clip(text, MAX_SNAPSHOT // 2 - 20)})


def _from_row(row: sqlite3.Row) -> StoredGate:
    return StoredGate(
        row["session_id"],
        row["project"],
        row["gate_name"],
        GateState(row["state"]),
        row["message"] or "",
        frozenset(json.loads(row["causes"] or "[]")),
        row["result_data"],
        row["updated_at"],
    )
