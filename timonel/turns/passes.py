"""A person's way out of a block, by its short id or its gate's name."""

from collections.abc import Awaitable, Callable

from timonel.gates.envelope import way_out
from timonel.gates.passing import UnknownGate, pass_gate, pass_ticket
from timonel.guard import protection
from timonel.store import tickets
from timonel.turns.services import Services
from timonel.util.errors import TimonelError
from timonel.util.text import one_line
from timonel.util.translatable import gettext


async def let_pass(
    services: Services,
    target: str,
    reason: str,
    actor: str,
    session_id: str | None = None,
    project: str | None = None,
    prefix: str = "timonel",
    typed_in: str = "",
) -> str:
    """`typed_in` is the conversation in which the person gave the command, if they did so in one."""
    ticket = await services.core.store.read(lambda db: tickets.find(db, one_line(target, 100)))
    if ticket and ticket.kind == "finding":
        if ticket.subject != protection.NAME:
            return await services.auditor.waive(ticket, reason, actor, typed_in)
        await services.auditor.waive(ticket, reason, actor)  # its fingerprint names the conversation
        return gettext(
            "Allowed once: this call, although {offence}. The agent can try again.", offence=ticket.message
        )
    if ticket:
        return await pass_ticket(services.core, ticket, reason, actor, prefix)
    try:
        return await pass_gate(services.core, target, reason, actor, session_id, project, prefix)
    except UnknownGate as unknown:
        gates = ", ".join(unknown.valid)
        raise TimonelError(
            gettext(
                "Nothing has the id {id}. Use a block's id, or a gate: {gates}.",
                id=repr(one_line(target, 40)),
                gates=gates,
            )
        ) from None


async def latest_block(services: Services, session_id: str | None) -> str:
    """The id of the conversation's latest block, or else warning. None stands for any conversation."""
    return await services.core.store.read(lambda db: tickets.newest_id(db, session_id)) or ""


async def explain(
    services: Services,
    target: str,
    show_lesson: Callable[[str], Awaitable[str]],
    session_id: str | None = None,
    prefix: str = "timonel",
) -> str:
    """A block, a warning or a lesson in full. With no target, the latest block, warning or pending lesson."""
    store = services.core.store
    ticket_id = one_line(target, 200) or await latest_block(services, session_id)
    if not ticket_id:
        return await show_lesson("") or gettext("Nothing has blocked or warned.")
    if ticket := await store.read(lambda db: tickets.find(db, ticket_id)):
        said = (
            gettext("Gate {name}, in {project}: {message}")
            if ticket.kind == "gate"
            else gettext("Standard {name}, in {project}: {message}")
        )
        said = said.format(name=ticket.subject, project=ticket.project, message=ticket.message)
        return said + "\n" + way_out(prefix, ticket_id)
    if lesson := await show_lesson(ticket_id):
        return lesson
    raise TimonelError(gettext("No block, warning or note has the id {id}.", id=repr(one_line(target, 80))))
