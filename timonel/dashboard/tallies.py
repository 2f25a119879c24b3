"""How often each standard fired, and was overridden."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import date, timedelta

from timonel.store import findings
from timonel.store.database import Database

DAYS = 30


@dataclass(frozen=True)
class Usage:
    fired: Counter[str] = field(default_factory=Counter)
    waived: Counter[str] = field(default_factory=Counter)


def usage(db: Database, today: date) -> Usage:
    found = Usage()
    for row in findings.by_day(db, findings.Filter(today - timedelta(days=DAYS - 1))):
        found.fired[row.lesson] += row.total
        if row.outcome in findings.OVERRIDING and not row.is_repeat:
            found.waived[row.lesson] += row.total
    return found
