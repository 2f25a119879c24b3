"""The lessons in a set of notes. Each is read from its note when it is first asked for."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path

from timonel.lessons.model import CODE_LENGTH, Lesson, code_of, is_judges_kind
from timonel.lessons.stored import Keys, joined, linked_lesson, read_lesson
from timonel.util.errors import TimonelError
from timonel.util.files import without_markdown_suffix
from timonel.util.text import one_line
from timonel.util.translatable import gettext
from timonel.vault.note import Note, NoteStatus
from timonel.vault.snapshot import Snapshot, Test


class Library:
    """The same object is handed out until a lesson changes, so callers can cache by identity."""

    def __init__(self, snapshot: Snapshot, unshared: Mapping[str, Keys] | None = None) -> None:
        """`unshared` holds, by id, the keys that this machine keeps out of its shared notes."""
        self.snapshot, self.unshared = snapshot, unshared or {}
        self._read: dict[Path, Lesson] = {}

    @classmethod
    def of_lessons(cls, lessons: Iterable[Lesson]) -> "Library":
        """Makes a library of lessons that have been read elsewhere, so that they can be found by name."""
        by_id = {lesson.id: lesson for lesson in lessons}
        library = cls(Snapshot(by_id))
        library._read = {lesson.path: lesson for lesson in by_id.values()}
        library._by_former_id = {name: lesson for lesson in by_id.values() for name in lesson.former_ids}
        return library

    def of(self, note: Note) -> Lesson:
        """The lesson that a note is, or is the rule of."""
        if note.path not in self._read:
            owner = self.snapshot.notes.get(linked_lesson(note))
            if owner and not linked_lesson(owner):  # links do not chain
                self.of(owner)
        if note.path not in self._read:
            # A note that was made private by hand still has its keys there.
            unshared = None if note.status is NoteStatus.PENDING else self.unshared.get(note.id)
            lesson = read_lesson(note, unshared)
            lesson = joined(lesson, () if linked_lesson(note) else self._rule_notes.get(note.id, ()))
            self._read |= {each.path: lesson for each in (note, *lesson.rule_notes)}
        return self._read[note.path]

    def of_all(self, notes: Iterable[Note]) -> list[Lesson]:
        """Each lesson once, in the order of its first note."""
        return list({lesson.path: lesson for lesson in map(self.of, notes)}.values())

    def all(self) -> list[Lesson]:
        return self.of_all(self.snapshot.notes.values())

    def select(self, test: Test) -> list[Lesson]:
        """The lessons of the notes that pass a test. The snapshot remembers which notes do."""
        return self.of_all(self.snapshot.select(test))

    @property
    def ids(self) -> list[str]:
        """The lessons' present and former ids."""
        return [*self.snapshot.notes, *self._by_former_id]

    def has_id(self, lower_case: str) -> bool:
        """Whether a lesson has or had that id, in any letter case."""
        others = (*(note.id for note in self.snapshot.select(_has_capitals)), *self._by_former_id)
        return lower_case in self.snapshot.notes or lower_case in map(str.casefold, others)

    def get(self, lesson_id: str) -> Lesson | None:
        """Finds a lesson by its id, or by one that it had before."""
        note = self.snapshot.notes.get(lesson_id) or self._by_former_id.get(lesson_id)
        return self.of(note) if note else None

    def named(self, typed: str) -> list[Lesson]:
        """Finds lessons by an id in any case, a short id, or the start of an id."""
        if lesson := self.get(typed):
            return [lesson]
        wanted, ids = without_markdown_suffix(typed.strip()).casefold(), self.ids
        started = [name for name in ids if wanted and name.casefold().startswith(wanted)]
        coded = [name for name in ids if code_of(name) == wanted] if len(wanted) == CODE_LENGTH else []
        found = [name for name in started if name.casefold() == wanted] or coded or started
        return list({lesson.path: lesson for lesson in filter(None, map(self.get, found))}.values())

    def find(self, typed: str) -> Lesson:
        """Raises TimonelError unless exactly one lesson is named."""
        match self.named(typed):
            case [lesson]:
                return lesson
            case []:
                missing = gettext("There is no note {typed}. `timonel lessons list` shows them all.")
                raise TimonelError(missing.format(typed=repr(one_line(typed, 80))))
            case several:
                ids = sorted(lesson.id for lesson in several)
                raise TimonelError(gettext("Which one? {ids}", ids=", ".join(ids[:8])))

    def waiting(self, project: str | None = None) -> list[Lesson]:
        """The lessons that wait for a person's decision."""
        return [lesson for lesson in self._waiting if lesson.proposed.applies_to(project)]

    @cached_property
    def audited(self) -> list[Lesson]:
        """The lessons that an audit may have to apply: by a rule, a rule that waits, or the judge."""
        lessons = {lesson.path: lesson for lesson in (*self.select(is_audited), *self._waiting)}
        return [lesson for lesson in lessons.values() if lesson.all_rules or lesson.is_for_judge]

    @cached_property
    def audit_state(self) -> object:
        """Equal in two libraries if their audited lessons are, and far quicker to get and to compare."""
        return self.snapshot.select(is_audited), self._waiting, self.pairs

    @cached_property
    def pairs(self) -> list[Lesson]:
        """The lessons that are still stored as more than one note."""
        return [lesson for lesson in self.select(linked_lesson) if lesson.rule_notes]

    @cached_property
    def _waiting(self) -> list[Lesson]:
        shared = filter(None, (self.snapshot.notes.get(name) for name in self.unshared))
        return [it for it in self.of_all((*self.snapshot.select(_may_wait), *shared)) if it.is_waiting]

    @cached_property
    def _rule_notes(self) -> dict[str, list[Note]]:
        by_lesson: dict[str, list[Note]] = {}
        for note in self.snapshot.select(linked_lesson):
            by_lesson.setdefault(linked_lesson(note), []).append(note)
        return by_lesson

    @cached_property
    def _by_former_id(self) -> dict[str, Note]:
        return {name: it for it in self.select(_may_have_former_ids) for name in it.former_ids}


def is_audited(note: Note) -> bool:
    """Whether the note by itself gives the audit something to apply."""
    if note.status is NoteStatus.PENDING:
        return note.has_rule and note.meta.get("held") is True
    return (
        note.status is NoteStatus.ACTIVE and not note.unverified and (note.has_rule or is_judges_kind(note))
    )


def _has_capitals(note: Note) -> bool:
    return note.id != note.id.casefold()


def _may_wait(note: Note) -> bool:
    return note.status is NoteStatus.PENDING or "proposal" in note.meta


def _may_have_former_ids(note: Note) -> bool:
    return "former_ids" in note.meta or bool(linked_lesson(note))
