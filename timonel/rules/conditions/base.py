"""The base class of conditions, and the case that they decide."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from math import inf
from pathlib import Path
from typing import ClassVar

from timonel.actions.model import Action, Command
from timonel.rules.facts import Facts, Unknown
from timonel.rules.fields import Fields
from timonel.rules.globs import Scope
from timonel.rules.matchers.base import About, Hit
from timonel.util.immutable import immutable

NOT_YET = inf  # the time of a change that the call itself would make first


@immutable
class Case:
    """One match, and what its conditions may look at."""

    hit: Hit
    action: Action
    scope: Scope
    facts: Facts

    @property
    def command(self) -> Command | None:
        return self.hit.subject if isinstance(self.hit.subject, Command) else None

    @property
    def folder(self) -> Path:
        """Where the call acts. A tool or the stop acts on the project, wherever its conversation began."""
        if self.command:
            return self.command.folder
        if self.hit.path:
            return self.hit.path.parent
        if not self.action.folder:
            raise Unknown("the call has no folder")
        return self.scope.within_project(self.action.folder)

    def changed_first(self) -> list[Path]:
        """The project's files that the call changes before it reaches the matched command."""
        order = self.command.order if self.command else 0
        changes = (change for change in self.action.changes if change.order < order)
        return [change.path for change in changes if self._is_work(change.path)]

    def changed(self) -> Mapping[Path, float]:
        """The project's files that the conversation has changed, and when it last did."""
        earlier = {path: at for path, at in self.facts.history().changed.items() if self._is_work(path)}
        return earlier | dict.fromkeys(self.changed_first(), NOT_YET)

    def _is_work(self, path: Path) -> bool:
        """Whether the file is the project's, unlike a scratch file in /tmp or in .git."""
        return self.scope.root_of(path) is not None and ".git" not in path.parts


class Condition(ABC):
    """Its constructor reads its key from the rule's `when` or `needs`, and raises RuleError."""

    key: ClassVar[str]
    only_about: ClassVar[tuple[About, ...]] = ()  # the matches for which it can hold. Empty: all
    follows_changes: ClassVar[bool] = False  # it asks which files the conversation has changed
    one_is_enough: ClassVar[bool] = False  # if a call changes many files, one finding will do
    is_slow: ClassVar[bool] = False  # not worth asking once something else is known to be missing

    @abstractmethod
    def __init__(self, section: Fields, when: Fields) -> None: ...

    @abstractmethod
    def against(self, case: Case) -> str | None:
        """None if it lets the call go: a `when` that does not hold, or a need that is met.

        Otherwise a sentence for the refusal, which may be empty. Raises Unknown if it cannot tell.
        """

    @abstractmethod
    def in_words(self) -> str:
        """Completes "when …" or "unless …"."""
