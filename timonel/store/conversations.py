"""What is known of each conversation."""

import sqlite3
from datetime import datetime
from pathlib import Path

from timonel.store.database import Transaction
from timonel.util.clock import from_stamp
from timonel.util.immutable import immutable

_RECENT_EVENTS = 1000


@immutable
class Conversation:
    id: str
    sender: str = ""
    topic: str = ""
    project: str = ""
    host: str = ""  # empty unless a host's hooks have reported the conversation
    folder: Path | None = None
    turns: int = 0

    @property
    def is_chat(self) -> bool:
        """Whether a chat's member, as "platform:id", started its latest turn."""
        return bool(self.host) and ":" in self.sender


@immutable
class ListedConversation:
    id: str
    topic: str
    project: str
    host: str
    turns: int
    at: datetime | None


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
    return (row and row["project"]) or ""


def has_project(db: sqlite3.Connection, project: str) -> bool:
    """Whether a conversation or a call on record was in it."""
    queries = (
        f"SELECT 1 FROM {table} WHERE project = :name COLLATE NOCASE" for table in ("sessions", "calls")
    )
    return db.execute(f"{' UNION ALL '.join(queries)} LIMIT 1", {"name": project}).fetchone() is not None


def count_turn(tx: Transaction, conversation: Conversation) -> None:
    tx.db.execute(
        """
        INSERT INTO sessions (id, sender, topic, project, host, folder, turns, created_at, seen_at)
        VALUES (:id, :sender, :topic, :project, :host, :folder, 1, :at, :at)
        ON CONFLICT DO UPDATE SET sender = excluded.sender, topic = excluded.topic,
            project = excluded.project, host = excluded.host, folder = excluded.folder, turns = turns + 1,
            seen_at = excluded.seen_at
        """,
        vars(conversation) | {"folder": conversation.folder and str(conversation.folder), "at": tx.stamp},
    )


def set_project(tx: Transaction, session_id: str, project: str) -> None:
    tx.db.execute(
        "INSERT INTO sessions (id, project, created_at, seen_at) VALUES (?, ?, ?, ?)"
        " ON CONFLICT DO UPDATE SET project = excluded.project",
        (session_id, project, tx.stamp, tx.stamp),
    )


def latest(db: sqlite3.Connection, limit: int, offset: int) -> list[ListedConversation]:
    rows = db.execute(
        "SELECT id, topic, project, host, turns, coalesce(seen_at, created_at) AS at FROM sessions"
        " ORDER BY seen_at DESC LIMIT ? OFFSET ?",
        (limit, offset),
    )
    return [_listed(row) for row in rows]


def latest_ungated(db: sqlite3.Connection, limit: int) -> list[ListedConversation]:
    """Returns recent conversations that have events but no row in `sessions`, since no gate ran in them."""
    rows = db.execute(
        """
        SELECT session_id AS id, '' AS topic, project, '' AS host, 0 AS turns, max(created_at) AS at
        FROM (SELECT session_id, project, created_at FROM events ORDER BY id DESC LIMIT ?)
        GROUP BY session_id HAVING session_id != '' AND session_id NOT IN (SELECT id FROM sessions)
        ORDER BY at DESC LIMIT ?
        """,
        (_RECENT_EVENTS, limit),
    )
    return [_listed(row) for row in rows]


def _listed(row: sqlite3.Row) -> ListedConversation:
    topic, project, host = (row[name] or "" for name in ("topic", "project", "host"))
    return ListedConversation(
        row["id"], topic, project, host, row["turns"], from_stamp(row["at"]) if row["at"] else None
    )
