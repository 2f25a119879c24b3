"""What a person has decided in a conversation, with what it takes to undo each decision."""

from typing import Any

from timonel.store.database import Database, Transaction
from timonel.store.state import DECISIONS

Step = dict[str, Any]  # one change. `turns/changing.py` reads them

_KEPT = 20


def note(tx: Transaction, session_id: str, command_id: str, step: Step) -> None:
    """The steps of one command make one decision."""
    *earlier, (last_id, steps) = DECISIONS.get(tx.db, session_id) or [["", []]]
    is_same = command_id and command_id == last_id
    kept = [*earlier, [last_id, steps]] if steps and not is_same else earlier
    DECISIONS.set(tx, session_id, [*kept, [command_id, [*steps, step] if is_same else [step]]][-_KEPT:])


def last(db: Database, session_id: str) -> list[Step]:
    """Returns the steps of the latest decision, newest first."""
    return [step for _, steps in DECISIONS.get(db, session_id)[-1:] for step in reversed(steps)]


def drop_last(tx: Transaction, session_id: str) -> None:
    DECISIONS.set(tx, session_id, DECISIONS.get(tx.db, session_id)[:-1])
