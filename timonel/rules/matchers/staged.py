"""`staged`: globs of files that a commit would hold."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Self

from timonel.actions import commits
from timonel.actions.model import Action, Command
from timonel.rules import phrases
from timonel.rules.facts import Facts, Unknown
from timonel.rules.fields import Fields
from timonel.rules.globs import Globs, GlobSet, Scope
from timonel.rules.matchers.base import About, Finder, Hit, Matcher, example_shell
from timonel.rules.matchers.paths import example_change
from timonel.util.translatable import gettext


class StagedMatcher(Matcher):
    key = "staged"
    about = About.PATH

    def __init__(self, fields: Fields) -> None:
        super().__init__(fields)
        self.globs = Globs.of(fields, self.key).lines

    @staticmethod
    def concerns(action: Action) -> bool:
        return any(map(commits.is_commit, action.commands)) or any(each.is_staged for each in action.changes)

    @classmethod
    def finder(cls, matchers: Mapping[str, Self]) -> Finder:
        globs = GlobSet({name: each.globs for name, each in matchers.items()}, cls.key)
        reason = gettext("The commit would hold this file.")

        def in_commit(command: Command, action: Action, scope: Scope, facts: Facts) -> Iterator[Hit]:
            try:
                paths, doubt = facts.committed_by(command, action), ""
            except Unknown as cause:
                paths = commits.named_in(command, action)[0]
                doubt = f"the commit's files are not known: {cause}"
            hits = [
                Hit(name, None, text, command, path, reason)
                for path in paths
                for name, text in globs.taking([path], scope).items()
                if not matchers[name].excuses(text)
            ]
            yield from hits
            for name in sorted(matchers.keys() - {hit.rule_id for hit in hits}) if doubt else ():
                yield Hit(name, None, "", command, doubt=doubt)

        def find(action: Action, scope: Scope, facts: Facts) -> Iterator[Hit]:
            for command in filter(commits.is_commit, action.commands):
                yield from in_commit(command, action, scope, facts)
            for change in (each for each in action.changes if each.is_staged and not each.deleted):
                for name, text in globs.taking_change(change, scope).items():
                    if not matchers[name].excuses(text):
                        yield Hit(name, None, text, change, change.path, reason)

        return find

    def example(self, text: str) -> Action:
        """A path a line, or a command line that commits."""
        if "git " in text and self.concerns(action := example_shell(text)):
            return action
        changes = (example_change(line, "edit") for line in text.splitlines() if line.strip())
        return Action(tuple(replace(change, is_staged=True) for change in changes))

    def in_words(self) -> str:
        return gettext("committing {files}", files=phrases.globs(self.globs))
