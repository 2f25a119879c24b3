"""Digests of what the lent model has read. They never expire, since some hosts keep transcripts for ever."""

import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

from timonel.store.database import Transaction


class Said(NamedTuple):
    times: int
    conversations: int


def add(tx: Transaction, digest: str, session_id: str = "", lesson_ids: Iterable[str] = ()) -> None:
    tx.db.executemany(
        "REPLACE INTO readings (digest, lesson_id, session_id) VALUES (?, ?, ?)",
        [(digest, lesson_id, session_id) for lesson_id in ("", *lesson_ids)],
    )


def digests(db: sqlite3.Connection) -> set[str]:
    return {row["digest"] for row in db.execute("SELECT digest FROM readings WHERE lesson_id = ''")}


def said(db: sqlite3.Connection) -> dict[str, Said]:
    """Returns how often each lesson was taught, by its id and with the most repeated first."""
    rows = db.execute(
        "SELECT lesson_id, count(*), count(DISTINCT session_id) FROM readings WHERE lesson_id != ''"
        " GROUP BY lesson_id ORDER BY 2 DESC, 3 DESC, 1"
    )
    return {lesson_id: Said(times, conversations) for lesson_id, times, conversations in rows}
