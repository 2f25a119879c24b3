"""Keeps parsed notes and their index in step with the files. Blocking, and for one thread at a time."""

import hashlib
import heapq
import json
import os
from collections.abc import Callable
from dataclasses import fields, replace
from datetime import date
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple
from unicodedata import unidata_version

from timonel.util.errors import TimonelError
from timonel.util.files import Signature, signature_of
from timonel.util.text import digest
from timonel.util.version import __version__
from timonel.vault.cache_file import load_parts, save_parts
from timonel.vault.note import Note, NoteStatus, NoteType, text_of
from timonel.vault.note_files import Walk, read_page, read_start
from timonel.vault.snapshot import Problem, Snapshot, with_exchanged, with_unique_ids
from timonel.vault.spot_check import MIN_FILES, MIN_RECENT_FILES, SpotCheck, is_settled
from timonel.vault.text_index import TextIndex
from timonel.vault.watch import Watched, Watcher

_FORMAT = "7"  # raise it with any change to what a file parses to, or to what is indexed
# A command that runs once never earns back the cost of setting up watches.
_SCANS_BEFORE_WATCHING = 3
_CHANGES_WORTH_SAVING = 50
_CHANGES_WORTH_FOLLOWING = 10  # past that, it is cheaper to build the snapshot afresh
_LEGACY = "legacy:"
_NOTE_FIELDS = [field.name for field in fields(Note)]
_CONVERTED_FIELDS: list[tuple[int, Callable[[str], Any]]] = [
    (_NOTE_FIELDS.index("path"), Path),
    (_NOTE_FIELDS.index("type"), NoteType),
    (_NOTE_FIELDS.index("status"), NoteStatus),
    (_NOTE_FIELDS.index("date"), date.fromisoformat),
]


class _Entry(NamedTuple):
    signature: Signature
    unsettled_content: str
    """The digest of a file read so soon after a write that another could leave its signature as it is."""
    row: int
    cause: str
    note: Note | None


_NOTHING = _Entry((0, 0, 0, 0), "", 0, "", None)


class _Change(NamedTuple):
    key: str
    old: _Entry
    new: _Entry


class Catalog:
    index: TextIndex

    def __init__(self, folder: Path, cache: Path, legacy: Path | None) -> None:
        self.snapshot = Snapshot()
        self.rows: dict[int, Note] = {}
        """The snapshot's notes and its legacy ones, by their row in the index."""
        self.spot_check: SpotCheck | None = None  # any thread may use it
        self.stopping = False
        self._folder, self._legacy = folder, legacy
        owner = digest(str(folder), str(legacy), unidata_version)  # folding follows Python's Unicode tables
        self._cache_file = cache / f"vault-{owner[:16]}.index"
        self._watcher = Watcher()
        self._entries: dict[str, _Entry] = {}
        self._walk_problems: list[Problem] = []
        self._notes: dict[str, Note] = {}  # the snapshot's
        self._shared_ids: set[str] = set()  # as `_root` gives them
        self._changes: list[_Change] = []  # since the snapshot
        self._loaded = self._outdated = False
        self._scans = self._unsaved = self._last_row = 0

    def is_current(self) -> bool:
        return self._watcher.is_quiet()

    def update(self) -> Snapshot:
        if not self.is_current():
            if not self._loaded:
                self._load()
            changed = self._watcher.take_changes()
            walk = self._scan() if changed is None or not self._read_only(changed) else None
            self.index.commit()
            self._publish()
            self._watcher.end_scan()
            self.spot_check = self._spot_check(walk) if walk and self._watcher.has_given_up else None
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
                self._entries = {
                    key: _Entry._make((tuple(r[0]), *r[1:-1], _to_note(r[-1]))) for key, r in records.items()
                }
                self.index = TextIndex(image)
            case _:
                self.index = TextIndex()
        self._last_row = max((entry.row for entry in self._entries.values()), default=0)
        self._loaded = self._outdated = True

    def _read_only(self, changed: set[Watched]) -> bool:
        """False if one of them cannot be read, which a whole scan then reports."""
        walk = Walk(self._watcher)
        for file in sorted(changed):
            self._check_open()
            for prefix in self._prefixes_of(file.root):
                try:
                    if status := walk.page(file):
                        self._read(prefix + file.path, status)
                    else:
                        self._drop(prefix + file.path)
                except FileNotFoundError:
                    self._drop(prefix + file.path)
                except OSError:
                    return False
        return True

    def _prefixes_of(self, root: Path) -> list[str]:
        return [prefix for prefix, folder in (("", self._folder), (_LEGACY, self._legacy)) if folder == root]

    def _scan(self) -> Walk:
        if self._scans >= _SCANS_BEFORE_WATCHING:
            self._watcher.start()
        self._watcher.begin_scan()
        walk = Walk(self._watcher)
        present = self._scan_folder(walk, self._folder, "")
        if self._legacy:
            present |= self._scan_folder(walk, self._legacy, _LEGACY)
        for key in self._entries.keys() - present:
            self._drop(key)
        if walk.problems != self._walk_problems:
            self._walk_problems, self._outdated = walk.problems, True
        return walk

    def _spot_check(self, walk: Walk) -> SpotCheck | None:
        """Returns a quick check for changed rules, or None if a file is unreadable or has just changed."""
        own = {key: entry for key, entry in self._entries.items() if not key.startswith(_LEGACY)}
        linked = {text_of(it.note.meta.get("lesson")) for it in own.values() if it.note and it.note.has_rule}
        with_rules = {key for key, entry in own.items() if _bears_on_rules(entry, linked)}
        room = max(MIN_FILES - len(with_rules), MIN_RECENT_FILES)
        keys = [
            *with_rules,
            *heapq.nlargest(room, own.keys() - with_rules, key=lambda key: own[key].signature),
        ]
        if walk.problems or not walk.are_settled or any(own[key].unsettled_content for key in keys):
            return None
        return SpotCheck(self.snapshot, walk.folders_and_links | {key: own[key].signature for key in keys})

    def _scan_folder(self, walk: Walk, folder: Path, prefix: str) -> set[str]:
        present = set()
        for name, status in walk.pages(folder):
            self._check_open()
            key = prefix + name
            known = self._entries.get(key)
            try:
                if not known or known.signature != signature_of(status) or known.unsettled_content:
                    self._read(key, status)
                present.add(key)
            except OSError as error:
                walk.failed(name, error)
        return present

    def _check_open(self) -> None:
        if self.stopping:
            raise TimonelError("The vault was closed while it was being read.")

    def _read(self, key: str, status: os.stat_result) -> None:
        signature = signature_of(status)
        settled = is_settled(signature)
        name = key.removeprefix(_LEGACY)
        content = read_start(name)
        checksum = hashlib.blake2b(content, digest_size=12).hexdigest()
        entry = self._entries.get(key, _NOTHING)
        if (entry.signature, entry.unsettled_content) != (signature, checksum):
            note, cause = read_page(content, Path(name), legacy=name != key)
            if (note, cause) != (entry.note, entry.cause):
                self._last_row += 1
                entry = self._exchange(
                    key, entry, _NOTHING._replace(row=self._last_row, cause=cause, note=note)
                )
        entry = entry._replace(signature=signature, unsettled_content="" if settled else checksum)
        self._unsaved += entry != self._entries.get(key)
        self._entries[key] = entry

    def _drop(self, key: str) -> None:
        if entry := self._entries.pop(key, None):
            self._exchange(key, entry, _NOTHING)
            self._unsaved += 1

    def _exchange(self, key: str, old: _Entry, new: _Entry) -> _Entry:
        if old.note:
            self.index.remove(old.row, old.note)
        if new.note:
            self.index.add(new.row, new.note)
        if old.note or old.cause or new.note or new.cause:
            self._changes.append(_Change(key, old, new))
        return new

    def _publish(self) -> None:
        changes, self._changes = self._changes, []
        changes.sort(key=lambda change: bool(change.new.note))  # a moved note leaves before it arrives
        if self._outdated or len(changes) > _CHANGES_WORTH_FOLLOWING or not all(map(self._follow, changes)):
            self._publish_afresh()

    def _follow(self, change: _Change) -> bool:
        """Makes the next snapshot from this one, unless the change could touch other notes as well."""
        key, old, new = change
        ids = [note.id for note in (old.note, new.note) if note]
        if (
            old.cause != new.cause
            or key.startswith(_LEGACY)
            or _LEGACY + key in self._entries
            or not self._shared_ids.isdisjoint(map(_root, ids))
            or (old.note and self.rows.get(old.row) is not old.note)
            or (new.note and self._notes.get(new.note.id, old.note) is not old.note)
        ):
            return False
        self._notes = with_exchanged(self._notes, old.note, new.note)
        self.snapshot = self.snapshot.after(MappingProxyType(self._notes), old.note, new.note)
        self.rows.pop(old.row, None)
        if new.note:
            self.rows[new.row] = new.note
        return True

    def _publish_afresh(self) -> None:
        own = {key: entry for key, entry in self._entries.items() if not key.startswith(_LEGACY)}
        entries = own | {key: self._entries[key] for key in self._legacy_keys(own)}
        notes = with_unique_ids((entry.note for entry in own.values() if entry.note), self._folder)
        legacy = _renamed([e.note for e in entries.values() if e.note and e.note.unverified], self._legacy)
        by_path = {str(note.path): note for note in notes.values()} | {
            _LEGACY + str(n.path): n for n in legacy
        }
        problems = [Problem(Path(k.removeprefix(_LEGACY)), e.cause) for k, e in entries.items() if e.cause]
        self.rows = {entry.row: by_path[key] for key, entry in entries.items() if entry.note}
        ids = ((entry.note.id, self.rows[entry.row].id) for entry in own.values() if entry.note)
        self._shared_ids = {_root(name) for pair in ids if pair[0] != pair[1] for name in pair}
        self._notes = notes
        self.snapshot = Snapshot(
            MappingProxyType(notes), tuple(sorted(problems + self._walk_problems)), legacy
        )
        self._outdated = False

    def _legacy_keys(self, own: dict[str, _Entry]) -> list[str]:
        """Where the two folders overlap, a note of the vault must not come back as a memory too."""
        taken = {_LEGACY + key for key, entry in own.items() if entry.note or entry.cause}
        return sorted(self._entries.keys() - own.keys() - taken)


def _bears_on_rules(entry: _Entry, linked: set[str]) -> bool:
    """A broken note may be a rule that is being mended, and the judge may enforce a standard's text."""
    note = entry.note
    return bool(entry.cause) or bool(
        note
        and (note.has_rule or note.type is NoteType.STANDARD or "proposal" in note.meta or note.id in linked)
    )


def _root(note_id: str) -> str:
    """Returns the id without the `+` signs that `with_unique_ids` adds."""
    return note_id.rstrip("+")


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
