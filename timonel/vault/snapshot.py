"""The vault at one moment."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from timonel.util.text import legible
from timonel.vault.note import Note


@dataclass(frozen=True, order=True)
class Problem:
    path: Path
    cause: str

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}"


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The same object is handed out until something changes, so callers can cache by identity."""

    notes: Mapping[str, Note] = field(default_factory=dict)
    """By id, of every status, without legacy memory."""
    problems: Sequence[Problem] = ()
    pending: Sequence[Note] = ()
    legacy: Sequence[Note] = ()


@dataclass(frozen=True)
class Recall:
    notes: Sequence[Note]
    total: int
    """How many notes matched, those past the limit included."""
    snapshot: Snapshot


def with_unique_ids(notes: Iterable[Note], folder: Path) -> dict[str, Note]:
    """Of notes that share an id, the nearest to the top keeps it. Each other goes by its path."""
    by_id: dict[str, Note] = {}
    ordered = sorted(notes, key=_nearest_first)
    for note in [note for note in ordered if by_id.setdefault(note.id, note) is not note]:
        name = legible(Path(os.path.relpath(note.path, folder)).with_suffix("").as_posix())
        while name in by_id:
            name += "+"
        by_id[name] = replace(note, id=name)
    return by_id


def _nearest_first(note: Note) -> tuple[int, str]:
    name = str(note.path)
    return name.count(os.sep), name[:-3]  # without `.md`, a note sorts ahead of its copy "note 2"
