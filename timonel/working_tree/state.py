"""What a rule's conditions ask of a repository. Each blocks, and raises GitError if it cannot tell."""

import os
from collections.abc import Mapping
from pathlib import Path

from timonel.actions.model import CURRENT_BRANCH, EVERY_BRANCH, Change, Command, lines_of
from timonel.settings.projects import git_root
from timonel.working_tree import files
from timonel.working_tree.git import Git, GitError, repository
from timonel.working_tree.losses import lost_by_git, saved_by_chain

_USUAL_DEFAULTS = ("main", "master", "trunk")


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
    """The one that the remote names, else the first of the usual names that exists."""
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


def lost_files(
    subject: Command | Change, env: Mapping[str, str], at_stake: dict[Path, set[Path]] | None = None
) -> list[Path]:
    """The files whose uncommitted content it would discard. Ignored files do not count.

    Pass the same `at_stake` for all the changes of a call, so that git is asked once for each repository.
    """
    if isinstance(subject, Change):
        return _lost_by_change(subject, env, {} if at_stake is None else at_stake)
    if subject.words[0] == "git" and (lost := lost_by_git(subject, env)) is not None:
        return lost
    lost = _uncommitted(list(subject.erases), env)
    return sorted(set(lost) - saved_by_chain(subject, env)) if lost else []


def _uncommitted(paths: list[Path], env: Mapping[str, str]) -> list[Path]:
    present = dict.fromkeys(path for path in paths if os.path.lexists(path))
    outermost = [path for path in present if not any(parent in present for parent in path.parents)]
    by_top: dict[Path, list[Path]] = {}
    for path in outermost:
        if top := git_root(path.parent if path.is_symlink() else path):  # elsewhere, nothing is uncommitted
            by_top.setdefault(top, []).append(path)
    return [
        top / entry.name
        for top, inside in by_top.items()
        for entry in Git(top, top, env).uncommitted_at(inside)
        if entry.holds_work
    ]


def _lost_by_change(change: Change, env: Mapping[str, str], at_stake: dict[Path, set[Path]]) -> list[Path]:
    if not change.erases or not (top := git_root(change.path.parent)):
        return []
    if change.is_folder:
        return _uncommitted([change.path], env)
    git, old, new = Git(top, top, env), _lines(change.before), _lines(change.text)
    if old and old <= new:
        return []
    if top not in at_stake:
        at_stake[top] = {top / entry.name for entry in git.uncommitted() if entry.holds_work}
    if change.path not in at_stake[top]:
        return []
    if change.deleted or change.before is None:
        return [change.path]
    name = change.path.relative_to(top).as_posix()
    committed = files.stored(git.contents("HEAD", [name]), name)
    work = old - _lines(committed.text if committed else None)
    # A rewrite that keeps most of the uncommitted lines is an edit.
    return [change.path] if work and 2 * len(work & new) <= len(work) else []


def _lines(text: str | None) -> set[str]:
    return {line.strip() for line in lines_of(text or "")} - {""}
