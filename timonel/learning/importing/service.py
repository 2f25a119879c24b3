"""An import: from instruction files to pending standards. It changes none of those files."""

import asyncio
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from timonel.core import Core
from timonel.learning.importing import known, sources
from timonel.learning.importing.passages import MAX_PASSAGE, Passage, passages_of, without_secrets
from timonel.learning.importing.plain_rules import plain_rule
from timonel.learning.importing.sources import Source
from timonel.learning.intake import Origin, Submission, new_lesson, short_name, take
from timonel.lessons.files import LessonFiles, Writer
from timonel.lessons.library import Library
from timonel.lessons.model import Imported, Lesson, title_of
from timonel.policy.policies import lessons_of
from timonel.rules.compiler import WrittenRule, first_problem
from timonel.settings.projects import GENERAL, Project, Projects
from timonel.settings.repository import Repositories
from timonel.store.events import PERSON
from timonel.util.errors import TimonelError
from timonel.util.scrub import holds_secret, scrub
from timonel.util.text import clip, to_json
from timonel.vault.note import NoteType

MAX_NEW = 1000


@dataclass
class FileResult:
    name: str
    found: int = 0
    new: list[Lesson] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)  # a host's own rules, each with the cause


@dataclass
class ImportResult:
    project: Project
    files: list[FileResult] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    @property
    def new(self) -> list[Lesson]:
        return [lesson for file in self.files for lesson in file.new]


class Importer:
    def __init__(self, core: Core, lessons: LessonFiles) -> None:
        self._core, self._lessons = core, lessons
        self._projects = Projects(core.settings, core.places)

    async def run(self, named: Sequence[Path] = (), *, dry_run: bool = False) -> ImportResult:
        """Imports the named files, or else all that the working folder's project has."""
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

        def planned(library: Library) -> _Plan:
            plan = _Plan(None if is_for_all else project.name, lessons_in(project, library, self._core))
            for source in sorted(found.read.values(), key=lambda each: (each.is_private, bool(each.paths))):
                if source.page.body or source.host_rules:  # a host's settings mostly hold no rule
                    result.files.append(plan.add(source))
            if len(result.new) > MAX_NEW:
                raise TimonelError(f"That is over {MAX_NEW:,} new rules. Name fewer files at a time.")
            return plan

        if dry_run:
            planned(await self._lessons.current())
        else:
            async with self._lessons.writing() as writer:
                await planned(writer.library).write(writer, result.files)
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


def lessons_in(project: Project, library: Library, core: Core) -> list[Lesson]:
    """Returns the project's lessons, with its repository's untrusted ones, which a teammate may import."""
    lessons = library.of_all(it for it in library.snapshot.notes.values() if it.applies_to(project.name))
    repositories = Repositories(core.places, core.settings_source.trust)
    offers = repositories.offers_over(project.folder) if project.folder else ()
    return lessons + [lesson for offer in offers for lesson in lessons_of(offer)[0].values()]


def passages_in(source: Source) -> tuple[list[Passage], list[str]]:
    """Returns the source's rules, and a sentence on each of a host's own that cannot be translated."""
    passages, left_out = passages_of(source.page), []
    for each in source.host_rules:
        passage = without_secrets(Passage(each.title, clip(each.text, MAX_PASSAGE), each.line))
        problem = first_problem(map(WrittenRule, each.rules))
        if holds_secret(to_json(each.rules)):
            left_out.append(f"{passage.rule}: it seems to hold a secret.")
        elif each.left_out or problem:
            left_out.append(f"{passage.rule}: {scrub(each.left_out or problem).rstrip('.')}.")
        else:
            passages.append(replace(passage, translated=each.rules))
    return passages, left_out


def standard_of(passage: Passage, source: Source, project: str | None) -> Lesson:
    """Returns the pending standard for a passage, with its rule if that is certain."""
    rules = passage.translated or filter(None, [plain_rule(passage, source.paths)])
    is_committed = not source.is_private and project != GENERAL
    return new_lesson(
        passage.text,
        project,
        title_of(passage.rule),
        type=NoteType.STANDARD,
        paths=source.paths,
        rules=tuple(map(WrittenRule, rules)),
        imported=Imported((source.names[0],), passage.line, known.key_of_passage(passage), is_committed),
    )


class _Plan:
    """What an import would write."""

    def __init__(self, project: str | None, lessons: Sequence[Lesson]) -> None:
        self._project, self._known = project, known.Known(lessons)
        self._files: dict[Path, list[str]] = {}  # by a lesson's path: every file that holds its rule

    def add(self, source: Source) -> FileResult:
        passages, left_out = passages_in(source)
        result = FileResult(source.names[0], left_out=left_out)
        for passage in passages:
            name = f"new-{len(self._files)}"
            new = replace(standard_of(passage, source, self._project), id=name, path=Path(name))
            lesson = self._known.same_as(new, is_translated=bool(passage.translated)) or new
            if lesson is new:
                self._known.add(new)
                result.new.append(new)
            result.found += 1
            # A lesson that others may come to read must not name a person's own files.
            if lesson.imported and not (
                source.is_private and (lesson.imported.is_committed or not lesson.private)
            ):
                self._files.setdefault(lesson.path, list(lesson.imported.files)).extend(source.names)
        return result

    async def write(self, writer: Writer, results: Sequence[FileResult]) -> None:
        for result in results:
            for at, lesson in enumerate(result.new):
                name = short_name(lesson.title)
                taken = await take(
                    writer, Submission(Origin.IMPORTED, self._with_files(lesson), PERSON, name=name)
                )
                result.new[at] = taken.lesson if taken else lesson
        notes = writer.library.snapshot.notes.values()
        for lesson in writer.library.of_all(note for note in notes if note.path in self._files):
            await writer.save(lesson, self._with_files(lesson), PERSON)

    def _with_files(self, lesson: Lesson) -> Lesson:
        files = tuple(dict.fromkeys(self._files[lesson.path]))
        return replace(lesson, imported=lesson.imported and replace(lesson.imported, files=files))
