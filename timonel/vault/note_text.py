"""Writes a note's text. An edit replaces the lines of the keys that change, and keeps every other byte."""

import json
import re
import textwrap
from collections.abc import Iterator, Mapping
from datetime import date, datetime
from functools import cache
from typing import Any, NamedTuple

from timonel.util.text import digest, fold
from timonel.vault.front_matter import (
    FrontMatterError,
    Page,
    event_kind,
    read_front_matter,
    split_page,
    yaml_events,
)
from timonel.vault.note import NoteError, with_plain_line_ends

_MAX_STEM_BYTES = 60
_WINDOWS_DEVICES = re.compile(r"con|prn|aux|nul|(?:com|lpt)\d")
_YAML_LINE_END = re.compile("\r\n|[\r\n\x85\u2028\u2029]")
_NEEDS_ESCAPES = re.compile("[\r\x85\u2028\u2029]")
_LINE_REST = re.compile(r"([^\r\n]*)(?:\r\n?|\n)?")


def render_note(meta: Mapping[str, Any], body: str) -> str:
    """Keys whose value is None are left out."""
    front = _dump({key: value for key, value in meta.items() if value is not None}, blocks=True)
    return f"---\n{front}---\n{_body_text(body)}"


def edit_note(text: str, changes: Mapping[str, Any], body: str | None = None) -> str:
    """Set each key of `changes`, whatever its case in the note, or delete it for None."""
    page = split_page(text)
    line_end = "\r\n" if "\r\n" in (page.opening or text) else "\n"
    if not page.opening:
        mark = "\ufeff" if text.startswith("\ufeff") else ""
        page = Page(f"{mark}---{line_end}", "", f"---{line_end}", text.removeprefix(mark))
    try:
        page = page._replace(front=_edit_front(page, changes, line_end))
    except FrontMatterError as error:
        raise NoteError("The note cannot be edited", str(error)) from None
    if body is not None:
        page = page._replace(
            closing=page.closing.rstrip("\r\n") + line_end, body=_body_text(body).replace("\n", line_end)
        )
    return "".join(page)


def file_stem(title: str) -> str:
    """Lower-case words and hyphens, which every file system takes and none confuses."""
    words = "-".join(re.findall(r"[^\W_]+", fold(title[:500]).lower()))
    stem = words.encode()[:_MAX_STEM_BYTES].decode(errors="ignore")
    if stem != words and "-" in stem:
        stem = stem.rpartition("-")[0]
    if not stem:
        return f"note-{digest(title)[:6]}"
    return f"{stem}-note" if _WINDOWS_DEVICES.fullmatch(stem) else stem


class _Entry(NamedTuple):
    """Where a key and its value stand in the front matter."""

    key: str
    column: int
    start: int
    end: int
    children: "list[_Entry]"


def _edit_front(page: Page, changes: Mapping[str, Any], line_end: str) -> str:
    old = read_front_matter(page)
    new = _plain({key.lower(): value for key, value in changes.items()})
    wanted = {key: value for key, value in (old | new).items() if value is not None or key not in new}
    entries = _Locator(page.front).entries()
    if old and not entries:  # all of it stands between braces, so there are no lines to keep
        return _dump(wanted).replace("\n", line_end)
    front = _splice(page.front, entries, old, new, line_end)
    if _read(front) != _read(_dump(wanted)):
        raise FrontMatterError("another of its keys depends on one that would change. Edit it by hand.")
    return front


def _read(front: str) -> str:
    return json.dumps(read_front_matter(Page("", front, "", "")), sort_keys=True).lower()


def _splice(
    front: str, entries: list[_Entry], old: Mapping[str, Any], new: Mapping[str, Any], line_end: str
) -> str:
    """Works from the last key to the first, so that the places still to be used stay true."""
    known = {entry.key.lower() for entry in entries}
    added = {key: value for key, value in new.items() if key.lower() not in known and value is not None}
    end, column = (
        (_line_rest(front, entries[-1].end).end(), entries[0].column) if entries else (len(front), 0)
    )
    front = front[:end] + textwrap.indent(_dump(added), " " * column).replace("\n", line_end) + front[end:]
    before, after = _lowered(old), _lowered(new)
    for entry in reversed(entries):
        key = entry.key.lower()
        if key not in after or (
            after[key] is not None and _dump({key: after[key]}) == _dump({key: before.get(key)})
        ):
            continue
        if entry.children and _can_merge(after[key]):
            dropped = {name: None for name in before[key] if name.lower() not in _lowered(after[key])}
            front = _splice(front, entry.children, before[key], after[key] | dropped, line_end)
        else:
            front = _replace(front, entry, after[key], line_end)
    return front


def _can_merge(value: Any) -> bool:
    return isinstance(value, dict) and bool(value) and None not in value.values()


def _replace(front: str, entry: _Entry, value: Any, line_end: str) -> str:
    rest = _line_rest(front, entry.end)
    text = ""
    if value is not None:
        first, _, others = _dump({entry.key: value}).partition("\n")
        text = textwrap.indent(f"{first}{rest[1]}\n{others}", " " * entry.column)  # rest[1] is its comment
    return front[: entry.start - entry.column] + text.replace("\n", line_end) + front[rest.end() :]


def _line_rest(front: str, start: int) -> re.Match[str]:
    return next(_LINE_REST.finditer(front, start))


def _lowered(mapping: Mapping[str, Any]) -> dict[str, Any]:
    return {key.lower(): value for key, value in mapping.items()}


class _Locator:
    def __init__(self, front: str) -> None:
        self._front = front
        self._line_starts = [0, *(found.end() for found in _YAML_LINE_END.finditer(front))]
        self._events = yaml_events(front)

    def entries(self) -> list[_Entry]:
        root = next((event for event in self._events if event_kind(event) == "MappingStart"), None)
        return self._skip(root)[1] if root else []

    def _skip(self, event: Any) -> tuple[int, list[_Entry]]:
        """Where the value that starts with this event ends, and its entries if it has one on each line."""
        kind = event_kind(event)
        if kind in ("Scalar", "Alias"):
            return len(self._front[: self._offset(event.end_mark)].rstrip()), []
        if kind == "MappingStart":
            entries = [self._entry(key) for key in self._inside()]
            ends = [entry.end for entry in entries]
        else:
            entries, ends = [], [self._skip(item)[0] for item in self._inside()]
        # Only a bracket marks a true end: a block's end event stands after the comments that follow it.
        return (self._offset(self._last.end_mark), []) if event.flow_style else (ends[-1], entries)

    def _entry(self, key: Any) -> _Entry:
        end, children = self._skip(next(self._events))
        return _Entry(key.value, key.start_mark.column, self._offset(key.start_mark), end, children)

    def _inside(self) -> Iterator[Any]:
        while not event_kind(event := next(self._events)).endswith("End"):
            yield event
        self._last = event

    def _offset(self, mark: Any) -> int:
        return int(self._line_starts[mark.line] + mark.column)


def _body_text(body: str) -> str:
    text = _encodable(with_plain_line_ends(body)).rstrip()
    return f"{text}\n" if text else ""


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _plain(value: Any) -> Any:
    """Enumerations, tuples, paths and times as what YAML has a plain spelling for."""
    if isinstance(value, Mapping):
        return {_plain(str(key)): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, datetime):
        return value.isoformat()
    return value if isinstance(value, int | float | date | None) else _encodable(str(value))


def _dump(mapping: Mapping[str, Any], *, blocks: bool = False) -> str:
    import yaml

    if not mapping:
        return ""
    return yaml.dump(
        _plain(mapping), Dumper=_dumper(blocks), sort_keys=False, allow_unicode=True, width=2**30
    )


@cache
def _dumper(blocks: bool) -> Any:
    """`blocks` allows `|` for text of several lines. An edit does not: it would swallow a comment below."""
    import yaml

    class Dumper(yaml.SafeDumper):
        def ignore_aliases(self, data: Any) -> bool:
            return True

    def text(dumper: Dumper, value: str) -> yaml.Node:
        style = "'" if value.startswith("<%") else None  # bare, it would mark the note as a template
        if "\n" in value or _NEEDS_ESCAPES.search(value):
            style = "|" if blocks and value.strip() == value and not _NEEDS_ESCAPES.search(value) else '"'
        return dumper.represent_scalar("tag:yaml.org,2002:str", value, style)

    def items(dumper: Dumper, value: list[Any]) -> yaml.Node:
        short = all(isinstance(item, str) and re.fullmatch(r"[\w./-]{1,30}", item) for item in value)
        return dumper.represent_sequence("tag:yaml.org,2002:seq", value, flow_style=short)

    Dumper.add_representer(str, text)
    Dumper.add_representer(list, items)
    return Dumper
