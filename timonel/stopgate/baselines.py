"""Notes how a folder and its checks stand before the agent acts in it."""

import asyncio
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import anyio

from timonel.audit import history
from timonel.audit.found_work import Ownership
from timonel.core import Core
from timonel.policy.policies import Policy
from timonel.stopgate import checks
from timonel.store import baselines, calls, state
from timonel.store.baselines import Baseline
from timonel.store.database import Transaction
from timonel.working_tree import tree
from timonel.working_tree.tree import Tree

ONE_SHOT_WAIT = 2.0  # seconds
_AFTER_THE_REPLY = 0.02  # seconds. Starting git would hold up the answer to the prompt


@dataclass
class _Preparation:
    session_id: str
    folder: Path
    commands: Mapping[str, str]
    follows_changes: bool  # a rule needs to know which uncommitted work is not the conversation's
    began: float  # when its turn did, in Unix time
    is_overtaken: bool = False  # someone may be editing the folder while it runs
    is_over: bool = False  # its turn has ended, so its results only fill the cache
    is_needed: asyncio.Event = field(default_factory=asyncio.Event)  # someone waits for it


class Baselines:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._running: dict[asyncio.Task[None], _Preparation] = {}

    async def start(self, session_id: str, folder: Path, policy: Policy) -> None:
        """The work is done while the model thinks. A one-shot process can leave nothing for later."""
        task = self._task(session_id, folder, policy, time.time())
        if self._core.one_shot:
            await self._wait([task], ONE_SHOT_WAIT)

    async def ensure(self, session_id: str, wanted: Mapping[Path, Policy], seconds: float) -> None:
        """Makes a tool call wait until its folders are noted, which only a turn's first call there does."""
        store = self._core.store
        ready, last = await store.read(
            lambda db: (baselines.readiness(db, session_id), calls.latest(db, session_id, 1))
        )
        began = last[0].started_at if last else time.time()
        tasks = [self._task(session_id, each, wanted[each], began) for each in wanted if not ready.get(each)]
        if not tasks:
            return
        for task in await self._wait(tasks, seconds):
            if not task.cancelled():
                task.result()  # a failure here leaves the stop gate blind, so it must be heard
        for late in filter(None, map(self._running.get, tasks)):
            late.is_overtaken = True
            await store.write(partial(baselines.stop_waiting, session_id=session_id, folder=late.folder))

    def release(self, session_id: str) -> None:
        for preparation in self._of(session_id).values():
            preparation.is_overtaken = preparation.is_over = True

    async def cancel(self, session_id: str) -> None:
        await asyncio.gather(
            *(task for task in self._of(session_id) if task.cancel()), return_exceptions=True
        )

    async def capture(self, folder: Path) -> Tree:
        return await asyncio.to_thread(tree.capture, folder, self._core.env)

    async def _wait(self, tasks: list[asyncio.Task[None]], seconds: float) -> set[asyncio.Task[None]]:
        """Returns the tasks that ended in that time."""
        for preparation in filter(None, map(self._running.get, tasks)):
            preparation.is_needed.set()
        return (await asyncio.wait(tasks, timeout=seconds))[0]

    def _of(self, session_id: str) -> dict[asyncio.Task[None], _Preparation]:
        return {task: each for task, each in self._running.items() if each.session_id == session_id}

    def _task(self, session_id: str, folder: Path, policy: Policy, began: float) -> asyncio.Task[None]:
        for task, preparation in self._of(session_id).items():
            if preparation.folder == folder and not preparation.is_over:
                return task
        preparation = _Preparation(
            session_id, folder, checks.commands_of(policy, folder), policy.standards.follows_changes, began
        )
        task = self._core.background.spawn(self._prepare(preparation))
        self._running[task] = preparation
        task.add_done_callback(self._running.pop)
        return task

    async def _prepare(self, work: _Preparation) -> None:
        with anyio.move_on_after(_AFTER_THE_REPLY):
            await work.is_needed.wait()
        if work.is_over and not work.commands:
            return
        noted = await self._noted(work)
        results = await checks.recall(self._core, work.commands, noted)
        missing = {name: command for name, command in work.commands.items() if name not in results}
        if fresh := await checks.run(self._core, missing, work.folder, checks.SECONDS):
            after = await self.capture(work.folder)
            if _saw_no_edit(noted, after, work):
                noted, results = after, results | fresh

        def save(tx: Transaction) -> None:
            checks.remember(tx, work.commands, noted, results)
            if not work.is_over:
                _save(tx, work, Baseline(work.folder, noted.to_text(), results))

        await self._core.store.write_briefly(save)

    async def _noted(self, work: _Preparation) -> Tree:
        """Another process may have noted the tree, and ended before its checks did."""
        store = self._core.store
        for baseline in await store.read(lambda db: baselines.of(db, work.session_id)):
            if baseline.folder == work.folder:
                return Tree.from_text(baseline.tree)
        captured = await self.capture(work.folder)
        if work.follows_changes:
            await self._note_found_work(work.session_id, captured)
        if work.commands and not work.is_over:
            begun = Baseline(work.folder, captured.to_text(), {} if work.is_overtaken else None)
            await store.write(lambda tx: _save(tx, work, begun))
        return captured

    async def _note_found_work(self, session_id: str, now: Tree) -> None:
        store = self._core.store
        earlier = await store.read(lambda db: state.FOUND_WORK.get(db, session_id))
        if earlier or now.states or now.stashes:
            record = await store.read(lambda db: history.read_record(db, session_id))
            found = await asyncio.to_thread(Ownership(record, Path(now.top), self._core.env).found_in, now)
            await store.write(lambda tx: history.note_found_work(tx, session_id, now.top, found))


def _save(tx: Transaction, work: _Preparation, baseline: Baseline) -> None:
    baselines.save(tx, work.session_id, baseline)
    earlier = state.TURN_BEGAN.get(tx.db, work.session_id)
    state.TURN_BEGAN.change(tx, work.session_id, min(work.began, earlier or work.began))


def _saw_no_edit(before: Tree, after: Tree, work: _Preparation) -> bool:
    """Files that appear while the agent waits are the checks' own."""
    if work.is_overtaken:
        return not before.problem and after.digest == before.digest
    return bool(before.problem) or before.only_gained_files(after)
