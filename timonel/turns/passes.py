"""A person's way out of a block, by its short id or its gate's name."""

from collections.abc import Awaitable, Callable
from contextlib import suppress

from timonel.audit.waivers import waive_ticket
from timonel.gates.envelope import way_out
from timonel.gates.passing import UnknownGate, pass_gate, pass_ticket
from timonel.guard import protection
from timonel.hosts.events import HookEvent
from timonel.learning.track_record import news_of_overrides
from timonel.store import conversations, decisions, notices, tickets, waivers
from timonel.store.database import Transaction
from timonel.turns.services import Services
from timonel.util.errors import StoreError, TimonelError
from timonel.util.text import one_line
from timonel.util.translatable import gettext, joined


async def let_pass(
    services: Services,
    target: str,
    reason: str,
    actor: str,
    session_id: str | None = None,
    project: str | None = None,
    prefix: str = "timonel",
    typed_in: str = "",
    command_id: str = "",
) -> str:
    """`typed_in` is the conversation in which the person gave the command, if they did so in one."""
    ticket = await services.core.store.read(lambda db: tickets.find(db, one_line(target, 100)))
    if ticket and ticket.kind == "finding":
        return await services.core.store.write(
            lambda tx: _waive(tx, ticket, reason, actor, prefix, typed_in, command_id)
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


def _waive(
    tx: Transaction,
    ticket: tickets.Ticket,
    reason: str,
    actor: str,
    prefix: str,
    typed_in: str,
    command_id: str,
) -> str:
    is_guard = ticket.subject == protection.NAME  # its fingerprint names the conversation
    lessons = [ticket.subject, *(each["standard"] for each in ticket.detail.get("others", ()))]
    before = waivers.stamps(tx.db, lessons)
    said = waive_ticket(tx, ticket, reason, actor, "" if is_guard else typed_in)
    if typed_in and (new := waivers.stamps(tx.db, lessons).items() - before.items()):
        decisions.note(tx, typed_in, command_id, {"waivers": [key for key, _ in new]})
    if is_guard:
        return gettext(
            "Allowed once: this call, although {offence}. The agent can try again.", offence=ticket.message
        )
    return joined("\n", [said, *news_of_overrides(tx, ticket.session_id, prefix)])


async def tell_of_overrides(services: Services, event: HookEvent) -> None:
    """After an answer to a rule that asks. The notice waits for the turn's end."""

    def post(tx: Transaction) -> None:
        for text in news_of_overrides(tx, event.session_id, notices.PREFIX):
            notices.post(tx, event.parent_session_id or event.session_id, text)

    with suppress(StoreError):
        await services.core.store.write(post)


async def conversation_meant(services: Services, event: HookEvent) -> str | None:
    """This one if it has had a turn. In a fresh one, the person means the block that they saw elsewhere."""
    conversation = await services.core.store.read(lambda db: conversations.get(db, event.session_id))
    return conversation.id if conversation.turns else None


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
