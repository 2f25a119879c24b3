"""The conversations, their timelines, and a person's way through a block."""

from starlette.responses import Response

from timonel.dashboard import roster
from timonel.dashboard.page_request import PERSON, Message, NotFound, PageRequest
from timonel.dashboard.timeline import read_timeline
from timonel.store import conversations
from timonel.turns.passes import let_pass
from timonel.util.errors import TimonelError


async def show_all(request: PageRequest) -> Response:
    page = await request.app.core.store.read(lambda db: roster.latest(db, request.number("page") or 1))
    return await request.page("conversations", page=page)


async def show(request: PageRequest) -> Response:
    """With no id, what happened outside any conversation."""
    session_id, before = request["id"], request.number("before")
    conversation, timeline = await request.app.core.store.read(
        lambda db: (conversations.get(db, session_id), read_timeline(db, session_id, before))
    )
    if session_id and not (conversation.project or timeline.turns):
        raise NotFound("No such conversation is on record. It may be past `store.retention_days`.")
    return await request.page("conversation", conversation=conversation, timeline=timeline, before=before)


async def let_through(request: PageRequest) -> Response:
    try:
        message = Message(
            await let_pass(request.app, request["pass_id"], request["reason"], PERSON.actor, request["id"])
        )
    except TimonelError as error:
        message = Message(str(error), ok=False)
    return request.go("conversation", message, id=request["id"])
