"""The imported standards that wait for a person, and their move into the repository."""

import os
from collections.abc import Callable
from itertools import count
from pathlib import Path

from timonel.core import Core
from timonel.lessons.notebook import note_text, open_notebook, version_of
from timonel.lessons.pairs import Pair, pair_of, waiting_pairs
from timonel.lessons.review import NoteChanged, Person
from timonel.policy.compiler import compile_rule
from timonel.settings.projects import Project, git_root
from timonel.settings.repository import MAX_NOTES, NOTES_FOLDER, Offer, Repositories
from timonel.store.events import Event
from timonel.util.errors import TimonelError
from timonel.util.files import write_atomically
from timonel.vault.note import Note, NoteStatus, source_names
from timonel.vault.note_text import edit_note
from timonel.vault.service import Snapshot, Vault

# A repository's note is active, and for that repository, without saying so.
_VAULT_KEYS = ("status", "project", "projects", "witness", "private", "held", "reported_by", "id")


def waiting_imports(snapshot: Snapshot, project: str) -> list[Pair]:
    """In the order of their files."""
    pairs = (pair for pair in waiting_pairs(snapshot, project) if source_names(pair.lesson))
    return sorted(pairs, key=lambda pair: place_of(pair.lesson))


def place_of(note: Note) -> tuple[str, int]:
    line = note.meta.get("imported_line")
    return source_names(note)[0], line if isinstance(line, int) else 0


def can_move(pair: Pair) -> bool:
    """What came from a person's own files stays out of the repository."""
    return not pair.lesson.private and len(pair.rules) < 2


async def move_to_repository(
    core: Core, vault: Callable[[], Vault], project: Project, pair: Pair, version: str, person: Person
) -> Path:
    """Approves the standard as a trusted note in `.timonel/`, and takes it out of the vault."""
    repositories = Repositories(core.places, core.settings_source.trust)
    async with open_notebook(core, vault) as notebook:
        lesson = notebook.snapshot.notes.get(pair.lesson.id)
        if not lesson or version_of(*(pair := pair_of(lesson, notebook.snapshot)).notes) != version:
            raise NoteChanged(f"{pair.lesson.id} has changed since you opened it. Look at it again.")
        rule = next((note.rule for note in pair.rules), None)
        if rule:
            compile_rule(rule)
        offer = _offer_of(project, repositories, core)
        path = _free_path(offer.folder / NOTES_FOLDER, lesson.path.stem)
        text = edit_note(note_text(lesson), dict.fromkeys(_VAULT_KEYS) | {"rule": rule})
        write_atomically(path, text)
        _trust(repositories.offer(offer.folder, offer.top), path, repositories, core)
        cause = f"approved by a person ({person.via}), and moved to {NOTES_FOLDER}/{path.name}"
        notebook.log(lesson, Event("note_changed", "", lesson.status, NoteStatus.ACTIVE, person.actor, cause))
        for note in pair.live:
            note.path.unlink()
    return path


def _offer_of(project: Project, repositories: Repositories, core: Core) -> Offer:
    folder = project.folder
    if not folder or os.path.realpath(folder / NOTES_FOLDER) == os.path.realpath(core.places.home):
        raise TimonelError("This folder is in no repository. Approve the standards into the vault instead.")
    offer = repositories.offer(folder, git_root(folder) or folder)
    if offer.problem or len(offer.files) >= MAX_NOTES:
        raise TimonelError(offer.problem or f"{folder / NOTES_FOLDER} is full. Keep it to {MAX_NOTES} notes.")
    return offer


def _trust(offer: Offer, path: Path, repositories: Repositories, core: Core) -> None:
    """That one file: the person has not seen whatever else the folder holds."""
    name = offer.name_of(path)
    core.settings_source.trust.accept(
        offer.top, repositories.accepted(offer.top) | {name: offer.digests[name]}
    )


def _free_path(folder: Path, stem: str) -> Path:
    paths = (folder / f"{stem}{f'-{number}' if number > 1 else ''}.md" for number in count(1))
    return next(path for path in paths if not os.path.lexists(path))
