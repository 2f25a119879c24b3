"""`command`: a regular expression on each simple command that a call would run."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Self

from timonel.actions.model import Action, Command
from timonel.policy import phrases
from timonel.policy.facts import Facts
from timonel.policy.fields import Fields
from timonel.policy.globs import Scope
from timonel.policy.matchers.base import About, Finder, Hit, Matcher, example_shell, spellings
from timonel.policy.regexes import Regex, RegexSet
from timonel.util.translatable import gettext


class CommandMatcher(Matcher):
    key = "command"
    options = ("language",)  # it means nothing here, but rules that have it must go on working
    about = About.COMMAND

    def __init__(self, fields: Fields) -> None:
        super().__init__(fields)
        self.regex = Regex.of(fields, self.key)
        self._good: Callable[[], Iterable[Action]] = tuple

    @staticmethod
    def concerns(action: Action) -> bool:
        return bool(action.commands)

    @classmethod
    def finder(cls, matchers: Mapping[str, Self]) -> Finder:
        regexes = RegexSet([(name, each.regex.compiled) for name, each in matchers.items()])

        def find(action: Action, scope: Scope, facts: Facts) -> Iterator[Hit]:
            for command in action.commands:
                for name in sorted({name for text in spellings(command) for name in regexes.matching(text)}):
                    if spelling := next(matchers[name]._matching(command), None):
                        yield Hit(name, None, spelling.text, command)

        return find

    def example(self, text: str) -> Action:
        return example_shell(text)

    def in_words(self) -> str:
        return gettext("running {command}", command=phrases.command(self.regex))

    def learn_from_good(self, actions: Callable[[], Iterable[Action]]) -> None:
        self._good = actions

    @cached_property
    def _allowed_runners(self) -> set[str]:
        """`^pytest` with the good example `uv run pytest` asks for that runner, so it stops there."""
        commands = (command for action in self._good() for command in action.commands)
        return {each.runners[0] for command in commands for each in self._taken(command) if each.runners}

    def _matching(self, command: Command) -> Iterator[Command]:
        taken = self._taken(command)
        return (each for each in taken if not each.runners or self._allowed_runners.isdisjoint(each.runners))

    def _taken(self, command: Command) -> list[Command]:
        if self.excuses(*spellings(command), *map("=".join, command.env)):
            return []
        return [spelling for spelling in (command, *command.variants) if self.regex.finds(spelling.text)]
