"""A folder at one moment, and what has changed in it since.

In a repository that is HEAD plus the files that differ from it, so its size does not matter.
"""

import json
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import field, replace
from itertools import islice
from pathlib import Path
from typing import Any

from timonel.actions.model import Action
from timonel.settings.checkouts import git_root, main_checkout
from timonel.util.files import signature
from timonel.util.immutable import immutable
from timonel.util.text import count, digest
from timonel.working_tree import arrivals, files
from timonel.working_tree.files import Content
from timonel.working_tree.git import Git, GitError

MAX_FILES = 5000  # that differ from HEAD; without git, in all
MAX_CHARS = 20_000_000  # read from them
MAX_CHANGED = 2000
MAX_NESTED = 20  # repositories. The stop gate also notes any other that a call acts in

_ABSENT, _OPAQUE, _UNREAD = "-", "!", "?"


@immutable
class Tree:
    folder: str
    top: str  # where names start
    in_git: bool = False
    head: str = ""
    taken_at: int = 0  # by the real clock, to compare with commits
    states: Mapping[str, str] = field(default_factory=dict)  # line hashes, or a state from above
    untracked: Sequence[str] = ()
    problem: str = ""
    stashes: Sequence[str] = ()
    nested: Sequence["Tree"] = ()  # submodules and clones, into which git does not look

    @property
    def digest(self) -> str:
        inner = (each.digest for each in self.nested)
        return digest(self.folder, self.head, json.dumps(self.states, sort_keys=True), *inner)

    def to_text(self) -> str:
        return json.dumps(self, default=vars)

    @classmethod
    def from_text(cls, text: str) -> "Tree":
        return cls._from_json(json.loads(text))

    @classmethod
    def _from_json(cls, values: dict[str, Any]) -> "Tree":
        values["nested"] = [*map(cls._from_json, values.get("nested", ()))]
        return cls(**values)

    def only_gained_files(self, later: "Tree") -> bool:
        gained = later.states.keys() - self.states.keys()
        is_intact = self.head == later.head and self.states.items() <= later.states.items()
        inner = {each.top: each for each in later.nested}
        is_intact &= all(
            each.top in inner and each.only_gained_files(inner[each.top]) for each in self.nested
        )
        return is_intact and not later.problem and gained <= set(later.untracked)


def capture(folder: Path, env: Mapping[str, str]) -> Tree:
    try:
        tree, names = _listing(folder, env)
    except GitError as error:
        return Tree(str(folder), str(folder), problem=str(error))
    if len(names) > MAX_FILES:
        what = "uncommitted files" if tree.in_git else "files and is no git repository"
        return replace(tree, problem=f"it holds more than {MAX_FILES:,} {what}")
    return replace(tree, states=_states(Path(tree.top), names))


def changes(before: Tree, now: Tree, env: Mapping[str, str]) -> Action:
    earlier = {each.top: each for each in before.nested}
    parts = [_own_changes(before, now, env)]
    for inner in () if before.problem else now.nested:
        was = earlier.get(inner.top) or _before_it_was_a_repository(inner, before)
        parts += [changes(was, inner, env)] if was.digest != inner.digest else []
    found = {change.path: change for part in parts for change in part.changes}
    return Action(tuple(found.values()), skipped=tuple(cause for part in parts for cause in part.skipped))


def _before_it_was_a_repository(inner: Tree, outer: Tree) -> Tree:
    start = f"{Path(inner.top).relative_to(outer.top).as_posix()}/"
    states = {
        name.removeprefix(start): state for name, state in outer.states.items() if name.startswith(start)
    }
    return Tree(inner.folder, inner.top, taken_at=outer.taken_at, states=states)


def _own_changes(before: Tree, now: Tree, env: Mapping[str, str]) -> Action:
    is_comparable = before.top == now.top and (now.in_git or not before.in_git)
    problem = (
        before.problem or now.problem or ("" if is_comparable else "it is no longer in the same repository")
    )
    try:
        if not problem:
            return _changes(before, now, env)
    except GitError as error:
        problem = str(error)
    return Action(skipped=(f"the turn's changes in {now.folder} were not audited: {problem}",))


def _listing(folder: Path, env: Mapping[str, str]) -> tuple[Tree, list[str]]:
    taken_at, top = int(time.time()), git_root(folder)
    if top and not (git := Git(top, folder, env)).ignores_folder():
        head, tracked, untracked = git.status()
        names = [name for name in untracked if not files.is_generated(name)]
        stashes = git.stashes()[: arrivals.MAX_ARRIVALS]
        inner = [name for name in names if name.endswith("/")] + git.submodules()
        nested = [capture(each, env) for each in islice(_nested(top, folder, inner), MAX_NESTED)]
        tree = Tree(
            str(folder), str(top), True, head, taken_at, untracked=names, stashes=stashes, nested=nested
        )
        return tree, tracked + names
    names = list(islice(files.walk(folder), MAX_FILES + 1))
    return Tree(str(folder), str(folder), taken_at=taken_at, untracked=names), names


def _nested(top: Path, folder: Path, names: list[str]) -> Iterator[Path]:
    """Yields the nested repositories, but no worktree, which has a conversation and a baseline of its own."""
    for each in sorted({Path(os.path.realpath(top / name)) for name in names}):
        if folder in each.parents and os.path.exists(each / ".git") and not main_checkout(each):
            yield each


def _states(top: Path, names: list[str]) -> dict[str, str]:
    states, allowance = {}, MAX_CHARS
    for name in names:
        content = files.read(top / name) if allowance > 0 else Content(None)
        if content is None:
            states[name] = _ABSENT
        elif content.text is None:
            states[name] = f"{_OPAQUE if allowance > 0 else _UNREAD}{_outline(top / name)}"
        else:
            states[name] = files.hash_lines(content.text)
            allowance -= len(content.text)
    return states


def _outline(path: Path) -> object:
    try:
        return signature(path)
    except OSError:  # a loop of links, or a folder that is closed to us
        return None


def _changes(before: Tree, now: Tree, env: Mapping[str, str]) -> Action:
    top = Path(now.top)
    git = Git(top, Path(now.folder), env)
    names, arrived = _suspects(before, now, git)
    # Deleted files first, so that the limit never makes a moved file look new.
    names.sort(key=lambda name: (os.path.lexists(top / name), name))
    names, left_out = names[:MAX_CHANGED], len(names[MAX_CHANGED:])
    committed, brought = (git.contents(commit, names) if commit else {} for commit in (before.head, arrived))
    action = _compare(top, names, before, committed, brought)
    if now.in_git and action.changes:
        pulled = [arrivals.Arrival(before.head, arrived)] if arrived else []
        action = arrivals.without(action, pulled + _arrivals(before, now, names, git), git)
    excess = (
        f"{count(left_out, 'more changed file')} in {now.folder} went unaudited: the limit is {MAX_CHANGED:,}"
    )
    return replace(action, skipped=(*action.skipped, excess)) if left_out else action


def _suspects(before: Tree, now: Tree, git: Git) -> tuple[list[str], str]:
    """The files that the turn may have changed, and the commit that a pull or a checkout brought, if any."""
    moved = git.between(before.head, now.head)
    untouched = {name for name, _ in before.states.items() & now.states.items()}
    names = {*before.states, *now.states, *moved} - untouched
    arrived = git.newest_before(before.taken_at, now.head, before.head) if moved else before.head
    if arrived == before.head:
        return list(names), ""
    return list(names & {*now.states, *git.between(arrived, now.head)}), arrived


def _arrivals(before: Tree, now: Tree, names: list[str], git: Git) -> list[arrivals.Arrival]:
    """Returns pulls and reverts, and the stashes and merged commits that are older than the turn."""
    found = arrivals.stashed(git, before.stashes)
    if before.head != now.head:
        found += arrivals.pulled_or_reverted(git, before.taken_at)
    for each in (*arrivals.unfinished(git, now.head), *arrivals.finished(git, before.head, now.head, names)):
        if older := git.newest_before(before.taken_at, each.commit, ""):
            found.append(replace(each, commit=older))
    return found


def _compare(
    top: Path,
    names: list[str],
    before: Tree,
    committed: Mapping[str, bytes | None],
    brought: Mapping[str, bytes | None],
) -> Action:
    afters = {name: files.read(top / name) for name in names}
    # A line may have moved to another file.
    known = files.lines_by_hash(after.text for after in afters.values() if after and after.text)
    # An uncommitted file has most of its committed lines too.
    heads = (files.stored(committed, name) for name in names if name in before.states)
    known |= files.lines_by_hash(head.text for head in heads if head and head.text)
    versions = {}
    for name, after in afters.items():
        state = before.states.get(name)
        if state and state[0] in (_OPAQUE, _UNREAD) and state[1:] == str(_outline(top / name)):
            continue
        if state and state[0] == _UNREAD:
            after = after and Content(None, "was not read when the turn began")
        earlier = files.stored(committed, name) if state is None else _from_state(state, known)
        if earlier is None and after is None:
            earlier = files.stored(brought, name)  # it arrived, and then the turn deleted it
        elif state and after and after.text is not None and state == files.hash_lines(after.text):
            continue
        versions[top / name] = earlier, after
    return files.as_action(versions)


def _from_state(state: str, known: Mapping[str, str]) -> Content | None:
    if state == _ABSENT:
        return None
    return (
        Content(None) if state.startswith((_OPAQUE, _UNREAD)) else Content(files.restore_lines(state, known))
    )
