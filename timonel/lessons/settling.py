"""Keeps lessons, checkpoints and handovers with their repository when projects are merged, split or renamed.

The registry decides names at once, in whichever hook first sees a checkout, and notes what must follow.
That work is done here, before the next turn. Every step can be repeated, so a kill loses nothing.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from timonel.core import Core
from timonel.lessons.files import LessonFiles, Writer
from timonel.lessons.library import Library
from timonel.lessons.model import Lesson
from timonel.lessons.stored import read_lesson
from timonel.settings.checkouts import locate
from timonel.settings.projects import Projects
from timonel.settings.registry import Move, spelling
from timonel.store import conversations, handovers
from timonel.store import projects as rows
from timonel.store.database import Database, Transaction
from timonel.store.events import TIMONEL, Event
from timonel.util.errors import StoreError, TimonelError
from timonel.util.immutable import immutable
from timonel.util.translatable import gettext
from timonel.vault.note import NoteStatus


@immutable
class Origins:
    """What the database knows of where things were made."""

    projects: Mapping[str, str]  # by conversation, the project of its folder now; "" if that is gone
    authors: Mapping[str, set[str]]  # by lesson, the conversations that made it

    def of(self, lesson: Lesson) -> set[str]:
        """Returns the projects in whose folders the lesson was made or repeated."""
        return {self.projects.get(each, "") for each in self.authors.get(lesson.id, ())} - {""}


async def read_origins(core: Core, projects: Projects, name: str) -> Origins:
    def read(db: Database) -> tuple[dict[str, Path], dict[str, set[str]]]:
        return rows.conversation_folders(db, name), rows.note_authors(db)

    folders, authors = await core.store.read(read)
    names = {each: projects.holding(each).name if each.is_dir() else "" for each in set(folders.values())}
    return Origins({session_id: names[folder] for session_id, folder in folders.items()}, authors)


class Settling:
    def __init__(self, core: Core, lessons: LessonFiles) -> None:
        self._core, self._lessons = core, lessons

    async def try_to_settle(self) -> None:
        """What fails waits for the next turn, and the lessons in question apply meanwhile."""
        with suppress(TimonelError):
            await self.settle()

    async def settle(self) -> None:
        while True:
            async with self._lessons.writing() as writer:  # its lock keeps other processes from this work
                records = self._projects().records
                if records.splits:
                    await self._split(writer, records.splits[0])
                elif records.moves:
                    await self._move(writer, records.moves[0])
                else:
                    return

    async def bind(self, folder: Path, typed: str, actor: str, session_id: str = "") -> str:
        """A person says which project a repository is."""
        self._projects().bind(folder, typed)
        await self.try_to_settle()
        return gettext(
            "This repository's project is now {project}.",
            project=await self._record(folder, actor, session_id),
        )

    async def claim(self, folder: Path, actor: str, session_id: str = "") -> str:
        """A person says that this repository made what could not be told apart."""
        self._projects().holding(folder)
        await self.settle()
        projects = self._projects()
        here, checkout = projects.holding(folder).name, projects.checkout_at(locate(folder))
        name = (checkout and checkout.contests) or here
        if not (rivals := _contesting(projects, name)):
            raise TimonelError(gettext("There is nothing to claim here."))
        if (owners := projects.records.of(name)) and not any(each.birthmark for each in owners):
            # The only other owner is a folder that has gone.
            return await self.bind(folder, name, actor, session_id)
        origins, everyone = await read_origins(self._core, projects, name), {name, *rivals}
        async with self._lessons.writing() as writer:
            for lesson in lessons_for(writer.library, name):
                if origins.of(lesson).isdisjoint(everyone):
                    await _give(writer, lesson, name, [here])
        await self._core.store.write(partial(_move_rows, _unclaimed(name), here))
        with projects.editing() as editor:
            editor.end_contest(name)
        return gettext(
            "What was in doubt now belongs to {project}.",
            project=await self._record(folder, actor, session_id),
        )

    async def _split(self, writer: Writer, name: str) -> None:
        """Sorts out what several repositories saved under one name."""
        projects = self._projects()
        origins = await read_origins(self._core, projects, name)
        everyone = {name, *_contesting(projects, name)}
        has_doubtful_lesson = False
        for lesson in lessons_for(writer.library, name):
            if makers := origins.of(lesson) & everyone:
                await _give(writer, lesson, name, sorted(makers))
            elif lesson.status is not NoteStatus.RETIRED:
                has_doubtful_lesson = True
        has_doubtful_checkpoint = await self._core.store.write(partial(_split_rows, name, everyone, origins))
        with projects.editing() as editor:
            editor.records.splits.remove(name)
            for each in editor.records.checkouts:
                each.borrows &= each.contests != name or has_doubtful_lesson
            if not (has_doubtful_lesson or has_doubtful_checkpoint):
                editor.end_contest(name, is_news=True)

    async def _move(self, writer: Writer, move: Move) -> None:
        for lesson in lessons_for(writer.library, move.source):
            if lesson.id in move.lessons:
                await _give(writer, lesson, move.source, [move.target])
        await self._core.store.write(partial(_move_rows, move.source, move.target))
        with self._projects().editing() as editor:
            editor.records.moves.remove(move)

    async def _record(self, folder: Path, actor: str, session_id: str) -> str:
        """Logs the person's answer, moves their conversation, and returns the folder's project."""
        name, store = self._projects().holding(folder).name, self._core.store
        await store.record(
            Event("project_chosen", str(folder), actor=actor, session_id=session_id, project=name)
        )
        if session_id:
            with suppress(StoreError):
                await store.write(lambda tx: conversations.set_project(tx, session_id, name))
        return name

    def _projects(self) -> Projects:
        return Projects(self._core.settings, self._core.places)


def _contesting(projects: Projects, name: str) -> set[str]:
    return {projects.canonical(each.project) for each in projects.records.checkouts if each.contests == name}


def lessons_for(library: Library, name: str) -> list[Lesson]:
    return [each for each in library.all() if spelling(name) in map(spelling, each.projects)]


async def _give(writer: Writer, lesson: Lesson, source: str, targets: list[str]) -> None:
    """The rules that a team still keeps in notes of their own go with their lesson."""
    for part in (*map(read_lesson, lesson.rule_notes), lesson) if targets != [source] else ():
        kept = (each for each in lesson.projects if spelling(each) != spelling(source))
        moved = replace(part, projects=tuple(dict.fromkeys((*kept, *targets))))
        await writer.save(part, moved, TIMONEL, f"moved from the project {source}")


def _unclaimed(name: str) -> str:
    """Returns the name under which a checkpoint or a handover waits, out of every repository's sight."""
    return f"{name} (unclaimed)"


def _move_rows(source: str, target: str, tx: Transaction) -> None:
    rows.move_conversations(tx, source, target)
    rows.move_checkpoint(tx, source, target)


def _split_rows(name: str, everyone: Collection[str], origins: Origins, tx: Transaction) -> bool:
    """Returns whether a checkpoint waits to be claimed."""
    by_project = defaultdict(list)
    for session_id, project in origins.projects.items():
        by_project[project].append(session_id)
    for project in everyone:
        rows.move_conversations(tx, name, project, by_project[project])
    rows.move_handovers(tx, name, _unclaimed(name), by_project[""])
    makers = {origins.projects.get(each, "") for each in rows.checkpoint_authors(tx.db, name)}
    is_known = len(makers) == 1 and makers <= {*everyone}
    rows.move_checkpoint(tx, name, makers.pop() if is_known else _unclaimed(name))
    return handovers.checkpoint(tx.db, _unclaimed(name)) is not None
