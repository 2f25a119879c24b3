"""Which files may be notes, and reading one from disk. Other tools' memory files are read here too."""

import os
import re
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from timonel.util.dates import read_date
from timonel.util.files import Signature, is_conflict_copy, is_markdown, signature
from timonel.util.text import fold
from timonel.vault.front_matter import FrontMatterError, Page, read_front_matter, split_page
from timonel.vault.note import (
    MAX_NOTE_BYTES,
    Note,
    NoteError,
    NoteType,
    build_note,
    claims_to_be_note,
    is_yes_or_no,
    note_type,
    parse_note,
    text_of,
    with_plain_line_ends,
)
from timonel.vault.snapshot import Problem
from timonel.vault.spot_check import is_settled
from timonel.vault.watch import Watched, Watcher

_RULE_KEYS = ("rules", "command", "regex")
_MATCHERS = ("command", "regex", "pattern", "paths", "tool", "reads", "commit", "answer", "needs")
_NEAR_RULE = re.compile(r"[rule]{3,5}s?|r.le|ru.e|rul.|reg[lr]a")
_RULE = re.compile(
    rf"(?im)^rule:(?: *\n(?: +\S.*\n){{0,20}}? +| *\{{(?:.{{0,2000}}?, *)??)\"?(?:{'|'.join(_MATCHERS)})\"?:"
)
_TYPE = re.compile(r"(?im)^type: *[\"']?(?:lesson[-_ ](?:error|success)|standard)[\"']? *$")
_CONFLICT_COPY = (
    "it is a conflict copy from a file-syncing service, so it is not used. Keep what you need, and delete it."
)
_BOARDS = "boards"
_OUTLINE, _TOP = 20_000, 3000
_CORRECTIONS = ("feedback", "error", "erro", "correction")
_INDEX_LINE = re.compile(r"\s*(?:#.*|[-*] +\[[^\]]*\]\([^)]*\.md\).*)?")


class Reading(NamedTuple):
    """What a file gave: a note, the cause of a problem, both, or for an ordinary page neither."""

    note: Note | None = None
    cause: str = ""


def could_hold_note(vault_folder: Path, path: Path) -> bool:
    """Whether the vault would look for a note in this file, which need not exist."""
    spellings: tuple[Callable[[Path], str], ...] = (os.path.abspath, os.path.realpath)
    folders = {Path(spell(vault_folder)) for spell in spellings}
    files = {Path(spell(path)) for spell in spellings} | {Path(os.path.realpath(path.parent), path.name)}
    return any(
        _is_note_place(file.relative_to(folder).parts)
        for folder in folders
        for file in files
        if folder in file.parents
    )


class Walk:
    """One pass over folders. Each thing is watched before it is looked at, so no change falls between."""

    def __init__(self, watcher: Watcher) -> None:
        self.problems: list[Problem] = []
        self.folders_and_links: dict[str, Signature | None] = {}
        self.are_settled = True
        self._watcher = watcher

    def pages(self, root: Path) -> Iterator[tuple[str, os.stat_result]]:
        self._watcher.follow_link(str(root))
        visited: set[str] = set()
        folders = [str(root)]
        for folder in folders:  # grows meanwhile: breadth first, so a folder is met under its shortest name
            for entry in self._entries(Watched(root, folder), visited):
                try:
                    if entry.is_symlink():
                        self._watcher.follow_link(entry.path)
                        self._note(entry.path)
                    if entry.is_dir():
                        if folder != folders[0] or entry.name.lower() != _BOARDS:
                            folders.append(entry.path)
                    elif status := self.page(Watched(root, entry.path)):
                        yield entry.path, status
                except OSError as error:
                    self.failed(entry.path, error)

    def page(self, file: Watched) -> os.stat_result | None:
        """None unless it is a Markdown file."""
        if not is_markdown(file.path):
            return None
        self._watcher.watch_file(file)
        status = os.stat(file.path)
        return status if stat.S_ISREG(status.st_mode) else None

    def failed(self, name: str, error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):
            self.problems.append(Problem(Path(name), f"it cannot be read: {error.strerror}."))
            self._watcher.doubt()  # the failure may pass without any file changing

    def _note(self, path: str) -> None:
        self.folders_and_links[path] = seen = signature(path)
        self.are_settled &= is_settled(seen)

    def _entries(self, folder: Watched, visited: set[str]) -> list[os.DirEntry[str]]:
        real = os.path.realpath(folder.path)
        if real in visited:
            return []
        visited.add(real)
        try:
            self._watcher.watch_folder(folder, real)
            self._note(folder.path)
            with os.scandir(folder.path) as entries:
                return sorted((e for e in entries if not e.name.startswith(".")), key=lambda e: e.name)
        except OSError as error:
            self.failed(folder.path, error)
            return []


def read_start(name: str) -> bytes:
    """The file, or as much as shows that it is too large."""
    with open(name, "rb") as file:
        return file.read(min(os.fstat(file.fileno()).st_size, MAX_NOTE_BYTES) + 1)


def read_page(content: bytes, path: Path, *, legacy: bool = False) -> Reading:
    reading = _read_page(content, path, legacy)
    return Reading(cause=_CONFLICT_COPY) if any(reading) and is_conflict_copy(path.name) else reading


def misplaced_rule(note: Note) -> str:
    """What is wrong, if a note has no rule although its writer surely meant it to."""
    for key, value in () if note.has_rule else note.meta.items():
        if key in _RULE_KEYS and value:
            return f"its `{key}` is not enforced. Write `rule:`, and indent `command:` or `regex:` under it."
        if isinstance(value, dict) and _NEAR_RULE.fullmatch(key) and not value.keys().isdisjoint(_MATCHERS):
            return f"its `{key}` is not enforced. Write `rule:`."
    return ""


def _read_page(content: bytes, path: Path, legacy: bool) -> Reading:
    if len(content) > MAX_NOTE_BYTES:
        return _refuse(content, legacy, f"it is larger than {MAX_NOTE_BYTES:,} bytes. Shorten or split it.")
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return _refuse(content, legacy, "it is not UTF-8 text. Save it as UTF-8.")
    if "\0" in text[:4]:  # UTF-16 without a BOM
        return _refuse(content, legacy, "it is not UTF-8 text. Save it as UTF-8.")
    try:
        note = parse_legacy(text, path) if legacy else parse_note(text, path)
    except NoteError as error:
        return Reading(cause=error.cause)
    return Reading(note, "" if legacy else _slip_in(note) if note else _stray_rule(text))


def _slip_in(note: Note) -> str:
    """What its writer surely did not mean. The note is still used."""
    if (typed := text_of(note.meta.get("date"))) and not read_date(typed):
        return "its `date` is unclear, so the file's own is used. Write it as YYYY-MM-DD."
    if not is_yes_or_no(note.meta.get("always")):
        return "its `always` is unclear, so it counts as false. Write true or false."
    return misplaced_rule(note)


def _stray_rule(text: str) -> str:
    """Returns what is wrong with a page that has a rule but is no note, and so enforces nothing."""
    page = split_page(with_plain_line_ends(text[:_OUTLINE]))
    # With no front matter, only the top counts: further down, a page may be quoting a note.
    top = page.front or re.split(r"(?m)^(?:```|~~~)", page.body[:_TOP], maxsplit=1)[0]
    if not _RULE.search(top) or re.search(
        r"(?im)^(?:title|date|created):.*(?:\{\{|<%)|^type:.*(?:\{\{|<%)", top
    ):
        return ""
    if page.closing:
        return "it has a `rule` but no known `type`. Write `type: standard` or `type: lesson-error`."
    return "its front matter does not open the file. Make `---` its first line." if _TYPE.search(top) else ""


def _refuse(content: bytes, legacy: bool, cause: str) -> Reading:
    """Gives the cause only for a page that is meant to be a note."""
    outline = content[:_OUTLINE].replace(b"\0", b"").decode("ascii", errors="ignore")
    return Reading(cause=cause if legacy or claims_to_be_note(split_page(outline)) else "")


def _is_note_place(parts: tuple[str, ...]) -> bool:
    hidden = any(part.startswith(".") for part in parts)
    return is_markdown(parts[-1]) and parts[0].lower() != _BOARDS and not hidden


def parse_legacy(text: str, path: Path) -> Note | None:
    """Reads a memory file of Sentinela or Claude Code. None for an empty page, or a list of the others."""
    page = split_page(with_plain_line_ends(text))
    if not page.closing:
        page = Page("", "", "", "".join(page))
    meta = _legacy_meta(page)
    try:
        note = build_note(_legacy_type(meta), meta | {"rule": None}, page, path)
    except FrontMatterError:  # its keys mean something else to the tool that wrote them
        note = build_note(_legacy_type(meta), {}, page, path)
    description = text_of(meta.get("description"))
    if not description and all(_INDEX_LINE.fullmatch(line) for line in note.body.splitlines()):
        return None
    return replace(
        note,
        id=f"legacy/{path.stem}",
        title=text_of(meta.get("title") or meta.get("name")) or note.title,
        body=f"{description}\n\n{note.body}".strip(),
        source="legacy memory",
        private=True,
        unverified=True,
        meta=meta,
    )


def _legacy_meta(page: Page) -> dict[str, Any]:
    with suppress(FrontMatterError):
        return read_front_matter(page)
    # Models write these files, and often leave a colon unquoted in the description.
    lines = re.findall(r"(?m)^([\w-]+):[ \t]*(.+)$", page.front)
    return {key.lower(): value.strip("\"'[] ") for key, value in lines}


def _legacy_type(meta: dict[str, Any]) -> NoteType:
    nested = meta.get("metadata")
    typed = meta.get("type") or (nested.get("type") if isinstance(nested, dict) else None)
    corrects = fold(text_of(typed)) in _CORRECTIONS or note_type(meta) in (NoteType.ERROR, NoteType.STANDARD)
    return NoteType.ERROR if corrects else NoteType.SUCCESS
