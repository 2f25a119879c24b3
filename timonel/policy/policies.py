"""The settings and standards in force in a folder: the user's, then its repository's, nearest last."""

import operator
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property, lru_cache
from pathlib import Path

from timonel.actions.model import Change
from timonel.core import Core
from timonel.hosts.registry import HOSTS
from timonel.lessons.library import Library
from timonel.lessons.model import Lesson
from timonel.policy.exceptions import Exceptions, ExceptionsFile
from timonel.policy.last_good import InForce
from timonel.policy.standards import Standards
from timonel.policy.status import Here, State, Status, is_named_in, status
from timonel.rules.compiler import WrittenRule
from timonel.rules.fields import RuleError
from timonel.rules.globs import GlobSet, Scope
from timonel.settings.checkouts import Location, git_root, locate
from timonel.settings.layer import Layer, merge_layers
from timonel.settings.one_reading import read_once
from timonel.settings.projects import GENERAL, MAX_NAME, Project, Projects
from timonel.settings.repository import NOTES_FOLDER, Offer, Repositories
from timonel.settings.schema import AuditSettings
from timonel.settings.source import Loaded
from timonel.settings.trusted_files import Trusted, TrustedFiles
from timonel.util.errors import SettingsError, describe
from timonel.util.immutable import immutable
from timonel.util.text import fold, one_line, printable
from timonel.util.translatable import gettext, ngettext
from timonel.vault.note import NoteStatus, NoteType
from timonel.vault.note_files import read_page
from timonel.vault.snapshot import Snapshot, with_unique_ids

TASK_SCOPE = "task:only"  # in place of a lesson's id
_KEPT_POLICIES = 64
_EXCEPTED = (State.ENFORCED, State.RETIRED)


@immutable(eq=False)
class Policy:
    project: Project
    scope: Scope  # where `paths` and `skip_patterns` start
    audit: AuditSettings
    checks: Mapping[str, str]
    stop_checks: Sequence[str]
    here: Here
    standards: Standards
    problems: Sequence[str]
    repository_problems: Sequence[str]  # those of them that a repository's files cause
    with_exceptions: Callable[[Lesson], Lesson]

    def status(self, lesson: Lesson) -> Status:
        found = status(holding := self.with_exceptions(lesson), self.here)
        if holding is lesson or lesson.status is not NoteStatus.ACTIVE:
            return found
        reason = (
            gettext("You retired it, for yourself alone. `timonel lessons approve {id}` brings it back.")
            if found.state is State.RETIRED
            else gettext("You have made exceptions to it. `timonel lessons approve {id}` ends them.")
        )
        return replace(found, reason=reason.format(id=lesson.short_id)) if found.state in _EXCEPTED else found

    def enforces(self, lesson_id: str) -> bool:
        lesson = self.standards.lessons.get(lesson_id)
        return bool(lesson and self.status(lesson).is_enforced)

    def audits(self, tool: str) -> bool:
        return not self.audit.match_tools or fold(tool) in map(fold, self.audit.match_tools)

    def skips(self, change: Change) -> bool:
        # By where the write lands: a link in a skipped folder must not exempt its target.
        return bool(
            self.audit.skip_patterns and self._skipped.taking_change(replace(change, named=None), self.scope)
        )

    @cached_property
    def _skipped(self) -> GlobSet:
        try:
            return GlobSet({"skip": self.audit.skip_patterns}, "audit.skip_patterns")
        except RuleError as error:
            raise SettingsError(
                str(error).replace("the rule's `audit.skip_patterns`", "audit.skip_patterns")
            ) from None


@dataclass
class Contribution:
    """What the trusted files of a repository add."""

    layers: list[Layer] = field(default_factory=list)
    lessons: dict[str, Lesson] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)


class Policies:
    def __init__(self, core: Core) -> None:
        self._core = core
        self.repositories = Repositories(core.places, core.settings_source.trust)
        self.trusted = TrustedFiles(
            core.places.home, core.settings_source.trust, self.repositories, self._versions
        )
        self.exceptions = ExceptionsFile(core.places.home)
        self._basis: tuple[object, ...] = (None,)
        self._known: dict[tuple[Project, tuple[Path, ...], tuple[Trusted, ...], tuple[str, ...]], Policy] = {}

    def of(
        self,
        project: Project,
        location: Location,
        roots: tuple[Path, ...],
        loaded: Loaded,
        in_force: InForce,
        only: tuple[str, ...],
    ) -> Policy:
        """Returns the project's policy, with what its repository adds in that folder."""
        basis = loaded, in_force, self.exceptions.current()
        if any(map(operator.is_not, basis, self._basis)):
            self._basis, self._known = basis, {}
        key = project, roots, self._trusted_over(location), only
        if key not in self._known:
            if len(self._known) >= _KEPT_POLICIES:
                self._known.clear()
            places, projects = self._core.places, self.projects(loaded)
            own = (host.own_files(places, self._core.env) for host in HOSTS.values())
            host_files = tuple(glob for each in own for glob in (*each.plans, *each.memory))
            scope = Scope(roots, places.user_home, host_files=host_files)
            self._known[key] = _build(project, scope, key[2], *basis, projects, only)
        return self._known[key]

    def projects(self, loaded: Loaded) -> Projects:
        return read_once((self, id(loaded)), lambda: Projects(loaded.settings, self._core.places))

    def checks_for(self, project: Project) -> Mapping[str, str]:
        """Returns the checks that can witness a lesson, without those of a repository's changed settings."""
        loaded = self._core.settings_source.load()
        found = self.trusted.over(locate(project.folder)) if project.folder else ()
        trusted = [
            each for each in found if each.offer.name_of(each.offer.settings_path) not in each.stand_ins
        ]
        return _build(
            project, Scope(), trusted, loaded, InForce(), Exceptions({}), self.projects(loaded)
        ).checks

    def repository_lessons(self, folder: Path) -> list[Lesson]:
        """The trusted lessons that apply in the folder."""
        found = (lessons_of(each.offer)[0] for each in self._trusted_over(locate(folder)))
        return list({name: lesson for lessons in found for name, lesson in lessons.items()}.values())

    def _trusted_over(self, location: Location) -> tuple[Trusted, ...]:
        return read_once((self.trusted, location.path), lambda: self.trusted.over(location))

    def _versions(self, top: Path, name: str) -> list[bytes]:
        from timonel.working_tree.git import Git, GitError  # seldom needed, and slow for a one-shot hook

        try:
            return Git(top, top, self._core.env).versions(name)
        except GitError:
            return []


class PolicyAt:
    """Each folder's policy during one audit. Outside any project, the conversation's project governs."""

    def __init__(
        self,
        policies: Policies,
        loaded: Loaded,
        in_force: InForce,
        working_folder: Path,
        project: str,
        only: Sequence[str] = (),
    ) -> None:
        """`only` are the globs of the files that the conversation may change, if it has such a limit."""
        self._only = tuple(only)
        self._policies, self._basis, self._projects = policies, (loaded, in_force), policies.projects(loaded)
        self.working_folder, self._project = working_folder, project or GENERAL
        self._known: dict[Path, Policy] = {}

    def __call__(self, folder: Path) -> Policy:
        if folder not in self._known:
            holder = self._projects.at(location := locate(folder))
            if holder.folder:
                self._known[folder] = self._policies.of(
                    holder, location, (holder.folder,), *self._basis, self._only
                )
            else:
                # Scratch files, and the host's own plans and memory, are no part of the task's files.
                is_inside = Path(os.path.realpath(folder)).is_relative_to(
                    os.path.realpath(self.working_folder)
                )
                self._known[folder] = self._outside(location, self._only if is_inside else ())
        return self._known[folder]

    @property
    def of_conversation(self) -> Policy:
        here = self(self.working_folder)
        return (
            here
            if self._project in (GENERAL, here.project.name)
            else self._outside(locate(self.working_folder))
        )

    @property
    def of_project(self) -> Policy:
        """The named project's, even if it is `general` and the working folder lies in another."""
        here = self(self.working_folder)
        return here if self._project == here.project.name else self._outside(locate(self.working_folder))

    def _outside(self, location: Location, only: tuple[str, ...] = ()) -> Policy:
        """Paths that the project's folder does not hold start at the working folder."""
        working_folder = Path(os.path.realpath(self.working_folder))
        project = (
            Project(GENERAL)
            if self._project == GENERAL
            else self._projects.named(self._project, working_folder)
        )
        roots = tuple(filter(None, (project.folder, working_folder)))
        return self._policies.of(
            project, locate(project.folder) if project.folder else location, roots, *self._basis, only
        )


@lru_cache(maxsize=_KEPT_POLICIES)
def lessons_of(offer: Offer) -> tuple[dict[str, Lesson], list[str]]:
    """The lessons in a repository's files, by id, and what is wrong with any of those files."""
    paths = sorted(offer.files.keys() - {offer.settings_path})
    readings = {path: read_page(offer.files[path], path) for path in paths}
    notes = [reading.note for reading in readings.values() if reading.note]
    problems = [f"{path}: {reading.cause}" for path, reading in readings.items() if reading.cause]
    library = Library(Snapshot(with_unique_ids(notes, offer.folder / NOTES_FOLDER)))
    return {lesson.id: lesson for lesson in library.all()}, problems


def scope_lesson(globs: Sequence[str]) -> Lesson:
    """Returns a conversation's limit as a lesson, which the audit and the stop gate enforce as any other."""
    paths = ["*", *(glob[1:] if glob.startswith("!") else f"!{glob}" for glob in globs)]
    fix = "Leave other files as they were. If the task needs one of them, tell the user which, and why."
    title = f"Change only {', '.join(globs)} in this conversation"
    rule = WrittenRule({"paths": paths, "fix": fix})
    return Lesson(TASK_SCOPE, Path(TASK_SCOPE), NoteType.STANDARD, title, rules=(rule,))


def _build(
    project: Project,
    scope: Scope,
    trusted: Sequence[Trusted],
    loaded: Loaded,
    in_force: InForce,
    exceptions: Exceptions,
    projects: Projects,
    only: Sequence[str] = (),
) -> Policy:
    added = Contribution()
    for each in trusted:
        _contribute(added, each, project, loaded)
    settings = loaded.settings
    if added.layers:
        settings = merge_layers([*loaded.layers, *added.layers], trusted[-1].offer.settings_path)
    governing = [project, *projects.around(project)]
    scope = replace(scope, outer=tuple(each.folder for each in governing[1:] if each.folder))
    table = settings.project(project.name)
    here = Here(
        lambda lesson: any(_belongs(lesson, each, projects) for each in governing),
        settings.audit,
        table.skip_rules,
        table.checks,
        added.lessons,
        in_force.stand_ins,
    )

    def with_exceptions(lesson: Lesson) -> Lesson:
        is_committed = (own := added.lessons.get(lesson.id)) and own.path == lesson.path
        return exceptions.applied_to(lesson, [each.name for each in governing] if is_committed else ())

    lessons = [*map(with_exceptions, (*in_force.lessons, *added.lessons.values()))]
    standards = Standards(project.name, [*lessons, scope_lesson(only)] if only else lessons, here)
    # A notice shows only the first few, so those about rules that still hold come last.
    problems = [*loaded.problems, *added.problems, *tool_problems(settings.audit), *in_force.problems]
    return Policy(
        project,
        scope,
        settings.audit,
        table.checks,
        table.stop_checks,
        here,
        standards,
        problems,
        added.problems,
        with_exceptions,
    )


def skip_problems(skip_rules: Sequence[str], lessons: Sequence[Lesson]) -> Iterator[tuple[str, str]]:
    """Each id that exempts the project from nothing, with the remedy."""
    ids = [name for lesson in lessons if lesson.all_rules or lesson.is_for_judge for name in lesson.ids]
    for name in (name for name in skip_rules if not is_named_in([name], *ids)):
        close = get_close_matches(name, ids, n=1)
        remedy = (
            gettext("Did you mean {name}?", name=close[0])
            if close
            else "Remove it, or take an id from `timonel lessons list`."
        )
        yield f"no rule has the id {one_line(name, 80)!r}", remedy


def tool_problems(audit: AuditSettings) -> list[str]:
    """A slip in `match_tools` would turn the audit off without a word."""
    known = {fold(tool): tool for host in HOSTS.values() for tool in host.tools}
    problems = []
    for name in (name for name in audit.match_tools if fold(name) not in known):
        close = get_close_matches(fold(name), known, n=1)
        remedy = (
            gettext("Did you mean {name}?", name=known[close[0]])
            if close
            else gettext("Use a host's own name for it, or remove it.")
        )
        problems.append(
            gettext(
                "audit.match_tools has {name}, which is no tool that Timonel can audit, and only "
                "the tools in that list are audited. {remedy}",
                name=repr(one_line(name, 60)),
                remedy=remedy,
            )
        )
    return problems


def _belongs(lesson: Lesson, project: Project, projects: Projects) -> bool:
    names = (name for name in lesson.projects if printable(name).strip() and len(name) <= MAX_NAME)
    return lesson.applies_to(project.name) or project.name in map(projects.canonical, names)


def _contribute(added: Contribution, trusted: Trusted, project: Project, loaded: Loaded) -> None:
    offer = trusted.offer
    added.problems += _trust_problems(trusted)
    lessons, problems = lessons_of(offer)
    added.lessons |= lessons
    added.problems += problems
    if offer.settings_path in offer.files:
        try:
            added.layers.append(_for_project(offer, project, loaded))
        except SettingsError as error:
            added.problems.append(gettext("{cause} The file is ignored.", cause=describe(error)))


def _trust_problems(trusted: Trusted) -> Iterator[str]:
    """No name or text of a file that was never trusted is repeated."""
    folder = trusted.offer.folder
    if trusted.offer.problem:
        yield gettext(
            "The Timonel files in {folder} cannot be read. `timonel trust` says why.", folder=folder
        )
    if trusted.waiting:
        yield ngettext(
            "Ignoring {number} Timonel file in {folder}, new or changed and not trusted. "
            "To review and accept them, run `timonel trust` there.",
            "Ignoring {number} Timonel files in {folder}, new or changed and not trusted. "
            "To review and accept them, run `timonel trust` there.",
            trusted.waiting,
            folder=folder,
        )
    if trusted.stand_ins:
        yield gettext(
            "Meanwhile the version that you trusted holds in {folder} for: {files}",
            folder=folder,
            files=", ".join(trusted.stand_ins),
        )
    if trusted.lost:
        yield gettext(
            "What you trusted in {folder} is gone, and no longer in force: {files}. Bring it "
            "back, or accept that with `timonel trust`.",
            folder=folder,
            files=", ".join(trusted.lost),
        )


def _for_project(offer: Offer, project: Project, loaded: Loaded) -> Layer:
    """The file's settings, with its project's table under the name that the project has here."""
    layer = offer.settings()
    tables, root = layer.pop("projects", {}), project.folder and git_root(project.folder)
    if root and not offer.top.is_relative_to(root):  # a nested repository does not run the outer one's checks
        return layer
    for name, table in tables.items():
        if fold(name) != fold(project.name) and name in loaded.settings.projects:
            raise SettingsError(f"{offer.settings_path} sets the checks of {name}, which is another project.")
        if not project.folder or not project.folder.is_relative_to(offer.folder):
            raise SettingsError(f"{offer.settings_path} sets checks, which belong in a project's top folder.")
        layer["projects"] = {project.name: table}
    return layer
