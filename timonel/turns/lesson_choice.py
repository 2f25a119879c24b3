"""Which lessons are candidates for a conversation's brief."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path

from timonel.gates.model import Query, Reply, Run
from timonel.lessons.library import Library
from timonel.lessons.model import Lesson
from timonel.lessons.recall import for_model, recent_notes
from timonel.policy.exceptions import Exceptions
from timonel.rules.matchers.answer import AnswerMatcher
from timonel.turns.brief import LESSONS_SHOWN, Lessons
from timonel.util.immutable import immutable
from timonel.vault.finder import RecallScope
from timonel.vault.note import Note, NoteStatus

DIGEST_DAYS = 7


@immutable
class LessonChoice:
    query: Query
    library: Library
    of_repository: Mapping[str, Lesson]  # by id. They replace the vault's
    instruction_files: Sequence[str]  # globs of the files that the host puts before the model by itself
    user_home: Path
    exceptions: Exceptions
    is_for_guest: bool = False
    is_project_shared: bool = False

    def for_run(self, run: Run, *, with_digest: bool) -> Lessons:
        answers = [gate.answer for gate in run.gates if gate.answer.lessons]
        return Lessons(
            always=list(self._for_model(self._always())),
            recalled=[it for answer in answers for it in answer.lessons if self._is_wanted(it)],
            recent=list(islice(self._for_model(self._recent()), LESSONS_SHOWN)) if with_digest else (),
            more=sum(max(answer.total - len(answer.lessons), 0) for answer in answers),
        )

    @property
    def _scope(self) -> RecallScope:
        return RecallScope((self.query.project, *self.query.project_aliases))

    def _always(self) -> Iterator[Lesson]:
        """With the lessons about answers, since every turn has an answer."""
        of_vault = self._of_vault(filter(self._scope.admits, self.library.snapshot.select(_may_be_always)))
        lessons = (*filter(_may_be_always, self.of_repository.values()), *of_vault)
        return (lesson for lesson in lessons if lesson.always or lesson.is_about_answers)

    def _recent(self) -> Iterator[Lesson]:
        recent = recent_notes(self.library, self._scope, self.query.now.date(), DIGEST_DAYS)
        return (lesson for lesson in self._of_vault(recent) if not lesson.always and not lesson.rules)

    def _of_vault(self, notes: Iterable[Note]) -> Iterator[Lesson]:
        lessons = (it for it in map(self.library.of, notes) if it.status is NoteStatus.ACTIVE)
        return (lesson for lesson in lessons if lesson.id not in self.of_repository)

    def _for_model(self, lessons: Iterable[Lesson]) -> Iterator[Reply]:
        return (for_model(lesson) for lesson in lessons if self._may_be_sent(lesson))

    def _is_wanted(self, recalled: Reply) -> bool:
        lesson = self.of_repository.get(recalled["id"]) or self.library.get(recalled["id"])
        return (
            self._may_be_sent(lesson) if lesson and not recalled.get("unverified") else not self.is_for_guest
        )

    def _may_be_sent(self, lesson: Lesson) -> bool:
        if self.exceptions.has_retired(lesson, self.query.project):
            return False
        is_of_project = lesson.projects or lesson.id in self.of_repository
        is_shared = self.is_project_shared if is_of_project else not lesson.private
        return (is_shared or not self.is_for_guest) and not self._is_read_by_host(lesson)

    def _is_read_by_host(self, lesson: Lesson) -> bool:
        """Whether it was imported from a file that is still there, and that the model gets anyway."""
        files = lesson.imported.files if lesson.imported else ()
        return any(self._is_read(name.replace("\\", "/").removeprefix("./"), lesson) for name in files)

    def _is_read(self, source: str, lesson: Lesson) -> bool:
        if not any(fnmatchcase(source, pattern) for pattern in self.instruction_files):
            return False
        if source.startswith("~/"):
            return (self.user_home / source[2:]).is_file()
        # Once a lesson applies everywhere, a file of that name may be another project's.
        is_this_projects = lesson.projects or lesson.id in self.of_repository
        top = self.query.project_folder or self.query.folder
        return bool(is_this_projects and top and (top / source).is_file())


def _may_be_always(note: Note) -> bool:
    """Spares most lessons from being read."""
    return note.status is NoteStatus.ACTIVE and (
        note.always or AnswerMatcher.key in str(note.meta.get("rule"))
    )
