"""The local days that a page covers."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from timonel.store.findings import Wanted

LENGTHS = {"day": 1, "week": 7, "month": 30}
USUAL = "month"


@dataclass(frozen=True)
class Period:
    name: str  # empty for a day that was given by its date
    days: list[date]
    now: datetime

    @property
    def wanted(self) -> Wanted:
        return Wanted(self._start_of(self.days[0]), self._start_of(self.days[-1] + timedelta(days=1)))

    def _start_of(self, day: date) -> datetime:
        """The clock gives only today's offset. The system's zone knows that of any day."""
        is_systems_zone = self.now.utcoffset() == self.now.astimezone().utcoffset()
        start = datetime.combine(day, time())
        return start.astimezone() if is_systems_zone else start.replace(tzinfo=self.now.tzinfo)


def period_of(typed: str, now: datetime) -> Period:
    """By its name, or one day by its date."""
    with suppress(ValueError):
        if date(2000, 1, 1) <= (day := date.fromisoformat(typed)) <= now.date():
            return Period("", [day], now)
    name = typed if typed in LENGTHS else USUAL
    return Period(name, [now.date() - timedelta(days=age) for age in reversed(range(LENGTHS[name]))], now)
