"""The due date in a card's text, however it is written, and Obsidian Kanban's settings for dates."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, time
from pathlib import Path
from typing import Any, NamedTuple, Self

from timonel.util.dates import possible_dates, read_date
from timonel.util.errors import TimonelError
from timonel.util.files import read_text, upwards
from timonel.util.immutable import immutable
from timonel.util.text import one_line
from timonel.util.translatable import gettext

Due = date | datetime

_WORD = r"[^\W\d]{3,10}"
_DAY = r"\d{1,2}(?:st|nd|rd|th|º)?(?: de | of |[ -])"
_DATE = (
    r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}(?!\d)|\d{8}(?!\d)"
    rf"|{_DAY}{_WORD}\.?(?: del? |,? |-)\d{{4}}|{_WORD}\.? \d{{1,2}}(?:st|nd|rd|th)?,? \d{{4}}"
)
_CLOCK = r"\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap](?:m\b|\. ?m\b\.?))?"
_TIME = rf"T?{_CLOCK}(?: ?[-–] ?{_CLOCK}|Z|[+-]\d\d:?\d\d)?"
_MONTH = (
    r"(?:jan(?:uary|eiro)?|ene(?:ro)?|fe[bv](?:ruary|rero|ereiro)?|mar(?:ch|zo|[çc]o)?|a[pb]r(?:il)?|ma[yi]o?"
    r"|jun(?:e|[ih]o)?|jul(?:y|[ih]o)?|aug(?:ust)?|ago(?:sto)?|sept?(?:ember|iembre)?|set(?:embro)?"
    r"|o[cu]t(?:ober|ubr[eo])?|nov(?:ember|iembre|embro)?|dec(?:ember)?|dic(?:iembre)?|dez(?:embro)?)\b"
)
_WEEKDAY = (
    r"(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day|mon|tue|wed|thu|fri|sat|sun|lunes|martes|mi[eé]rcoles"
    r"|jueves|viernes|s[aá]bado|domingo|(?:segunda|ter[çc]a|quarta|quinta|sexta)(?:-feira)?)\b"
)
_DUE_WORD = (
    r"due(?:[ _-]?date)?|deadline|target date|no later than|venc(?:e|en|em|imiento|imento)"
    r"|p[lr]azo(?: final)?|(?:fecha|data)[ _-](?:de )?(?:l[ií]mite|tope|vencimi?ento|entrega)"
    r"|a m[aá]s tardar|(?:entrega|l[ií]mite|hasta|para|at[eé]|by)(?=\**:)"
)
_LINK_WORD = r"(?:(?:is|on|by|es|el|é|em|no|dia|d[ií]a|até) ){0,3}"
_DUE_LABEL = rf"(?<![\w/#-])[*_]{{0,2}}@?(?:{_DUE_WORD})(?![^\W_])[*_]{{0,2}}"
# A sign, or a word joined to its value, always marks a date: "due:soon" is a slip.
_SIGN = (
    rf"[📅📆🗓]\ufe0f? *(?:{_DUE_LABEL}:? *)?(?:\[\[)?|@\{{ *|@(?:due|deadline)\("
    r"|[\[(]?(?<![\w-])due(?::: *|:(?![ *]))"
)
# A word and a space may be prose: "payment due: ask Ana", "due to the outage".
_WORDS = rf"[\[(]?{_DUE_LABEL}(?: ?(?P<colon>::?|=)[*_]{{0,2}} *| [-–—] | +){_LINK_WORD}(?:\[\[|[<`])?"
# These often start a range, so they mark a date only at the end of a title.
_PREPOSITION = rf"\b(?:by|para el|até(?: o dia)?) (?=(?:{_DATE})[.)]?(?: #\S+)* *$)"
# What was meant as a date, though it names no one day.
_VAGUE = (
    rf"\d{{1,4}}[-/]\d[^\s\]}})]*|{_DAY}{_MONTH}|{_MONTH}\.? \d{{1,4}}\b"
    rf"|(?:{_WEEKDAY}|tomorrow|ma[ñn]ana|amanh[ãa]|next \w+)(?(colon)|(?=[.)]? *$))"
    rf"|(?(colon)(?:\d[^\s\]}})]*|{_MONTH}|(?:today|hoy|hoje)\b)|(?!))"
)
_MARKED = (  # compiled on first use, since that takes long and a project may have no board
    rf"(?im)(?:(?P<sign>{_SIGN})|{_WORDS}|{_PREPOSITION})"
    rf"(?:(?:{_WEEKDAY},? )?(?P<date>{_DATE})(?: {_WEEKDAY}(?=[ \d:]*>))?"
    rf"(?:(?:(?=T)|,? (?:at |a las |às )?)(?P<time>{_TIME}))?|(?P<other>(?(sign)[^\s\]}})]+|(?:{_VAGUE}))))"
    r"(?: ?(?:\]\]|[\]})])|[>`]|\*\*)?"
)
_OBSIDIANS_FILES = ("daily-notes.json", "plugins/obsidian-kanban/data.json")
_KANBAN_TIME = re.compile(rf"(?i)@@\{{({_TIME})\}}")

_MAX_BYTES = 200_000
_KEYS = ("date-format", "date-trigger", "time-trigger")
_IN_FRONT_MATTER = re.compile(rf"""(?m)^({"|".join(_KEYS)}): *(["']?)(.{{1,80}}?)\2 *$""")
_AT_THE_END = re.compile(r"%% kanban:settings\s*```\w*\s*(\{.*\})\s*```")
# The tokens of Moment.js, in which the plugin's formats are written.
_TOKEN = re.compile(r"\[[^\]]*\]|YYYY|YY|M{1,4}|Do|DD?|d{2,4}|.")
_NAME = r"[^\W\d][\w-]*\.?"
_PATTERNS = {
    "YYYY": r"(\d{4})",
    "YY": r"(\d\d)",
    **dict.fromkeys(("MMMM", "MMM"), f"({_NAME})"),
    **dict.fromkeys(("MM", "M", "DD", "D"), r"(\d\d?)"),
    "Do": r"(\d\d?)[^\s\d,/-]{0,2}",
    **dict.fromkeys(("dddd", "ddd", "dd"), f"({_NAME})"),
}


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
    found = [each for each in re.finditer(_MARKED, text) if each["date"] or each.start() > 0]
    if not found:
        return None, text, None
    due = min(found, key=lambda each: (not each["date"], not each["sign"]))
    rest = f"{text[: due.start()]} {text[due.end() :]}"
    typed, typed_time = due["date"] or due["other"], due["time"] or (hour and hour[1])
    try:
        days = possible_dates(typed)
        if len(days) == 1:
            day = days.pop()
            return datetime.combine(day, _time(typed_time)) if typed_time else day, rest, None
    except ValueError:
        days = set()
    return None, rest, BadDate(typed, bool(days))


def due_date_starts(text: str) -> list[int]:
    marks = re.finditer(_MARKED, text)
    return [it.start() for it in marks if it["date"] and text[it.start() - 1].isspace()]


def is_due_date(text: str) -> bool:
    """Whether the text is a due date and nothing else, as a field under a card is."""
    return re.fullmatch(_MARKED, text[:200].rstrip(". ")) is not None


def _time(typed: str) -> time:
    """Of a range, its start. A dash opens an offset in ISO's full form, or if no later time follows it."""
    typed = re.sub(r"\.(?!\d)", "", typed.upper())
    start, _, end = typed.replace(" ", "").replace("–", "-").partition("-")
    is_full = start.startswith("T") or start.count(":") > 1 or ":" not in end
    if re.search(r"\d-(?:0\d|1[0-2]):?\d\d$", typed) and (is_full or end < start.zfill(5)):
        return _clock(typed)
    if end.endswith("M") and not start.endswith("M"):  # 2:00-3:00 pm, or 11:00-1:00 pm
        halves = _clock(f"{start}AM"), _clock(f"{start}PM")
        return max((it for it in halves if it <= _clock(end)), default=halves[1])
    return _clock(start)


def _clock(typed: str) -> time:
    hour, _, rest = typed.removeprefix("T").partition(":")
    if rest.endswith("M") and int(hour) <= 12:
        hour = str(int(hour) % 12 + 12 * rest.endswith("PM"))
    return time.fromisoformat(f"{hour:0>2}:{rest.rstrip('APM')}")


@immutable
class KanbanSettings:
    """How Obsidian's Kanban plugin is set to write dates, on one board or in a whole vault."""

    date_format: str = ""
    date_trigger: str = "@"
    time_trigger: str = "@@"

    @classmethod
    def around(cls, path: Path) -> Self:
        """Reads the settings of the vault around the path. The format defaults to the daily notes'."""
        if not (found := next(filter(os.path.isdir, _obsidian_folders(path)), None)):
            return cls()
        daily, kanban = (_json_in(Path(found, name)) for name in _OBSIDIANS_FILES)
        return cls()._with({"date-format": daily.get("format")})._with(kanban)

    @staticmethod
    def sources(path: Path) -> Iterator[str]:
        """The paths that `around` depends on."""
        for folder in _obsidian_folders(path):
            if os.path.isdir(folder):
                yield from (f"{folder}/{name}" for name in _OBSIDIANS_FILES)
                return
            yield folder

    def on_board(self, front_matter: str, text: str) -> Self:
        own = self._with({key: value for key, _, value in _IN_FRONT_MATTER.findall(front_matter)})
        found = _AT_THE_END.match(text, max(text.rfind("%% kanban:settings"), 0))
        return own._with(_mapping(found[1])) if found else own

    def with_usual_syntax(self, text: str) -> str:
        """A card's text with its date as `@{DATE}`, and its time as `@@{TIME}`."""
        text = text.replace(self.time_trigger + "{", "\0{")
        dated = (
            r"(?:\{([^{}\n]*)\}|\[\[(?=[^\]\n]*\d)([^\[\]\n]*)\]\]|\[(?=[^\]\n]*\d)([^\[\]\n]*)\]\([^)\n]*\))"
        )
        text = re.sub(re.escape(self.date_trigger) + dated, self._usual_date, text)
        return text.replace("\0{", "@@{")

    def _usual_date(self, found: re.Match[str]) -> str:
        typed = (found[1] or found[2] or found[3] or "").rpartition("|")[2].strip()
        if day := self._read(typed):
            return f"@{{{day}}}"
        is_date = found[1] is not None or typed[:1].isdigit() or read_date(typed)
        return f"@{{{typed}}}" if is_date else found[0]  # `@[[Room 2]]` is a link

    def _read(self, typed: str) -> date | None:
        tokens = _TOKEN.findall(self.date_format)
        pattern = "".join(_PATTERNS.get(token) or re.escape(token.strip("[]")) for token in tokens)
        if not (found := re.fullmatch(pattern, typed[:80], re.IGNORECASE)):
            return None
        parts = dict(zip((it[0] for it in tokens if it in _PATTERNS), found.groups(), strict=True))
        if not parts.keys() >= set("YMD"):
            return None
        return read_date(f"{'20' * (len(parts['Y']) == 2)}{parts['Y']}-{parts['M']}-{parts['D']}")

    def _with(self, given: dict[str, Any]) -> Self:
        chosen = {key: given[key][:80] for key in _KEYS if given.get(key) and isinstance(given[key], str)}
        return replace(self, **{key.replace("-", "_"): value for key, value in chosen.items()})


def _obsidian_folders(path: Path) -> Iterator[str]:
    return (f"{folder}/.obsidian" for folder in upwards(str(path)))


def _json_in(path: Path) -> dict[str, Any]:
    with suppress(OSError, TimonelError):
        return _mapping(read_text(path, _MAX_BYTES))
    return {}


def _mapping(text: str) -> dict[str, Any]:
    """Settings that cannot be read leave the defaults, under which a doubtful date is reported."""
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(text), dict):
            return value
    return {}
