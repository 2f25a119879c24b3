"""What the user typed lately."""

import sqlite3
from datetime import datetime

from timonel.store.database import Transaction
from timonel.util.clock import to_stamp

_MAX_READ = 50


def add(tx: Transaction, session_id: str, project: str, text: str, kept: int) -> None:
    """Only the conversation's last `kept` messages stay."""
    tx.db.execute(
        "INSERT INTO user_messages (session_id, project, text, created_at) VALUES (?, ?, ?, ?)",
        (session_id, project, text, tx.stamp),
    )
    tx.db.execute(
        "DELETE FROM user_messages WHERE id IN"
        " (SELECT id FROM user_messages WHERE session_id = ? ORDER BY id DESC LIMIT -1 OFFSET ?)",
        (session_id, kept),
    )


def forget(tx: Transaction, before: datetime) -> None:
    tx.db.execute("DELETE FROM user_messages WHERE created_at < ?", (to_stamp(before),))


def forget_those_with(tx: Transaction, words: str) -> None:
    tx.db.execute("DELETE FROM user_messages WHERE instr(text, ?)", (words,))


def of_conversation(db: sqlite3.Connection, session_id: str, since: datetime) -> list[str]:
    """Newest first."""
    return _latest(db, "session_id", session_id, since)


def of_project(db: sqlite3.Connection, project: str, since: datetime) -> list[str]:
    return _latest(db, "project", project, since)


def _latest(db: sqlite3.Connection, column: str, value: str, since: datetime) -> list[str]:
    rows = db.execute(
        f"SELECT text FROM user_messages WHERE {column} = ? AND created_at >= ? ORDER BY id DESC LIMIT ?",
        (value, to_stamp(since), _MAX_READ),
    )
    return [row["text"] for row in rows]
