"""Small JSON values that processes share. A scope is a conversation's id, or EVERYWHERE."""

import json
import sqlite3
from typing import Any

from timonel.store.database import Transaction
from timonel.util.text import to_json

EVERYWHERE = ""

# The marks of a conversation that one feature leaves for another.
OPEN_TURN = "open turn"  # while hooks hold a turn open: the reply of the run that they made for it
BRIEFED = "briefed"  # what the model has already been sent
RULE_WANTED = "rule wanted"  # a request to the model, for the next brief
REMOTE = "remote"  # the conversation's tools act on another machine


def get(db: sqlite3.Connection, scope: str, name: str) -> Any:
    row = db.execute("SELECT value FROM marks WHERE scope = ? AND name = ?", (scope, name)).fetchone()
    return json.loads(row["value"]) if row else None


def put(tx: Transaction, scope: str, name: str, value: Any) -> None:
    """None removes the mark."""
    if value is None:
        tx.db.execute("DELETE FROM marks WHERE scope = ? AND name = ?", (scope, name))
    else:
        tx.db.execute("REPLACE INTO marks VALUES (?, ?, ?, ?)", (scope, name, to_json(value), tx.stamp))


def changes(tx: Transaction, scope: str, name: str, value: Any) -> bool:
    """Set the mark, and say whether that is news. This is how things get said once."""
    changed: bool = get(tx.db, scope, name) != value
    if changed:
        put(tx, scope, name, value)
    return changed
