"""Which commands are sure to have succeeded at a point of a script, as `a` is in `a && b`."""

from dataclasses import dataclass

from timonel.actions.limits import MAX_CHAINED
from timonel.actions.model import Command
from timonel.actions.workspace import Workspace


@dataclass(frozen=True)
class Mark:
    commands: tuple[Command, ...] = ()
    edits: int = 0  # the workspace's count; after any later edit, the commands say nothing about the files


class Chain:
    """Shared by a shell and its subshells. After a statement, it holds what that one's success implies."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.mark = Mark()

    @property
    def commands(self) -> tuple[Command, ...]:
        return self.mark.commands if self.mark.edits == self._workspace.edits else ()

    def add(self, command: Command) -> None:
        self.mark = Mark((*self.commands[1 - MAX_CHAINED :], command), self._workspace.edits)

    def keep_since(self, start: Mark) -> None:
        """`lint > log` changes a file, and still counts as a run of the lint."""
        if self.mark.edits != self._workspace.edits:
            earlier = set(map(id, start.commands))
            own = tuple(each for each in self.mark.commands if id(each) not in earlier)
            self.mark = Mark(own, self._workspace.edits)
