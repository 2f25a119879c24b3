"""Conditions on the repository: `when.branch`, `when.dirty`, `needs.on_branch` and `needs.exists`."""

from collections.abc import Iterable
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from timonel.actions.model import Change, Command
from timonel.rules import phrases
from timonel.rules.conditions.base import Case, Condition
from timonel.rules.facts import Unknown
from timonel.rules.fields import Fields
from timonel.rules.globs import Globs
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


class NeedsOnBranch(Condition):
    key = "on_branch"

    def __init__(self, section: Fields, when: Fields) -> None:
        self._globs = Globs.of(section, self.key)

    def against(self, case: Case) -> str | None:
        if self._takes(case.changed_first(), case):
            return None
        try:
            if self._takes(case.facts.changed_on_branch(case.command or case.folder), case):
                return None
        except Unknown:  # as in a replay, where the conversation's own changes may still settle it
            if self._takes(case.changed(), case):
                return None
            raise
        files = phrases.globs(self._globs.lines)
        return gettext("Change {files} first: this branch has changed no such file.", files=files)

    def in_words(self) -> str:
        return gettext("the branch has changed {files}", files=phrases.globs(self._globs.lines))

    def _takes(self, paths: Iterable[Path], case: Case) -> bool:
        return any(self._globs.takes(path, case.scope) for path in paths)


class NeedsExists(Condition):
    key = "exists"

    def __init__(self, section: Fields, when: Fields) -> None:
        self._names = section.lines(self.key)
        if any("*" in name for name in self._names):
            raise section.error(self.key, "takes no glob. Name each file, from the command's folder.")

    def against(self, case: Case) -> str | None:
        order = case.command.order if case.command else 0
        earlier = {each.path: not each.deleted for each in case.action.changes if each.order < order}
        paths = (case.folder / name for name in self._names)
        if any(earlier[path] if path in earlier else case.facts.exists(path) for path in paths):
            return None
        return gettext("There is no {files}.", files=phrases.any_of(self._names))

    def in_words(self) -> str:
        return gettext("{files} exists", files=phrases.any_of(self._names))
