"""Suggests following an instruction file in which a lesson's line has changed or gone."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from timonel.core import Core
from timonel.learning.importing import known, sources
from timonel.learning.importing.passages import Passage
from timonel.learning.importing.service import passages_in, standard_of
from timonel.learning.known_lessons import wording
from timonel.learning.likeness import is_rephrasing
from timonel.learning.suggestions import Suggestion
from timonel.lessons.library import Library
from timonel.lessons.model import Imported, Lesson, Proposal, ProposalKind
from timonel.settings.projects import Project
from timonel.vault.front_matter import Page
from timonel.vault.note import NoteStatus

_File = tuple[sources.Source, list[Passage]]


def suggest(library: Library, project: Project, core: Core) -> Iterator[Suggestion]:
    top = project.folder or Path(os.path.realpath(core.folder))

    @cache
    def read(name: str) -> _File | None:
        """Returns None for a file that is there and cannot be read."""
        path = core.places.user_home / name[2:] if name.startswith("~/") else top / name
        if not os.path.lexists(path):
            return sources.Source(Page("", "", "", ""), (name,)), []
        source = sources.read_source(path, top, core)
        return (source, passages_in(source)[0]) if source else None

    imported = [(it, it.imported) for it in library.all() if it.imported and it.applies_to(project.name)]
    owned = {place.key for _, place in imported}
    for lesson, place in imported:
        # For a lesson that applies everywhere, a file of that name may be another project's.
        is_locatable = place.files[0].startswith(("~/", "/")) or (lesson.projects and project.folder)
        if lesson.status is NoteStatus.ACTIVE and place.key and is_locatable:
            files = [*filter(None, map(read, place.files))]
            if len(files) == len(place.files) and (found := _suggestion(lesson, place, files, owned)):
                yield found


def _suggestion(
    lesson: Lesson, place: Imported, files: Sequence[_File], owned: set[str]
) -> Suggestion | None:
    (source, passages), *others = files
    if any(known.key_of_passage(it) == place.key for _, held in files for it in held):
        return None
    free = (it for it in passages if known.key_of_passage(it) not in owned)
    nearest = max(free, key=lambda it: known.likeness(it.text, lesson.advice), default=None)
    if nearest and known.likeness(nearest.text, lesson.advice) >= known.REWORDED:
        return _rewording(lesson, place, standard_of(nearest, replace(source, paths=lesson.paths), None))
    is_still_there = f" {' '.join(wording(lesson.advice))} " in f" {' '.join(wording(source.page.body))} "
    if is_still_there or any(is_rephrasing(it.text, lesson.advice) for _, held in others for it in held):
        return None
    # Kept without its line, the lesson is briefed again, since no host loads it.
    reason = f"Its line is no longer in {place.files[0]}."
    return Suggestion(lesson, reason, Proposal(ProposalKind.RETIRE), lambda it: replace(it, imported=None))


def _rewording(lesson: Lesson, place: Imported, new: Lesson) -> Suggestion:
    """The lesson keeps its rules unless the new words give certain ones."""
    assert new.imported
    moved = replace(place, line=new.imported.line, key=new.imported.key)
    adds = () if lesson.wants_no_rule else new.rules
    proposal = Proposal(title=new.title, body=new.body, adds=adds, drops=lesson.rules if adds else ())
    reason = f"Its line has changed in {place.files[0]}:{moved.line}."
    return Suggestion(lesson, reason, proposal, lambda it: replace(it, imported=moved))
