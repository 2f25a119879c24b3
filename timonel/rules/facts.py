"""What the engine may ask about the world. It asks only once a rule has matched."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from timonel.actions.model import CURRENT_BRANCH, EVERY_BRANCH, Action, Change, Command, Read, Search
from timonel.rules.history import History
from timonel.util.immutable import immutable


class Unknown(Exception):
    """A fact cannot be worked out. The message says why."""


@immutable
class CheckResult:
    passed: bool | None  # None: it is still running
    output: str = ""


class Facts:
    """Knows nothing, for the given reason. A subclass answers what it can."""

    def __init__(self, why_not: str = "it is not known here") -> None:
        self._why_not = why_not

    def unknown(self) -> Exception:
        return Unknown(self._why_not)

    def branches(self, subject: Command | Path) -> Sequence[str]:
        """Returns the branches that the command would act on, or the folder's branch."""
        raise self.unknown()

    def default_branch(self, folder: Path) -> str:
        raise self.unknown()

    def is_dirty(self, folder: Path) -> bool:
        raise self.unknown()

    def lost_work(self, subject: Command | Change) -> Sequence[Path]:
        """The files with uncommitted work, not the conversation's own, that it would discard."""
        raise self.unknown()

    def lost_data(self, subject: Command | Change) -> Iterable[Path]:
        """Yields the files that it would destroy, that git does not keep and that nothing can rebuild."""
        raise self.unknown()

    def exists(self, path: Path) -> bool:
        raise self.unknown()

    def text_of(self, path: Path) -> str:
        """Returns the text that the file has now, or "" if it has none."""
        raise self.unknown()

    def was_created(self, path: Path) -> bool:
        """Whether the conversation created the file."""
        raise self.unknown()

    def was_audited(self, path: Path) -> bool:
        """Whether one of the conversation's calls was seen to change the file."""
        raise self.unknown()

    def committed_by(self, command: Command, action: Action) -> Sequence[Path]:
        """Returns the files that a `git commit` of the action would add or change."""
        raise self.unknown()

    def changed_on_branch(self, subject: Command | Path) -> Sequence[Path]:
        """Returns the files that the branch has changed since it left the default one, committed or not."""
        raise self.unknown()

    def by_subagent(self) -> bool | None:
        """Whether a subagent makes a call that does not say. None at the stop, which sees all changes."""
        raise self.unknown()

    def shown_by(self, search: Search, is_wanted: Callable[[Path], bool]) -> Sequence[Read]:
        """Returns the wanted files from which the search would show a line. May raise Unfinished."""
        raise self.unknown()

    def history(self) -> History:
        raise self.unknown()

    def check(self, name: str) -> CheckResult:
        raise self.unknown()


def branches_from(
    subject: Command | Path, current: Callable[[Path], str], every: Callable[[Path], list[str]] | None = None
) -> list[str]:
    """Returns the branches that a command would act on, or nothing if one of them is not known.

    `current` gives a folder's branch, and `every` all the branches of its repository.
    """
    command = subject if isinstance(subject, Command) else Command((), subject)
    branches = []
    for name in command.named_branches or (CURRENT_BRANCH,):
        if name == EVERY_BRANCH:
            branches += every(command.folder) if every else [""]
        elif name == CURRENT_BRANCH:
            branches.append(current(command.folder) if command.switched_to is None else command.switched_to)
        else:
            branches.append(name)
    return branches if all(branches) else []
