"""The vault's standards that are in force: those that it has now, and the last good version of any other.

A note that a person deletes or retires, or whose rule they take out, stops counting at once. One that is
broken or out of reach is stood in for by its copy, and named.
"""

import json
import os
import threading
from collections.abc import Mapping, Sequence
from dataclasses import field, replace
from pathlib import Path
from typing import Any

import anyio.to_thread

from timonel.core import Core
from timonel.lessons.library import Library, is_audited
from timonel.lessons.model import Lesson
from timonel.lessons.stored import linked_lesson
from timonel.policy import lapses
from timonel.settings.last_good import RULES, Copy, VaultMarkers
from timonel.store import notices
from timonel.util.errors import StoreError
from timonel.util.files import Signature, signature
from timonel.util.immutable import immutable
from timonel.util.text import digest, fold
from timonel.vault.front_matter import Page
from timonel.vault.note import Note, NoteType, build_note
from timonel.vault.snapshot import Snapshot


@immutable
class InForce:
    """The same object for as long as it holds the same, so that callers can cache by identity."""

    lessons: tuple[Lesson, ...] = ()
    # By the path of a lesson that is broken or out of reach: its last good version, and what is wrong.
    stand_ins: Mapping[Path, tuple[Lesson, str]] = field(default_factory=dict)
    problems: tuple[str, ...] = ()  # the stand-ins, in words


@immutable
class _Kept:
    """A note as it last worked."""

    id: str
    type: str
    meta: dict[str, Any]
    body: str
    title: str
    marker: str  # empty if the vault could not be given one
    is_mounted: bool  # on another device than the top of the vault

    def is_same(self, note: Note) -> bool:
        return (self.id, self.meta, self.body) == (note.id, note.meta, note.body)

    def as_note(self, path: Path) -> Note:
        note = build_note(NoteType(self.type), self.meta, Page("", "", "", self.body), path)
        return replace(note, id=self.id, title=self.title)


_Record = dict[str, _Kept]  # by the note's path


class LastGoodRules:
    """Keeps one vault's last good standards. Every process updates the one record, and needs no lock."""

    def __init__(self, core: Core, vault: Path) -> None:
        self.vault = vault
        self._core, self._markers = core, VaultMarkers(vault)
        self._copy = Copy.about(core.places.home, vault, RULES)
        self._read: tuple[bytes, _Record] = b"", {}
        self._seen: object = None
        self._in_force = InForce()
        self._reverted: list[str] = []
        self._lock = threading.Lock()

    async def in_force(self, library: Library) -> InForce:
        """While nothing has changed and nothing is broken, this costs two calls of `stat`."""
        if self._in_force.problems or self._seen != self._state(library):
            await anyio.to_thread.run_sync(self._update, library)
            await self._tell_of_reverted()
        return self._in_force

    def is_vault_away(self) -> bool:
        """Whether standards were kept from a folder that is not the one at the vault's path now."""
        return any(
            not os.path.lexists(path) and self._is_elsewhere(kept) for path, kept in self._record().items()
        )

    def drop(self, note_id: str) -> Note | None:
        """Ends a stand-in whose own file cannot be retired, and returns it."""
        with self._lock:
            record = self._record()
            path = next((path for path, kept in record.items() if fold(kept.id) == fold(note_id)), None)
            if path:
                self._save(record, {name: kept for name, kept in record.items() if name != path})
            return record[path].as_note(Path(path)) if path else None

    def _state(self, library: Library) -> object:
        return library.audit_state, _signature(self._copy.path), _signature(self._markers.folder)

    def _update(self, library: Library) -> None:
        with self._lock:
            self._seen = None  # until this has gone through
            snapshot = library.snapshot
            state, notes, before = self._state(library), snapshot.select(is_audited), self._record()
            working = {str(note.path): note for note in notes if _works(note, before.get(str(note.path)))}
            stand_ins = [
                lapses.StandIn(kept.as_note(Path(path)), *fault)
                for path, kept in before.items()
                if path not in working and (fault := self._fault(Path(path), kept, snapshot))
            ]
            still_kept = {str(each.note.path): before[str(each.note.path)] for each in stand_ins}
            self._save(before, self._as_kept(working, before) | still_kept)
            standing = _with_free_ids(stand_ins, working)
            whole = _with_stand_ins(library, standing) if stand_ins else library
            proven = {*working, *still_kept}
            lessons = {it.path: _with_proof(it, proven) for it in whole.audited}
            causes = {whole.of(note).path: each.cause for note, each in zip(standing, stand_ins, strict=True)}
            in_force = InForce(
                tuple(lessons.values()),
                {path: (lessons[path], cause) for path, cause in causes.items() if path in lessons},
                lapses.in_words(stand_ins, self._copy.path),
            )
            self._in_force = self._in_force if in_force == self._in_force else in_force
            self._seen = state

    def _fault(self, path: Path, kept: _Kept, snapshot: Snapshot) -> tuple[str, bool] | None:
        """What is wrong, and whether the whole vault is. None if a person chose that it should not count."""
        cause = lapses.fault_in_file(path, kept.meta.get("rule")) if path.is_relative_to(self.vault) else None
        if cause == "" and kept.marker and self._is_elsewhere(kept):
            self._reverted.append(kept.id)
        if cause is None:
            moved = snapshot.notes.get(kept.id)
            if moved and moved.path != path:
                cause = lapses.fault_in_file(moved.path, kept.meta.get("rule"))
            elif self._is_elsewhere(kept):
                return lapses.vault_fault(self.vault, has_marker=os.path.isdir(self._markers.folder)), True
            else:
                cause = lapses.fault_on_the_way(path, self.vault, kept.is_mounted)
        return (cause, False) if cause else None

    def _is_elsewhere(self, kept: _Kept) -> bool:
        return not (self._markers.has(kept.marker) if kept.marker else lapses.has_entries(self.vault))

    def _as_kept(self, working: dict[str, Note], before: _Record) -> _Record:
        lost = {
            marker
            for marker in {kept.marker for kept in before.values()}
            if marker and not self._markers.has(marker)
        }
        record, fresh = {}, {}
        for path, note in working.items():
            if (kept := before.get(path)) and kept.is_same(note) and kept.marker not in lost:
                record[path] = kept
                continue
            fresh[path] = note
            if kept and kept.marker in lost and not kept.is_same(note):
                self._reverted.append(note.id)
        if fresh:
            marker = digest(
                str(self._copy.path), *(f"{path}{note.meta}{note.body}" for path, note in fresh.items())
            )
            marker = marker if self._markers.place(marker) else ""
            for path, note in fresh.items():
                is_mounted = lapses.is_on_other_device(note.path, self.vault)
                record[path] = _Kept(
                    note.id, note.type, dict(note.meta), note.body, note.title, marker, is_mounted
                )
        return record

    def _record(self) -> _Record:
        content = self._copy.read() or self._former_vaults()
        if content != self._read[0]:
            try:
                self._read = content, {path: _Kept(*kept) for path, kept in json.loads(content).items()}
            except (ValueError, TypeError, AttributeError):  # none yet, or damaged: it is made again
                self._read = content, {}
        return self._read[1]

    def _former_vaults(self) -> bytes:
        """Returns the last vault's record, if the setting `vault` names a folder that never existed."""
        if os.path.exists(self.vault) or not self._core.settings.vault or self._core.places.vault_override:
            return b""
        records = self._copy.path.parent.glob(f"*-{RULES}")
        latest = max(records, key=lambda path: _signature(path) or (0,), default=None)
        if latest:  # as its own, so that it outlasts the first lesson, which makes the folder
            self._copy.keep(Copy(self._core.places.home, latest.name).read())
        return self._copy.read()

    def _save(self, before: _Record, record: _Record) -> None:
        if record != before:
            rows = {path: list(vars(kept).values()) for path, kept in record.items()}
            self._read = json.dumps(rows).encode(), record
            self._copy.keep(self._read[0])
            in_use = {kept.marker for kept in record.values()}
            for marker in {kept.marker for kept in before.values() if kept.marker} - in_use:
                self._markers.remove(marker)

    async def _tell_of_reverted(self) -> None:
        if reverted := self._reverted[:]:
            try:
                text = "Timonel: " + lapses.reverted(self.vault, reverted)
                await self._core.store.write(lambda tx: notices.post(tx, notices.ANYONE, text))
                del self._reverted[: len(reverted)]
            except StoreError:
                self._seen = None  # so that the next call tries again


def _works(note: Note, kept: _Kept | None) -> bool:
    """Only a rule that is new or changed is compiled, which spares a one-shot hook all the others."""
    if not note.has_rule:
        return not (kept and lapses.lost_rule(note, kept.meta.get("rule")))
    return bool(kept and kept.meta == note.meta) or not lapses.rule_problem(note)


def _with_proof(lesson: Lesson, proven: set[str]) -> Lesson:
    notes = (note for note in (lesson, *lesson.rule_notes) if note.has_rule)
    return (
        lesson.with_proven_rules() if lesson.rules and all(str(it.path) in proven for it in notes) else lesson
    )


def _with_stand_ins(library: Library, stand_ins: Sequence[Note]) -> Library:
    """The audited part of the library, with each last good version in the place of its note."""
    ids = [note.id for lesson in library.audited for note in (lesson, *lesson.rule_notes)]
    present = filter(None, map(library.snapshot.notes.get, (*ids, *map(linked_lesson, stand_ins))))
    by_path = {note.path: note for note in (*present, *stand_ins)}
    return Library(Snapshot({note.id: note for note in by_path.values()}), library.unshared)


def _with_free_ids(stand_ins: Sequence[lapses.StandIn], working: dict[str, Note]) -> list[Note]:
    """Renames a stand-in whose id another note has taken meanwhile."""
    taken = {note.id for note in working.values()} if stand_ins else set()
    notes = (each.note for each in stand_ins)
    return [replace(note, id=f"{note.id}+") if note.id in taken else note for note in notes]


def _signature(path: Path) -> Signature | None:
    try:
        return signature(path)
    except OSError:  # a mount that has gone stale
        return None
