"""Conditions on the call itself: `when.env`, `when.folder`, `when.subagent` and `when.empty_variable`."""

from collections.abc import Mapping

from timonel.rules import phrases
from timonel.rules.conditions.base import Case, Condition
from timonel.rules.fields import Fields
from timonel.rules.globs import Globs
from timonel.rules.matchers.base import About
from timonel.rules.regexes import Regex
from timonel.util.translatable import gettext


class Env(Condition):
    key = "env"
    only_about = (About.COMMAND,)

    def __init__(self, section: Fields, when: Fields) -> None:
        self._choices = [
            {
                name: Regex(f"when.env.{name}", sources)
                for name, sources in section.named(self.key, item).items()
            }
            for item in section.items(self.key)
        ]

    def against(self, case: Case) -> str | None:
        given = dict(case.command.env) if case.command else {}
        met = next((choice for choice in self._choices if _is_met(choice, given)), None)
        if met is None:
            return None
        return gettext("It sets {variables}.", variables=phrases.any_of(met, phrases.AND))

    def in_words(self) -> str:
        choices = (
            " and ".join(f"{name}={regex.sources[0]}" for name, regex in each.items())
            for each in self._choices
        )
        return gettext("it sets {variables}", variables=phrases.any_of(choices))


def _is_met(choice: Mapping[str, Regex], given: Mapping[str, str]) -> bool:
    return all(name in given and regex.finds(given[name]) for name, regex in choice.items())


class Folder(Condition):
    key = "folder"

    def __init__(self, section: Fields, when: Fields) -> None:
        self._globs = Globs.of(section, self.key)

    def against(self, case: Case) -> str | None:
        if not self._globs.takes(case.folder, case.scope, is_folder=True):
            return None
        name = case.scope.name_of(case.folder)
        if name == ".":
            return gettext("The folder is the project's top.")
        return gettext("The folder is {name}.", name=name)

    def in_words(self) -> str:
        words = {".": gettext("the project's top")}
        return gettext("the folder is {files}", files=phrases.globs(self._globs.lines, words))


class Subagent(Condition):
    key = "subagent"

    def __init__(self, section: Fields, when: Fields) -> None:
        self._wanted = section.flag(self.key)

    def against(self, case: Case) -> str | None:
        said = case.action.by_subagent
        by_subagent = case.facts.by_subagent() if said is None else said
        if by_subagent is None and case.hit.path:  # the tree does not show who changed a file
            return None
        if bool(by_subagent) != self._wanted:
            return None
        if by_subagent:
            return gettext("A subagent makes this call.")
        return gettext("The main agent makes this call.")

    def in_words(self) -> str:
        return (
            gettext("a subagent makes the call") if self._wanted else gettext("the main agent makes the call")
        )


class EmptyVariable(Condition):
    key = "empty_variable"
    only_about = (About.COMMAND,)

    def __init__(self, section: Fields, when: Fields) -> None:
        self._wanted = section.flag(self.key)

    def against(self, case: Case) -> str | None:
        if not case.command or bool(case.command.unchecked) != self._wanted:
            return None
        if not self._wanted:
            return ""
        names = phrases.any_of(f"${name}" for name in case.command.unchecked)
        return gettext("If {names} is empty, it reaches far more than is meant.", names=names)

    def in_words(self) -> str:
        if self._wanted:
            return gettext("a variable that may be empty would widen its path")
        return gettext("no empty variable could widen its path")
