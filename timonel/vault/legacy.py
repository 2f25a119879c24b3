"""Memory files that other tools wrote: Sentinela's, and Claude Code's. Any Markdown page counts."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from timonel.util.text import fold
from timonel.vault.front_matter import FrontMatterError, Page, read_front_matter, split_page
from timonel.vault.note import Note, NoteType, build_note, note_type, text_of, with_plain_line_ends

SOURCE = "legacy memory"
_CORRECTIONS = ("feedback", "error", "erro", "correction")
_INDEX_LINE = re.compile(r"\s*(?:#.*|[-*] +\[[^\]]*\]\([^)]*\.md\).*)?")


def parse_legacy(text: str, path: Path) -> Note | None:
    """None for an empty page, and for one that only lists the others, as Claude Code's MEMORY.md does."""
    page = split_page(with_plain_line_ends(text))
    if not page.closing:
        page = Page("", "", "", "".join(page))
    meta = _meta(page)
    try:
        note = build_note(_type(meta), meta | {"rule": None}, page, path)
    except FrontMatterError:  # its keys mean something else to the tool that wrote them
        note = build_note(_type(meta), {}, page, path)
    description = text_of(meta.get("description"))
    if not description and all(_INDEX_LINE.fullmatch(line) for line in note.body.splitlines()):
        return None
    return replace(
        note,
        id=f"legacy/{path.stem}",
        title=text_of(meta.get("title") or meta.get("name")) or note.title,
        body=f"{description}\n\n{note.body}".strip(),
        source=SOURCE,
        private=True,
        unverified=True,
        meta=meta,
    )


def _meta(page: Page) -> dict[str, Any]:
    with suppress(FrontMatterError):
        return read_front_matter(page)
    # Models write these files, and often leave a colon unquoted in the description.
    lines = re.findall(r"(?m)^([\w-]+):[ \t]*(.+)$", page.front)
    return {key.lower(): value.strip("\"'[] ") for key, value in lines}


def _type(meta: dict[str, Any]) -> NoteType:
    nested = meta.get("metadata")
    typed = meta.get("type") or (nested.get("type") if isinstance(nested, dict) else None)
    corrects = fold(text_of(typed)) in _CORRECTIONS or note_type(meta) in (NoteType.ERROR, NoteType.STANDARD)
    return NoteType.ERROR if corrects else NoteType.SUCCESS
