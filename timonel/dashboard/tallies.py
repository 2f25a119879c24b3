"""Summaries that cost the same however long the record is: the daily counts say where to look."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date, timedelta
from itertools import groupby

from timonel.store import history
from timonel.store.database import Database
from timonel.store.history import DailyCount, LoggedEvent

DAYS = 30


@dataclass(frozen=True)
class Usage:
    """How often each standard fired, and was waived."""

    fired: Counter[str] = field(default_factory=Counter)
    waived: Counter[str] = field(default_factory=Counter)


def first_day(today: date) -> date:
    return today - timedelta(days=DAYS - 1)


def usage(db: Database, today: date) -> Usage:
    def by_standard(kind: str) -> Counter[str]:
        totals: Counter[str] = Counter()
        for row in history.counts(db, first_day(today), kind):
            totals[row.subject] += row.total
        return totals

    return Usage(by_standard("finding_raised"), by_standard("finding_waived"))


def newest(db: Database, counts: Iterable[DailyCount], limit: int) -> list[LoggedEvent]:
    """The last of the events that these rows count, newest first.

    Events are indexed by kind and subject together, so each pair is asked for by itself, and for no more
    events than it is known to have.
    """
    known: Counter[tuple[str, str, str]] = Counter()
    for _, rows in groupby(sorted(counts, key=lambda row: row.day, reverse=True), key=lambda row: row.day):
        known.update({(row.kind, row.subject, row.outcome): row.total for row in rows})
        if known.total() >= limit:
            break
    entries = [
        entry
        for (kind, subject, outcome), total in known.items()
        for entry in history.latest(db, min(total, limit), kind=kind, subject=subject, to_state=outcome)
    ]
    return sorted(entries, key=lambda entry: entry.id, reverse=True)[:limit]
