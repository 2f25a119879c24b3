"""The notes of every repository that a person has trusted, for listings."""

import os
from dataclasses import replace
from pathlib import Path, PurePosixPath

from timonel.audit.policy import Policies
from timonel.core import Core
from timonel.settings.repository import NOTES_FOLDER
from timonel.vault.note import Note


def repository_notes(core: Core, policies: Policies) -> list[Note]:
    """Each has the project that holds it, since it applies there whatever it says."""
    projects = policies.projects(core.settings_source.load())
    folders = [core.folder, *_trusted_folders(core, policies)]
    found = {note.path: note for folder in folders for note in policies.repository_notes(folder)}
    return [replace(note, projects=(projects.holding(path.parent).name,)) for path, note in found.items()]


def _trusted_folders(core: Core, policies: Policies) -> list[Path]:
    tops = map(Path, filter(os.path.isdir, core.settings_source.trust.entries()))
    folders = {
        top / folder.parent
        for top in tops
        for name in policies.repositories.accepted(top)
        for folder in PurePosixPath(name).parents
        if folder.name == NOTES_FOLDER
    }
    return sorted(folders)
