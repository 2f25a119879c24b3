"""Writes a note's text. An edit replaces the lines of the keys that change, and keeps every other byte."""

import json
import re
from collections.abc import Mapping
from datetime import date, datetime
from functools import cache
from typing import Any

from timonel.util.text import digest, fold
from timonel.util.yaml_text import rewrite
from timonel.vault.front_matter import (
    FrontMatterError,
    Page,
    read_front_matter,
    split_page,
)
from timonel.vault.note import NoteError, with_plain_line_ends

_MAX_STEM_BYTES = 60
_WINDOWS_DEVICES = re.compile(r"con|prn|aux|nul|(?:com|lpt)\d")
_NEEDS_ESCAPES = re.compile("[\r\x85\u2028\u2029]")


def render_note(meta: Mapping[str, Any], body: str) -> str:
    """Keys whose value is None are left out."""
    front = _dump({key: value for key, value in meta.items() if value is not None}, blocks=True)
    return f"---\n{front}---\n{_body_text(body)}"


def edit_note(text: str, changes: Mapping[str, Any], body: str | None = None) -> str:
    """Set each key of `changes`, whatever its case in the note, or delete it for None."""
    page = split_page(text)
    line_end = "\r\n" if "\r\n" in (page.opening or text) else "\n"
    if not page.opening:
        bom = "\ufeff" if text.startswith("\ufeff") else ""
        page = Page(f"{bom}---{line_end}", "", f"---{line_end}", text.removeprefix(bom))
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


def _edit_front(page: Page, changes: Mapping[str, Any], line_end: str) -> str:
    old = read_front_matter(page)
    new = _plain({key.lower(): value for key, value in changes.items()})
    wanted = {key: value for key, value in (old | new).items() if value is not None or key not in new}
    front = rewrite(page.front, old, wanted, _dump, line_end=line_end, fold=lambda key: key.strip().lower())
    if _read(front) != _read(_dump(wanted)):
        raise FrontMatterError("another of its keys depends on one that would change. Edit it by hand.")
    return front


def _read(front: str) -> str:
    text = json.dumps(read_front_matter(Page("", front, "", "")))
    values = json.loads(text, object_hook=lambda keys: {key.lower(): value for key, value in keys.items()})
    return json.dumps(values, sort_keys=True).lower()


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
