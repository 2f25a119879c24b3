"""The conversations on record, the latest first."""

from dataclasses import dataclass

from timonel.dashboard.page_request import Slice
from timonel.store import conversations, gate_states
from timonel.store.conversations import ListedConversation
from timonel.store.database import Database

PAGE_SIZE = 30


@dataclass(frozen=True)
class ConversationRow(ListedConversation):
    state: str  # of its gates as they stand; empty if they never ran


def latest(db: Database, page: int) -> Slice[ConversationRow]:
    gated = conversations.latest(db, PAGE_SIZE + 1, (page - 1) * PAGE_SIZE)
    shown = gated[:PAGE_SIZE] + (conversations.latest_ungated(db, PAGE_SIZE) if page == 1 else [])
    shown.sort(key=lambda each: each.at.timestamp() if each.at else 0, reverse=True)
    rows = [ConversationRow(**vars(each), state=_state(db, each)) for each in shown]
    return Slice(rows, page, len(gated) > PAGE_SIZE)


def _state(db: Database, conversation: ListedConversation) -> str:
    gates = gate_states.of(db, conversation.id, conversation.project)
    if any(gate.state == "BLOCK" and gate.mandatory for gate in gates):
        return "BLOCK"
    if any(gate.state in ("BLOCK", "WARN") for gate in gates):
        return "WARN"
    return "PASS" if gates else ""
