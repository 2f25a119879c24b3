"""`commit`: a regular expression on the message of a commit that a call would make."""

import re
from collections.abc import Iterator, Mapping
from typing import Self

from timonel.actions.model import Action, Command
from timonel.rules import phrases
from timonel.rules.facts import Facts
from timonel.rules.fields import Fields
from timonel.rules.globs import Scope
from timonel.rules.matchers.base import EXAMPLE_FOLDER, About, Finder, Hit, Matcher, example_shell
from timonel.rules.regexes import Regex, RegexSet
from timonel.util.translatable import gettext

_COMMAND_LINE = re.compile(r"(?:^|[;&|] *)git (?:\S+ )*?(?:commit|merge)\b")


class CommitMatcher(Matcher):
    key = "commit"
    about = About.COMMAND

    def __init__(self, fields: Fields) -> None:
        super().__init__(fields)
        self.regex = Regex.of(fields, self.key)

    @staticmethod
    def concerns(action: Action) -> bool:
        return any(command.commit_message for command in action.commands)

    @classmethod
    def finder(cls, matchers: Mapping[str, Self]) -> Finder:
        regexes = RegexSet([(name, each.regex.compiled) for name, each in matchers.items()])

        def find(action: Action, scope: Scope, facts: Facts) -> Iterator[Hit]:
            for command in action.commands:
                message = (command.commit_message or "").strip()
                for name in sorted(regexes.matching(message)) if message else ():
                    if not matchers[name].excuses(message):
                        yield matchers[name]._hit(name, command, message)

        return find

    def example(self, text: str) -> Action:
        """A message, or a command line that commits."""
        if _COMMAND_LINE.search(text.strip().partition("\n")[0]):
            return example_shell(text)
        return Action(commands=(Command(("git", "commit"), EXAMPLE_FOLDER, commit_message=text),))

    def in_words(self) -> str:
        return gettext("a commit whose message {matches}", matches=phrases.text(self.regex))

    def _hit(self, name: str, command: Command, message: str) -> Hit:
        """Quotes only the matching line, which a long message would push out of sight."""
        line = next(filter(self.regex.finds, message.splitlines()), message)
        return Hit(name, None, f"git commit, with the message: {line}", command)
