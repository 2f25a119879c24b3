"""Findings by standard and day."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date

_LEVELS = 4


@dataclass(frozen=True)
class Row:
    standard: str
    by_day: Counter[date]


@dataclass(frozen=True)
class HeatMap:
    days: Sequence[date]
    rows: list[Row]
    peak: int

    def level(self, total: int) -> int:
        """By the square root, so that one bad day does not wash out the rest."""
        return math.ceil(_LEVELS * math.sqrt(total / max(self.peak, _LEVELS**2)))


def heat_map(findings: Iterable[tuple[str, date, int]], days: Sequence[date]) -> HeatMap:
    by_standard: defaultdict[str, Counter[date]] = defaultdict(Counter)
    for standard, day, total in findings:
        if day >= days[0] and total > 0:
            by_standard[standard][min(day, days[-1])] += total  # a teammate may already be in tomorrow
    rows = [Row(*item) for item in sorted(by_standard.items(), key=lambda item: (-item[1].total(), item[0]))]
    return HeatMap(days, rows, max((max(row.by_day.values()) for row in rows), default=0))
