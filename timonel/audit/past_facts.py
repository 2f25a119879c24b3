"""The facts that the engine asks for in a replay. The working tree of that day is gone."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from timonel.actions.model import Command
from timonel.audit.past import PastAction
from timonel.rules.facts import Facts, branches_from
from timonel.rules.history import History
from timonel.settings.checkouts import git_root
from timonel.store.calls import CallResult
from timonel.working_tree import state
from timonel.working_tree.git import GitError
from timonel.working_tree.state import Checkouts

_USUAL_DEFAULTS = ("main", "master")


class PastRepositories:
    """What today's repositories still tell of the past. Each is asked once in a replay."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self._env = env
        self.top_of = cache(git_root)
        self.default_branch = cache(self._default_branch)
        self._checkouts = cache(lambda top: Checkouts(top, env))

    def checkouts(self, folder: Path) -> Checkouts | None:
        """Returns None if the folder is gone, since it may have been a worktree with its own branches."""
        top = self.top_of(folder)
        return self._checkouts(top) if top and folder.is_dir() else None

    def _default_branch(self, top: Path | None) -> str:
        try:
            return state.default_branch(top, self._env) if top else ""
        except GitError:
            return ""


class PastFacts(Facts):
    """Follows one conversation: `arrive_at` each action before it is evaluated, and `leave` it afterwards."""

    def __init__(self, repositories: PastRepositories) -> None:
        super().__init__("it was not recorded")
        self._repositories, self._history, self._steps = repositories, History(), 0
        self._now: PastAction | None = None
        self._branch_noted_at = 0.0
        self.was_asked = False  # about the present action, for something that differs from call to call

    def arrive_at(self, past: PastAction) -> None:
        if not self._now or past.branch != self._now.branch:
            self._branch_noted_at = past.at
        self._now, self.was_asked = past, False

    def leave(self, past: PastAction) -> None:
        if past.result in (CallResult.OK, CallResult.FAILED):
            self._steps += 1  # only the order matters, and not every transcript has times
            self._history.add(past.action, self._steps, failed=past.result is CallResult.FAILED)

    def history(self) -> History:
        self.was_asked = True
        return self._history

    def branches(self, subject: Command | Path) -> Sequence[str]:
        return branches_from(subject, self._branch_in) or super().branches(subject)

    def default_branch(self, folder: Path) -> str:
        if known := self._repositories.default_branch(self._repositories.top_of(folder)):
            return known
        if (branch := self._branch_in(folder)) in _USUAL_DEFAULTS:  # the repository is gone
            return branch
        return super().default_branch(folder)

    def _branch_in(self, folder: Path) -> str:
        """Returns the branch that the host noted, unless the reflog shows a later checkout."""
        now, self.was_asked = self._now, True
        assert now
        noted = now.branch if now.action.folder and self._is_beside(folder, now.action.folder) else ""
        checkouts = self._repositories.checkouts(folder) if now.at else None
        if checkouts and (not noted or checkouts.moved_between(self._branch_noted_at, now.at)):
            return checkouts.branch_at(now.at)
        return noted

    def _is_beside(self, folder: Path, own: Path) -> bool:
        """Whether the two folders are in one repository."""
        top, own_top = map(self._repositories.top_of, (folder, own))
        if top or own_top:
            return top == own_top
        return folder.is_relative_to(own) or own.is_relative_to(folder)
