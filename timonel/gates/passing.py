"""Looking at a gate, and passing or snoozing it."""

from dataclasses import replace
from datetime import datetime

from timonel.core import Core
from timonel.core.pause import as_shown, parse_duration
from timonel.gates.context import check_session_id
from timonel.gates.ledger import completed_by, excuse_for
from timonel.gates.model import Reply
from timonel.gates.states import GATE, GateState, can_complete
from timonel.settings.gates import GateSettings
from timonel.settings.projects import Projects
from timonel.store import completions, conversations, gate_states, missions, tickets
from timonel.store.database import Database, Transaction
from timonel.store.events import AGENT, Event
from timonel.store.gate_states import StoredGate
from timonel.store.state import OPEN_TURN
from timonel.store.tickets import Ticket
from timonel.util.clock import from_stamp, to_iso
from timonel.util.errors import TimonelError
from timonel.util.scrub import scrub
from timonel.util.text import one_line
from timonel.util.translatable import gettext, joined

MAX_REASON = 300
_DEFAULT_SNOOZE = "7d"


class UnknownGate(TimonelError):
    def __init__(self, name: str, valid: list[str]) -> None:
        super().__init__(
            gettext(
                "There is no gate {name}. Use one of: {gates}.",
                name=repr(one_line(name, 40)),
                gates=", ".join(valid),
            )
        )
        self.valid = valid


async def check_gate(core: Core, name: str, session_id: str) -> Reply:
    check_session_id(session_id)
    name, settings = _known(core, name)
    gate = await core.store.read(lambda db: _current(db, session_id, name))
    return _as_reply(gate) | {"mandatory": settings.mandatory}


async def complete_gate(core: Core, name: str, session_id: str, reason: str) -> Reply:
    """Completes the gate for the agent, unless the settings reserve that for a person."""
    check_session_id(session_id)
    name, settings = _known(core, name)

    def complete(tx: Transaction) -> StoredGate:
        gate = _current(tx.db, session_id, name)
        if not can_complete(gate.state):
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
    """Completes, for a person, the latest gate of this name that warns or blocks."""
    name, _ = _known(core, name)
    project = project and Projects(core.settings, core.places).canonical(project)
    found = await core.store.read(lambda db: gate_states.open_gates(db, name, project, session_id))
    if not found:
        return (
            gettext("Nothing to pass: gate {gate} neither warns nor blocks in {project}.")
            if project
            else gettext("Nothing to pass: gate {gate} neither warns nor blocks.")
        ).format(gate=name, project=project)
    return await pass_ticket(core, _ticket_of(found[0]), reason, actor, prefix)


def _ticket_of(gate: StoredGate) -> Ticket:
    return Ticket("gate", gate.session_id, gate.project, gate.name, gate.message, {"causes": gate.causes})


async def pass_ticket(
    core: Core,
    ticket: Ticket,
    reason: str,
    actor: str,
    prefix: str = "timonel",
    until: datetime | None = None,
) -> str:
    """Excuses only what the person was shown. It needs no settings, so it works while they are broken."""
    name, project, reason = ticket.subject, ticket.project, _tidy(reason)

    def complete(tx: Transaction) -> str:
        causes = set(ticket.detail["causes"])
        if until:  # a snooze does not cut short what was passed for good
            causes -= {each.cause for each in completions.of(tx, project, "", name) if not each.expires_at}
        completions.add(tx, project, ticket.session_id, name, causes, actor, reason, until)
        for gate in gate_states.open_gates(tx.db, name, project):
            if not gate.causes or excuse_for(tx, project, gate.session_id, name, gate.causes):
                _complete(tx, gate, actor, reason)
        gate = gate_states.get(tx.db, ticket.session_id, project, name)
        if can_complete(gate.state):
            said = gettext(
                "That is passed, but gate {gate} has a newer cause: {message} Use: {prefix} pass {gate}"
            )
            newer = tickets.find(tx.db, tickets.newest_id(tx.db, gate.session_id) or "")
            if newer and newer.message == gate.message:  # a ticket keeps its words translatable
                gate = replace(gate, message=newer.message)
        elif until:
            said = gettext(
                "Gate {gate} is snoozed for {project} until {time}, unless something new comes up."
            )
        else:
            said = gettext("Gate {gate} is passed for {project}, until something new comes up.")
        time = until and as_shown(until)
        return said.format(gate=name, project=project, message=gate.message, prefix=prefix, time=time)

    return await core.store.write(complete)


def _complete(tx: Transaction, gate: StoredGate, actor: str, reason: str) -> StoredGate:
    state = GATE.step(GateState(gate.state), "complete")
    message = f"{completed_by(actor, reason)} {gate.message}"
    completed = replace(gate, state=state, message=message, updated_at=tx.stamp)
    gate_states.save_state(tx, completed)
    event = Event(
        "gate_completed", gate.name, gate.state, state, actor, reason, gate.session_id, gate.project
    )
    gate_states.log_transition(tx, event)
    missions.count_completion(tx, gate.session_id, gate.project)
    OPEN_TURN.clear(tx, gate.session_id)  # the turn's reply is out of date
    return completed


def _known(core: Core, typed: str) -> tuple[str, GateSettings]:
    gates, name = core.settings.live_gates, typed.strip().lower()
    if name not in gates:
        raise UnknownGate(typed, list(gates))
    return name, gates[name]


def _current(db: Database, session_id: str, name: str) -> StoredGate:
    return gate_states.get(db, session_id, conversations.get(db, session_id).project, name)


def _tidy(reason: str) -> str:
    return one_line(scrub(reason[: MAX_REASON * 10]), MAX_REASON)


def _as_reply(gate: StoredGate) -> Reply:
    updated_at = gate.updated_at and to_iso(from_stamp(gate.updated_at))
    return {"name": gate.name, "state": gate.state, "message": gate.message, "updated_at": updated_at}


async def snooze(
    core: Core,
    typed: str,
    actor: str,
    session_id: str | None = None,
    project: str | None = None,
    prefix: str = "timonel",
) -> str:
    """Excuses a gate's present causes for a while. `typed` may hold an id or a gate, then a duration."""
    first, _, rest = " ".join(typed.lower().split()).partition(" ")
    is_gate = first in core.settings.live_gates
    target, duration = (first, rest) if is_gate or not first[:1].isdigit() else ("", typed)
    project = project and Projects(core.settings, core.places).canonical(project)

    def find(db: Database) -> list[Ticket]:
        if target and not is_gate:
            return [_gate_ticket(db, target)]
        found = gate_states.open_gates(db, target or None, project, session_id)
        runs = [(gate.session_id, gate.project, gate.state) for gate in found]
        return [_ticket_of(gate) for gate, run in zip(found, runs, strict=True) if run == runs[0]]

    found, until = await core.store.read(find), core.clock() + parse_duration(duration or _DEFAULT_SNOOZE)
    reason = f"snoozed until {as_shown(until)}"
    said = [await pass_ticket(core, ticket, reason, actor, prefix, until) for ticket in found]
    return joined("\n", said) or gettext("Nothing to snooze: no such gate warns or blocks.")


def _gate_ticket(db: Database, typed: str) -> Ticket:
    ticket = tickets.find(db, one_line(typed, 100))
    if not ticket or ticket.kind != "gate":
        cause = gettext(
            "No gate has the id {id}. Use a halt's id, a gate such as 1e, or a duration such as 3d."
        )
        raise TimonelError(cause.format(id=repr(one_line(typed, 40))))
    return ticket
