"""How Obsidian's Kanban plugin has been set to write dates: on one board, or in a whole vault."""

import json
import os
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any, Self

from timonel.util.dates import read_date
from timonel.util.errors import TimonelError
from timonel.util.files import read_text, upwards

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


@dataclass(frozen=True)
class KanbanSettings:
    date_format: str = ""
    date_trigger: str = "@"
    time_trigger: str = "@@"

    @classmethod
    def around(cls, path: Path) -> Self:
        """Those of the Obsidian vault that holds the path. The format defaults to the daily notes'."""
        folders = (f"{folder}/.obsidian" for folder in upwards(str(path)))
        if not (found := next(filter(os.path.isdir, folders), None)):
            return cls()
        obsidian = Path(found)
        daily = {"date-format": _json_in(obsidian / "daily-notes.json").get("format")}
        return cls()._with(daily)._with(_json_in(obsidian / "plugins" / "obsidian-kanban" / "data.json"))

    def on_board(self, front_matter: str, text: str) -> Self:
        own = self._with({key: value for key, _, value in _IN_FRONT_MATTER.findall(front_matter)})
        found = _AT_THE_END.match(text, max(text.rfind("%% kanban:settings"), 0))
        return own._with(_mapping(found[1])) if found else own

    def with_usual_marks(self, text: str) -> str:
        """A card's text with its date as `@{DATE}`, and its time as `@@{TIME}`."""
        text = text.replace(self.time_trigger + "{", "\0{")
        marked = (
            r"(?:\{([^{}\n]*)\}|\[\[(?=[^\]\n]*\d)([^\[\]\n]*)\]\]|\[(?=[^\]\n]*\d)([^\[\]\n]*)\]\([^)\n]*\))"
        )
        text = re.sub(re.escape(self.date_trigger) + marked, self._usual_mark, text)
        return text.replace("\0{", "@@{")

    def _usual_mark(self, mark: re.Match[str]) -> str:
        typed = (mark[1] or mark[2] or mark[3] or "").rpartition("|")[2].strip()
        if day := self._read(typed):
            return f"@{{{day}}}"
        is_date = mark[1] is not None or typed[:1].isdigit() or read_date(typed)
        return f"@{{{typed}}}" if is_date else mark[0]  # `@[[Room 2]]` is a link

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
