"""Observations and daily counts. Each member writes one file, on a branch apart from the notes."""

import sqlite3
from collections import Counter
from collections.abc import Collection, Mapping
from datetime import date, datetime, timedelta
from typing import Annotated, Literal

from pydantic import AfterValidator, AwareDatetime, Field, ValidationError

from timonel.store import history, marks
from timonel.store.database import Transaction
from timonel.team.state import Record
from timonel.util.clock import from_stamp, to_stamp
from timonel.util.scrub import scrub
from timonel.util.text import digest, printable

DAYS = 90
PER_STANDARD = 20
MAX_OBSERVATIONS = 1000
MAX_COUNTS = 20_000
MAX_FILE_BYTES = 20_000_000
IMPORTED = "team activity"  # the mark that says which files the tables hold
_MAX_TEXT = 1000

Text = Annotated[str, AfterValidator(lambda text: printable(text[:_MAX_TEXT]))]


class Observation(Record):
    standard: Text
    kind: Literal["pair", "warn"]
    project: Text
    path: Text
    bad: Text
    good: Text
    at: AwareDatetime


class Count(Record):
    day: date
    standard: Text
    outcome: Literal["BLOCK", "WARN", "waived"]
    total: int = Field(gt=0, lt=2**31)


class Activity(Record):
    observations: list[Observation] = Field(default=[], max_length=MAX_OBSERVATIONS)
    counts: list[Count] = Field(default=[], max_length=MAX_COUNTS)


def path_of(member_id: str) -> str:
    return f"{member_id}.json"


def my_file(
    db: sqlite3.Connection, today: date, shared: Collection[str], private_until: Mapping[str, datetime]
) -> bytes | None:
    """Only what concerns the `shared` standards. None when that is nothing."""
    activity = Activity(
        observations=_observations(db, shared, private_until),
        counts=_counts(db, today, shared, private_until),
    )
    return f"{activity.model_dump_json(indent=1)}\n".encode() if activity != Activity() else None


def parse(content: bytes) -> Activity:
    """A teammate's broken file is an empty one."""
    try:
        return Activity.model_validate_json(content)
    except ValidationError:
        return Activity()


def replace_teammates(tx: Transaction, teammates: Mapping[str, Activity], version: str | None) -> None:
    tx.db.execute("DELETE FROM team_counts")
    tx.db.execute("DELETE FROM observations WHERE member != ''")
    for member, activity in teammates.items():
        counts = [
            (str(each.day), member, each.standard, each.outcome, each.total) for each in activity.counts
        ]
        tx.db.executemany("REPLACE INTO team_counts VALUES (?, ?, ?, ?, ?)", counts)
        for each in activity.observations:
            values = (each.standard, each.kind, each.project, each.path, each.bad, each.good)
            at = min(
                max(each.at, tx.now - timedelta(days=36_500)), tx.now
            )  # a wrong clock must not rank first
            row = (digest(*values), *values, member, to_stamp(at))
            tx.db.execute("INSERT OR IGNORE INTO observations VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
    marks.put(tx, marks.EVERYWHERE, IMPORTED, version)


def _observations(
    db: sqlite3.Connection, shared: Collection[str], private_until: Mapping[str, datetime]
) -> list[Observation]:
    taken: Counter[str] = Counter()
    found: list[Observation] = []
    for row in db.execute(
        "SELECT * FROM observations WHERE member = '' ORDER BY good = '', created_at DESC, id"
    ):
        standard, at = row["standard"], from_stamp(row["created_at"])
        is_shared = standard in shared and (standard not in private_until or at > private_until[standard])
        if is_shared and taken[standard] < PER_STANDARD and len(found) < MAX_OBSERVATIONS:
            taken[standard] += 1
            texts = {name: scrub(row[name]) for name in ("project", "path", "bad", "good")}
            found.append(Observation(standard=standard, kind=row["kind"], at=at, **texts))
    return found


def _counts(
    db: sqlite3.Connection, today: date, shared: Collection[str], private_until: Mapping[str, datetime]
) -> list[Count]:
    totals: Counter[tuple[date, str, str]] = Counter()
    for kind in ("finding_raised", "finding_waived"):
        for row in history.counts(db, today - timedelta(days=DAYS), kind):
            outcome = "waived" if kind == "finding_waived" else row.outcome
            was_private = row.subject in private_until and row.day <= private_until[row.subject].date()
            if row.subject in shared and not was_private and outcome in ("BLOCK", "WARN", "waived"):
                totals[row.day, row.subject, outcome] += row.total
    return [
        Count.model_validate({"day": day, "standard": standard, "outcome": outcome, "total": total})
        for (day, standard, outcome), total in sorted(totals.items())[-MAX_COUNTS:]
    ]
