"""A repository's branches, now and in the past, and whether it is dirty. Each raises GitError if unknown."""

import re
from bisect import bisect_right
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from timonel.actions.model import CURRENT_BRANCH, EVERY_BRANCH, Command
from timonel.working_tree.git import Git, GitError, repository

_USUAL_DEFAULTS = ("main", "master", "trunk")
_ENTRY = re.compile(r"> (\d+) [-+]\d{4}\t?(.*)")
_MOVE = re.compile(r"(?:checkout: moving from|Branch: renamed) (\S+) to (\S+)")
_COMMIT = re.compile(r"[0-9a-f]{7,64}|.*[~^@].*|HEAD")


def branch_of(folder: Path, env: Mapping[str, str]) -> str:
    git = repository(folder, env)
    if branch := git.symbolic("HEAD").removeprefix("refs/heads/"):
        return branch
    raise GitError(f"{git.top} is on no branch (its HEAD is detached)")


def branches_of(command: Command, env: Mapping[str, str]) -> list[str]:
    """The branches that the command would act on."""
    branches = []
    for name in command.named_branches or (CURRENT_BRANCH,):
        if name == EVERY_BRANCH:
            branches += repository(command.folder, env).branches()
        elif name == CURRENT_BRANCH:
            branches.append(
                branch_of(command.folder, env) if command.switched_to is None else command.switched_to
            )
        else:
            branches.append(name)
    if "" in branches:
        raise GitError("the branch depends on what the command line does before it")
    return branches


def default_branch(folder: Path, env: Mapping[str, str]) -> str:
    """Returns the branch that the remote names, or else the first of the usual names that exists."""
    git = repository(folder, env)
    if remote := git.symbolic("refs/remotes/origin/HEAD"):
        return remote.removeprefix("refs/remotes/origin/")
    existing = git.branches() or [branch_of(folder, env)]  # before the first commit, there are none
    for name in (*_USUAL_DEFAULTS, git.setting("init.defaultBranch")):
        if name in existing:
            return name
    raise GitError(f"{git.top} names no default branch. `git remote set-head origin --auto` sets it")


def is_dirty(folder: Path, env: Mapping[str, str]) -> bool:
    return bool(repository(folder, env).uncommitted())


class Checkouts:
    """Which branch was checked out at a past Unix time, as far back as the reflog goes."""

    def __init__(self, top: Path, env: Mapping[str, str]) -> None:
        self._times: list[float] = []
        self._names: list[str] = []
        with suppress(OSError, GitError):
            self._read(Git(top, top, env))

    def branch_at(self, moment: float) -> str:
        """Empty if it is not known, or if HEAD was on no branch."""
        place = bisect_right(self._times, moment)
        name = self._names[place - 1].removeprefix("refs/heads/") if place else ""
        return "" if _COMMIT.fullmatch(name) else name

    def moved_between(self, start: float, end: float) -> bool:
        return any(int(start) < moment <= end for moment in self._times[1:])

    def _read(self, git: Git) -> None:
        log = (git.own_folder() / "logs" / "HEAD").read_text(encoding="utf-8", errors="replace")
        if entries := _ENTRY.findall(log):
            moves = [(int(time), move) for time, text in entries if (move := _MOVE.fullmatch(text))]
            self._times = [int(entries[0][0]), *(time for time, _ in moves)]
            self._names = [moves[0][1][1] if moves else git.symbolic("HEAD"), *(move[2] for _, move in moves)]
