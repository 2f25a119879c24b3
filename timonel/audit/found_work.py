"""Tells the conversation's own uncommitted work from the work that it found. In doubt, it is not its own."""

import os
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from timonel.audit import call_summary
from timonel.audit.history import Record
from timonel.store.state import FoundWork
from timonel.working_tree import files
from timonel.working_tree.git import Git, GitError
from timonel.working_tree.losses import Stash
from timonel.working_tree.tree import Tree

_UNPACKERS = {"tar", "bsdtar", "gtar", "unzip", "7z"}


class Ownership:
    """For one repository at one moment. Blocks while git runs."""

    def __init__(self, record: Record, top: Path, env: Mapping[str, str]) -> None:
        self._record, self._git = record, Git(top, top, env)
        self._noted: FoundWork = record.found_work.get(str(top), {"head": "", "names": []})
        self._stashes = self._noted.get("stashes", {})

    def is_own(self, name: str, stash: Stash | None = None) -> bool:
        """Whether the file's content in that stash, or else in the working tree, is the conversation's."""
        record, path = self._record, self._git.top / name
        if not stash:
            return name not in self._uncommitted and self._made(path) and not self._was_found_elsewhere(path)
        during = (it for it in record.calls if int(it.started_at) <= stash.made_at <= (it.ended_at or 0))
        if not any("stash" in text for call in during for text in call_summary.commands_in(call.action)):
            return False
        is_older = stash.commit in self._older_stashes
        found = self._stashes.get(stash.commit, ()) if is_older else self._found
        return path in record.first_changes and name not in found

    def found_in(self, tree: Tree) -> FoundWork:
        """Returns what to store for a turn that begins with this tree."""
        states = {name.removesuffix("/"): state for name, state in tree.states.items()}  # of a nested clone
        lines = {name: state for name, state in states.items() if not self.is_own(name)}
        stashes = {each: self._stashes.get(each, [*self._found]) for each in tree.stashes}
        return {"head": tree.head, "names": [*lines], "lines": lines, "stashes": stashes}

    def _made(self, path: Path) -> bool:
        """Renaming and unpacking keep a file's time, so that alone does not say who put it there."""
        record = self._record
        with suppress(OSError, GitError):
            status = os.lstat(path)
            if record.was_writing(path, status.st_mtime):
                return True
            if record.was_writing(path, status.st_ctime):
                born = files.created_at(path)
                programs = {each.words[0] for action in record.running_at(born) for each in action.commands}
                is_unpacked = status.st_mtime <= born and "mv" not in programs and bool(programs & _UNPACKERS)
                return is_unpacked or self._git.is_committed(path)
        return False

    def _was_found_elsewhere(self, path: Path) -> bool:
        """Whether half of its lines come from found files that are gone, as after a move."""
        lines = _hashes(files.read(path)) if self._vanished_lines else set()
        return 0 < len(lines) <= 2 * len(lines & self._vanished_lines)

    @cached_property
    def _vanished_lines(self) -> set[str]:
        gone = (name for name in self._uncommitted if not os.path.lexists(self._git.top / name))
        return {line for name in gone for line in self._found[name]} - {files.hash_line("")}

    @cached_property
    def _older_stashes(self) -> set[str]:
        trees = (Tree.from_text(each.tree) for each in self._record.baselines)
        return {*self._stashes, *(stash for tree in trees for stash in tree.stashes)}

    @cached_property
    def _found(self) -> dict[str, set[str]]:
        """The line hashes of the files that held others' work as the turn began, or that a pop gave it."""
        git, lines = self._git, self._noted.get("lines", {})
        found = {name: set(files.split_hashes(lines.get(name, ""))) for name in self._noted["names"]}
        for commit in self._stashes:
            with suppress(GitError):  # git may have pruned it
                if commit not in self._listed_stashes:
                    stash = Stash(commit, git.committed_at(commit))
                    names = [name for name in git.stashed(commit) if not self.is_own(name, stash)]
                    stashed = git.contents(commit, names) | git.contents(f"{commit}^3", names)
                    for name in names:
                        found.setdefault(name, set()).update(_hashes(files.stored(stashed, name)))
        return found

    @cached_property
    def _listed_stashes(self) -> list[str]:
        return self._git.stashes()

    @cached_property
    def _uncommitted(self) -> set[str]:
        """The found files, less those whose work has been committed since. A pull moves HEAD too."""
        git, start, left = self._git, self._noted["head"], set(self._found)
        with suppress(GitError):
            head = git.commit("HEAD") if left and start else start
            names = [name for name in git.between(start, head) if name in left]
            bases, heads = git.contents(start, names), git.contents(head, names)
            for name in names:
                versions = files.stored(bases, name), files.stored(heads, name), files.read(git.top / name)
                base, committed, now = map(_hashes, versions)
                added, removed = self._found[name] - committed, (base & committed) - self._found[name]
                if not added & now and removed <= now:
                    left.remove(name)
        return left


def _hashes(content: files.Content | None) -> set[str]:
    return set(files.split_hashes(files.hash_lines((content and content.text) or "")))
