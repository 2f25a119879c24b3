"""A rule with `needs` and no matcher: it matches the stop itself."""

from collections.abc import Iterator, Mapping
from typing import Self

from timonel.actions.model import Action
from timonel.rules.facts import Facts
from timonel.rules.globs import Scope
from timonel.rules.matchers.base import EXAMPLE_FOLDER, About, Finder, Hit, Matcher, Stop
from timonel.util.translatable import gettext


class StopMatcher(Matcher):
    key = "needs"
    about = About.STOP

    @staticmethod
    def concerns(action: Action) -> bool:
        return isinstance(action, Stop)

    @classmethod
    def finder(cls, matchers: Mapping[str, Self]) -> Finder:
        def find(action: Action, scope: Scope, facts: Facts) -> Iterator[Hit]:
            assert isinstance(action, Stop)
            return (Hit(name, None, "") for name, each in matchers.items() if not each.excuses(action.answer))

        return find

    def example(self, text: str) -> Action:
        return Stop(answer=text, folder=EXAMPLE_FOLDER)

    def in_words(self) -> str:
        return gettext("ending a turn")
