"""`regex`: a regular expression on each line that a change adds."""

from collections.abc import Iterator, Mapping
from typing import Self

from timonel.actions.model import Action
from timonel.rules import phrases
from timonel.rules.facts import Facts
from timonel.rules.fields import Fields
from timonel.rules.globs import Scope
from timonel.rules.matchers.base import Finder, Hit
from timonel.rules.matchers.files import ContentMatcher, Coverage
from timonel.rules.regexes import LineRegexSet, Regex
from timonel.util.translatable import gettext


class RegexMatcher(ContentMatcher):
    key = "regex"

    def __init__(self, fields: Fields) -> None:
        super().__init__(fields)
        self.regex = Regex.of(fields, self.key)

    @classmethod
    def finder(cls, matchers: Mapping[str, Self]) -> Finder:
        coverage = Coverage(matchers)
        regexes = LineRegexSet([(name, each.regex.compiled) for name, each in matchers.items()])

        def find(action: Action, scope: Scope, facts: Facts) -> Iterator[Hit]:
            for change in action.changes:
                if not regexes.may_match(text for _, text in change.added):
                    continue
                found = sorted((line, name) for line in change.added for name in regexes.matching(line[1]))
                covering = coverage.of(change, scope) if found else {}
                for line, name in found:
                    yield from matchers[name].line_hit(name, change, line) if name in covering else ()

        return find

    def in_words(self) -> str:
        return self.with_place(gettext("adding a line that {matches}", matches=phrases.text(self.regex)))
