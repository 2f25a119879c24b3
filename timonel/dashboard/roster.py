"""The conversations on record, the latest first."""

from collections.abc import Collection
from dataclasses import dataclass

from timonel.dashboard import verdicts
from timonel.dashboard.page_request import Slice
from timonel.store import conversations, gate_states, history
from timonel.store.conversations import Conversation, ListedConversation
from timonel.store.database import Database

PAGE_SIZE = 30
_LAST_EVENTS = 4  # enough for a call and every stop after it


@dataclass(frozen=True)
class ConversationRow(ListedConversation):
    gates: str  # as they stand; empty if they never ran
    last_call: str

    @property
    def state(self) -> str:
        return verdicts.worst(self.gates, self.last_call)


def latest(db: Database, page: int, live_gates: Collection[str]) -> Slice[ConversationRow]:
    gated = conversations.latest(db, PAGE_SIZE + 1, (page - 1) * PAGE_SIZE)
    shown = gated[:PAGE_SIZE] + (conversations.latest_ungated(db, PAGE_SIZE) if page == 1 else [])
    shown.sort(key=lambda each: each.at.timestamp() if each.at else 0, reverse=True)
    rows = [
        ConversationRow(**vars(each), gates=_gates(db, each, live_gates), last_call=_last_call(db, each))
        for each in shown
    ]
    return Slice(rows, page, len(gated) > PAGE_SIZE)


def is_imported(db: Database, conversation: Conversation | ListedConversation) -> bool:
    """Ultratimonel ran its gates, and Timonel never has."""
    return not conversation.turns and bool(gate_states.of(db, conversation.id, conversation.project))


def _gates(db: Database, conversation: ListedConversation, live_gates: Collection[str]) -> str:
    if is_imported(db, conversation):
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
    entries = history.latest_of_kinds(db, conversation.id, verdicts.KINDS, _LAST_EVENTS)
    return verdicts.of_last_call(entry.event for entry in entries)
