"""The lessons of the last few days."""

from dataclasses import dataclass
from datetime import date

from timonel.lessons.view import witness_of
from timonel.vault.note import Note, NoteStatus, NoteType
from timonel.vault.service import RecallScope, Snapshot


def recent_lessons(snapshot: Snapshot, scope: RecallScope, today: date, days: int) -> list[Note]:
    """Newest first. Standards are not news: a pack or a team brings dozens at once."""
    recent = filter(scope.admits, snapshot.select(_IsRecent(today, days)))
    return sorted(recent, key=lambda note: (note.date, str(witness_of(note).get("at", ""))), reverse=True)


@dataclass(frozen=True)
class _IsRecent:
    today: date
    days: int

    def __call__(self, note: Note) -> bool:
        is_news = note.status is NoteStatus.ACTIVE and note.type is not NoteType.STANDARD
        return is_news and note.date is not None and (self.today - note.date).days <= self.days
