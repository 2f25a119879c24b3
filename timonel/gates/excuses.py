"""Whether a gate's trouble has been excused, and by whom."""

from timonel.store import completions
from timonel.store.database import Transaction
from timonel.store.events import AGENT


def excuse(tx: Transaction, project: str, session_id: str, gate: str, causes: frozenset[str]) -> str:
    """Who completed the gate, and why; empty unless every one of the causes is excused."""
    given = completions.of(tx, project, session_id, gate)
    if not given or not causes <= {each.cause for each in given}:
        return ""
    return wording(given[-1].actor, given[-1].reason)


def wording(actor: str, reason: str) -> str:
    who = "the agent" if actor == AGENT else "a person"
    return f"Completed by {who} ({reason})." if reason else f"Completed by {who}."
