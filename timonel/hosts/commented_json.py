"""A JSON settings file that may hold comments. Only the entries that differ are rewritten."""

import json
import re
from typing import Any, NamedTuple

from timonel.hosts.documents import Document

_STRING_OR_COMMENT = r'(?s)("(?:[^"\\]|\\.)*+"?)|//[^\n]*|/\*.*?(?:\*/|\Z)'
_BETWEEN = r"[\s,:]*"


def without_comments(text: str) -> str:
    """Each comment becomes spaces, so that all else keeps its place."""
    return re.sub(_STRING_OR_COMMENT, lambda found: found[1] or re.sub(".", " ", found[0]), text)


def loads(text: str) -> Any:
    return json.loads(without_comments(text).strip() or "{}")


class CommentedJson(Document):
    def _load(self) -> Any:
        return self._parse_json(without_comments(self._plain))

    def _dump(self) -> str:
        text = self._plain
        if not without_comments(text).strip():
            text += ("\n" if text and not text.endswith("\n") else "") + "{}\n"
        while loads(text) != self.data:
            text = _Editor(text).first_change(0, self.data)
        return text


class _Entry(NamedTuple):
    start: int
    value_start: int
    end: int
    key: Any  # in a list, its index
    value: Any


class _Editor:
    def __init__(self, text: str) -> None:
        self._text, self._bare = text, without_comments(text)
        indent = re.search(r'(?m)^[ \t]+(?=")', self._bare)
        self._step = indent[0] if indent else "  "

    def first_change(self, start: int, wanted: Any) -> str:
        """The text, with the mapping or list at `start` one edit nearer to `wanted`."""
        opening = self._skip(start)
        entries, closing = self._entries(opening)
        members = wanted if isinstance(wanted, dict) else dict(enumerate(wanted))
        is_too_long = isinstance(wanted, list) and len(entries) > len(wanted)
        for entry in {entry.key: entry for entry in entries}.values():  # of a repeated key, the last counts
            if entry.key in members and entry.value == members[entry.key]:
                continue
            if is_too_long or entry.key not in members:
                return self._remove(entries, entry)
            value = members[entry.key]
            if isinstance(value, dict | list) and type(value) is type(entry.value):
                return self.first_change(entry.value_start, value)
            written = self._written(value, self._margin(entry.start))
            return self._text[: entry.value_start] + written + self._text[entry.end :]
        key = next(key for key in members if all(entry.key != key for entry in entries))
        label = f"{self._written(key, '')}: " if isinstance(wanted, dict) else ""
        return self._append(entries, opening, closing, label, members[key])

    def _entries(self, opening: int) -> tuple[list[_Entry], int]:
        decode, at = json.JSONDecoder().raw_decode, self._skip(opening + 1)
        entries: list[_Entry] = []
        while self._bare[at] not in "]}":
            key, after_key = decode(self._bare, at) if self._bare[opening] == "{" else (len(entries), at)
            value_start = self._skip(after_key)
            value, end = decode(self._bare, value_start)
            entries.append(_Entry(at, value_start, end, key, value))
            at = self._skip(end)
        return entries, at

    def _append(self, entries: list[_Entry], opening: int, closing: int, label: str, value: Any) -> str:
        text, margin = self._text, self._margin(opening)
        last, end = entries[-1].end if entries else opening + 1, len(text[:closing].rstrip())
        line = f"\n{margin}{self._step}{label}{self._written(value, margin + self._step)}"
        gap = text[end:closing] if "\n" in text[end:closing] else f"\n{margin}"
        return f"{text[:last]}{',' if entries else ''}{text[last:end]}{line}{gap}{text[closing:]}"

    def _remove(self, entries: list[_Entry], entry: _Entry) -> str:
        text = self._text
        if len(entries) > 1:
            neighbour = entries[-2] if entry is entries[-1] else entry
            comma = self._bare.index(",", neighbour.end)
            text = f"{text[:comma]}\0{text[comma + 1 :]}"
        before, after = text[: entry.start].replace("\0", ""), text[entry.end :].replace("\0", "")
        return (before.rstrip() if after.startswith("\n") else before) + after

    def _written(self, value: Any, margin: str) -> str:
        text = json.dumps(value, indent=self._step, ensure_ascii=False).replace("\n", f"\n{margin}")
        return text.encode(errors="backslashreplace").decode()

    def _margin(self, at: int) -> str:
        line = self._text[self._text.rfind("\n", 0, at) + 1 : at]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _skip(self, at: int) -> int:
        between = re.compile(_BETWEEN).match(self._bare, at)
        return between.end() if between else at
