"""Records a run of the gates, and applies the completions that excuse a gate's causes."""

from dataclasses import replace

from timonel.gates import missions
from timonel.gates.model import GateResult, Run, as_shown
from timonel.gates.states import GATE, GateState, can_complete
from timonel.store import completions, conversations, gate_states, tickets
from timonel.store.database import Transaction
from timonel.store.events import AGENT, Event
from timonel.store.gate_states import StoredGate
from timonel.util.translatable import gettext


def record_run(tx: Transaction, run: Run, conversation: conversations.Conversation, softened_by: str) -> Run:
    """Returns the run with its completions applied. `softened_by` says why nothing may block."""
    conversations.count_turn(tx, conversation)
    run = replace(run, gates=[_record_gate(tx, run, gate, softened_by) for gate in run.gates])
    missions.note_run(tx, run)
    tx.emit(*closing_events(run))
    return run


def soften(gate: GateResult, why: str) -> GateResult:
    if why and gate.state is GateState.BLOCK:
        return replace(
            gate,
            state=GateState.WARN,
            message=gettext("{message} Not blocking: {why}.", message=gate.message, why=why),
        )
    return gate


def decision(run: Run, gate: GateResult, before: GateState) -> Event:
    data = {"pass_id": gate.ticket, "lessons": [each["id"] for each in gate.answer.lessons if "id" in each]}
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
        data={key: value for key, value in data.items() if value},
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


def excuse_for(tx: Transaction, project: str, session_id: str, gate: str, causes: frozenset[str]) -> str:
    """Says who completed the gate and why, or returns "" unless every cause is excused."""
    given = completions.of(tx, project, session_id, gate)
    if not given or not causes <= {each.cause for each in given}:
        return ""
    return completed_by(given[-1].actor, given[-1].reason)


def completed_by(actor: str, reason: str) -> str:
    who = "the agent" if actor == AGENT else "a person"
    return f"Completed by {who} ({reason})." if reason else f"Completed by {who}."


def _record_gate(tx: Transaction, run: Run, gate: GateResult, softened_by: str) -> GateResult:
    session_id, project = run.query.session_id, run.query.project
    before = gate_states.get(tx.db, session_id, project, gate.name)
    causes = _causes(gate)
    if not gate.answer.failure and gate.state is not GateState.SKIP:  # it really looked
        gate = _against_excuses(tx, run, gate, causes)
    if causes and (excuse := excuse_for(tx, project, session_id, gate.name, causes)):
        gate = replace(gate, state=GateState.PASS, message=f"{excuse} {gate.message}")
    elif causes:
        ticket = tickets.Ticket(
            "gate", session_id, project, gate.name, gate.message, {"causes": sorted(causes)}
        )
        gate = soften(replace(gate, ticket=tickets.issue(tx, ticket)), softened_by)
    gate_states.log_transition(tx, decision(run, gate, GateState(before.state)))
    snapshot = gate.answer.snapshot
    after = StoredGate(
        session_id, project, gate.name, gate.state, gate.mandatory, gate.message, causes, snapshot
    )
    gate_states.save(tx, after, gate.duration_ms)
    if snapshot != before.snapshot:
        gate_states.keep_snapshot(tx, after, run.id)
    return gate


def _against_excuses(tx: Transaction, run: Run, gate: GateResult, causes: frozenset[str]) -> GateResult:
    """Renames or drops excused causes to match this run, and has the message name the new ones."""
    where = (run.query.project, run.query.session_id, gate.name)
    if trouble := gate.answer.trouble:
        excused = {each.cause for each in completions.of(tx, *where)}
        completions.rename(tx, run.query.project, gate.name, renamed := trouble.renamed(excused))
        excused.update(renamed.values())
        if excused and not causes <= excused:
            gate = replace(gate, message=as_shown(trouble.message(excused)))
        causes |= trouble.causes
    completions.forget_others(tx, *where, causes)
    return gate


def _causes(gate: GateResult) -> frozenset[str]:
    if not can_complete(gate.state):
        return frozenset()
    return gate.answer.causes or frozenset([gate.message])
