"""`command`: a regular expression on each simple command that a call would run."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, Self

from timonel.actions.model import Action, Command
from timonel.actions.spellings import as_written, respellings
from timonel.rules import phrases
from timonel.rules.facts import Facts
from timonel.rules.fields import Fields
from timonel.rules.globs import Scope
from timonel.rules.matchers.base import About, Finder, Hit, Matcher, example_shell
from timonel.rules.regexes import Regex, RegexSet
from timonel.util.scrub import join_words
from timonel.util.translatable import gettext

_MAX_RESPELLED = 1000  # commands of one call
_BRACKET = re.compile(r"\$?\(|[)`]")


class _Text(NamedTuple):
    """What the expression is tried on."""

    text: str
    spelling: Command  # the command, or the variant of it, that the text stands for
    is_respelled: bool = False
    is_joined: bool = False  # from several lines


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
                texts = _texts(command)
                for name in sorted({name for each in texts for name in regexes.matching(each.text)}):
                    if spelling := matchers[name]._matching(command, texts):
                        yield Hit(name, None, join_words(spelling.words), command)

        return find

    def example(self, text: str) -> Action:
        return example_shell(text)

    def in_words(self) -> str:
        return gettext("running {command}", command=phrases.command(self.regex))

    def learn_from_good(self, actions: Callable[[], Iterable[Action]]) -> None:
        self._good = actions

    @cached_property
    def _in_good_examples(self) -> list[_Text]:
        """The texts of the good examples that the expression matches."""
        commands = (command for action in self._good() for command in action.commands)
        return [text for command in commands for text in self._taken(command, _texts(command))]

    def _matching(self, command: Command, texts: Sequence[_Text]) -> Command | None:
        return next((each.spelling for each in self._taken(command, texts) if not self._is_good(each)), None)

    def _is_good(self, text: _Text) -> bool:
        """Whether a good example asks for this runner, or shows that the rule is about one spelling.

        `^pytest` may have the good example `uv run pytest`, and `^sed -i ` the good example `sed -i.bak`.
        """
        runners = text.spelling.runners
        good = self._in_good_examples if runners or text.is_respelled else ()
        if any(name in runners for each in good for name in each.spelling.runners[:1]):
            return True
        written = [each.spelling for each in good if not each.is_respelled]
        return text.is_respelled and any(each.spelling not in written for each in good)

    def _taken(self, command: Command, texts: Sequence[_Text]) -> list[_Text]:
        taken = [each for each in texts if self.regex.finds(each.text)]
        # Joining lines must not bring one line's excuse to another.
        if not all(each.is_joined for each in taken):
            texts = [each for each in texts if not each.is_joined]
        return [] if taken and self._is_excused(command, texts) else taken

    def _is_excused(self, command: Command, texts: Sequence[_Text]) -> bool:
        if not self.unless:
            return False
        all_texts = (*(each.text for each in texts), *map("=".join, command.env))
        return self.excuses(*map(self._without_excused_substitutions, all_texts))

    def _without_excused_substitutions(self, text: str) -> str:
        """An exception that matches the command inside `$(…)` excuses that command, and not this one."""
        kept, position = [], 0
        for start, end, inside in _substitutions(text):
            if self.excuses(inside):
                kept.append(text[position:start] + "$(…)")
                position = end
        return "".join(kept) + text[position:]


def _texts(command: Command) -> list[_Text]:
    spellings = (command, *command.variants)
    texts = [_Text(as_written(each.words), each) for each in spellings]
    # `.` stops at a line break, and SQL or a remote script often has some.
    texts += [_Text(" ".join(it.text.split()), it.spelling, True, True) for it in texts if "\n" in it.text]
    if command.order <= _MAX_RESPELLED:
        texts += (_Text(text, each, True) for each in spellings for text in respellings(each.words))
    return texts


def _substitutions(text: str) -> Iterator[tuple[int, int, str]]:
    """Yields the start, the end and the inside of each outermost `$(…)` or pair of backticks."""
    depth, opening = 0, None
    for token in _BRACKET.finditer(text):
        if not opening:
            opening, depth = token if token[0] in ("$(", "`") else None, 1
            continue
        if opening[0] == "`":
            depth = token[0] != "`"
        elif token[0] != "`":
            depth += -1 if token[0] == ")" else 1
        if not depth:
            yield opening.start(), token.end(), text[opening.end() : token.start()]
            opening = None
    if opening:
        yield opening.start(), len(text), text[opening.end() :]
