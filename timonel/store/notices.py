"""Things to tell the person, left by one process for whichever one next speaks to them."""

import json

from timonel.store.database import Transaction
from timonel.store.state import NOTICES
from timonel.store.values import HOME
from timonel.util.catalogue import restored
from timonel.util.text import to_json
from timonel.util.translatable import recipe_of

ANYONE = HOME  # in place of a conversation's id: the next person who speaks
PREFIX = "<command prefix>"  # starts a command in a notice, whose host is known only when it is taken
_KEPT = 10


def post(tx: Transaction, session_id: str, text: str, about: str = "") -> None:
    """It replaces one about the same thing."""
    waiting = {**NOTICES.get(tx.db, session_id), about or text: recipe_of(text)}
    NOTICES.set(tx, session_id, dict(list(waiting.items())[-_KEPT:]))


def waiting_about(tx: Transaction, session_id: str, about: str) -> str:
    return restored(NOTICES.get(tx.db, session_id).get(about, ""))


def withdraw(tx: Transaction, session_id: str, about: str) -> None:
    for scope in (ANYONE, session_id):
        waiting = NOTICES.get(tx.db, scope)
        NOTICES.change(tx, scope, {key: text for key, text in waiting.items() if key != about})


def take(tx: Transaction, session_id: str, prefix: str) -> list[str]:
    waiting = [*NOTICES.take(tx, ANYONE).values(), *NOTICES.take(tx, session_id).values()]
    return [restored(each) for each in json.loads(to_json(waiting).replace(PREFIX, prefix))]
