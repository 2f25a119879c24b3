"""The imported standards that wait for a person, and their move into the repository."""

from pathlib import Path

from timonel.core import Core
from timonel.learning.moving import write_to_repository
from timonel.learning.review import Person
from timonel.lessons import changes
from timonel.lessons.files import LessonFiles
from timonel.lessons.library import Library
from timonel.lessons.model import Lesson
from timonel.policy.policies import Policies
from timonel.settings.projects import Project


def waiting_imports(library: Library, project: str) -> list[Lesson]:
    """Returns the project's imported lessons that wait, in the order of their files."""
    return sorted((lesson for lesson in library.waiting(project) if lesson.imported), key=place_of)


def place_of(lesson: Lesson) -> tuple[str, int]:
    return (lesson.imported.files[0], lesson.imported.line) if lesson.imported else ("", 0)


def can_move(lesson: Lesson) -> bool:
    """What came from a person's own files stays out of the repository."""
    return bool(lesson.imported and lesson.imported.is_committed)


async def move_to_repository(
    core: Core,
    lessons: LessonFiles,
    policies: Policies,
    project: Project,
    shown: Lesson,
    person: Person,
    *,
    with_rule: bool,
) -> Path:
    """Approves the standard as a trusted note in `.timonel/`, and takes it out of the vault."""
    approved = (shown if with_rule else changes.keep_as_reminder(shown)).proposed
    for rule in approved.rules:
        rule.checked()
    return await write_to_repository(shown, approved, project.folder, policies, lessons, core, person)
