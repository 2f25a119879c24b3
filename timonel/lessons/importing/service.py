"""An import: from instruction files to pending standards. It changes none of those files."""

import asyncio
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from timonel.audit.policy import notes_of
from timonel.core import Core
from timonel.lessons.importing import known, sources
from timonel.lessons.importing.passages import Passage, rule_passages, whole_passage
from timonel.lessons.importing.plain_rules import plain_rule
from timonel.lessons.importing.sources import Source
from timonel.lessons.notebook import Notebook, open_notebook
from timonel.lessons.pairs import short_name
from timonel.lessons.report import title_of
from timonel.settings.projects import GENERAL, Project, Projects
from timonel.settings.repository import Repositories
from timonel.store.events import PERSON
from timonel.util.errors import TimonelError
from timonel.util.scrub import scrub
from timonel.util.text import printable
from timonel.vault.note import Note, NoteStatus, NoteType, source_names
from timonel.vault.service import Vault

MAX_NEW = 1000
_KIND_OF_MEMORY = re.compile(r"(?im)^\s*type:\s*[\"']?(feedback|reference)\b")


@dataclass
class FileResult:
    name: str
    found: int = 0
    new: list[Note] = field(default_factory=list)


@dataclass
class ImportResult:
    project: Project
    files: list[FileResult] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    @property
    def new(self) -> list[Note]:
        return [note for file in self.files for note in file.new]


class Importer:
    def __init__(self, core: Core, vault: Callable[[], Vault]) -> None:
        self._core, self._vault = core, vault
        self._projects = Projects(core.settings, core.places)

    async def run(self, named: Sequence[Path] = (), *, dry_run: bool = False) -> ImportResult:
        """Of the named files, or else of all that the working folder's project has."""
        named = [Path(os.path.realpath(file.parent), file.name) for file in map(self._absolute, named)]
        project = self._project_of(named)
        top = project.folder or Path(os.path.realpath(self._core.folder))
        found = await asyncio.to_thread(self._read, named, project, top)
        result = ImportResult(project, problems=list(dict.fromkeys(found.problems)))
        # A person's rules for all their work would be lost on "no project".
        user_home = Path(os.path.realpath(self._core.places.user_home))
        is_for_all = (
            not project.folder and bool(named) and all(sources.is_user_wide(it, user_home) for it in named)
        )
        async with open_notebook(self._core, self._vault) as notebook:
            writer = _Writer(
                notebook, None if is_for_all else project.name, self._notes_of(project, notebook)
            )
            for source in sorted(found.read.values(), key=lambda each: (each.is_private, bool(each.paths))):
                result.files.append(writer.plan(source))
            if len(result.new) > MAX_NEW:
                raise TimonelError(f"That is over {MAX_NEW:,} new rules. Name fewer files at a time.")
            if not dry_run:
                await writer.write(result.files)
        return result

    def _absolute(self, file: Path) -> Path:
        path = Path(os.path.abspath(self._core.folder / file))
        if not path.exists():
            raise TimonelError(f"There is no file {file}. With none named, Timonel finds the project's own.")
        return path

    def _project_of(self, named: Sequence[Path]) -> Project:
        holders = {project for project in map(self._projects.holding, named) if project.folder}
        here = self._projects.holding(self._core.folder)
        if here in holders or not holders:
            return here
        if len(holders) > 1:
            raise TimonelError("Those files belong to several projects. Import each project's in turn.")
        return here if here.folder else holders.pop()

    def _read(self, named: Sequence[Path], project: Project, top: Path) -> sources.Sources:
        files = [
            page
            for file in named
            for page in (sources.pages_in(file, self._core) if file.is_dir() else [file])
        ]
        if not named:
            files = sources.find_files(self._core, top, is_project=bool(project.folder))
        return sources.read_sources(files, top, self._core)

    def _notes_of(self, project: Project, notebook: Notebook) -> list[Note]:
        """With those in the repository, trusted or not: a teammate may have imported the same files."""
        notes = [note for note in notebook.snapshot.notes.values() if note.applies_to(project.name)]
        if project.folder:
            offers = Repositories(self._core.places, self._core.settings_source.trust).offers_over(
                project.folder
            )
            notes += [
                note for offer in offers for note in notes_of(offer, frozenset(offer.files))[0].values()
            ]
        return notes


class _Writer:
    def __init__(self, notebook: Notebook, project: str | None, notes: Sequence[Note]) -> None:
        self._notebook, self._project, self._known = notebook, project, known.Known(notes)
        self._names: dict[Path, list[str]] = {}  # by a note's path: every file that holds its rule

    def plan(self, source: Source) -> FileResult:
        result = FileResult(source.names[0])
        for passage in map(_without_secrets, _passages_of(source)):
            rule = plain_rule(passage, source.paths)
            note = self._known.same_as(passage, source.paths, rule)
            if not note:
                note = self._unwritten(passage, source, rule)
                self._known.add(note)
                result.new.append(note)
            result.found += 1
            # A shared note must not name a person's own files.
            if (names := source_names(note)) and (note.private or not source.is_private):
                self._names.setdefault(note.path, list(names)).extend(source.names)
        return result

    async def write(self, files: Sequence[FileResult]) -> None:
        for file in files:
            for at, note in enumerate(file.new):
                meta = {**note.meta, **self._also_in(note)}
                file.new[at] = await self._notebook.create(
                    meta, note.body, PERSON, None, short_name(note.title)
                )
        for note in self._notebook.snapshot.notes.values():
            if note.path in self._names and {*self._names[note.path]} != {*source_names(note)}:
                await self._notebook.edit(note, self._also_in(note))

    def _also_in(self, note: Note) -> dict[str, Any]:
        return {"also_in": list(dict.fromkeys(self._names[note.path]))[1:] or None}

    def _unwritten(self, passage: Passage, source: Source, rule: dict[str, Any] | None) -> Note:
        title, project, name = title_of(passage.rule), self._project, f"new-{len(self._names)}"
        meta = {
            "type": NoteType.STANDARD,
            "title": title,
            "project": [project] if project and "," in project else project,  # as text, commas make a list
            "paths": list(source.paths) or None,
            "private": source.is_private or project == GENERAL or None,
            "imported_from": source.names[0],
            "imported_line": passage.line,
            known.KEY: known.key_of(passage.text),
            "rule": rule,
        }
        return Note(
            *(name, Path(name), NoteType.STANDARD, title, passage.text, NoteStatus.PENDING),
            private=bool(meta["private"]),
            rule=rule,
            paths=source.paths,
            meta=meta,
        )


def _passages_of(source: Source) -> list[Passage]:
    page = source.page
    first_line = (page.opening + page.front + page.closing).count("\n") + 1
    # A host's memory files say what they hold: feedback is one rule, and a reference is none.
    if kind := _KIND_OF_MEMORY.search(page.front):
        return whole_passage(page.body, first_line) if kind[1].lower() == "feedback" else []
    return rule_passages(page.body, first_line)


def _without_secrets(passage: Passage) -> Passage:
    return replace(passage, rule=scrub(printable(passage.rule)), text=scrub(printable(passage.text)))
