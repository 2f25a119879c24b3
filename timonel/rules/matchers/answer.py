"""`answer`: a regular expression on the agent's final answer."""

from collections.abc import Iterator, Mapping
from typing import Self

from timonel.actions.model import Action
from timonel.rules import phrases
from timonel.rules.facts import Facts
from timonel.rules.fields import Fields
from timonel.rules.globs import Scope
from timonel.rules.matchers.base import EXAMPLE_FOLDER, About, Finder, Hit, Matcher, Stop
from timonel.rules.regexes import Regex, RegexSet
from timonel.util.translatable import gettext


class AnswerMatcher(Matcher):
    key = "answer"
    about = About.STOP

    def __init__(self, fields: Fields) -> None:
        super().__init__(fields)
        self.regex = Regex.of(fields, self.key)

    @staticmethod
    def concerns(action: Action) -> bool:
        return isinstance(action, Stop) and bool(action.answer.strip())

    @classmethod
    def finder(cls, matchers: Mapping[str, Self]) -> Finder:
        regexes = RegexSet([(name, each.regex.compiled) for name, each in matchers.items()])

        def find(action: Action, scope: Scope, facts: Facts) -> Iterator[Hit]:
            assert isinstance(action, Stop)
            answer = action.answer.strip()
            for name in sorted(regexes.matching(answer)):
                if not matchers[name].excuses(answer):
                    yield Hit(
                        name, None, next(filter(matchers[name].regex.finds, answer.splitlines()), answer)
                    )

        return find

    def example(self, text: str) -> Action:
        return Stop(answer=text, folder=EXAMPLE_FOLDER)

    def in_words(self) -> str:
        return gettext("a final answer that {matches}", matches=phrases.text(self.regex))
