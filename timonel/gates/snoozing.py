"""Letting a gate's present causes rest for a while."""

from timonel.core import Core
from timonel.core.pause import parse_duration
from timonel.gates.passing import pass_ticket, ticket_of
from timonel.settings.projects import Projects
from timonel.store import gate_states, tickets
from timonel.store.database import Database
from timonel.store.tickets import Ticket
from timonel.util.errors import TimonelError
from timonel.util.text import one_line
from timonel.util.translatable import gettext, joined

DEFAULT = "7d"


async def snooze(
    core: Core,
    typed: str,
    actor: str,
    session_id: str | None = None,
    project: str | None = None,
    prefix: str = "timonel",
) -> str:
    """`typed` may hold a block's id or a gate's name, and then a duration."""
    first, _, rest = " ".join(typed.lower().split()).partition(" ")
    is_gate = first in core.settings.live_gates
    target, duration = (first, rest) if is_gate or not first[:1].isdigit() else ("", typed)
    project = project and Projects(core.settings, core.places).canonical(project)

    def find(db: Database) -> list[Ticket]:
        if target and not is_gate:
            return [_gate_ticket(db, target)]
        found = gate_states.open_gates(db, target or None, project, session_id)
        runs = [(gate.session_id, gate.project, gate.state) for gate in found]
        return [ticket_of(gate) for gate, run in zip(found, runs, strict=True) if run == runs[0]]

    found, until = await core.store.read(find), core.clock() + parse_duration(duration or DEFAULT)
    reason = f"snoozed until {until:%Y-%m-%d %H:%M}"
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
