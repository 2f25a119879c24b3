"""The facts that the engine asks for during an audit: from git, the history and the project's checks."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, cached_property
from pathlib import Path

import anyio.from_thread

from timonel.actions.model import Action, Change, Command, Read, Search, Unfinished
from timonel.audit.found_work import Ownership
from timonel.audit.history import Record, read_record
from timonel.audit.request import AuditRequest
from timonel.core import Core
from timonel.policy.policies import Policy
from timonel.rules.facts import CheckResult, Facts, Unknown, branches_from
from timonel.rules.history import History
from timonel.settings.checkouts import locate
from timonel.util.errors import StoreError
from timonel.working_tree import files, losses, searches, state, tree
from timonel.working_tree.git import GitError, repository
from timonel.working_tree.tree import Tree
from timonel.working_tree.unversioned import Unversioned


class LiveFacts(Facts):
    """For one policy in one audit, on a worker thread. Each fact is worked out once."""

    def __init__(self, core: Core, request: AuditRequest, policy: Policy) -> None:
        super().__init__()
        self._core, self._request, self._policy, self._env = core, request, policy, core.env
        self._branch_of = cache(lambda folder: state.branch_of(folder, core.env))
        self._default_branch = cache(lambda folder: state.default_branch(folder, core.env))
        self._is_dirty = cache(lambda folder: state.is_dirty(folder, core.env))
        self._check = cache(self._run_check)
        self._at_stake = losses.AtStake(core.env)
        self._ownership = cache(lambda top: Ownership(self._record, top, core.env))

    def branches(self, subject: Command | Path) -> Sequence[str]:
        with self._on_this_machine():
            if found := branches_from(
                subject, self._branch_of, lambda it: repository(it, self._env).branches()
            ):
                return found
        raise Unknown("the branch depends on what the command line does before it")

    def default_branch(self, folder: Path) -> str:
        with self._on_this_machine():
            return self._default_branch(folder)

    def is_dirty(self, folder: Path) -> bool:
        with self._on_this_machine():
            return self._is_dirty(folder)

    def lost_work(self, subject: Command | Change) -> Sequence[Path]:
        with self._on_this_machine():
            try:
                return losses.lost_files(subject, self._env, self._at_stake, self._is_own)
            except Unknown:  # with no history, none of it is known to be the conversation's own
                return losses.lost_files(subject, self._env, self._at_stake)

    def lost_data(self, subject: Command | Change) -> Iterator[Path]:
        with self._on_this_machine():
            for path in self._unversioned.lost_by(subject):
                with suppress(Unknown):  # with no history, none of it is known to be the conversation's own
                    if self.was_created(path):
                        continue
                yield path

    def exists(self, path: Path) -> bool:
        with self._on_this_machine():
            return os.path.exists(path)

    def text_of(self, path: Path) -> str:
        with self._on_this_machine():
            content = files.read(path)
            if content == files.TOO_LARGE:
                raise Unknown(f"it {content.why_not}")
            return (content and content.text) or ""

    def was_created(self, path: Path) -> bool:
        # An editor may write a file anew, so its age counts only if no call found it there.
        if self._request.remote or self._record.first_changes.get(path) is False:
            return False
        return self._record.was_writing(path, files.created_at(path))

    def was_audited(self, path: Path) -> bool:
        return path in self._record.first_changes

    def committed_by(self, command: Command, action: Action) -> Sequence[Path]:
        with self._on_this_machine():
            return state.committed_by(command, action, self._env)

    def changed_on_branch(self, subject: Command | Path) -> Sequence[Path]:
        with self._on_this_machine():
            return state.changed_on_branch(subject, self._env)

    def by_subagent(self) -> bool | None:
        if not self._request.is_stop:
            raise Unknown("the host does not say who makes the call")
        return None

    def shown_by(self, search: Search, is_wanted: Callable[[Path], bool]) -> Sequence[Read]:
        if self._request.remote:
            raise Unfinished("the search runs on another machine")
        return searches.shown_by(search, is_wanted, self._env)

    def history(self) -> History:
        return self._history

    def check(self, name: str) -> CheckResult:
        with self._on_this_machine():
            return self._check(name)

    def _is_own(self, path: Path, stash: losses.Stash | None) -> bool:
        top = self._at_stake.top_of(path.parent)
        return top is not None and self._ownership(top).is_own(path.relative_to(top).as_posix(), stash)

    @contextmanager
    def _on_this_machine(self) -> Iterator[None]:
        if self._request.remote:
            raise Unknown("the agent's tools act on another machine")
        try:
            yield
        except GitError as error:
            raise Unknown(str(error)) from None

    @cached_property
    def _record(self) -> Record:
        owner = self._request.owner_id
        if not owner:
            raise Unknown("no hook has followed this conversation")
        try:
            return anyio.from_thread.run(self._core.store.read, lambda db: read_record(db, owner))
        except StoreError as error:
            raise Unknown(str(error)) from None

    @cached_property
    def _unversioned(self) -> Unversioned:
        return Unversioned(self._env, self._policy.scope.roots, self._core.places.user_home)

    @cached_property
    def _history(self) -> History:
        seen: list[Path] = []
        # The stop gate has just put its own findings on record.
        for baseline in () if self._request.is_stop else self._record.baselines:
            before, now = Tree.from_text(baseline.tree), tree.capture(baseline.folder, self._env)
            seen += (change.path for change in tree.changes(before, now, self._env).changes)
        history = self._record.history(seen)
        if self._request.is_stop and self._policy.project.folder:  # a call, though, is about one checkout
            _gather_worktrees(history, self._policy.project.folder)
        return history

    def _run_check(self, name: str) -> CheckResult:
        from timonel.audit import needed_checks  # 2.5% of the imports of a one-shot hook for a write

        patience = needed_checks.STOP_PATIENCE if self._request.is_stop else needed_checks.CALL_PATIENCE
        seconds = patience - (time.perf_counter() - self._request.started)
        return needed_checks.result_of(name, self._policy, self._core, seconds)


def _gather_worktrees(history: History, folder: Path) -> None:
    """What was changed in another checkout of the folder's repository counts as changed in this one."""
    here, place_of = locate(folder), cache(locate)
    changed, history.changed = history.changed, {}
    for path, at in changed.items():
        there = place_of(path.parent)
        if here.top and there.top and (there.main or there.top) == (here.main or here.top):
            path = here.top / there.path.relative_to(there.top) / path.name
        history.add_seen_change(path, at)
