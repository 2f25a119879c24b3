"""`reads`: globs of files that a call would show the model."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Self

from timonel.actions.model import Action, Read, Unfinished
from timonel.rules import phrases
from timonel.rules.facts import Facts, Unknown
from timonel.rules.fields import Fields
from timonel.rules.globs import Globs, GlobSet, Scope
from timonel.rules.matchers.base import About, Finder, Hit, Matcher, example_path, example_shell
from timonel.util.translatable import gettext


class ReadsMatcher(Matcher):
    key = "reads"
    about = About.READ

    def __init__(self, fields: Fields) -> None:
        super().__init__(fields)
        self.globs = Globs.of(fields, self.key).lines

    @staticmethod
    def concerns(action: Action) -> bool:
        return bool(action.reads or action.searches)

    @classmethod
    def finder(cls, matchers: Mapping[str, Self]) -> Finder:
        globs = GlobSet({name: each.globs for name, each in matchers.items()}, cls.key)

        def find(action: Action, scope: Scope, facts: Facts) -> Iterator[Hit]:
            def is_wanted(path: Path) -> bool:
                return globs.may_take(path) and bool(globs.taking([path], scope))

            reads = list(action.reads)
            for search in action.searches:
                try:
                    reads += facts.shown_by(search, is_wanted)
                except Unfinished as cause:
                    reads += cause.found
                    yield from (Hit(name, None, "", doubt=str(cause)) for name in matchers)
                except Unknown:  # in a replay the files are gone, which is no reason to doubt every search
                    continue
            for read in reads:
                for name, path in globs.taking(read.paths, scope).items():
                    if not matchers[name].excuses(path):
                        yield Hit(name, None, path, path=read.path)

        return find

    def example(self, text: str) -> Action:
        """A path, or a command line if it has a space in it."""
        if " " in text.strip():
            return replace(example_shell(text), tool="")
        return Action(reads=tuple(Read(example_path(name)) for name in text.split()))

    def in_words(self) -> str:
        return gettext("reading {files}", files=phrases.globs(self.globs))
