"""What rules ask of a repository: its branches and its changes. Each raises GitError if it cannot tell."""

import re
from bisect import bisect_right
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from timonel.actions import commits
from timonel.actions.model import Action, Command
from timonel.settings.checkouts import git_root
from timonel.working_tree import files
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


def changed_on_branch(subject: Command | Path, env: Mapping[str, str]) -> list[Path]:
    """Returns the files that differ from where the branch left the default one, committed or not."""
    folder, switched = (
        (subject.folder, subject.switched_to) if isinstance(subject, Command) else (subject, None)
    )
    if switched == "":
        raise GitError("the branch depends on what the command line does before it")
    git, default = repository(folder, env), default_branch(folder, env)
    tip = (git.commit(f"refs/heads/{switched}") if switched else "") or git.commit("HEAD")
    local, remote = git.commit(f"refs/heads/{default}"), git.commit(f"refs/remotes/origin/{default}")
    # On the default branch itself, the commits that are not pushed yet are its changes.
    is_default = (switched or git.symbolic("HEAD").removeprefix("refs/heads/")) == default
    starts = [remote] if is_default and remote else list(filter(None, (local, remote)))
    base = git.merge_base(tip, *starts)
    if tip and not base:
        raise GitError(
            f"{git.top} does not show where the branch left {default}. In a shallow clone, fetch more"
        )
    names, uncommitted = set(git.between(base, tip)), git.uncommitted()
    deleted = [each.name for each in uncommitted if "D" in each.state]
    short_lived = set(deleted).difference(git.contents(base, deleted) if base else ())
    return [git.top / name for name in sorted((names | {each.name for each in uncommitted}) - short_lived)]


def committed_by(command: Command, action: Action, env: Mapping[str, str]) -> list[Path]:
    git = repository(command.folder, env)
    entries = git.uncommitted()
    index = commits.Index(
        git.top,
        staged=frozenset(git.top / each.name for each in entries if each.state[0] not in ".D?"),
        unstaged=frozenset(git.top / each.name for each in entries if each.is_unstaged),
        untracked=frozenset(git.top / each.name for each in entries if each.is_untracked),
        not_ignored=git.not_ignored,
        files_under=lambda path: [path] if path.is_file() else (path / name for name in files.walk(path)),
        holds=lambda folder: git_root(folder) == git.top,
    )
    # Git names files from the real top, which a command's folder may reach through a link.
    commands = tuple(replace(each, folder=each.folder.resolve()) for each in action.commands)
    try:
        return commits.files_in(command, replace(action, commands=commands), index)
    except commits.UnknownPaths as cause:
        raise GitError(str(cause)) from None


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
