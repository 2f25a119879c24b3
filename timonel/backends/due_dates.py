"""The due date in a card's text, however it is marked and spelled."""

import re
from datetime import date, datetime, time
from typing import NamedTuple

from timonel.util.dates import possible_dates
from timonel.util.text import one_line
from timonel.util.translatable import gettext

Due = date | datetime

_WORD = r"[^\W\d]{3,10}"
_DATE = (
    r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}(?!\d)|\d{8}(?!\d)"
    rf"|\d{{1,2}}(?:st|nd|rd|th)?(?: de |[ -]){_WORD}\.?(?: de |,? |-)\d{{4}}"
    rf"|{_WORD}\.? \d{{1,2}}(?:st|nd|rd|th)?,? \d{{4}}"
)
_TIME = r"\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m\b|Z|[+-]\d\d:?\d\d)?"
_MARK = r"[📅📆🗓]\ufe0f? *(?:\[\[)?|@\{ *|@due\(|[\[(]?(?<![\w-])due::? *"
# After "due: " only a digit starts a date: "payment due: ask Ana" is prose, and "due:soon" is a slip.
_OTHER = r"(?:(?<!due: )|(?=\d))[^\s\]})]+"
_MARKED = re.compile(
    rf"(?i)(?:{_MARK})(?:(?P<date>{_DATE})(?:[T ](?P<time>{_TIME}))?|(?P<other>{_OTHER})) ?(?:\]\]|[\]}})])?"
)
_KANBAN_TIME = re.compile(rf"(?i)@@\{{({_TIME})\}}")


class BadDate(NamedTuple):
    typed: str
    is_ambiguous: bool

    def about(self, title: str) -> str:
        sentence = (
            gettext('"{title}" has an ambiguous due date, {typed} (write it as YYYY-MM-DD)')
            if self.is_ambiguous
            else gettext('"{title}" has an unreadable due date, {typed} (write it as YYYY-MM-DD)')
        )
        return sentence.format(title=one_line(title, 60), typed=self.typed[:30])


def take_due_date(text: str) -> tuple[Due | None, str, BadDate | None]:
    """The due date, the text without it, and what is wrong with it if it cannot be read."""
    hour = _KANBAN_TIME.search(text)
    text = _KANBAN_TIME.sub("", text)
    # A calendar that opens a title, with no date after it, is a decoration.
    marks = [mark for mark in _MARKED.finditer(text) if mark["date"] or mark.start() > 0]
    if not marks:
        return None, text, None
    mark = next((mark for mark in marks if mark["date"]), marks[0])
    rest = f"{text[: mark.start()]} {text[mark.end() :]}"
    typed, typed_time = mark["date"] or mark["other"], mark["time"] or (hour and hour[1])
    try:
        days = possible_dates(typed)
        if len(days) == 1:
            day = days.pop()
            return datetime.combine(day, _time(typed_time)) if typed_time else day, rest, None
    except ValueError:
        days = set()
    return None, rest, BadDate(typed, bool(days))


def _time(typed: str) -> time:
    typed = typed.upper().replace(" ", "")
    if typed.endswith("M"):
        return datetime.strptime(typed, "%I:%M:%S%p" if typed.count(":") == 2 else "%I:%M%p").time()
    return time.fromisoformat(typed if typed[2] == ":" else f"0{typed}")
