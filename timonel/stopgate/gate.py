"""The stop gate: before the agent may stop, it audits what the turn really changed and runs the checks."""

import asyncio
import os
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from timonel.actions.model import Action, Change
from timonel.audit import history, messages
from timonel.audit.judging import Judge
from timonel.audit.request import STOP, AuditRequest
from timonel.audit.service import Auditor
from timonel.core import Core
from timonel.policy.findings import AuditResult, Finding, Verdict, excerpt_of, relative, unique
from timonel.policy.policies import Policy, PolicyAt
from timonel.rules.matchers.base import Stop
from timonel.rules.matchers.stop import StopMatcher
from timonel.rules.rule import RuleAction
from timonel.settings.checkouts import git_root
from timonel.stopgate import authors, checks
from timonel.stopgate.baselines import Baselines
from timonel.store import baselines, conversations, state
from timonel.store.baselines import Baseline
from timonel.store.database import Database, Transaction
from timonel.util.immutable import immutable
from timonel.util.text import digest
from timonel.util.translatable import gettext
from timonel.working_tree import tree
from timonel.working_tree.tree import Tree

MAX_SEND_BACKS = 2
FIRST_CALL_WAIT = 10.0  # seconds, for the baseline
_LEFT_OVER = "Timonel found this in the files after the last turn ended. Mend it first:"
_REMOTE = gettext(
    "the agent's tools act on another machine, so the turn's files are not audited and no check is run"
)
_JUDGED_KEPT = 200
_OF_ONE_TURN = (
    state.TURN_BEGAN,
    state.EDITED_BY_OTHERS,
    state.SENT_BACK,
    state.ACTED_SINCE_SENT_BACK,
    state.FOUND_AT_STOP,
    state.JUDGED,
)


@immutable
class TurnPlace:
    session_id: str
    folder: Path
    remote: bool = False
    host: str = ""


@dataclass
class _Folder:
    """One folder that the turn changed."""

    baseline: Baseline
    policy: Policy
    now: Tree
    action: Action
    others: tuple[Change, ...] = ()  # what someone else changed meanwhile
    has_own_edits: bool = False  # the agent edited some of those files too
    results: checks.Results = field(default_factory=dict)


class StopGate:
    def __init__(self, core: Core, auditor: Auditor, judge: Callable[[], Judge]) -> None:
        self._core, self._auditor, self._judge = core, auditor, judge
        self._baselines = Baselines(core)
        self._git_root = cache(git_root)  # asked at every tool call, and forgotten as each turn begins

    async def begin(self, turn: TurnPlace) -> tuple[str, list[str]]:
        """Takes the baseline. Returns the last turn's unmended findings, and news for the person."""
        self._git_root.cache_clear()
        store, session_id = self._core.store, turn.session_id

        def read(db: Database) -> tuple[bool, str, str]:
            is_open = bool(baselines.readiness(db, session_id) or state.JUDGE_CASES.get(db, session_id))
            return is_open, state.LEFT_OVER.get(db, session_id), conversations.project_of(db, session_id)

        is_open, left_over, project = await store.look_up(read)
        if is_open:  # nobody saw the last turn end, or its verdict came late
            await self.end(turn, (await self.review(turn, None, with_checks=False, is_over=True)).findings)
            _, left_over, project = await store.read(read)
        await self._baselines.cancel(session_id)
        if left_over:
            await store.write(lambda tx: state.LEFT_OVER.clear(tx, session_id))
        policy_at = await self._auditor.policies_now(turn.folder, project, session_id)
        policy = policy_at(turn.folder)
        remarks = [*policy.problems]
        if turn.remote and self._has_work(policy):
            remarks.append(messages.skip(_REMOTE))
        for folder in () if turn.remote else self._watched(policy):
            await self._baselines.start(session_id, folder, policy_at(folder))
        return left_over, await self._core.once.news(session_id, remarks)

    async def before_acting(
        self,
        turn: TurnPlace,
        action: Action,
        policy_at: PolicyAt,
        result: AuditResult,
        ready: Mapping[Path, bool],
    ) -> None:
        """Takes a baseline of each folder that the call reaches, unless `ready` says that it has one."""
        if turn.remote or result.store_failed:
            return
        places = [turn.folder, *(each.folder for each in action.commands)]
        places += [change.path.parent for change in action.changes]
        policies = dict.fromkeys(map(policy_at, places))
        wanted = {folder: policy_at(folder) for policy in policies for folder in self._watched(policy)}
        # The outer tree leaves out a nested repository that git ignores.
        tops = filter(None, map(self._git_root, places) if wanted else ())
        wanted |= {top: policy_at(top) for top in tops if not wanted.keys().isdisjoint(top.parents)}
        if not all(map(ready.get, wanted)):
            await self._baselines.ensure(turn.session_id, wanted, FIRST_CALL_WAIT)
        paths, store = [change.path for change in action.changes], self._core.store
        if wanted and paths:
            edited = await store.look_up(
                lambda db: authors.others_edits(db, turn.session_id, filter(os.path.lexists, paths))
            )
            if edited.alone:
                await store.write(lambda tx: authors.note_others_edits(tx, turn.session_id, edited.alone))
        if wanted and result.judged:
            await self._core.store.write(lambda tx: _note_judged(tx, turn.session_id, result.judged))

    async def review(
        self, turn: TurnPlace, answer: str | None, *, with_checks: bool = True, is_over: bool = False
    ) -> AuditResult:
        """Audits the turn's changes and runs its checks. With no `answer`, rules of the stop are left out."""
        store, session_id = self._core.store, turn.session_id
        deadline = time.monotonic() + checks.SECONDS

        def read(db: Database) -> tuple[list[Baseline], str, int, bool]:
            sent_back, project = state.SENT_BACK.get(db, session_id), conversations.project_of(db, session_id)
            return (
                baselines.of(db, session_id),
                project,
                sent_back,
                bool(state.JUDGE_CASES.get(db, session_id)),
            )

        noted, project, sent_back, has_cases = await store.read(read)
        can_stop = not is_over and sent_back < MAX_SEND_BACKS
        request = AuditRequest(
            STOP,
            session_id,
            owner_id=session_id,
            can_stop=can_stop,
            remote=turn.remote,
            can_wait=with_checks,
            host=turn.host,
        )
        policy_at = await self._auditor.policies_now(turn.folder, project, session_id)
        looked_at = await asyncio.gather(*(self._look(turn, each, policy_at(each.folder)) for each in noted))
        folders = [
            each for each in looked_at if each.action.changes or each.action.skipped or each.has_own_edits
        ]
        about_others = await self._about_others(looked_at, policy_at, request)
        stop = None
        if answer is not None and policy_at.of_conversation.standards.has_stop_rules:
            stop = Stop(answer=answer, folder=turn.folder)
        if not folders and not stop and not has_cases:
            return AuditResult(news=await self._core.once.news(session_id, about_others))
        await self._baselines.cancel(session_id)  # a check must not run twice at once
        await self._note_review(turn, folders, stop)
        auditing = self._audit(stop or Action(), folders, policy_at, request)
        checking = (self._run_checks(turn, each, deadline) for each in folders if with_checks)
        result = (await asyncio.gather(asyncio.gather(*checking), auditing))[1]
        result.problems += about_others
        for folder in folders:
            self._report_checks(folder, result, request)
        if not folders and not turn.remote and self._watched(policy_at.of_conversation):
            await self._drop_given_up(turn, result)
        await self._auditor.records.set_settled_aside(result, request)
        if answer and answer.strip() and result.changes and result.verdict is not Verdict.BLOCK:
            await self._judge_answer(answer, folders[0], result, request)
        await self._auditor.records.save(result, request)
        return result

    async def has_seen_stop(self, turn: TurnPlace) -> bool:
        """Whether the turn's last answer has been through the rules of the stop."""
        return await self._core.store.look_up(lambda db: state.STOP_SEEN.get(db, turn.session_id))

    async def send_back(self, turn: TurnPlace) -> bool:
        """Counts the attempt, and returns whether the agent may still be sent back."""

        def count(tx: Transaction) -> bool:
            times = state.SENT_BACK.get(tx.db, turn.session_id)
            state.SENT_BACK.set(tx, turn.session_id, times + 1)
            if times < MAX_SEND_BACKS:
                state.STOP_SEEN.clear(tx, turn.session_id)
            state.ACTED_SINCE_SENT_BACK.clear(tx, turn.session_id)
            return times < MAX_SEND_BACKS

        return await self._core.store.write(count)

    async def give_up(self, turn: TurnPlace, findings: Sequence[Finding]) -> None:
        """Remembers the unmet rules of the stop, which then leave alone the turns that change no file."""
        rules = [each.standard for each in findings if _is_of_the_stop(each)]
        await self._core.store.write(lambda tx: state.GIVEN_UP.set(tx, turn.session_id, rules))

    async def end(self, turn: TurnPlace, left_over: Sequence[Finding] = ()) -> None:
        def forget(tx: Transaction) -> None:
            baselines.forget(tx, turn.session_id)
            for value in _OF_ONE_TURN:
                value.clear(tx, turn.session_id)
            cases = state.JUDGE_CASES.get(tx.db, turn.session_id)
            late = {path: case for path, case in cases.items() if case["is_late"]}
            state.JUDGE_CASES.change(tx, turn.session_id, late)
            if left_over:
                state.LEFT_OVER.set(tx, turn.session_id, messages.listing(_LEFT_OVER, left_over))

        def has_state(db: Database) -> bool:
            kept = state.SENT_BACK, state.FOUND_AT_STOP, state.JUDGE_CASES
            values = (each.get(db, turn.session_id) for each in kept)
            return bool(baselines.readiness(db, turn.session_id)) or any(values)

        self._baselines.release(turn.session_id)
        if bool(left_over) or await self._core.store.look_up(has_state):
            await self._core.store.write_briefly(forget)

    def _watched(self, policy: Policy) -> list[Path]:
        """The project's folder and, outside any project, a working folder that is not the whole home."""
        if not self._has_work(policy):
            return []
        return [
            folder
            for folder in policy.scope.roots
            if folder == policy.project.folder
            or not (self._core.places.user_home.resolve().is_relative_to(folder) or self._git_root(folder))
            if folder.is_dir()
        ]

    def _has_work(self, policy: Policy) -> bool:
        if not policy.audit.enabled:
            return False
        standards = policy.standards
        if standards.has_file_rules or standards.follows_changes or policy.stop_checks or policy.audit.judge:
            return True
        # A subfolder may have rules of its own.
        top = policy.project.folder and self._git_root(policy.project.folder)
        return bool(top and self._auditor.policies.trusted.is_any_in(top))

    async def _look(self, turn: TurnPlace, baseline: Baseline, policy: Policy) -> _Folder:
        before, now = Tree.from_text(baseline.tree), await self._baselines.capture(baseline.folder)
        if baseline.checks is None and before.only_gained_files(now):  # those are the checks' own
            return _Folder(baseline, policy, now, Action())
        action = await asyncio.to_thread(tree.changes, before, now, self._core.env)
        if not action.changes:
            return _Folder(baseline, policy, now, action)
        paths = [change.path for change in action.changes]
        edits = await self._core.store.read(lambda db: authors.others_edits(db, turn.session_id, paths))
        theirs = edits.alone | edits.shared
        own = replace(action, changes=tuple(each for each in action.changes if each.path not in theirs))
        others = tuple(each for each in action.changes if each.path in theirs)
        return _Folder(baseline, policy, now, own, others, edits.has_own_edits)

    async def _about_others(
        self, folders: Sequence[_Folder], policy_at: PolicyAt, request: AuditRequest
    ) -> list[str]:
        """Tells the person of rules that others' edits break, since a program may have made them unseen."""
        changes = tuple(change for folder in folders for change in folder.others)
        if not changes:
            return []
        unjudged = replace(request, host="")
        found = await self._auditor.examine(Action(changes=changes), policy_at, unjudged, lambda _: False)
        said = gettext("{path} breaks {lesson}. No call of the agent wrote that, so it was not sent back.")
        return unique(
            said.format(path=each.path, lesson=each.standard)
            for each in found.blocking
            if each.action is RuleAction.BLOCK
        )

    async def _note_review(self, turn: TurnPlace, folders: Sequence[_Folder], stop: Stop | None) -> None:
        followed = (each for each in folders if each.policy.standards.follows_changes)
        changed = [change.path for folder in followed for change in folder.action.changes]

        def note(tx: Transaction) -> None:
            history.note_seen_changes(tx, turn.session_id, changed)
            state.STOP_SEEN.set(tx, turn.session_id, bool(stop))

        if changed or stop:
            await self._core.store.write(note)

    async def _drop_given_up(self, turn: TurnPlace, result: AuditResult) -> None:
        if result.findings:
            rules = await self._core.store.read(lambda db: state.GIVEN_UP.get(db, turn.session_id))
            result.findings = [
                it for it in result.findings if not (it.standard in rules and _is_of_the_stop(it))
            ]

    async def _audit(
        self, stop: Action, folders: Sequence[_Folder], policy_at: PolicyAt, request: AuditRequest
    ) -> AuditResult:
        changes = {change.path: change for folder in folders for change in folder.action.changes}
        skipped = tuple(cause for folder in folders for cause in folder.action.skipped)
        judged = await self._core.store.read(lambda db: state.JUDGED.get(db, request.session_id))
        return await self._auditor.examine(
            replace(stop, changes=tuple(changes.values()), skipped=skipped),
            policy_at,
            request,
            needs_judge=lambda change: _version(change) not in judged,
        )

    async def _run_checks(self, turn: TurnPlace, folder: _Folder, deadline: float) -> None:
        core = self._core
        commands = (
            checks.commands_of(folder.policy, folder.baseline.folder) if folder.policy.audit.enabled else {}
        )
        known = await checks.recall(core, commands, folder.now)
        if await core.store.read(lambda db: state.ACTED_SINCE_SENT_BACK.get(db, turn.session_id)):
            # The remedy may lie outside the tree, as a missing package does.
            known = {name: result for name, result in known.items() if result.exit_code == 0}
        missing = {name: command for name, command in commands.items() if name not in known}
        seconds = max(round(deadline - time.monotonic()), 1)
        fresh = await checks.run(core, missing, folder.baseline.folder, seconds)
        folder.results = known | fresh
        if fresh:
            after = await self._baselines.capture(folder.baseline.folder)
            seen = after if folder.now.only_gained_files(after) else folder.now
            await core.store.write(lambda tx: checks.remember(tx, commands, seen, fresh))

    def _report_checks(self, folder: _Folder, result: AuditResult, request: AuditRequest) -> None:
        result.project = result.project or folder.policy.project.name
        result.skipped += checks.unknown_names(folder.policy)
        for name, check in folder.results.items():
            if check.exit_code is None:
                result.skipped.append(
                    gettext("the check {name} is not verified: it {cause}", name=name, cause=check.output)
                )
            elif check.exit_code:
                failure = checks.failure(
                    name, folder.policy.project.name, (folder.baseline.checks or {}).get(name), check
                )
                failure = _beside_others_edits(failure, check.output, folder)
                result.findings += self._auditor.softened([failure], folder.policy, request)

    async def _judge_answer(
        self, answer: str, folder: _Folder, result: AuditResult, request: AuditRequest
    ) -> None:
        policy = folder.policy
        if policy.audit.judge:
            changed = [relative(change.path, policy.scope) for change in result.changes]
            found = await self._judge().review_answer(
                answer, changed, folder.results, policy, result, request.session_id
            )
            result.findings += self._auditor.softened(found, policy, request)
            await self._auditor.records.set_settled_aside(result, request)


def note_acting(tx: Transaction, session_id: str) -> None:
    """A tool has run, so a check that failed may pass now on the same files."""
    if state.SENT_BACK.get(tx.db, session_id):
        state.ACTED_SINCE_SENT_BACK.set(tx, session_id, True)


def _is_of_the_stop(finding: Finding) -> bool:
    """`About.STOP` does not tell, since a rule on the answer has it too."""
    rules = finding.lesson.all_rules if finding.lesson else ()
    return any(rule.version == finding.rule_version and rule.kind is StopMatcher for rule in rules)


def _beside_others_edits(failure: Finding, output: str, folder: _Folder) -> Finding:
    """A failed check only warns if its output names someone else's files and none of the agent's."""
    if not folder.others or failure.verdict is not Verdict.BLOCK:
        return failure
    names_theirs, names_own = (
        any(change.path.name in output for change in changes)
        for changes in (folder.others, folder.action.changes)
    )
    files = excerpt_of(", ".join(relative(change.path, folder.policy.scope) for change in folder.others))
    fix = gettext(
        "Someone else changed {files} meanwhile. If that is the cause, leave it and say so.", files=files
    )
    if names_theirs and not names_own and not folder.has_own_edits:
        return replace(failure, verdict=Verdict.WARN, fix=fix)
    return replace(failure, fix=failure.fix + " " + fix)


def _version(change: Change) -> str:
    return digest(str(change.path), change.text)


def _note_judged(tx: Transaction, session_id: str, changes: Sequence[Change]) -> None:
    """Remembers what the judge has seen, so that the stop gate does not ask it again."""
    judged = [*state.JUDGED.get(tx.db, session_id), *map(_version, changes)]
    state.JUDGED.set(tx, session_id, judged[-_JUDGED_KEPT:])
