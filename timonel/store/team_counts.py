"""Teammates' findings, by their local day."""

import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

from timonel.store.database import Transaction


@dataclass(frozen=True)
class TeamCount:
    member: str
    day: date
    standard: str
    outcome: str  # BLOCK, WARN or waived
    total: int


def replace_all(tx: Transaction, counts: Iterable[TeamCount]) -> None:
    tx.db.execute("DELETE FROM team_counts")
    tx.db.executemany(
        "REPLACE INTO team_counts (member, day, standard, outcome, total)"
        " VALUES (:member, :day, :standard, :outcome, :total)",
        (vars(each) | {"day": each.day.isoformat()} for each in counts),
    )


def since(db: sqlite3.Connection, day: date) -> list[TeamCount]:
    rows = db.execute(
        "SELECT member, day, standard, outcome, total FROM team_counts WHERE day >= ?", (day.isoformat(),)
    )
    return [TeamCount(**{**row, "day": date.fromisoformat(row["day"])}) for row in rows]
