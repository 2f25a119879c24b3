"""Every lesson that a person may look at, each with its status where it applies."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from functools import cache, cached_property
from pathlib import Path, PurePosixPath

from timonel.core import Core
from timonel.lessons.library import Library
from timonel.lessons.model import Lesson
from timonel.policy import exceptions
from timonel.policy.last_good import InForce
from timonel.policy.policies import Policies, Policy, PolicyAt
from timonel.policy.status import State, Status, is_named_in
from timonel.rules.compiler import first_problem
from timonel.rules.conflicts import Conflict, conflicts
from timonel.rules.rule import Rule
from timonel.settings.projects import GENERAL, MAX_NAME
from timonel.settings.repository import NOTES_FOLDER
from timonel.settings.team_layer import TEAM_SETTINGS
from timonel.store import conversations
from timonel.util.errors import StoreError, TimonelError
from timonel.util.text import fold, one_line
from timonel.util.translatable import gettext
from timonel.vault.pack_notes import is_from_pack


class NotFound(TimonelError):
    """An id or an address names something that is not there."""


class Listing:
    """The vault's lessons, those of the trusted repositories, and the last good versions of lost ones."""

    def __init__(self, core: Core, policies: Policies, library: Library, in_force: InForce) -> None:
        self.library = library
        self._core, self._policies, self._in_force = core, policies, in_force
        self._loaded = loaded = core.settings_source.load()
        self._projects = policies.projects(loaded)
        self._policy_at = cache(lambda project: PolicyAt(policies, loaded, in_force, core.folder, project))
        self._seen_projects: list[str] = []

    @cached_property
    def of_repositories(self) -> list[Lesson]:
        """The trusted repositories' lessons, each with the project that holds it, whatever its note says."""
        folders = [self._core.folder, *self._trusted_folders()]
        found = {it.path: it for folder in folders for it in self._policies.repository_lessons(folder)}
        return [
            replace(it, projects=(self._projects.holding(path.parent).name,)) for path, it in found.items()
        ]

    @cached_property
    def read_only(self) -> list[Lesson]:
        """The lessons that Timonel cannot change: repositories' own, and the stand-ins of lost notes."""
        lost = (lesson for lesson, _ in self._in_force.stand_ins.values() if not self.library.get(lesson.id))
        return [*self.of_repositories, *lost]

    def all(self) -> list[Lesson]:
        return [*self.library.all(), *self.read_only]

    def get(self, lesson_id: str, project: str = "") -> Lesson | None:
        """In its own project, a repository's lesson replaces the vault's of the same id."""
        others = [lesson for lesson in self.read_only if lesson_id in lesson.ids]
        own = (lesson for lesson in others if project in lesson.projects and self.is_of_repository(lesson))
        return next(own, None) or self.library.get(lesson_id) or next(iter(others), None)

    def named(self, lesson_id: str, project: str = "") -> Lesson:
        if lesson := self.get(lesson_id, project):
            return lesson
        for problem in (each for each in self.library.snapshot.problems if each.path.stem == lesson_id):
            raise NotFound(f"This note cannot be read. Mend its file, {problem}")
        raise NotFound(f"There is no note {one_line(lesson_id, 80)!r}. It may have been renamed or deleted.")

    def knows(self, typed: str) -> bool:
        return bool(self.library.named(typed) or self.get(typed))

    def find(self, typed: str) -> Lesson:
        """Finds a lesson by an id as a person types it: in any case, short, or only its start."""
        if lesson := self.get(typed):
            return lesson
        others = Library.of_lessons(self.read_only)
        return (others if others.named(typed) and not self.library.named(typed) else self.library).find(typed)

    def editable(self, lesson_id: str) -> Lesson:
        if not self.is_editable(lesson := self.named(lesson_id)):
            raise NotFound(f"This note can only be changed in its file, {lesson.path}")
        return lesson

    def address_of(self, lesson: Lesson) -> dict[str, str]:
        """What `get` needs to find it again."""
        return {"id": lesson.id, "project": lesson.projects[0] if self.is_of_repository(lesson) else ""}

    def is_editable(self, lesson: Lesson) -> bool:
        note = self.library.snapshot.notes.get(lesson.id)
        return note is not None and note.path == lesson.path

    def is_own(self, lesson: Lesson) -> bool:
        """Whether it is neither a team's, a repository's nor a pack's."""
        is_in_team = (self._loaded.vault / TEAM_SETTINGS.parent).is_dir()
        return self.is_editable(lesson) and exceptions.is_own(lesson, is_in_team=is_in_team)

    def exception_key(self, lesson: Lesson) -> str:
        return exceptions.key_of(lesson, lesson.projects[0] if self.is_of_repository(lesson) else "")

    def as_it_holds(self, lesson: Lesson) -> Lesson:
        """Returns the lesson with this person's exceptions to it."""
        repositories = lesson.projects if self.is_of_repository(lesson) else ()
        return self._policies.exceptions.current().applied_to(lesson, repositories)

    def is_of_repository(self, lesson: Lesson) -> bool:
        return any(each.path == lesson.path for each in self.of_repositories)

    def status(self, lesson: Lesson, project: str = "") -> Status:
        """Returns its status in the named project, or else in its own, or else in the working folder's."""
        found = [policy.status(lesson) for policy in self._policies_for(lesson, project)]
        best = min(found, key=lambda each: list(State).index(each.state))
        tables = self._loaded.settings.projects.items()
        exempt = [name for name, table in tables if is_named_in(table.skip_rules, *lesson.ids)]
        if exempt and best.is_enforced and not best.reason:
            return replace(
                best, reason=gettext("`skip_rules` exempts {projects}.", projects=", ".join(exempt))
            )
        return best

    def enforced(self, project: str = "") -> list[Lesson]:
        lessons = (*self._in_force.lessons, *self.of_repositories)
        return [lesson for lesson in lessons if lesson.rules and self.status(lesson, project).is_enforced]

    def conflicts(self) -> list[Conflict[Lesson]]:
        """Returns each pair of enforced lessons of which one blocks what the other asks for."""
        enforced = [*map(self.as_it_holds, self.enforced())]
        found = conflicts_between(enforced, enforced)
        return [it for it in found if self._are_enforced_together(it.blocker, it.blocked)]

    def conflicts_of(self, lesson: Lesson) -> list[Conflict[Lesson]]:
        """Returns the conflicts that the lesson has, or would have once what waits in it is approved."""
        lesson = self.as_it_holds(lesson.proposed)
        enforced = (it for name in lesson.projects or [""] for it in self.enforced(name))
        others = list({it.path: self.as_it_holds(it) for it in enforced if it.id != lesson.id}.values())
        return [*conflicts_between([lesson], others), *conflicts_between(others, [lesson])]

    def broken(self) -> list[tuple[str, str]]:
        """The id of each lesson with a rule that never stops a call, and why. A stand-in is told of apart."""
        found = ((it, self.status(it)) for it in (*self.library.audited, *self.of_repositories) if it.rules)
        return [
            (it.id, cause) for it, status in found if not status.fault and (cause := _breakage(it, status))
        ]

    @cached_property
    def known_projects(self) -> list[str]:
        of_repositories = (name for lesson in self.of_repositories for name in lesson.projects)
        here = self._projects.holding(self._core.folder).name
        return sorted(
            {
                here,
                *self._loaded.settings.projects,
                *of_repositories,
                *self._seen_projects,
                *(it.project for it in self._projects.records.checkouts),
            }
            - {GENERAL}
        )

    async def look_up_projects(self) -> None:
        """Adds to `known_projects` those that are not configured, but that a conversation has been in."""
        names = {name for note in self.library.snapshot.notes.values() for name in note.projects}
        with suppress(StoreError):
            self._seen_projects = await self._core.store.read(
                lambda db: [
                    name for name in map(self._canonical, names) if conversations.has_project(db, name)
                ]
            )

    def unknown_projects(self, lesson: Lesson) -> list[str]:
        known = {fold(name) for name in (GENERAL, *self.known_projects)}
        return [name for name in lesson.projects if fold(self._canonical(name)) not in known]

    def about_unknown_project(self, name: str) -> str:
        close = get_close_matches(name, self.known_projects, n=1)
        remedy = f"Did you mean {close[0]}?" if close else "It would apply in a git repository of that name."
        return f"No project named “{one_line(name, 60)}” is in your settings or your conversations. {remedy}"

    def _are_enforced_together(self, *pair: Lesson) -> bool:
        projects = [self._canonical(name) for lesson in pair for name in lesson.projects] or [""]
        return any(all(self.status(it, name).is_enforced for it in pair) for name in projects)

    def _policies_for(self, lesson: Lesson, project: str) -> list[Policy]:
        if not project and self.is_of_repository(lesson):
            return [self._policy_at(GENERAL)(lesson.path.parent)]
        names = [project] if project else [*map(self._canonical, lesson.proposed.projects)]
        return [self._policy_at(name).of_project for name in names] or [
            self._policy_at(GENERAL).of_conversation
        ]

    def _canonical(self, name: str) -> str:
        shown = one_line(name, MAX_NAME)
        return self._projects.canonical(shown) if shown else GENERAL

    def _trusted_folders(self) -> list[Path]:
        tops = map(Path, filter(os.path.isdir, self._core.settings_source.trust.entries()))
        folders = {
            top / folder.parent
            for top in tops
            for name in self._policies.repositories.accepted(top)
            for folder in PurePosixPath(name).parents
            if folder.name == NOTES_FOLDER
        }
        return sorted(folders)


def conflicts_between(blockers: Sequence[Lesson], others: Sequence[Lesson]) -> list[Conflict[Lesson]]:
    """Returns one for each pair, from a fix if it can. A pack's good examples are only its tests."""
    by_path = {it.path: it for it in (*blockers, *others)}
    found: dict[tuple[Path, Path], Conflict[Lesson]] = {}
    for each in sorted(conflicts(_rules_of(blockers), _rules_of(others)), key=lambda it: not it.is_fix):
        blocker, blocked = by_path[each.blocker[0]], by_path[each.blocked[0]]
        if blocker.id != blocked.id and (each.is_fix or not is_from_pack(blocked)):
            found.setdefault((blocker.path, blocked.path), Conflict(blocker, blocked, each.text, each.is_fix))
    return list(found.values())


def conflict_in_words(conflict: Conflict[Lesson]) -> str:
    said = (
        gettext("{blocker} blocks `{text}`, which {blocked} tells the agent to use.")
        if conflict.is_fix
        else gettext("{blocker} blocks `{text}`, which is a good example of {blocked}.")
    )
    names = {"blocker": conflict.blocker.id, "blocked": conflict.blocked.id}
    return said.format(text=one_line(conflict.text, 80), **names)


def _rules_of(lessons: Iterable[Lesson]) -> dict[tuple[Path, int], Rule]:
    """A rule with no `fix` has its lesson's text for one."""
    return {
        (lesson.path, place): replace(rule, fix=rule.fix or lesson.advice)
        for lesson in lessons
        for place, written in enumerate(lesson.rules)
        if (rule := written.parsed)
    }


def _breakage(lesson: Lesson, status: Status) -> str:
    if status.state is State.BROKEN:
        return status.reason
    return first_problem(lesson.rules) if status.is_enforced else ""
