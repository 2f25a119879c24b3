"""A lesson with its rules. To a person they are one thing, though each is stored as a note of its own."""

from collections.abc import Iterable
from dataclasses import dataclass

from timonel.lessons.stance import words_of
from timonel.lessons.view import rules_of
from timonel.util.errors import TimonelError
from timonel.util.text import digest, one_line
from timonel.util.translatable import gettext
from timonel.vault.note import Note, NoteStatus
from timonel.vault.note_text import file_stem
from timonel.vault.service import Snapshot

MAX_SHORT_ID = 24
_CODE_LENGTH = 6
_KEPT_IN_NAMES = ("not", "never", "dont", "nunca", "nao", "use")
_RIVAL = "replaces"  # a teammate's edit won over this version, which is decided on by itself


@dataclass(frozen=True)
class Pair:
    lesson: Note
    linked: tuple[Note, ...] = ()  # the notes that hold its rules

    @property
    def notes(self) -> tuple[Note, ...]:
        return (self.lesson, *self.linked)

    @property
    def live(self) -> list[Note]:
        return [note for note in self.notes if note.status is not NoteStatus.RETIRED]

    @property
    def waiting(self) -> list[Note]:
        return [note for note in self.notes if note.status is NoteStatus.PENDING]

    @property
    def rules(self) -> list[Note]:
        """Those in force or proposed. A lesson may hold its own."""
        return [note for note in self.live if note.rule]

    @property
    def status(self) -> NoteStatus:
        return NoteStatus.PENDING if self.waiting else NoteStatus.ACTIVE if self.live else NoteStatus.RETIRED

    @property
    def subject(self) -> Note:
        """The note that stands for the pair: the rule that waits, else the first that is not retired."""
        return next((note for note in self.waiting if note.rule), (self.live or self.notes)[0])

    def applies_to(self, project: str | None) -> bool:
        return any(note.applies_to(project) for note in self.live or self.notes)


def pair_of(note: Note, snapshot: Snapshot) -> Pair:
    """`note` may be newer than the snapshot's copy of it."""
    if note.meta.get(_RIVAL):
        return Pair(note)
    lesson = snapshot.notes.get(str(note.meta.get("lesson")), note) if note.rule else note
    if lesson.id == note.id or (lesson.rule and lesson.meta.get("lesson")):  # links do not chain
        lesson = note
    linked = [it for it in rules_of(lesson, snapshot) if it.id != lesson.id and not it.meta.get(_RIVAL)]
    return Pair(lesson, tuple(note if it.id == note.id else it for it in linked))


def pairs_of(notes: Iterable[Note], snapshot: Snapshot) -> list[Pair]:
    """Each pair once, in the order of its first note."""
    return list({pair.lesson.id: pair for pair in (pair_of(note, snapshot) for note in notes)}.values())


def waiting_pairs(snapshot: Snapshot, project: str | None = None) -> list[Pair]:
    return pairs_of((note for note in snapshot.pending if note.applies_to(project)), snapshot)


def short_id(note: Note) -> str:
    """What a person is asked to type: the id if it is short, else a code that stands for it."""
    is_easy = len(note.id) <= MAX_SHORT_ID and " " not in note.id
    return note.id if is_easy else _code(note)


def short_name(text: str) -> str:
    """For a new note's file, from the first words that say something."""
    words = [word for word in file_stem(text).split("-") if word in _KEPT_IN_NAMES or words_of(word)]
    room = MAX_SHORT_ID - len("-99")
    return next((name for n in range(len(words), 0, -1) if len(name := "-".join(words[:n])) <= room), text)


def notes_named(snapshot: Snapshot, typed: str) -> list[Note]:
    """By an id in any case, a short id, or the start of an id."""
    if typed in snapshot.notes:
        return [snapshot.notes[typed]]
    wanted, notes = typed.strip().removesuffix(".md").casefold(), snapshot.notes.values()
    started = [note for note in notes if wanted and note.id.casefold().startswith(wanted)]
    coded = [note for note in notes if _code(note) == wanted] if len(wanted) == _CODE_LENGTH else []
    return [note for note in started if note.id.casefold() == wanted] or coded or started


def find_note(snapshot: Snapshot, typed: str) -> Note:
    matches = notes_named(snapshot, typed)
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise TimonelError(
            gettext("Which one? {ids}", ids=", ".join(sorted(note.id for note in matches)[:8]))
        )
    raise TimonelError(
        gettext(
            "There is no note {typed}. `timonel lessons list` shows them all.",
            typed=repr(one_line(typed, 80)),
        )
    )


def _code(note: Note) -> str:
    return digest(note.id)[:_CODE_LENGTH]
