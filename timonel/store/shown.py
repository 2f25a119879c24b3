"""Which version of each lesson the person has been shown, so that a yes can be held to what they saw."""

from enum import StrEnum
from typing import NamedTuple

from timonel.store.database import Database, Transaction
from timonel.store.state import HOME, LESSONS_SHOWN

_KEPT = 30


class Occasion(StrEnum):
    ASKED = "asked"  # or just told: the person has not answered
    APPROVED = "approved"
    FOR_TEAM = "for team"  # with all that sharing it would send
    REJECTED = "rejected"


class Shown(NamedTuple):
    lesson_id: str
    version: str
    occasion: str = Occasion.ASKED


def add(tx: Transaction, session_id: str, shown: Shown) -> None:
    for scope in {session_id, HOME}:
        others = [each for each in LESSONS_SHOWN.get(tx.db, scope) if each[0] != shown.lesson_id]
        LESSONS_SHOWN.set(tx, scope, [list(shown), *others][:_KEPT])


def latest(db: Database, session_id: str) -> list[Shown]:
    """Newest first. HOME in place of a conversation gives what was shown in any."""
    return [Shown(*each) for each in LESSONS_SHOWN.get(db, session_id)]
