"""Where the text that a call prints comes from: which files, and whether a program made it."""

from dataclasses import dataclass, field
from enum import Enum

from timonel.actions.model import Read, Search


class Made(Enum):
    BY_PROGRAM = "by a program"  # and so not by the agent's own hand


Source = Read | Search | Made


@dataclass
class Flow:
    printed: list[Source] = field(default_factory=list)  # what is left at the end reaches the model
    captured: list[Source] = field(default_factory=list)  # by `$(…)`

    def take(self, start: int) -> list[Source]:
        """What was printed since `start` goes to a file, a pipe or a variable instead."""
        taken = list(dict.fromkeys(self.printed[start:]))
        del self.printed[start:]
        return taken
