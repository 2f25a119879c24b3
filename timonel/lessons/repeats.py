"""Finds the lesson that a correction repeats, and counts each repeat once."""

import heapq
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from timonel.lessons.likeness import agrees, is_rephrasing
from timonel.lessons.notebook import Notebook
from timonel.lessons.pairs import pair_of
from timonel.lessons.report import lesson_of, wording
from timonel.lessons.stance import stance_of
from timonel.lessons.view import quote_of, repeats_of
from timonel.store import state
from timonel.store.database import Database, Transaction
from timonel.store.events import Event
from timonel.util.text import digest, fold
from timonel.vault.note import Note, NoteStatus, NoteType
from timonel.vault.pack_notes import is_from_pack
from timonel.vault.service import Snapshot

_COMPARED = 400  # characters of each note
_CANDIDATES = 50  # comparing every note that shares a word takes seconds in a large vault
_CLUE_AMONG = 10  # a lesson's first words
_REMEMBERED = 20
_NOT_WHAT_IT_MATCHES = ("action", "fix", "bad", "good")


def earlier_lesson(
    snapshot: Snapshot, project: str, lesson: str, said: str = "", type: NoteType = NoteType.ERROR
) -> Note | None:
    """`said` is the person's sentence. Only the very same words find a lesson that was retired."""
    words, stems = wording(lesson), stance_of(lesson).words | stance_of(said).words
    clues = {*stems, fold(max(words[:_CLUE_AMONG], key=len, default=""))}
    notes = _nearest([note for note in snapshot.notes.values() if note.applies_to(project)], clues)
    same = [note for note in notes if note.type is type and wording(note.body or note.title) == words]
    if live := [note for note in same if note.status is not NoteStatus.RETIRED]:
        return _best(live)
    corrections = filter(_can_be_joined, notes) if type is NoteType.ERROR else ()
    alike = [note for note in corrections if _says_the_same(note, lesson, said)]
    return _best(pair_of(note, snapshot).lesson for note in alike) or _best(same)


def is_same_rule(one: Mapping[str, Any] | None, other: Mapping[str, Any] | None) -> bool:
    def matched(rule: Mapping[str, Any] | None) -> dict[str, Any]:
        return {key: value for key, value in (rule or {}).items() if key not in _NOT_WHAT_IT_MATCHES}

    return matched(one) == matched(other)


def one_more_repeat(notebook: Notebook, note: Note, actor: str) -> dict[str, Any]:
    """The changes to make to the note. One without a date has its file's, which an edit would make today."""
    repeats = {"repeats": repeats_of(note) + 1}
    notebook.log(note, Event("note_repeated", actor=actor, data=repeats))
    return repeats | ({} if "date" in note.meta else {"date": note.date})


def mark_counted(tx: Transaction, session_id: str, lesson_id: str, message: str) -> None:
    """Timonel and the model may both report one message, and the model may report it twice."""
    earlier = state.COUNTED_CORRECTIONS.get(tx.db, session_id)
    state.COUNTED_CORRECTIONS.set(tx, session_id, [*earlier, [digest(message), lesson_id]][-_REMEMBERED:])


def counted_for(db: Database, session_id: str, message: str) -> list[str]:
    """The ids of the lessons that this message has been counted for."""
    counted = state.COUNTED_CORRECTIONS.get(db, session_id)
    return [lesson_id for key, lesson_id in counted if key == digest(message)]


def _best(notes: Iterable[Note]) -> Note | None:
    return min(notes, key=lambda note: note.status is not NoteStatus.ACTIVE, default=None)


def _nearest(notes: Sequence[Note], clues: set[str]) -> list[Note]:
    """Those that hold the most clues, in their own order. Of equals, a shorter one says less besides."""
    texts = (fold(f"{note.title} {note.body[:_COMPARED]} {quote_of(note)}") for note in notes)
    ranks = ((-sum(clue in text for clue in clues), len(text), place) for place, text in enumerate(texts))
    best = heapq.nsmallest(_CANDIDATES, (rank for rank in ranks if rank[0]))
    return [notes[place] for place in sorted(rank[2] for rank in best)]


def _can_be_joined(note: Note) -> bool:
    """A count in a pack's note would be an edit, and end its upgrades."""
    is_correction = note.status is not NoteStatus.RETIRED and note.type is not NoteType.SUCCESS
    return is_correction and not note.meta.get("replaces") and not is_from_pack(note)


def _says_the_same(note: Note, lesson: str, said: str) -> bool:
    own, quote = lesson_of(note)[:_COMPARED] or note.title, quote_of(note)
    if is_rephrasing(lesson, own) or is_rephrasing(lesson, note.title):
        return True
    said = said or lesson
    is_said_again = fold(said) in fold(quote) or is_rephrasing(said, quote) or is_rephrasing(said, own)
    # One message can teach two things, so the lessons themselves must agree as well.
    return is_said_again and agrees(lesson, own)
