"""How a host lends its own model. Timonel never reads, copies or forwards the host's login."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from timonel.settings.places import Places


class Question(NamedTuple):
    instructions: str
    text: str
    model: str  # "" leaves the choice to the host
    reply_tokens: int
    seconds: float

    def write_instructions(self, folder: Path) -> str:
        """Puts the instructions in a file, for a host that reads them from one. Returns its path."""
        path = folder / "instructions.txt"
        path.write_text(self.instructions, encoding="utf-8")
        return str(path)


class Command(NamedTuple):
    words: Sequence[str]
    stdin: str
    env: Mapping[str, str] = {}  # added to the environment


class NoAnswer(Exception):
    """The message is the cause, in the host's words."""


class HostModel(ABC):
    """A call goes through the running host's bridge if there is one, and else through `command`."""

    def __init__(self, places: Places, env: Mapping[str, str]) -> None:
        self.places, self.env = places, env

    def cheap_model(self) -> str:
        return ""

    def process_id(self) -> str:
        """Returns the id of the host's process that may have a bridge, or "" if the host never has one."""
        return ""

    @abstractmethod
    def command(self, question: Question, folder: Path) -> Command:
        """Returns a call with no tools and no hooks. It runs in `folder`, which is empty and temporary."""

    @abstractmethod
    def reply(self, stdout: str) -> str:
        """Returns the model's text, or raises NoAnswer."""
