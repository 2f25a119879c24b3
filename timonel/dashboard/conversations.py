"""The conversations, their timelines, and a person's way through a block."""

from collections.abc import Collection
from typing import Any

from starlette.responses import Response

from timonel.dashboard.findings import findings_of
from timonel.dashboard.page_request import PERSON, Message, PageRequest, Slice
from timonel.dashboard.timeline import (
    VERDICT_KINDS,
    last_verdict,
    passages_of,
    read_timeline,
    timeline_holding,
    worst,
)
from timonel.policy.listing import NotFound
from timonel.store import conversations, gate_states, history
from timonel.store.conversations import Conversation, ListedConversation
from timonel.store.database import Database
from timonel.turns.passes import let_pass
from timonel.util.errors import TimonelError
from timonel.util.immutable import immutable

PAGE_SIZE = 30
_LAST_EVENTS = 4  # enough for a call and every stop after it


@immutable
class ConversationRow(ListedConversation):
    gates: str  # as they stand; empty if they never ran
    last_call: str

    @property
    def state(self) -> str:
        return worst(self.gates, self.last_call)


async def show_all(request: PageRequest) -> Response:
    core = request.app.core
    number, gates = request.number("page") or 1, core.settings.live_gates
    return await request.page(
        "conversations", page=await core.store.read(lambda db: latest_rows(db, number, gates))
    )


async def show(request: PageRequest) -> Response:
    """With no id, what happened outside any conversation. With `event`, the page that holds that event."""
    session_id, event_id, now = request["id"], request.number("event"), request.app.core.clock()
    is_poll = "since" in request.fields

    def read(db: Database) -> dict[str, Any]:
        conversation = conversations.get(db, session_id)
        if event_id and not is_poll:
            timeline = timeline_holding(db, session_id, event_id)
        else:
            timeline = read_timeline(db, session_id, request.number("before"), request.number("since"))
        return {
            "conversation": conversation,
            "is_imported": _is_imported(db, conversation),
            "timeline": timeline,
            "findings": findings_of(db, timeline.entries, now),
            "passages": passages_of(db, timeline.entries),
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


def latest_rows(db: Database, page: int, live_gates: Collection[str]) -> Slice[ConversationRow]:
    gated = conversations.latest(db, PAGE_SIZE + 1, (page - 1) * PAGE_SIZE)
    shown = gated[:PAGE_SIZE] + (conversations.latest_ungated(db, PAGE_SIZE) if page == 1 else [])
    shown.sort(key=lambda each: each.at.timestamp() if each.at else 0, reverse=True)
    rows = [
        ConversationRow(**vars(each), gates=_gates(db, each, live_gates), last_call=_last_call(db, each))
        for each in shown
    ]
    return Slice(rows, page, len(gated) > PAGE_SIZE)


def _is_imported(db: Database, conversation: Conversation | ListedConversation) -> bool:
    """Ultratimonel ran its gates, and Timonel never has."""
    return not conversation.turns and bool(gate_states.of(db, conversation.id, conversation.project))


def _gates(db: Database, conversation: ListedConversation, live_gates: Collection[str]) -> str:
    if _is_imported(db, conversation):
        return "imported"
    gates = [
        gate for gate in gate_states.of(db, conversation.id, conversation.project) if gate.name in live_gates
    ]
    if any(gate.state == "BLOCK" and gate.mandatory for gate in gates):
        return "BLOCK"
    if any(gate.state in ("BLOCK", "WARN") for gate in gates):
        return "WARN"
    return "PASS" if gates else ""


def _last_call(db: Database, conversation: ListedConversation) -> str:
    entries = history.latest_of_kinds(db, conversation.id, VERDICT_KINDS, _LAST_EVENTS)
    return last_verdict(entry.event for entry in entries)
