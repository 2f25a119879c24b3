"""The only writer of notes: one process at a time, atomically, and on record."""

from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any

import anyio.to_thread

from timonel.core import Core
from timonel.lessons.note_states import NOTE
from timonel.settings.places import Places
from timonel.store.events import TIMONEL, Event
from timonel.util.clock import to_iso
from timonel.util.errors import TimonelError, describe
from timonel.util.files import write_atomically
from timonel.util.text import digest
from timonel.util.translatable import gettext
from timonel.vault.note import Note, NoteStatus, parse_note
from timonel.vault.note_text import edit_note, file_stem, render_note
from timonel.vault.service import Snapshot, Vault

_LOCK_SECONDS = 20


@dataclass(frozen=True)
class Witness:
    """On whose word a note changes."""

    kind: str  # person, quote, check or declared
    summary: str  # for the log
    actor: str = TIMONEL
    details: Mapping[str, Any] = field(default_factory=dict)  # for the note


@asynccontextmanager
async def vault_lock(places: Places) -> AsyncIterator[None]:
    """Held from reading a note to writing it, by everything in Timonel that changes the vault."""
    from filelock import AsyncFileLock, Timeout

    lock = AsyncFileLock(places.home / "vault.lock", timeout=_LOCK_SECONDS, run_in_executor=False)
    try:
        await lock.acquire()
    except Timeout:
        raise TimonelError(gettext("Another process is changing the vault. Try again.")) from None
    except OSError as error:
        raise TimonelError(gettext("The vault cannot be changed ({cause}).", cause=describe(error))) from None
    try:
        yield
    finally:
        await lock.release()


@asynccontextmanager
async def open_notebook(
    core: Core, vault: Callable[[], Vault], session_id: str = ""
) -> AsyncIterator["Notebook"]:
    events: list[Event] = []
    try:
        async with vault_lock(core.places):
            yield Notebook(core, await vault().refresh(), session_id, events)
    finally:
        if events:  # after the lock, since the store may keep us waiting
            with anyio.CancelScope(shield=True):
                await core.store.record(*events)


def note_text(note: Note) -> str:
    """With its BOM and line ends, so that an edit keeps them."""
    return note.path.read_bytes().decode()


def version_of(*notes: Note) -> str:
    """Lets a change be refused when the notes are no longer those that the person saw."""
    return digest(*map(note_text, notes))


class Notebook:
    def __init__(self, core: Core, snapshot: Snapshot, session_id: str, events: list[Event]) -> None:
        self.snapshot = snapshot
        self._core, self._session_id, self._events = core, session_id, events

    async def create(
        self, meta: Mapping[str, Any], body: str, actor: str, witness: Witness | None, name: str = ""
    ) -> Note:
        """Pending without a witness. With one, it is written once, already active."""
        status = NOTE.step(NOTE.initial, "activate") if witness else NOTE.initial
        front = {
            **meta,
            "status": status,
            "date": self._core.clock().date(),
            "witness": self.testimony(witness),
        }
        note = await self._save(self._free_path(name or meta["title"]), render_note(front, body))
        link = {"lesson": meta["lesson"]} if meta.get("lesson") else {}
        self.log(note, Event("note_changed", to_state=NOTE.initial, actor=actor, cause=note.title, data=link))
        if witness:
            self._log_move(note, NOTE.initial, witness)
        return note

    async def move(
        self, note: Note, trigger: str, witness: Witness, changes: Mapping[str, Any], body: str | None = None
    ) -> Note:
        status = NOTE.step(note.status, trigger)
        key = "witness" if status is NoteStatus.ACTIVE else "retired"
        cleared = {"retired": None, key: self.testimony(witness)}
        moved = await self.edit(note, {**changes, "status": status, **cleared}, body)
        self._log_move(moved, note.status, witness)
        return moved

    async def countersign(self, note: Note, witness: Witness, changes: Mapping[str, Any]) -> Note:
        """Give an active note a better witness."""
        signed = await self.edit(note, {**changes, "witness": self.testimony(witness)})
        self.log(signed, Event("note_edited", actor=witness.actor, cause=witness.summary))
        return signed

    async def edit(self, note: Note, changes: Mapping[str, Any], body: str | None = None) -> Note:
        return replace(await self._save(note.path, edit_note(note_text(note), changes, body)), id=note.id)

    def discard(self, note: Note, cause: str) -> None:
        """For a pending note that Timonel wrote by itself, once another note has taken its place."""
        try:
            note.path.unlink(missing_ok=True)
        except OSError as error:
            raise TimonelError(
                gettext(
                    "The note was not removed: {cause} in {folder}.",
                    cause=error.strerror,
                    folder=note.path.parent,
                )
            ) from None
        self.log(note, Event("note_changed", "", note.status, NOTE.step(note.status, "retire"), cause=cause))

    def log(self, note: Note, event: Event) -> None:
        project = note.projects[0] if note.projects else ""
        self._events.append(replace(event, subject=note.id, session_id=self._session_id, project=project))

    def _log_move(self, note: Note, before: NoteStatus, witness: Witness) -> None:
        data = {"witness": witness.kind}
        self.log(
            note, Event("note_changed", "", before, note.status, witness.actor, witness.summary, data=data)
        )

    def testimony(self, witness: Witness | None) -> dict[str, Any] | None:
        return (
            {"kind": witness.kind, "at": to_iso(self._core.clock()), **witness.details} if witness else None
        )

    async def _save(self, path: Path, text: str) -> Note:
        note = parse_note(text, path)
        if note is None:
            raise TimonelError("That would no longer be a note. Keep its type, and use no template's title.")
        try:
            await anyio.to_thread.run_sync(write_atomically, path, text)
        except OSError as error:
            raise TimonelError(
                gettext(
                    "The note was not saved: {cause} in {folder}.", cause=error.strerror, folder=path.parent
                )
            ) from None
        return note

    def _free_path(self, name: str) -> Path:
        stem, folder = file_stem(name), self._core.vault_folder / "lessons"
        taken = {note_id.casefold() for note_id in self.snapshot.notes}
        paths = (folder / f"{stem}{f'-{number}' if number > 1 else ''}.md" for number in count(1))
        return next(path for path in paths if path.stem not in taken and not path.exists())
