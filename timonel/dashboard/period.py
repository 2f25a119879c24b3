"""The local days that a page covers."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from timonel.store.findings import Filter

LENGTHS = {"day": 1, "week": 7, "month": 30}
USUAL = "month"


@dataclass(frozen=True)
class Period:
    name: str  # empty for a day that was given by its date
    days: list[date]
    now: datetime

    @property
    def filter(self) -> Filter:
        return Filter(self.days[0], self.days[-1])


def period_of(typed: str, now: datetime) -> Period:
    """By its name, or one day by its date."""
    with suppress(ValueError):
        if date(2000, 1, 1) <= (day := date.fromisoformat(typed)) <= now.date():
            return Period("", [day], now)
    name = typed if typed in LENGTHS else USUAL
    return Period(name, [now.date() - timedelta(days=age) for age in reversed(range(LENGTHS[name]))], now)
