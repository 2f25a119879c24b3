"""Conditions on the repository: `when.branch`, `when.dirty` and `when.loses_work`."""

from dataclasses import replace
from fnmatch import fnmatchcase

from timonel.actions.model import Change, Command
from timonel.policy import phrases
from timonel.policy.conditions.base import Case, Condition
from timonel.policy.fields import Fields
from timonel.policy.matchers.base import About
from timonel.util.translatable import gettext

DEFAULT = "<default>"  # stands for the repository's default branch, whatever its name


class Branch(Condition):
    key = "branch"

    def __init__(self, section: Fields, when: Fields) -> None:
        self._globs = section.lines(self.key)
        if odd := [glob for glob in self._globs if set(glob) & set(" ^$\\|:~,")]:
            raise section.error(
                self.key,
                f"has {phrases.any_of(odd[:1])}, which can be no branch. Use globs, as in `[main, v*]`.",
            )
        if all(glob.startswith("!") for glob in self._globs):
            raise section.error(self.key, "only excludes. Put `*` first, to start from every branch.")

    def against(self, case: Case) -> str | None:
        branches = case.facts.branches(case.command or _after_switch(case) or case.folder)
        return next(
            (gettext("The branch is `{name}`.", name=name) for name in branches if self._takes(name, case)),
            None,
        )

    def in_words(self) -> str:
        words = {DEFAULT: gettext("the default one")}
        return gettext("the branch is {names}", names=phrases.globs(self._globs, words))

    def _takes(self, branch: str, case: Case) -> bool:
        """The last glob that matches decides."""
        for line in reversed(self._globs):
            glob = line.removeprefix("!")
            if (
                branch == case.facts.default_branch(case.folder)
                if glob == DEFAULT
                else fnmatchcase(branch, glob)
            ):
                return glob == line
        return False


def _after_switch(case: Case) -> Command | None:
    """The command that writes the matched file, if the line has switched branch by then."""
    change = case.hit.subject
    if not isinstance(change, Change):
        return None
    writer = next((each for each in case.action.commands if each.order == change.order), None)
    if not writer or writer.switched_to is None or not case.scope.root_of(change.path):
        return None
    is_same_project = case.scope.root_of(writer.folder) == case.scope.root_of(change.path)
    return replace(writer, named_branches=()) if is_same_project else None


class Dirty(Condition):
    key = "dirty"

    def __init__(self, section: Fields, when: Fields) -> None:
        self._wanted = section.flag(self.key)

    def against(self, case: Case) -> str | None:
        if case.facts.is_dirty(case.folder) != self._wanted:
            return None
        if self._wanted:
            return gettext("The working tree has uncommitted changes.")
        return gettext("The working tree has no uncommitted changes.")

    def in_words(self) -> str:
        if self._wanted:
            return gettext("the working tree has uncommitted changes")
        return gettext("the working tree has no uncommitted changes")


class LosesWork(Condition):
    key = "loses_work"
    only_about = (About.COMMAND, About.PATH, About.LINE)
    follows_changes = True

    def __init__(self, section: Fields, when: Fields) -> None:
        self._wanted = section.flag(self.key)

    def against(self, case: Case) -> str | None:
        lost = case.facts.lost_work(case.hit.subject) if case.hit.subject else ()
        if bool(lost) != self._wanted:
            return None
        names = phrases.files(map(case.scope.name_of, lost))
        return (
            gettext(
                "It would discard uncommitted work that this conversation did not make: {names}.", names=names
            )
            if lost
            else ""
        )

    def in_words(self) -> str:
        if self._wanted:
            return gettext("it would lose uncommitted work that the agent did not make")
        return gettext("it would lose no uncommitted work that the agent did not make")
