"""A lesson's history, from the correction through its rule to what that blocked."""

from timonel.lessons.view import rules_of
from timonel.store import history
from timonel.store.database import Database
from timonel.vault.note import Note
from timonel.vault.service import Snapshot

NOTE_KINDS = (
    "note_changed",
    "note_edited",
    "note_repeated",
    "finding_raised",
    "finding_waived",
    "observation_saved",
)


def chain_of(
    db: Database,
    note: Note,
    snapshot: Snapshot,
    limit: int,
    *,
    after: int = 0,
    session_id: str | None = None,
) -> list[history.LoggedEvent]:
    """Oldest first. `limit` applies to each kind of event, so that many blocks cannot hide the correction."""
    lesson = snapshot.notes.get(str(note.meta.get("lesson")), note)
    note_ids = {note.id, lesson.id, *(rule.id for rule in rules_of(lesson, snapshot))}
    entries = [
        entry
        for note_id in note_ids
        for kind in NOTE_KINDS
        for entry in history.latest(db, limit, after=after, kind=kind, subject=note_id, session_id=session_id)
    ]
    return sorted(entries, key=lambda entry: entry.id)
