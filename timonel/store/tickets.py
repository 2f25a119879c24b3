"""Short ids, such as `k3f`, by which a person passes a gate or waives a finding."""

import json
import secrets
import sqlite3
from collections.abc import Mapping
from typing import Any, Literal

from timonel.store.database import Transaction
from timonel.store.state import TICKET_WORDING
from timonel.util.catalogue import restored
from timonel.util.immutable import immutable
from timonel.util.scrub import scrub, scrub_value
from timonel.util.text import digest, to_json
from timonel.util.translatable import Translatable

_LETTERS = "abcdefghjkmnpqrstuvwxyz"  # none that looks like a digit
_DIGITS = "23456789"


@immutable
class Ticket:
    kind: Literal["gate", "finding"]
    session_id: str
    project: str
    subject: str  # the gate or the standard
    message: str  # what `why` shows
    detail: Mapping[str, Any]  # exactly what a pass would excuse

    @property
    def fingerprint(self) -> str:
        return digest(self.kind, self.session_id, self.project, self.subject, to_json(self.detail))


def issue(tx: Transaction, ticket: Ticket) -> str:
    """Stores the ticket and returns its id. One that differs only in its message keeps the same id."""
    about = (ticket.kind, ticket.session_id, ticket.project, ticket.subject)
    ticket_id = id_of(tx.db, ticket) or _unused_id(tx.db)
    message = scrub(ticket.message)
    wording = scrub_value(message.recipe) if isinstance(message, Translatable) else None
    TICKET_WORDING.about(ticket_id).set(tx, wording)
    tx.db.execute(
        "REPLACE INTO tickets (id, fingerprint, kind, session_id, project, subject, message, detail,"
        " raised_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (ticket_id, ticket.fingerprint, *about, message, to_json(ticket.detail), tx.stamp),
    )
    return ticket_id


def id_of(db: sqlite3.Connection, ticket: Ticket) -> str | None:
    row = db.execute("SELECT id FROM tickets WHERE fingerprint = ?", (ticket.fingerprint,)).fetchone()
    return row["id"] if row else None


def find(db: sqlite3.Connection, ticket_id: str) -> Ticket | None:
    row = db.execute(
        "SELECT kind, session_id, project, subject, message, detail FROM tickets WHERE id = ?",
        (ticket_id.lower(),),
    ).fetchone()
    if not row:
        return None
    message = restored(TICKET_WORDING.about(ticket_id.lower()).get(db) or row["message"])
    return Ticket(**{**row, "message": message, "detail": json.loads(row["detail"])})


def newest_id(db: sqlite3.Connection, session_id: str | None) -> str | None:
    """Returns the latest ticket's id. In a conversation, a block comes before any later warning."""
    row = db.execute(
        "SELECT id, json_extract(detail, '$.warning') IS NOT NULL AS warns FROM tickets"
        " WHERE session_id = coalesce(:session, session_id)"
        " ORDER BY warns AND :session IS NOT NULL, raised_at DESC, warns LIMIT 1",
        {"session": session_id},
    ).fetchone()
    return row["id"] if row else None


def _unused_id(db: sqlite3.Connection) -> str:
    """A digit in second place keeps ids from spelling words. They grow only when short ones run out."""
    ticket_id = secrets.choice(_LETTERS) + secrets.choice(_DIGITS) + secrets.choice(_LETTERS)
    while db.execute("SELECT 1 FROM tickets WHERE id = ?", (ticket_id,)).fetchone():
        ticket_id += secrets.choice(_LETTERS)
    return ticket_id
