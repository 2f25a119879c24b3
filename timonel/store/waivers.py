"""The findings that a person has waived, by their fingerprints."""

import sqlite3
from collections.abc import Iterable
from datetime import datetime

from timonel.store.database import Transaction
from timonel.util.clock import to_stamp


def add(tx: Transaction, fingerprint: str, standard: str, project: str, actor: str, reason: str) -> None:
    tx.db.execute(
        "REPLACE INTO waivers (fingerprint, standard, project, actor, reason, created_at)"
        " VALUES (?, ?, ?, ?, ?, ?)",
        (fingerprint, standard, project, actor, reason, tx.stamp),
    )


def remove(tx: Transaction, fingerprint: str) -> None:
    tx.db.execute("DELETE FROM waivers WHERE fingerprint = ?", (fingerprint,))


def stamps(db: sqlite3.Connection, standards: Iterable[str]) -> dict[str, str]:
    """When each waiver of these standards was given."""
    query = "SELECT fingerprint, created_at FROM waivers WHERE standard = ?"
    return {key: stamp for standard in standards for key, stamp in db.execute(query, (standard,))}


def given_since(db: sqlite3.Connection, fingerprint: str, moment: datetime) -> bool:
    query = "SELECT 1 FROM waivers WHERE fingerprint = ? AND created_at >= ?"
    return db.execute(query, (fingerprint, to_stamp(moment))).fetchone() is not None
