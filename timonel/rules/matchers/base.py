"""The base class of matchers, and the hits that they report."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import field
from enum import StrEnum
from pathlib import Path
from typing import ClassVar, Self

from timonel.actions.calls import shell_action
from timonel.actions.model import Action, Change, Command
from timonel.rules.facts import Facts
from timonel.rules.fields import Fields
from timonel.rules.globs import Scope
from timonel.rules.regexes import Regex
from timonel.util.immutable import immutable

EXAMPLE_FOLDER, EXAMPLE_HOME = Path("/project"), Path("/home/user")
EXAMPLE_SCOPE = Scope((EXAMPLE_FOLDER,), EXAMPLE_HOME)
ANY_FILE = EXAMPLE_FOLDER / "(any file)"  # where code is that was given without a path


class About(StrEnum):
    """What a finding points at."""

    LINE = "line"
    PATH = "path"
    COMMAND = "command"
    TOOL = "tool"
    READ = "read"
    STOP = "stop"
    PLAN = "plan"
    CHECK = "check"  # this and the next come from the stop gate, and from no note
    ANSWER = "answer"


@immutable
class Stop(Action):
    """The agent's wish to end its turn."""

    answer: str = ""


@immutable
class Hit:
    rule_id: str
    line: int | None
    text: str  # the line, command or path. It may hold a secret: scrub it before it is shown or logged
    subject: Command | Change | None = field(default=None, compare=False, repr=False)
    path: Path | None = field(default=None, compare=False, repr=False)
    reason: str = field(default="", compare=False)  # what its conditions found, such as what is missing
    doubt: str = field(default="", compare=False)  # why it cannot be known whether this is a match


Finder = Callable[[Action, Scope, Facts], Iterable[Hit]]


class Matcher(ABC):
    """One rule's way of matching. Its constructor reads the rule's keys, and raises RuleError."""

    key: ClassVar[str]
    options: ClassVar[tuple[str, ...]] = ()  # the other keys that it reads
    about: ClassVar[About]

    def __init__(self, fields: Fields) -> None:
        self.unless = Regex.of(fields, "unless") if fields.has("unless") else None

    @staticmethod
    @abstractmethod
    def concerns(action: Action) -> bool:
        """Whether a rule of this kind could match. If not, none need even be compiled."""

    @classmethod
    @abstractmethod
    def finder(cls, matchers: Mapping[str, Self]) -> Finder:
        """A function that tries all these rules in one pass."""

    @abstractmethod
    def example(self, text: str) -> Action:
        """The action for which an example in plain text stands."""

    @abstractmethod
    def in_words(self) -> str:
        """Completes "Block …"."""

    def check(self) -> None:
        """Runs the slow validation, which a rule that is known to work can skip. Raises RuleError."""
        return

    def learn_from_good(self, actions: Callable[[], Iterable[Action]]) -> None:
        """Lets the rule's good examples narrow it. Reading them takes time, so it is left until needed."""
        return

    def excuses(self, *texts: str) -> bool:
        return self.unless is not None and any(map(self.unless.finds, texts))


def example_shell(line: str, folder: Path = EXAMPLE_FOLDER) -> Action:
    return shell_action(line, folder, user_home=EXAMPLE_HOME, remote=True)


def example_path(name: str) -> Path:
    name = name.strip()
    return EXAMPLE_HOME / name[2:] if name.startswith("~/") else EXAMPLE_FOLDER / name


def spellings(command: Command) -> list[str]:
    return [each.text for each in (command, *command.variants)]
