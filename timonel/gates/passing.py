"""Looking at a gate, and clearing it."""

import sqlite3
from dataclasses import replace

from timonel.core import Core
from timonel.gates import completions, ledger, missions
from timonel.gates.context import check_session_id
from timonel.gates.ledger import StoredGate
from timonel.gates.model import Reply
from timonel.gates.states import GATE
from timonel.settings.gates import GateSettings
from timonel.settings.projects import Projects
from timonel.store import conversations
from timonel.store.database import Transaction
from timonel.store.events import AGENT, Event
from timonel.store.state import OPEN_TURN
from timonel.store.tickets import Ticket
from timonel.util.clock import from_stamp, to_iso
from timonel.util.errors import TimonelError
from timonel.util.scrub import scrub
from timonel.util.text import one_line

MAX_REASON = 300


class UnknownGate(TimonelError):
    def __init__(self, name: str, valid: list[str]) -> None:
        super().__init__(f"There is no gate {one_line(name, 40)!r}. Use one of: {', '.join(valid)}.")
        self.valid = valid


async def check_gate(core: Core, name: str, session_id: str) -> Reply:
    check_session_id(session_id)
    name, settings = _known(core, name)
    gate = await core.store.read(lambda db: _current(db, session_id, name))
    return _as_reply(gate) | {"mandatory": settings.mandatory}


async def complete_gate(core: Core, name: str, session_id: str, reason: str) -> Reply:
    """The agent's completion."""
    check_session_id(session_id)
    name, settings = _known(core, name)

    def complete(tx: Transaction) -> StoredGate:
        gate = _current(tx.db, session_id, name)
        if not GATE.allows(gate.state, "complete"):
            return replace(gate, message=f"Nothing to complete: gate {name} is {gate.state}.")
        if settings.completed_by == "person":
            return replace(gate, message=f"Only a person can complete it. Ask for: timonel pass {name}")
        completions.add(tx, gate.project, session_id, name, gate.causes, AGENT, _tidy(reason))
        return _complete(tx, gate, AGENT, _tidy(reason))

    return _as_reply(await core.store.write(complete))


async def pass_gate(
    core: Core,
    name: str,
    reason: str,
    actor: str,
    session_id: str | None,
    project: str | None,
    prefix: str = "timonel",
) -> str:
    """A person's completion of the latest such gate that warns or blocks."""
    name, _ = _known(core, name)
    project = project and Projects(core.settings, core.places).canonical(project)
    found = await core.store.read(lambda db: ledger.open_gates(db, name, project, session_id))
    if not found:
        return f"Nothing to pass: gate {name} neither warns nor blocks{f' in {project}' if project else ''}."
    gate = found[0]
    ticket = Ticket("gate", gate.session_id, gate.project, name, gate.message, {"causes": gate.causes})
    return await pass_ticket(core, ticket, reason, actor, prefix)


async def pass_ticket(core: Core, ticket: Ticket, reason: str, actor: str, prefix: str = "timonel") -> str:
    """Excuses only what the person was shown. It needs no settings, so it works while they are broken."""
    name, project, reason = ticket.subject, ticket.project, _tidy(reason)

    def complete(tx: Transaction) -> str:
        completions.add(tx, project, ticket.session_id, name, ticket.detail["causes"], actor, reason)
        for gate in ledger.open_gates(tx.db, name, project):
            if not gate.causes or completions.excuse(tx.db, project, gate.session_id, name, gate.causes):
                _complete(tx, gate, actor, reason)
        gate = ledger.stored_gate(tx.db, ticket.session_id, project, name)
        if GATE.allows(gate.state, "complete"):
            newer = f"gate {name} has a newer cause: {gate.message}"
            return f"That is passed, but {newer} Use: {prefix} pass {name}"
        return f"Gate {name} is passed for {project}, until something new comes up."

    return await core.store.write(complete)


def _complete(tx: Transaction, gate: StoredGate, actor: str, reason: str) -> StoredGate:
    state = GATE.step(gate.state, "complete")
    message = f"{completions.wording(actor, reason)} {gate.message}"
    tx.db.execute(
        "UPDATE gate_state SET state = ?, message = ?, updated_at = ?"
        " WHERE session_id = ? AND project = ? AND gate_name = ?",
        (state, message, tx.stamp, gate.session_id, gate.project, gate.name),
    )
    event = Event(
        "gate_completed", gate.name, gate.state, state, actor, reason, gate.session_id, gate.project
    )
    ledger.log_transition(tx, event)
    missions.note_completion(tx, gate.session_id, gate.project)
    OPEN_TURN.clear(tx, gate.session_id)  # the turn's reply is out of date
    return replace(gate, state=state, message=message, updated_at=tx.stamp)


def _known(core: Core, typed: str) -> tuple[str, GateSettings]:
    gates, name = core.settings.live_gates, typed.strip().lower()
    if name not in gates:
        raise UnknownGate(typed, list(gates))
    return name, gates[name]


def _current(db: sqlite3.Connection, session_id: str, name: str) -> StoredGate:
    return ledger.stored_gate(db, session_id, conversations.get(db, session_id).project, name)


def _tidy(reason: str) -> str:
    return one_line(scrub(reason[: MAX_REASON * 10]), MAX_REASON)


def _as_reply(gate: StoredGate) -> Reply:
    updated_at = gate.updated_at and to_iso(from_stamp(gate.updated_at))
    return {"name": gate.name, "state": gate.state, "message": gate.message, "updated_at": updated_at}
