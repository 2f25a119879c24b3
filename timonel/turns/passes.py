"""A person's way out of a block, by its short id or its gate's name."""

from __future__ import annotations

from typing import TYPE_CHECKING

from timonel.gates.passing import UnknownGate, pass_gate, pass_ticket
from timonel.lessons.describe import describe_note
from timonel.lessons.review import find_note
from timonel.store import tickets
from timonel.util.errors import TimonelError
from timonel.util.text import one_line

if TYPE_CHECKING:
    from timonel.app import App


async def let_pass(
    app: App, target: str, reason: str, actor: str, session_id: str | None = None, project: str | None = None
) -> str:
    ticket = await app.core.store.read(lambda db: tickets.find(db, one_line(target, 100)))
    if ticket and ticket.kind == "finding":
        return await app.auditor.waive(ticket, reason, actor)
    if ticket:
        return await pass_ticket(app.core, ticket, reason, actor)
    try:
        return await pass_gate(app.core, target, reason, actor, session_id, project)
    except UnknownGate as unknown:
        gates = ", ".join(unknown.valid)
        raise TimonelError(
            f"Nothing has the id {one_line(target, 40)!r}. Use a block's id, or a gate: {gates}."
        ) from None


async def explain(app: App, target: str, session_id: str | None = None) -> str:
    """A block, a warning or a note in full. With no target, the latest block or warning."""
    store = app.core.store
    ticket_id: str | None = one_line(target, 200)
    if not ticket_id:
        ticket_id = await store.read(lambda db: tickets.newest_id(db, session_id))
    if not ticket_id:
        return "Nothing has blocked or warned."
    if ticket := await store.read(lambda db: tickets.find(db, ticket_id)):
        what = "Gate" if ticket.kind == "gate" else "Standard"
        way_out = f"To go on: timonel pass {ticket_id}"
        return f"{what} {ticket.subject}, in {ticket.project}: {ticket.message}\n{way_out}"
    snapshot = await app.vault().refresh()
    if not any(note_id.casefold().startswith(ticket_id.casefold()) for note_id in snapshot.notes):
        raise TimonelError(f"No block, warning or note has the id {one_line(target, 80)!r}.")
    return await describe_note(find_note(snapshot, ticket_id), snapshot, app.core)
