"""The conversations, their timelines, and a person's way through a block."""

from starlette.responses import Response

from timonel.dashboard import roster
from timonel.dashboard.page_request import PERSON, Message, NotFound, Visit
from timonel.dashboard.timeline import read_timeline
from timonel.store import conversations
from timonel.turns.passes import let_pass
from timonel.util.errors import TimonelError


async def show_all(visit: Visit) -> Response:
    page = await visit.app.core.store.read(lambda db: roster.latest(db, visit.number("page") or 1))
    return await visit.page("conversations", page=page)


async def show(visit: Visit) -> Response:
    """With no id, what happened outside any conversation."""
    session_id, before = visit["id"], visit.number("before")
    session, timeline = await visit.app.core.store.read(
        lambda db: (conversations.get(db, session_id), read_timeline(db, session_id, before))
    )
    if session_id and not (session.project or timeline.turns):
        raise NotFound("No such conversation is on record. It may be past `store.retention_days`.")
    return await visit.page("conversation", session=session, timeline=timeline, before=before)


async def let_through(visit: Visit) -> Response:
    try:
        message = Message(
            await let_pass(visit.app, visit["pass_id"], visit["reason"], PERSON.actor, visit["id"])
        )
    except TimonelError as error:
        message = Message(str(error), ok=False)
    return visit.go("conversation", message, id=visit["id"])
