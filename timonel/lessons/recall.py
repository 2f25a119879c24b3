"""Lessons as a model is given them."""

from collections.abc import Iterable, Sequence
from datetime import date
from typing import Any

from timonel.lessons.library import Library
from timonel.lessons.model import Lesson
from timonel.lessons.stored import read_lesson
from timonel.util.immutable import immutable
from timonel.util.text import clip, one_line, printable
from timonel.vault.finder import RecallScope
from timonel.vault.note import Note, NoteStatus, NoteType

MAX_TEXT = 1500
MAX_TITLE = 160


def for_model(lesson: Lesson) -> dict[str, Any]:
    text = clip(printable(lesson.body[: MAX_TEXT + 1]), MAX_TEXT)
    shown: dict[str, Any] = {
        "id": lesson.id,
        "type": lesson.type,
        "title": one_line(lesson.title, MAX_TITLE),
        "text": text,
        "source": one_line(lesson.source, 60) or "vault",
    }
    if lesson.rests_on_quote and lesson.quote:
        # The quote proves what the user said, not that they agree with the agent's account of it.
        shown["text"] = f'The user said: "{one_line(lesson.quote, 1000)}" The agent\'s account: {text}'
        shown["quoted"] = True
    return shown | {"unverified": True} if lesson.unverified else shown


def lesson_of(note: Note, library: Library) -> Lesson:
    """Returns the lesson of a search result: a note of the vault, a legacy memory, or a repository's."""
    return note if isinstance(note, Lesson) else read_lesson(note) if note.unverified else library.of(note)


def recalled_lessons(notes: Iterable[Note], library: Library) -> list[Lesson]:
    """The active lessons of the notes that recall found, each once."""
    lessons = (lesson_of(note, library) for note in notes)
    return list({it.path: it for it in lessons if it.status is NoteStatus.ACTIVE}.values())


def recent_notes(library: Library, scope: RecallScope, today: date, days: int) -> Sequence[Note]:
    """The notes of the last few days, newest first. Standards are left out: a pack brings dozens at once."""
    recent = filter(scope.admits, library.snapshot.select(_IsRecent(today, days)))
    return sorted(recent, key=lambda note: (note.date, _witnessed_at(note)), reverse=True)


def _witnessed_at(note: Note) -> str:
    witness = note.meta.get("witness")
    return str(witness.get("at", "")) if isinstance(witness, dict) else ""


@immutable
class _IsRecent:
    """A test that equals itself from call to call, so that the snapshot remembers its answer."""

    today: date
    days: int

    def __call__(self, note: Note) -> bool:
        is_news = note.status is NoteStatus.ACTIVE and note.type is not NoteType.STANDARD
        return is_news and note.date is not None and (self.today - note.date).days <= self.days
