"""What is known of each conversation."""

import sqlite3
from dataclasses import dataclass
from pathlib import Path

from timonel.store.database import Transaction


@dataclass(frozen=True)
class Conversation:
    id: str
    sender: str = ""
    topic: str = ""
    project: str = ""
    host: str = ""  # empty unless a host's hooks have reported the conversation
    folder: Path | None = None
    turns: int = 0


def get(db: sqlite3.Connection, session_id: str) -> Conversation:
    """An unknown conversation is an empty one."""
    row = db.execute(
        "SELECT sender, topic, project, host, folder, turns FROM sessions WHERE id = ?", (session_id,)
    ).fetchone()
    if not row:
        return Conversation(session_id)
    sender, topic, project, host = (row[name] or "" for name in ("sender", "topic", "project", "host"))
    folder = Path(row["folder"]) if row["folder"] else None
    return Conversation(session_id, sender, topic, project, host, folder, row["turns"])


def project_of(db: sqlite3.Connection, session_id: str) -> str:
    row = db.execute("SELECT project FROM sessions WHERE id = ?", (session_id,)).fetchone()
    return row["project"] or "" if row else ""


def count_turn(tx: Transaction, conversation: Conversation) -> None:
    tx.db.execute(
        """
        INSERT INTO sessions (id, sender, topic, project, host, folder, turns, created_at, seen_at)
        VALUES (?, ?, ?, ?, ?, ?, 1, ?, ?)
        ON CONFLICT DO UPDATE SET sender = excluded.sender, topic = excluded.topic,
            project = excluded.project, host = excluded.host, folder = excluded.folder, turns = turns + 1,
            seen_at = excluded.seen_at
        """,
        (
            *(
                conversation.id,
                conversation.sender,
                conversation.topic,
                conversation.project,
                conversation.host,
            ),
            *(conversation.folder and str(conversation.folder), tx.stamp, tx.stamp),
        ),
    )


def set_project(tx: Transaction, session_id: str, project: str) -> None:
    tx.db.execute(
        "INSERT INTO sessions (id, project, created_at, seen_at) VALUES (?, ?, ?, ?)"
        " ON CONFLICT DO UPDATE SET project = excluded.project",
        (session_id, project, tx.stamp, tx.stamp),
    )
