"""Small typed values that processes share, kept as JSON in `marks`. state.py declares each one."""

import json
import sqlite3
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Generic, Self, TypeVar

from timonel.store.database import Transaction
from timonel.util.clock import to_stamp

T = TypeVar("T")

HOME = ""  # in place of a conversation's id


@dataclass(frozen=True)
class ConversationValue(Generic[T]):
    """One value in each conversation. `T` is anything that comes back from JSON as it went in."""

    name: str  # as it is stored, so it must never change
    default: T  # what a missing row means. Setting it removes the row

    def about(self, subject: str) -> Self:
        """One of a family of values, such as one for each gate."""
        return replace(self, name=self.name + subject)

    def get(self, db: sqlite3.Connection, session_id: str) -> T:
        row = db.execute(
            "SELECT value FROM marks WHERE scope = ? AND name = ?", (session_id, self.name)
        ).fetchone()
        value: T = json.loads(row["value"]) if row else self.default
        return value

    def set(self, tx: Transaction, session_id: str, value: T) -> None:
        if value == self.default:
            tx.db.execute("DELETE FROM marks WHERE scope = ? AND name = ?", (session_id, self.name))
        else:  # as ASCII, because a file's name need not be valid text
            tx.db.execute(
                "REPLACE INTO marks (scope, name, value, updated_at) VALUES (?, ?, ?, ?)",
                (session_id, self.name, json.dumps(value), tx.stamp),
            )

    def clear(self, tx: Transaction, session_id: str) -> None:
        self.set(tx, session_id, self.default)

    def change(self, tx: Transaction, session_id: str, value: T) -> bool:
        """Set it, and say whether that is news. This is how things get said once."""
        is_news = self.get(tx.db, session_id) != value
        if is_news:
            self.set(tx, session_id, value)
        return is_news

    def expire(self, tx: Transaction, before: datetime) -> None:
        """In every conversation."""
        tx.db.execute("DELETE FROM marks WHERE name = ? AND updated_at < ?", (self.name, to_stamp(before)))

    def take(self, tx: Transaction, session_id: str) -> T:
        value = self.get(tx.db, session_id)
        if value != self.default:
            self.clear(tx, session_id)
        return value


@dataclass(frozen=True)
class HomeValue(Generic[T]):
    """One value for every conversation and process of a home."""

    name: str
    default: T

    def about(self, subject: str) -> Self:
        return replace(self, name=self.name + subject)

    def get(self, db: sqlite3.Connection) -> T:
        return ConversationValue(self.name, self.default).get(db, HOME)

    def set(self, tx: Transaction, value: T) -> None:
        ConversationValue(self.name, self.default).set(tx, HOME, value)
