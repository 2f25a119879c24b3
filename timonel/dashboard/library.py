"""Every note that a page can show: the vault's, and those that can only be read here."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from timonel.app import App
from timonel.audit.repository_notes import repository_notes
from timonel.lessons.pairs import Pair, pair_of, pairs_of
from timonel.util.errors import TimonelError
from timonel.util.text import one_line
from timonel.vault.note import Note
from timonel.vault.snapshot import Snapshot


class NotFound(TimonelError):
    """The address names something that is not there."""


@dataclass(frozen=True)
class Library:
    snapshot: Snapshot = field(default_factory=Snapshot)
    of_repositories: Sequence[Note] = ()
    stand_ins: Sequence[Note] = ()  # last good versions whose files are no notes now

    @property
    def pairs(self) -> list[Pair]:
        others = map(Pair, (*self.of_repositories, *self.stand_ins))
        return [*pairs_of(self.snapshot.notes.values(), self.snapshot), *others]

    def pair_of(self, note: Note) -> Pair:
        return pair_of(note, self.snapshot) if self.is_editable(note) else Pair(note)

    def find(self, note_id: str, project: str = "") -> Note | None:
        """In its own project, a repository's note replaces the vault's of the same id."""
        others = [note for note in (*self.of_repositories, *self.stand_ins) if note.id == note_id]
        own = (note for note in others if project in note.projects and self.is_of_repository(note))
        return next(own, None) or self.snapshot.notes.get(note_id) or next(iter(others), None)

    def named(self, note_id: str, project: str = "") -> Note:
        if note := self.find(note_id, project):
            return note
        for problem in (each for each in self.snapshot.problems if each.path.stem == note_id):
            raise NotFound(f"This note cannot be read. Mend its file, {problem}")
        raise NotFound(f"There is no note {one_line(note_id, 80)!r}. It may have been renamed or deleted.")

    def editable(self, note_id: str) -> Note:
        if not self.is_editable(note := self.named(note_id)):
            raise NotFound(f"This note can only be changed in its file, {note.path}")
        return note

    def is_editable(self, note: Note) -> bool:
        return note.id in self.snapshot.notes and self.snapshot.notes[note.id].path == note.path

    def is_of_repository(self, note: Note) -> bool:
        return note in self.of_repositories

    def query_for(self, note: Note) -> dict[str, str]:
        """What `find` needs."""
        return {"id": note.id, "project": note.projects[0] if self.is_of_repository(note) else ""}


async def read_library(app: App) -> Library:
    snapshot = await app.vault().refresh()
    stand_ins = (each.note for each in (await app.auditor.in_force()).stand_ins)
    return Library(
        snapshot,
        repository_notes(app.core, app.auditor.policies),
        [note for note in stand_ins if note.id not in snapshot.notes],
    )
