"""The imported standards that wait for a person, and their move into the repository."""

import os
from pathlib import Path

from timonel.core import Core
from timonel.learning.moving import write_trusted
from timonel.learning.review import LessonChanged, Person
from timonel.lessons import changes
from timonel.lessons.files import LessonFiles
from timonel.lessons.library import Library
from timonel.lessons.model import Lesson
from timonel.lessons.stored import UNSHARED_KEYS, keys_of
from timonel.policy.policies import Policies
from timonel.settings.checkouts import git_root
from timonel.settings.projects import Project
from timonel.settings.repository import MAX_NOTES, NOTES_FOLDER, Offer, Repositories
from timonel.util.errors import TimonelError
from timonel.vault.note import NoteStatus
from timonel.vault.note_text import edit_note

# A repository's note is active, and for that repository, without saying so.
_VAULT_KEYS = (
    "status",
    "project",
    "projects",
    "witness",
    "private",
    "committed",
    "held",
    "reported_by",
    "id",
)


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
    async with lessons.writing() as writer:
        lesson = writer.library.get(shown.id)
        if not lesson or lesson.version != shown.version:
            raise LessonChanged(shown.id)
        approved = (lesson if with_rule else changes.keep_as_reminder(lesson)).proposed
        for rule in approved.rules:
            rule.checked()
        offer = _offer_of(project, policies.repositories, core)
        path = writer.free_path(offer.folder / NOTES_FOLDER, lesson.path.stem, lesson)
        decided = {key: keys_of(approved)[key] for key in ("rule", "drafted_by", "reminder_only")}
        keys = dict.fromkeys((*_VAULT_KEYS, *UNSHARED_KEYS)) | decided
        write_trusted(path, edit_note(lesson.path.read_bytes().decode(), keys), policies, core)
        cause = f"approved by a person ({person.via}), and moved to {NOTES_FOLDER}/{path.name}"
        writer.delete(lesson, person.actor, cause, NoteStatus.ACTIVE)
    return path


def _offer_of(project: Project, repositories: Repositories, core: Core) -> Offer:
    folder = project.folder
    if not folder or os.path.realpath(folder / NOTES_FOLDER) == os.path.realpath(core.places.home):
        raise TimonelError("This folder is in no repository. Approve the standards into the vault instead.")
    offer = repositories.offer(folder, git_root(folder) or folder)
    if offer.problem or len(offer.files) >= MAX_NOTES:
        raise TimonelError(offer.problem or f"{folder / NOTES_FOLDER} is full. Keep it to {MAX_NOTES} notes.")
    return offer
