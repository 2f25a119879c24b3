"""A date, as people write one in English, Spanish or Portuguese."""

import re
from datetime import date

from timonel.util.text import fold

_MONTH_NAMES = ("jan ene", "feb fev", "mar", "apr abr", "may mai", "jun", "jul", "aug ago", "sep set")
_MONTHS = {
    name: number
    for number, names in enumerate((*_MONTH_NAMES, "oct out", "nov", "dec dic dez"), start=1)
    for name in names.split()
}
_TIME = re.compile(r"[t\s,]\s*\d{1,2}:\d\d.*")


def read_date(typed: str) -> date | None:
    """Returns None if the text is no date, or is ambiguous."""
    days = possible_dates(typed)
    return days.pop() if len(days) == 1 else None


def possible_dates(typed: str) -> set[date]:
    """Every day that the text can mean: 01/02/2026 has two."""
    text = _TIME.sub("", fold(typed[:80]))
    numbers = re.findall(r"[0-9]+", text)
    # The last name, because a weekday comes first and "martes" starts like March.
    months = [_MONTHS[word[:3]] for word in re.findall(r"[a-z]{3,}", text) if word[:3] in _MONTHS]
    return {day for parts in _readings(numbers, months[-1:]) if (day := _valid(*parts))}


def _readings(numbers: list[str], named_month: list[int]) -> list[tuple[int, int, int]]:
    """Each (year, month, day) that the parts could mean."""
    match numbers, named_month:
        case [first, second], [month]:
            return [(int(first), month, int(second)), (int(second), month, int(first))]
        case [year, first, second], [] if len(year) == 4:
            return [(int(year), int(first), int(second))]
        case [first, second, year], []:
            return [(int(year), int(first), int(second)), (int(year), int(second), int(first))]
        case [digits], [] if len(digits) == 8:
            return [(int(digits[:4]), int(digits[4:6]), int(digits[6:]))]
    return []


def _valid(year: int, month: int, day: int) -> date | None:
    try:
        return date(year, month, day) if year >= 1000 else None
    except (ValueError, OverflowError):
        return None
