"""What audits have learned, here and in the team, and the blocked writes that wait to be mended."""

import json
import sqlite3
from collections.abc import Iterator
from dataclasses import asdict, astuple
from datetime import datetime

from timonel.store.database import Transaction
from timonel.util.clock import from_stamp, to_stamp
from timonel.util.immutable import immutable
from timonel.util.text import digest, to_json

_COLUMNS = "standard, kind, project, path, bad, good"


@immutable
class Observation:
    standard: str
    kind: str  # "pair", a blocked line and its mended form, or "warn"
    project: str
    path: str
    bad: str
    good: str = ""


@immutable
class BlockedWrite:
    """A refused write, kept until its mended form comes and the two make an observation."""

    session_id: str
    file: str  # a digest of its full path
    standard: str
    project: str
    path: str
    line: int | None
    bad: str
    line_hashes: list[str]  # of the lines that the write would have added


def add(tx: Transaction, seen: Observation, member: str = "", at: datetime | None = None) -> bool:
    """False if it was known already. With no `member`, it is this machine's."""
    added = tx.db.execute(
        f"INSERT OR IGNORE INTO observations (id, {_COLUMNS}, member, created_at)"
        " VALUES (:id, :standard, :kind, :project, :path, :bad, :good, :member, :at)",
        asdict(seen) | {"id": digest(*astuple(seen)), "member": member, "at": to_stamp(at or tx.now)},
    )
    return bool(added.rowcount)


def of_standard(db: sqlite3.Connection, standard: str, limit: int) -> list[Observation]:
    """Returns the whole team's observations, first those that have a mended form."""
    rows = db.execute(
        f"SELECT {_COLUMNS} FROM observations WHERE standard = ? ORDER BY good = '', created_at DESC LIMIT ?",
        (standard, limit),
    )
    return [Observation(**row) for row in rows]


def own(db: sqlite3.Connection) -> Iterator[tuple[Observation, datetime]]:
    """Yields this machine's observations, first those that have a mended form."""
    query = f"SELECT created_at, {_COLUMNS} FROM observations WHERE member = ''"
    for stamp, *fields in db.execute(f"{query} ORDER BY good = '', created_at DESC, id"):
        yield Observation(*fields), from_stamp(stamp)


def forget_teammates(tx: Transaction) -> None:
    tx.db.execute("DELETE FROM observations WHERE member != ''")


def add_blocked(tx: Transaction, blocked: BlockedWrite) -> None:
    tx.db.execute(
        "REPLACE INTO blocked_writes (session_id, file, standard, project, path, line, bad, line_hashes,"
        " created_at) VALUES (:session_id, :file, :standard, :project, :path, :line, :bad, :hashes, :at)",
        vars(blocked) | {"hashes": to_json(blocked.line_hashes), "at": tx.stamp},
    )


def blocked_since(db: sqlite3.Connection, session_id: str, since: datetime) -> list[BlockedWrite]:
    rows = db.execute(
        "SELECT session_id, file, standard, project, path, line, bad, line_hashes FROM blocked_writes"
        " WHERE session_id = ? AND created_at > ?",
        (session_id, to_stamp(since)),
    )
    return [BlockedWrite(**{**row, "line_hashes": json.loads(row["line_hashes"])}) for row in rows]


def forget_blocked(tx: Transaction, blocked: BlockedWrite) -> None:
    tx.db.execute(
        "DELETE FROM blocked_writes WHERE session_id = :session_id AND file = :file AND standard = :standard",
        vars(blocked),
    )
