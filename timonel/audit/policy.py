"""The settings and standards in force in a folder: the user's, then its repository's, nearest last."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path

from timonel.actions.model import Change
from timonel.audit.standards import Standards, is_for_judge
from timonel.core import Core
from timonel.policy.matching import RuleError
from timonel.policy.patterns import PathMatcher
from timonel.settings.audit import AuditSettings
from timonel.settings.layer import Layer, merge_layers
from timonel.settings.projects import MAX_NAME, Project, Projects
from timonel.settings.repository import NOTES_FOLDER, Offer, Repositories
from timonel.settings.source import Loaded
from timonel.util.errors import SettingsError
from timonel.util.text import count, fold, printable
from timonel.vault.note import Note
from timonel.vault.note_files import read_page
from timonel.vault.snapshot import Snapshot, with_unique_ids

_KEPT_POLICIES = 64

Trusted = tuple[tuple[Offer, frozenset[Path]], ...]


@dataclass(frozen=True, eq=False)
class Policy:
    project: Project
    root: Path | None  # where `paths` and `skip_patterns` start
    audit: AuditSettings
    checks: Mapping[str, str]
    stop_checks: Sequence[str]
    standards: Standards
    problems: Sequence[str]

    def audits(self, tool: str) -> bool:
        return not self.audit.match_tools or fold(tool) in map(fold, self.audit.match_tools)

    def skips(self, change: Change) -> bool:
        # By where the write lands: a link in a skipped folder must not exempt its target.
        return bool(self.audit.skip_patterns and self._skipped.place(replace(change, named=None), self.root))

    @cached_property
    def _skipped(self) -> PathMatcher:
        try:
            return PathMatcher({"skip": self.audit.skip_patterns})
        except RuleError as error:
            raise SettingsError(str(error).replace("the rule's `paths`", "audit.skip_patterns")) from None


PolicyAt = Callable[[Path], Policy]


@dataclass
class Contribution:
    """What the trusted files of a repository add."""

    layers: list[Layer] = field(default_factory=list)
    notes: dict[str, Note] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)


class Policies:
    def __init__(self, core: Core) -> None:
        self._core = core
        self.repositories = Repositories(core.places, core.settings_source.trust)
        self._basis: tuple[Loaded, Snapshot] | None = None
        self._known: dict[tuple[Project, Path | None, Trusted], Policy] = {}

    def at(self, folder: Path, loaded: Loaded, snapshot: Snapshot, working_folder: Path) -> Policy:
        """Outside any project, paths start at the working folder."""
        if not self._basis or self._basis[0] is not loaded or self._basis[1] is not snapshot:
            self._basis, self._known = (loaded, snapshot), {}
        projects = Projects(loaded.settings, self._core.places)
        folder = _real(folder)
        project = projects.holding(folder)
        key = project, project.folder or _real(working_folder), self._trusted(folder)
        if key not in self._known:
            if len(self._known) >= _KEPT_POLICIES:
                self._known.clear()
            self._known[key] = _build(*key, loaded, snapshot, projects)
        return self._known[key]

    def checks_for(self, project: Project) -> Mapping[str, str]:
        loaded = self._core.settings_source.load()
        trusted = self._trusted(project.folder) if project.folder else ()
        projects = Projects(loaded.settings, self._core.places)
        return _build(project, None, trusted, loaded, Snapshot(), projects).checks

    def repository_notes(self, folder: Path) -> list[Note]:
        """The trusted notes that apply in the folder."""
        found = (notes_of(offer, files)[0] for offer, files in self._trusted(_real(folder)))
        return list({name: note for notes in found for name, note in notes.items()}.values())

    def _trusted(self, folder: Path) -> Trusted:
        offers = self.repositories.offers_over(folder)
        return tuple((offer, self.repositories.trusted_files(offer)) for offer in offers)


def _real(folder: Path) -> Path:
    return Path(os.path.realpath(folder))


@lru_cache(maxsize=_KEPT_POLICIES)
def notes_of(offer: Offer, files: frozenset[Path]) -> tuple[dict[str, Note], list[str]]:
    """The notes in these files of the offer, and what is wrong with any of them."""
    readings = {path: read_page(offer.files[path], path) for path in sorted(files - {offer.settings_path})}
    notes = [reading.note for reading in readings.values() if reading.note]
    problems = [f"{path}: {reading.cause}" for path, reading in readings.items() if reading.cause]
    return with_unique_ids(notes, offer.folder / NOTES_FOLDER), problems


def _build(
    project: Project,
    root: Path | None,
    trusted: Trusted,
    loaded: Loaded,
    snapshot: Snapshot,
    projects: Projects,
) -> Policy:
    added = Contribution()
    for offer, files in trusted:
        _contribute(added, offer, files, project, loaded)
    settings = loaded.settings
    if added.layers:
        settings = merge_layers([*loaded.layers, *added.layers], trusted[-1][0].settings_path)
    own = {
        note.id: note
        for note in snapshot.notes.values()
        if (note.rule or is_for_judge(note)) and _belongs(note, project, projects)
    }
    # A repository's note is about that repository, whatever name its clone was given.
    standards = Standards(project.name, (own | added.notes).values())
    table = settings.project(project.name)
    return Policy(project, root, settings.audit, table.checks, table.stop_checks, standards, added.problems)


def _belongs(note: Note, project: Project, projects: Projects) -> bool:
    names = (name for name in note.projects if printable(name).strip() and len(name) <= MAX_NAME)
    return note.applies_to(project.name) or project.name in map(projects.canonical, names)


def _contribute(
    added: Contribution, offer: Offer, files: frozenset[Path], project: Project, loaded: Loaded
) -> None:
    if offer.problem:
        added.problems.append(
            f"The Timonel files in {offer.folder} cannot be read. `timonel trust` says why."
        )
    if waiting := len(offer.files) - len(files):
        # No name or text from the files is repeated: they are not trusted.
        added.problems.append(
            f"Ignoring {count(waiting, 'Timonel file')} in {offer.folder}, new or changed and not trusted. "
            "To review and accept them, run `timonel trust` there."
        )
    notes, problems = notes_of(offer, files)
    added.notes |= notes
    added.problems += problems
    if offer.settings_path in files:
        try:
            added.layers.append(_for_project(offer, project, loaded))
        except SettingsError as error:
            added.problems.append(f"{error} The file is ignored.")


def _for_project(offer: Offer, project: Project, loaded: Loaded) -> Layer:
    """The file's settings, with its project's table under the name that the project has here."""
    layer = offer.settings()
    for name, table in layer.pop("projects", {}).items():
        if fold(name) != fold(project.name) and name in loaded.settings.projects:
            raise SettingsError(f"{offer.settings_path} sets the checks of {name}, which is another project.")
        if not project.folder or not project.folder.is_relative_to(offer.folder):
            raise SettingsError(f"{offer.settings_path} sets checks, which belong in a project's top folder.")
        layer["projects"] = {project.name: table}
    return layer
