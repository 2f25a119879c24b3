"""Which repository each of the team's project names means: `.team/projects.json`.

A lesson names its project, and members call their clones what they like. The file lists only projects for
which a member has shared a lesson, and holds digests of their addresses, never the addresses.
"""

import json
from collections.abc import Collection
from dataclasses import asdict

from pydantic import TypeAdapter, ValidationError

from timonel.core import Core
from timonel.lessons.files import LessonFiles
from timonel.lessons.settling import Settling, lessons_for, read_origins
from timonel.settings.identity import Identity
from timonel.settings.projects import GENERAL, MAX_NAME, Projects
from timonel.settings.registry import Checkout, Editor, Move, spelling
from timonel.store.projects import note_authors
from timonel.team.paths import key_of
from timonel.team.repository import Changes, Repository, Tree
from timonel.team.sides import relative
from timonel.util.text import printable
from timonel.util.translatable import gettext
from timonel.vault.note import Note
from timonel.vault.service import Vault

FILE = ".team/projects.json"
_MAX_BYTES = 200_000

Bindings = dict[str, list[Identity]]  # by project


async def read_bindings(repository: Repository, tree: Tree) -> Bindings:
    """A file that cannot be read binds nothing, and is written anew with the next binding."""
    if FILE not in tree or not tree[FILE].fits(_MAX_BYTES):
        return {}
    try:
        content = (await repository.read(tree, [FILE]))[FILE]
        found = TypeAdapter(Bindings).validate_json(content.decode("utf-8-sig"))
    except (ValidationError, UnicodeDecodeError):
        return {}
    return {
        name: identities
        for name, identities in found.items()
        if identities and name not in ("", GENERAL) and len(name) <= MAX_NAME and printable(name) == name
    }


class TeamProjects:
    """One try of a sync: `receive` before any note moves, and then `changes`."""

    def __init__(self, core: Core, vault: Vault, bindings: Bindings, teams_notes: Collection[str]) -> None:
        """`teams_notes` are the keys of the files that the team has, or had at the last sync."""
        self._core, self._vault, self._bindings, self._teams_notes = core, vault, bindings, teams_notes
        self._projects, self._lessons = Projects(core.settings, core.places), LessonFiles(core, lambda: vault)

    async def receive(self) -> list[str]:
        """Gives each name to the repository that the team means by it. Returns what to tell the person."""
        notices = []
        self._projects.holding(self._core.folder)
        for name, identities in self._bindings.items():
            teams = [Checkout("", name, identity) for identity in identities]
            if not (news := [each for each in teams if not self._is_known(each)]):
                continue
            namesake = self._namesake(name, teams)
            lessons = await self._own_lessons(name, namesake) if namesake else []
            with self._projects.editing() as editor:
                if namesake and editor.records.project_called(name) == namesake:
                    notices += _take_name(editor, name, namesake, lessons)
                for each in news:
                    each.project = editor.records.project_called(name) or self._projects.canonical(name)
                    editor.add(each)
        if self._projects.records.moves:
            await Settling(self._core, self._lessons).settle()
        return notices

    async def names_shared(self, leaving: Collection[str]) -> set[str]:
        """Returns the projects of the lessons that were made here, and that the team has or is being sent."""
        made_here = await self._core.store.read(note_authors)
        return {
            name
            for note in (await self._vault.refresh()).notes.values()
            if note.projects
            and (note.id in made_here if self._is_teams(note) else self._key(note) in leaving)
            and not note.private
            for name in note.projects
        }

    def changes(self, shared: Collection[str]) -> Changes:
        """Binds the names that this member has shared, and adds a moved repository's new address."""
        bindings, mine = {**self._bindings}, {spelling(name) for name in shared} - {GENERAL}
        spelt = {spelling(name): name for name in (*shared, *bindings)}
        for key in mine | {*map(spelling, bindings)}:
            name = spelt[key]
            for checkout in self._projects.checkouts_of(self._projects.canonical(name)):
                known, identity = bindings.get(name, []), checkout.identity
                is_new = checkout.folder and not any(it == identity or it.matches(identity) for it in known)
                is_wanted = (
                    any(map(identity.shares_history, known)) if name in self._bindings else key in mine
                )
                if is_new and is_wanted and (identity.remotes or identity.root):
                    bindings[name] = [*known, identity]
        if bindings == self._bindings:
            return {}
        listed = {name: [*map(asdict, identities)] for name, identities in bindings.items()}
        return {FILE: (json.dumps(listed, indent=2, sort_keys=True) + "\n").encode()}

    def _is_known(self, team: Checkout) -> bool:
        members = self._projects.records.of(self._projects.records.project_called(team.project))
        return any(not each.folder and each.identity == team.identity for each in members)

    def _namesake(self, name: str, teams: list[Checkout]) -> str:
        """Returns the project that has the name here, unless it is the team's or a person chose it."""
        project = self._projects.records.project_called(name)
        members = [each for each in self._projects.records.of(project) if each.birthmark or not each.folder]
        is_chosen = self._core.settings.project(self._projects.canonical(name)).path or any(
            each.is_chosen and spelling(project) == spelling(name) for each in members
        )
        is_teams = any(not it.folder or any(map(it.is_same_repository, teams)) for it in members)
        return project if members and not is_chosen and not is_teams else ""

    async def _own_lessons(self, name: str, project: str) -> list[str]:
        origins = await read_origins(self._core, self._projects, name)
        lessons = lessons_for(await self._lessons.current(), name)
        return [each.id for each in lessons if not self._is_teams(each) or project in origins.of(each)]

    def _is_teams(self, note: Note) -> bool:
        return self._key(note) in self._teams_notes

    def _key(self, note: Note) -> str:
        return key_of(relative(note.path, self._vault.folder))


def _take_name(editor: Editor, name: str, project: str, lessons: list[str]) -> list[str]:
    if spelling(project) != spelling(name):  # it is only an earlier name of that project
        for each in editor.records.of(project):
            each.earlier_names = [it for it in each.earlier_names if spelling(it) != spelling(name)]
        editor.records.moves.append(Move(name, project, lessons))
        return []
    renamed = editor.give_up_name(project)
    editor.records.moves.append(Move(project, renamed, lessons))
    notice = gettext(
        "The team's {other} is another repository, so yours is now the project {project}, with its own "
        "lessons. Give that name to any board or settings that it has."
    )
    return [notice.format(other=name, project=renamed)]
