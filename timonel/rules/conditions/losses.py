"""Conditions on what a call would destroy: `when.loses_work` and `when.loses_data`."""

from abc import abstractmethod
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from timonel.actions.model import Change, Command
from timonel.rules import phrases
from timonel.rules.conditions.base import Case, Condition
from timonel.rules.facts import Facts
from timonel.rules.fields import Fields
from timonel.rules.matchers.base import About
from timonel.util.translatable import gettext


class _Loses(Condition):
    only_about = (About.COMMAND, About.PATH, About.LINE)
    one_is_enough = True
    most_named: int | None = None  # of the lost files

    def __init__(self, section: Fields, when: Fields) -> None:
        self._wanted = section.flag(self.key)

    def against(self, case: Case) -> str | None:
        at_stake = self._lost(case.hit.subject, case.facts) if case.hit.subject else ()
        lost = list(islice((path for path in at_stake if not _is_moved_first(path, case)), self.most_named))
        if bool(lost) != self._wanted:
            return None
        return self._reason(phrases.files(map(case.scope.name_of, lost))) if lost else ""

    @abstractmethod
    def _lost(self, subject: Command | Change, facts: Facts) -> Iterable[Path]: ...

    @abstractmethod
    def _reason(self, names: str) -> str: ...


class LosesWork(_Loses):
    key = "loses_work"
    follows_changes = True

    def in_words(self) -> str:
        if self._wanted:
            return gettext("it would lose uncommitted work that the agent did not make")
        return gettext("it would lose no uncommitted work that the agent did not make")

    def _lost(self, subject: Command | Change, facts: Facts) -> Iterable[Path]:
        return facts.lost_work(subject)

    def _reason(self, names: str) -> str:
        return gettext(
            "It would discard uncommitted work that this conversation did not make: {names}.", names=names
        )


class LosesData(_Loses):
    key = "loses_data"
    most_named = 1  # finding more means walking more folders

    def in_words(self) -> str:
        if self._wanted:
            return gettext("it would destroy a file that git does not keep and nothing can rebuild")
        return gettext("it would destroy no file that git does not keep and nothing can rebuild")

    def _lost(self, subject: Command | Change, facts: Facts) -> Iterable[Path]:
        return facts.lost_data(subject)

    def _reason(self, names: str) -> str:
        return gettext("It would destroy {names}, of which git has no copy.", names=names)


def _is_moved_first(path: Path, case: Case) -> bool:
    """Whether the line saves the file from a folder that it then deletes, as in `mv a/* b && rm -r a`."""
    subject = case.hit.subject
    if isinstance(subject, Command) and subject.words[0] == "git":  # it may reach the file's new place
        return False
    return path in case.action.moved_away
