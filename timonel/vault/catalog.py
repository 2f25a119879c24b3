"""Keeps parsed notes and their index in step with the files. Blocking, and for one thread at a time."""

import hashlib
import json
import os
import time
from collections.abc import Callable
from dataclasses import fields, replace
from datetime import date
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple
from unicodedata import unidata_version

from timonel.util.errors import TimonelError
from timonel.util.text import digest
from timonel.util.version import __version__
from timonel.vault.cache_file import load_parts, save_parts
from timonel.vault.note import Note, NoteStatus, NoteType
from timonel.vault.note_files import Walk, read_page, read_start
from timonel.vault.snapshot import Problem, Snapshot, with_unique_ids
from timonel.vault.text_index import TextIndex
from timonel.vault.watch import Watcher

_FORMAT = "2"  # raise it with any change to what a file parses to, or to what is indexed
# FAT's clock, the coarsest in use, ticks every two seconds.
_CLOCK_TICK_NS = 2_100_000_000
# A command that runs once never earns back the cost of setting up watches.
_SCANS_BEFORE_WATCHING = 3
_CHANGES_WORTH_SAVING = 50
_LEGACY = "legacy:"
_NOTE_FIELDS = [field.name for field in fields(Note)]
_CONVERTED_FIELDS: list[tuple[int, Callable[[str], Any]]] = [
    (_NOTE_FIELDS.index("path"), Path),
    (_NOTE_FIELDS.index("type"), NoteType),
    (_NOTE_FIELDS.index("status"), NoteStatus),
    (_NOTE_FIELDS.index("date"), date.fromisoformat),
]


class _Entry(NamedTuple):
    signature: str
    unsettled_content: str
    """The digest of a file read so soon after a write that another could leave its signature as it is."""
    row: int
    cause: str
    note: Note | None


class Catalog:
    index: TextIndex

    def __init__(self, folder: Path, cache: Path, legacy: Path | None) -> None:
        self.snapshot = Snapshot()
        self.rows: dict[int, Note] = {}
        """The snapshot's notes and its legacy ones, by their row in the index."""
        self.stopping = False
        self._folder, self._legacy = folder, legacy
        owner = digest(str(folder), str(legacy), unidata_version)  # folding follows Python's Unicode tables
        self._cache_file = cache / f"vault-{owner[:16]}.index"
        self._watcher = Watcher()
        self._entries: dict[str, _Entry] = {}
        self._walk_problems: list[Problem] = []
        self._loaded = self._outdated = False
        self._scans = self._unsaved = self._last_row = 0

    def is_current(self) -> bool:
        return self._watcher.is_quiet()

    def update(self) -> Snapshot:
        if not self.is_current():
            if not self._loaded:
                self._load()
            if self._scans >= _SCANS_BEFORE_WATCHING:
                self._watcher.start()
            self._watcher.begin_scan()
            self._scan()
            if self._outdated:
                self._publish()
            self._watcher.end_scan()
            self._scans += 1
        return self.snapshot

    @property
    def is_worth_saving(self) -> bool:
        """A cache that is a little behind is harmless: whoever loads it checks it against the files."""
        return self._unsaved >= (1 if self._scans <= 1 else _CHANGES_WORTH_SAVING)

    def save(self) -> None:
        if self._unsaved:
            self._unsaved = 0
            records = {key: (*entry[:-1], _to_record(entry.note)) for key, entry in self._entries.items()}
            line = json.dumps([__version__, _FORMAT, records], separators=(",", ":"), default=str)
            save_parts(self._cache_file, line.encode(), self.index.image())

    def close(self) -> None:
        self._watcher.close()
        if self._loaded:
            self.index.close()

    def _load(self) -> None:
        line, image = load_parts(self._cache_file) or (b"[]", None)
        match json.loads(line):
            case [version, form, records] if (version, form) == (__version__, _FORMAT):
                self._entries = {key: _Entry._make((*r[:-1], _to_note(r[-1]))) for key, r in records.items()}
                self.index = TextIndex(image)
            case _:
                self.index = TextIndex()
        self._last_row = max((entry.row for entry in self._entries.values()), default=0)
        self._loaded = self._outdated = True

    def _scan(self) -> None:
        walk = Walk(self._watcher)
        present = self._scan_folder(walk, self._folder, "")
        if self._legacy:
            present |= self._scan_folder(walk, self._legacy, _LEGACY)
        for key in self._entries.keys() - present:
            self._unindex(self._entries.pop(key))
            self._unsaved += 1
        self.index.commit()
        if walk.problems != self._walk_problems:
            self._walk_problems, self._outdated = walk.problems, True

    def _scan_folder(self, walk: Walk, folder: Path, prefix: str) -> set[str]:
        present = set()
        for name, status in walk.pages(folder):
            if self.stopping:
                raise TimonelError("The vault was closed while it was being read.")
            key = prefix + name
            signature = f"{status.st_mtime_ns} {status.st_ctime_ns} {status.st_size} {status.st_ino}"
            known = self._entries.get(key)
            try:
                if not known or known.signature != signature or known.unsettled_content:
                    self._read(key, signature, max(status.st_mtime_ns, status.st_ctime_ns))
                present.add(key)
            except OSError as error:
                walk.failed(name, error)
        return present

    def _read(self, key: str, signature: str, changed_ns: int) -> None:
        settled = time.time_ns() - changed_ns > _CLOCK_TICK_NS
        name = key.removeprefix(_LEGACY)
        content = read_start(name)
        checksum = hashlib.blake2b(content, digest_size=12).hexdigest()
        entry = self._entries.get(key, _Entry("", "", 0, "", None))
        if (entry.signature, entry.unsettled_content) != (signature, checksum):
            note, cause = read_page(content, Path(name), legacy=name != key)
            if (note, cause) != (entry.note, entry.cause):
                self._unindex(entry)
                entry = self._indexed(note, cause)
        entry = entry._replace(signature=signature, unsettled_content="" if settled else checksum)
        self._unsaved += entry != self._entries.get(key)
        self._entries[key] = entry

    def _indexed(self, note: Note | None, cause: str) -> _Entry:
        self._last_row += 1
        self._outdated = True
        if note:
            self.index.add(self._last_row, note)
        return _Entry("", "", self._last_row, cause, note)

    def _unindex(self, entry: _Entry) -> None:
        if entry.note:
            self.index.remove(entry.row, entry.note)
        self._outdated |= bool(entry.note or entry.cause)

    def _publish(self) -> None:
        own = {key: entry for key, entry in self._entries.items() if not key.startswith(_LEGACY)}
        entries = own | {key: self._entries[key] for key in self._legacy_keys(own)}
        notes = with_unique_ids((entry.note for entry in own.values() if entry.note), self._folder)
        legacy = _renamed([e.note for e in entries.values() if e.note and e.note.unverified], self._legacy)
        by_path = {str(note.path): note for note in notes.values()} | {
            _LEGACY + str(n.path): n for n in legacy
        }
        problems = [Problem(Path(k.removeprefix(_LEGACY)), e.cause) for k, e in entries.items() if e.cause]
        self.rows = {entry.row: by_path[key] for key, entry in entries.items() if entry.note}
        self.snapshot = Snapshot(
            notes=MappingProxyType(notes),
            problems=tuple(sorted(problems + self._walk_problems)),
            pending=tuple(note for note in notes.values() if note.status is NoteStatus.PENDING),
            legacy=legacy,
        )
        self._outdated = False

    def _legacy_keys(self, own: dict[str, _Entry]) -> list[str]:
        """Where the two folders overlap, a note of the vault must not come back as a memory too."""
        taken = {_LEGACY + key for key, entry in own.items() if entry.note or entry.cause}
        return sorted(self._entries.keys() - own.keys() - taken)


def _renamed(memories: list[Note], folder: Path | None) -> tuple[Note, ...]:
    """Named by their paths, since every project's memory has files of the same names."""
    names = (Path(os.path.relpath(note.path, folder)).with_suffix("").as_posix() for note in memories)
    return tuple(replace(note, id=f"legacy/{name}") for note, name in zip(memories, names, strict=True))


def _to_record(note: Note | None) -> list[Any] | None:
    return [getattr(note, name) for name in _NOTE_FIELDS] if note else None


def _to_note(record: list[Any] | None) -> Note | None:
    if record is None:
        return None
    values: list[Any] = [tuple(value) if type(value) is list else value for value in record]
    for place, convert in _CONVERTED_FIELDS:
        values[place] = values[place] and convert(values[place])
    return Note(*values)
