"""Which lessons are candidates for a conversation's brief."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path

from timonel.gates.model import Query, Reply, Run
from timonel.lessons.recent import recent_lessons
from timonel.lessons.view import as_lesson
from timonel.turns.brief import LESSONS_SHOWN, Lessons
from timonel.vault.note import Note, NoteStatus, source_names, text_of
from timonel.vault.service import RecallScope, Snapshot

DIGEST_DAYS = 7


@dataclass(frozen=True)
class LessonChoice:
    query: Query
    snapshot: Snapshot
    repository_notes: Mapping[str, Note]  # by id. They replace the vault's
    instruction_files: Sequence[str]  # globs of the files that the host puts before the model by itself
    user_home: Path

    def for_run(self, run: Run, *, with_digest: bool) -> Lessons:
        answers = [gate.answer for gate in run.gates if gate.answer.lessons]
        return Lessons(
            always=list(self._as_lessons(self._always())),
            recalled=[it for answer in answers for it in self._recalled(answer.lessons)],
            recent=list(islice(self._as_lessons(self._recent()), LESSONS_SHOWN)) if with_digest else (),
            more=sum(max(answer.total - len(answer.lessons), 0) for answer in answers),
        )

    @property
    def _scope(self) -> RecallScope:
        return RecallScope((self.query.project, *self.query.project_aliases))

    def _always(self) -> Iterator[Note]:
        yield from filter(_is_always, self.repository_notes.values())
        yield from filter(self._is_in_play, filter(self._scope.admits, self.snapshot.select(_is_always)))

    def _recent(self) -> Iterator[Note]:
        recent = recent_lessons(self.snapshot, self._scope, self.query.now.date(), DIGEST_DAYS)
        return (
            note
            for note in recent
            if self._is_in_play(note) and not note.always and self._lesson_of(note) is note
        )

    def _recalled(self, lessons: Iterable[Reply]) -> Iterator[Reply]:
        for lesson in lessons:
            note = None if lesson.get("unverified") else self._note(lesson["id"])
            whole = note and self._lesson_of(note)
            if not whole or not self._is_read_by_host(whole):
                yield as_lesson(whole, self.snapshot) if whole and whole is not note else lesson

    def _as_lessons(self, notes: Iterable[Note]) -> Iterator[Reply]:
        return (as_lesson(note, self.snapshot) for note in notes if not self._is_read_by_host(note))

    def _note(self, note_id: str) -> Note | None:
        return self.repository_notes.get(note_id) or self.snapshot.notes.get(note_id)

    def _is_in_play(self, note: Note) -> bool:
        return note.id not in self.repository_notes

    def _lesson_of(self, note: Note) -> Note:
        """A rule says what its lesson does, so the lesson speaks for both."""
        lesson = self._note(text_of(note.meta.get("lesson"))) if note.rule else None
        return lesson if lesson and lesson.status is NoteStatus.ACTIVE else note

    def _is_read_by_host(self, note: Note) -> bool:
        """Whether the note was imported from a file that is still there, and that the model gets anyway."""
        names = (name.replace("\\", "/").removeprefix("./") for name in source_names(note))
        return any(self._is_read(source, note) for source in names)

    def _is_read(self, source: str, note: Note) -> bool:
        if not any(fnmatchcase(source, pattern) for pattern in self.instruction_files):
            return False
        if source.startswith("~/"):
            return (self.user_home / source[2:]).is_file()
        # Once a note applies everywhere, a file of that name may be another project's.
        is_this_projects = note.projects or not self._is_in_play(note)
        top = self.query.project_folder or self.query.folder
        return bool(is_this_projects and top and (top / source).is_file())


def _is_always(note: Note) -> bool:
    return note.status is NoteStatus.ACTIVE and note.always
