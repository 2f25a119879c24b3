"""The vault at one moment."""

import os
from bisect import bisect_left, insort
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import field, replace
from pathlib import Path

from timonel.util.immutable import immutable
from timonel.util.text import legible
from timonel.vault.note import Note, NoteStatus

Test = Callable[[Note], object]
_KEPT_SELECTIONS = 64


@immutable(order=True)
class Problem:
    path: Path
    cause: str

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}"


@immutable(eq=False)
class Snapshot:
    """The same object is handed out until something changes, so callers can cache by identity."""

    notes: Mapping[str, Note] = field(default_factory=dict)
    """By id, of every status, without legacy memory. Those nearest the top of the vault come first."""
    problems: Sequence[Problem] = ()
    legacy: Sequence[Note] = ()
    _selections: dict[Test, tuple[Note, ...]] = field(default_factory=dict, repr=False)

    @property
    def pending(self) -> Sequence[Note]:
        return self.select(_is_pending)

    def select(self, test: Test) -> tuple[Note, ...]:
        """The notes that pass a test, which must be the same object, or an equal one, on each call.

        The answer is kept, and the next snapshot inherits it without a pass over the vault. It stays the
        same object while no note that passes has changed, so callers can cache by its identity too.
        """
        if (selected := self._selections.get(test)) is None:
            if len(self._selections) >= _KEPT_SELECTIONS:
                self._selections.clear()
            selected = self._selections[test] = tuple(filter(test, self.notes.values()))
        return selected

    def after(self, notes: Mapping[str, Note], old: Note | None, new: Note | None) -> "Snapshot":
        """The next one, whose `notes` differ from these by one that came, went or was replaced."""
        selections = self._selections.copy()
        for test, selected in selections.items():
            gone, come = (note if note and test(note) else None for note in (old, new))
            if gone or come:
                selections[test] = _exchanged(selected, gone, come)
        return Snapshot(notes, self.problems, self.legacy, selections)


@immutable
class Recall:
    notes: Sequence[Note]
    total: int
    """How many notes matched, those past the limit included."""
    snapshot: Snapshot
    is_shortlisted: bool = False
    """Only a shortlist was ranked, so more notes than `total` may match."""


def with_unique_ids(notes: Iterable[Note], folder: Path) -> dict[str, Note]:
    """Of notes that share an id, the nearest to the top keeps it. Each other goes by its path."""
    by_id: dict[str, Note] = {}
    ordered = sorted(notes, key=_nearest_first)
    taken = [place for place, note in enumerate(ordered) if by_id.setdefault(note.id, note) is not note]
    for place in taken:
        note = ordered[place]
        name = legible(Path(os.path.relpath(note.path, folder)).with_suffix("").as_posix())
        while name in by_id:
            name += "+"
        ordered[place] = by_id[name] = replace(note, id=name)
    return {note.id: note for note in ordered}


def with_exchanged(notes: dict[str, Note], old: Note | None, new: Note | None) -> dict[str, Note]:
    """A copy with one note added, removed or replaced. Neither shares its id with another."""
    if new and not (old and (old.id, old.path) == (new.id, new.path)):
        ids, values = list(notes), list(notes.values())
        place = bisect_left(values, _nearest_first(new), key=_nearest_first)
        ids.insert(place, new.id)
        values.insert(place, new)
        notes = dict(zip(ids, values, strict=True))
    else:
        notes = notes.copy()
    if old and not (new and new.id == old.id):
        del notes[old.id]
    if new:
        notes[new.id] = new
    return notes


def _exchanged(notes: tuple[Note, ...], old: Note | None, new: Note | None) -> tuple[Note, ...]:
    result = list(notes)
    if old:
        del result[bisect_left(result, _nearest_first(old), key=_nearest_first)]
    if new:
        insort(result, new, key=_nearest_first)
    return tuple(result)


def _is_pending(note: Note) -> bool:
    return note.status is NoteStatus.PENDING


def _nearest_first(note: Note) -> tuple[int, str, int, str]:
    name = str(note.path)
    # Without its suffix, a note sorts ahead of its copy "note 2". Of two suffixes, `.md` comes first.
    return name.count(os.sep), name.rpartition(".")[0], len(name), name
