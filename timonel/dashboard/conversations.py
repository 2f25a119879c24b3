"""The conversations, their timelines, and a person's way through a block."""

from typing import Any

from starlette.responses import Response

from timonel.dashboard import roster
from timonel.dashboard.findings import findings_of
from timonel.dashboard.library import NotFound
from timonel.dashboard.page_request import PERSON, Message, PageRequest
from timonel.dashboard.timeline import read_timeline, timeline_holding
from timonel.store import conversations
from timonel.store.database import Database
from timonel.turns.passes import let_pass
from timonel.util.errors import TimonelError


async def show_all(request: PageRequest) -> Response:
    core = request.app.core
    number, gates = request.number("page") or 1, core.settings.live_gates
    return await request.page(
        "conversations", page=await core.store.read(lambda db: roster.latest(db, number, gates))
    )


async def show(request: PageRequest) -> Response:
    """With no id, what happened outside any conversation. With `event`, the page that holds that event."""
    session_id, event_id, now = request["id"], request.number("event"), request.app.core.clock()

    def read(db: Database) -> dict[str, Any]:
        conversation = conversations.get(db, session_id)
        if event_id:
            timeline = timeline_holding(db, session_id, event_id)
        else:
            timeline = read_timeline(db, session_id, request.number("before"))
        return {
            "conversation": conversation,
            "is_imported": roster.is_imported(db, conversation),
            "timeline": timeline,
            "findings": findings_of(db, timeline.entries, now),
        }

    found = await request.app.core.store.read(read)
    if session_id and not (found["conversation"].project or found["timeline"].turns):
        raise NotFound("No such conversation is on record. It may be past `store.retention_days`.")
    return await request.page("conversation", **found)


async def let_through(request: PageRequest) -> Response:
    try:
        message = Message(
            await let_pass(request.app, request["pass_id"], request["reason"], PERSON.actor, request["id"])
        )
    except TimonelError as error:
        message = Message(str(error), ok=False)
    return request.go_back(message, "conversation", id=request["id"])
