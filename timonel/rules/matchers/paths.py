"""`paths` alone: any write, move or deletion of the files."""

from collections.abc import Iterator, Mapping
from typing import Self

from timonel.actions.model import Action, Change
from timonel.rules import phrases
from timonel.rules.facts import Facts
from timonel.rules.fields import Fields, RuleError
from timonel.rules.globs import Scope
from timonel.rules.matchers.base import About, Finder, Hit, example_path
from timonel.rules.matchers.files import CHANGES, Coverage, FileMatcher
from timonel.util.translatable import gettext, joined

_VERBS = dict(zip(CHANGES, (gettext("creating"), gettext("editing"), gettext("deleting")), strict=True))


class PathsMatcher(FileMatcher):
    key = "paths"
    about = About.PATH

    def __init__(self, fields: Fields) -> None:
        super().__init__(fields)
        if self.languages:
            raise RuleError("`language` cannot narrow `paths`. Remove it, and use a glob such as `*.py`.")

    @classmethod
    def finder(cls, matchers: Mapping[str, Self]) -> Finder:
        coverage = Coverage(matchers)

        def find(action: Action, scope: Scope, facts: Facts) -> Iterator[Hit]:
            for change in action.changes:
                for name, path in coverage.of(change, scope).items():
                    yield from matchers[name].hit(name, change, None, path) if path else ()

        return find

    def example(self, text: str) -> Action:
        """A path a line, changed in a way that the rule covers."""
        kind = min(self.changes or CHANGES, key=CHANGES.index)
        return Action(tuple(example_change(line, kind) for line in text.splitlines() if line.strip()))

    def in_words(self) -> str:
        verbs = joined(phrases.OR, (verb for kind, verb in _VERBS.items() if kind in self.changes))
        deed = (verbs or gettext("changing")) + " " + phrases.globs(self.globs)
        return phrases.by_hand(deed) if self.by_hand else deed


def example_change(name: str, kind: str, content: str = "", *, by_hand: bool = True) -> Change:
    return Change(
        example_path(name),
        deleted=kind == "delete",
        before=None,
        after=None if kind == "delete" else content,
        is_folder=name.strip().endswith("/"),
        is_new=kind == "create",
        by_hand=by_hand,
        erases=kind == "delete",
    )
