"""Moves a lesson into its repository's `.timonel/`, where clones and CI have it too, and back."""

import os
from dataclasses import replace
from pathlib import Path

from timonel.core import Core
from timonel.learning.intake import refuse_secrets
from timonel.learning.known_lessons import key_of
from timonel.learning.previews import project_of
from timonel.learning.review import LessonChanged, Person
from timonel.lessons.files import LessonFiles
from timonel.lessons.model import Lesson, title_of
from timonel.lessons.stored import keys_of, narrowing_keys
from timonel.policy.listing import Listing
from timonel.policy.policies import Policies
from timonel.settings.checkouts import git_root, main_checkout
from timonel.settings.projects import Projects
from timonel.settings.repository import MAX_NOTES, NOTES_FOLDER, digest_of, plain
from timonel.store.events import Event
from timonel.util.errors import TimonelError
from timonel.util.files import keep_copy, write_atomically
from timonel.util.text import fold
from timonel.vault.note import NoteStatus
from timonel.vault.note_text import file_stem, render_note

_COMMITTED_KEYS = ("type", "title", "area", "paths", "tags", "always", "rule", "reminder_only", "former_ids")
_IMPORT_KEYS = ("imported_from", "imported_line", "imported_as", "also_in")


async def to_repository(
    lesson: Lesson, listing: Listing, policies: Policies, lessons: LessonFiles, core: Core, person: Person
) -> tuple[Path, bool]:
    """Returns the new file, and whether the vault keeps its copy for other projects, checkouts or a team."""
    if listing.is_of_repository(lesson):
        raise TimonelError(f"{lesson.id} is already in its repository: {lesson.path}")
    if lesson.status is not NoteStatus.ACTIVE or lesson.is_waiting:
        raise TimonelError(f"Decide on it first: timonel lessons approve {lesson.short_id}")
    folder = _folder_for(lesson, core)
    if (path := folder / NOTES_FOLDER / lesson.path.name).exists():
        raise TimonelError(f"{path} already exists. Rename or remove it first.")
    is_worktree = main_checkout(git_root(folder) or folder) is not None  # the other checkouts lack the file
    stays = len(lesson.projects) != 1 or not listing.is_own(lesson) or is_worktree
    path = await write_to_repository(lesson, lesson, folder, policies, lessons, core, person, stays=stays)
    return path, stays


async def write_to_repository(
    shown: Lesson,
    approved: Lesson,
    folder: Path | None,
    policies: Policies,
    lessons: LessonFiles,
    core: Core,
    person: Person,
    *,
    stays: bool = False,
) -> Path:
    """Writes `approved` as a trusted note. Unless it `stays`, the vault loses the lesson that was `shown`."""
    if not folder or os.path.realpath(folder / NOTES_FOLDER) == os.path.realpath(core.places.home):
        raise TimonelError("This folder is in no repository. Keep the lesson in the vault instead.")
    async with lessons.writing() as writer:
        lesson = writer.library.get(shown.id)
        if not lesson or lesson.version != shown.version:
            raise LessonChanged(shown.id)
        offer = policies.repositories.offer(folder, git_root(folder) or folder)
        if offer.problem or len(offer.files) >= MAX_NOTES:
            raise TimonelError(
                offer.problem or f"{folder / NOTES_FOLDER} is full. Keep it to {MAX_NOTES} notes."
            )
        path = writer.free_path(folder / NOTES_FOLDER, lesson.path.stem, lesson)
        write_atomically(path, text := _committed_text(approved))
        policies.trusted.keep(content := plain(text.encode()))  # it stands in if the file changes
        _set_trust(core, path, digest_of(content))
        if not stays:
            keep_copy(lesson.path, core.places.home / "moved")
            cause = f"approved by a person ({person.via}), and " * lesson.is_waiting + f"moved to {path}"
            writer.delete(lesson, person.actor, cause, NoteStatus.ACTIVE)
    await core.store.record(Event("trust_granted", str(path), actor=person.actor))
    return path


async def to_vault(
    lesson: Lesson, listing: Listing, lessons: LessonFiles, core: Core, person: Person
) -> Path:
    """Returns the lesson's file in the vault, where it is private. A copy there takes its text and rules."""
    if not listing.is_of_repository(lesson):
        raise TimonelError(f"{lesson.id} is in no repository's {NOTES_FOLDER}/.")
    async with lessons.writing() as writer:
        copy = writer.library.get(lesson.id)
        if copy and (copy.rules, copy.status) != (lesson.rules, lesson.status):
            raise TimonelError(
                f"The vault has another version of {lesson.id}. Rename or remove {copy.path} first."
            )
        own = replace(lesson, private=True, rule_notes=())
        saved = copy or await writer.create(own, file_stem(lesson.id), person.actor)
        for note in (lesson, *lesson.rule_notes):
            keep_copy(note.path, core.places.home / "moved")
            _set_trust(core, note.path, "")
            note.path.unlink(missing_ok=True)
    return saved.path


def _committed_text(lesson: Lesson) -> str:
    """Returns the note without its evidence and without the person's own words, or raises TimonelError."""
    words = fold(lesson.quote).strip(" .")
    imported = lesson.imported if lesson.imported and lesson.imported.is_committed else None

    def is_theirs(text: str) -> bool:
        if imported and key_of(text) == imported.key:  # the repository already has those words
            return False
        return bool(words and text) and (
            words in fold(text) or fold(text).strip(" .…") == words[: len(text.strip(" .…"))]
        )

    texts = (lesson.advice, *(rule.fix for rule in lesson.rules), lesson.title)
    body = next((text for text in texts if text and not is_theirs(text)), "")
    if not body:
        raise TimonelError(
            f"Its only text is your own words. Reword it first: timonel lessons edit {lesson.short_id}"
        )
    rules = tuple(rule.with_keys(fix=body) if is_theirs(rule.fix) else rule for rule in lesson.rules)
    bare = replace(
        lesson, body=body, rules=rules, title=title_of(body) if is_theirs(lesson.title) else lesson.title
    )
    refuse_secrets(bare)
    keys = {"id": lesson.id if lesson.id != lesson.path.stem else None}
    kept = _COMMITTED_KEYS + _IMPORT_KEYS * bool(imported)
    keys |= {key: value for key, value in keys_of(bare).items() if key in kept}
    return render_note(keys | narrowing_keys(lesson), body)


def _folder_for(lesson: Lesson, core: Core) -> Path:
    """The working folder's project if the lesson applies there, so that a worktree gets the file."""
    here = Projects(core.settings, core.places).holding(core.folder)
    if folder := (here if here.folder and lesson.applies_to(here.name) else project_of(lesson, core)).folder:
        return folder
    raise TimonelError("Run this in the repository that the lesson should go to.")


def _set_trust(core: Core, path: Path, digest: str) -> None:
    """Trusts that version of one file, or none if the digest is empty. Other files stay as they are."""
    holder = next(it.parent for it in path.parents if it.name == NOTES_FOLDER)
    top, trust = git_root(holder) or holder, core.settings_source.trust
    accepted = {**(trust.accepted(top) or {}), path.relative_to(top).as_posix(): digest}
    trust.accept(top, {name: each for name, each in accepted.items() if each} or None)
