"""What one conversation has done so far, as conditions ask about it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from timonel.actions.model import Action, Command, RunResult
from timonel.util.immutable import immutable

_STEP_SECONDS = 1e-6  # between the commands of one call, which all end when the call does


@immutable
class CommandRun:
    command: Command
    ended_at: float
    result: RunResult


@dataclass
class History:
    runs: list[CommandRun] = field(default_factory=list)  # oldest first
    read: set[Path] = field(default_factory=set)
    changed: dict[Path, float] = field(default_factory=dict)  # with the time of the last change
    _sifted: dict[object, tuple[int, list[CommandRun]]] = field(
        default_factory=dict, repr=False, compare=False
    )

    def runs_of(self, is_wanted: Callable[[Command], bool]) -> list[CommandRun]:
        """Returns the runs of the wanted commands. Each is tested once, since a replay asks at every call."""
        tested, found = self._sifted.get(is_wanted, (0, []))
        found += (run for run in self.runs[tested:] if is_wanted(run.command))
        self._sifted[is_wanted] = len(self.runs), found
        return found

    def add(self, action: Action, ended_at: float, *, failed: bool = False) -> None:
        """Adds a call that ran. A failed edit changed nothing, but a failed script may have."""
        suspects = [command for command in action.commands if failed and command.can_fail_call]
        blame = RunResult.FAILED if len(suspects) == 1 else RunResult.UNCLEAR
        for command in action.commands:
            result = _result_of(command, blame if failed else None)
            self.runs.append(CommandRun(command, ended_at + command.order * _STEP_SECONDS, result))
        if action.commands or not failed:
            self.changed |= {each.path: ended_at + each.order * _STEP_SECONDS for each in action.changes}
        if not failed or len(action.commands) > 1:
            self.read.update(path for read in action.reads if read.is_whole for path in read.paths)

    def add_seen_change(self, path: Path, at: float) -> None:
        """Adds a change that the working tree shows, whichever call made it."""
        self.changed[path] = max(at, self.changed.get(path, 0))


def _result_of(command: Command, blame: RunResult | None) -> RunResult:
    """`blame` is the result of a command that can have failed its call, if the call failed."""
    if command.reported:
        return command.reported
    if not command.can_fail_call:
        return RunResult.HIDDEN
    return blame or (RunResult.HIDDEN if command.may_not_run else RunResult.OK)
