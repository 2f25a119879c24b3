"""Rules with `action: judge`, decided by the model that a person lends.

An edit goes ahead, and its file is judged in the background. The verdicts are collected before a commit or a
push, and at the stop. What cannot be taken back, such as a command, waits for its verdict.
"""

import asyncio
import json
import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

import anyio

from timonel.actions import commits
from timonel.actions.model import Action, Change
from timonel.audit import history
from timonel.audit.request import AuditRequest
from timonel.audit.service import Auditor
from timonel.core import Core
from timonel.judge import breaches, cases
from timonel.judge.breaches import Breach
from timonel.judge.cases import Subject
from timonel.models.service import Models, Purpose, Request, Unavailable
from timonel.policy.findings import About, AuditResult, Finding, excerpt_of, relative, unique
from timonel.policy.policies import PolicyAt
from timonel.rules.matchers.base import Stop
from timonel.rules.rule import RuleAction
from timonel.store import conversations, state, user_messages
from timonel.store.calls import CallResult
from timonel.store.database import Database, Transaction
from timonel.store.state import JudgeCase, JudgeVerdict
from timonel.util.errors import StoreError
from timonel.util.processes import start_detached
from timonel.util.text import to_json
from timonel.util.translatable import gettext

WAIT_SECONDS = 20.0
MAX_CASES = 50  # files of one turn. Any others get a reminder
_FILES_A_CALL = 10
_CALL_SECONDS = 60
_GATHER_SECONDS = 0.5  # so that the edits of one reply share a call
_POLL_SECONDS = 0.05
_MESSAGES, _MESSAGE_CHARS, _EARLIER_CALLS = 3, 1500, 30


class Job(NamedTuple):
    """Whose cases to judge."""

    host: str
    session_id: str
    folder: str


class RuleJudge:
    def __init__(self, core: Core, auditor: Auditor, models: Models) -> None:
        self._core, self._auditor, self._models = core, auditor, models

    async def decide(
        self, result: AuditResult, action: Action, policy_at: PolicyAt, request: AuditRequest
    ) -> None:
        """Replaces the matches of `judge` rules in the result with breaches or, failing that, reminders."""
        matches = [each for each in result.findings if each.action is RuleAction.JUDGE]
        result.findings = [each for each in result.findings if each.action is not RuleAction.JUDGE]
        is_refused = not request.is_stop and not result.goes_ahead(request.can_ask)
        if matches and not await self._models.calls_left(request.host, Purpose.JUDGE):
            result.findings += map(Finding.as_reminder, matches)
            matches = []
        if is_refused:  # the call will come back mended
            return
        job = Job(request.host, request.owner_id, str(policy_at.working_folder))
        publishes = commits.publishes(action)
        edits = [] if publishes else [each for each in matches if _is_edit(each.change)]
        at_once = [each for each in matches if not _is_edit(each.change)] if edits else matches
        try:
            result.findings += map(Finding.as_reminder, await self._keep(edits, policy_at, request))
            steps = [self._judge_now(job, at_once, action, policy_at, result)]
            steps += [self._collect(job, policy_at, request, result)] if publishes or request.is_stop else []
            await asyncio.gather(*steps)
        except StoreError:  # the audit's record reports it
            result.findings += map(Finding.as_reminder, matches)

    async def start(self, host: str, session_id: str, folder: Path) -> None:
        """Begins to judge the edit that has just been made."""
        await self._start(Job(host, session_id, str(folder)), _GATHER_SECONDS)

    async def _start(self, job: Job, delay: float = 0) -> None:
        """Has the conversation's cases judged, unless some process is doing so."""

        def claim(tx: Transaction) -> bool:
            return not _is_under_way(tx.db, job) and _claim(tx, job)

        if not await self._core.store.write(claim):
            return
        if self._core.one_shot:
            start_detached("timonel.hooks.detached_judging", json.dumps(job), self._core.env)
        else:
            self._core.background.spawn(self.work(job, delay))

    async def work(self, job: Job, delay: float = 0) -> None:
        """Judges until no case is due, and then gives up the claim that `_start` made."""
        store = self._core.store
        try:
            await anyio.sleep(delay)
            project = await store.read(lambda db: conversations.project_of(db, job.session_id))
            policy_at = await self._auditor.policies_now(Path(job.folder), project)
            while due := _due(await self._cases(job, policy_at)):
                await store.write(lambda tx: _claim(tx, job))
                await self._judge_files(job, [*{each.name: each for each in due}.values()][:_FILES_A_CALL])
        finally:
            with anyio.CancelScope(shield=True):
                await store.write(lambda tx: state.JUDGING_UNTIL.clear(tx, job.session_id))

    async def _keep(
        self, edits: Sequence[Finding], policy_at: PolicyAt, request: AuditRequest
    ) -> list[Finding]:
        """Opens a case for each edited file. Returns the matches that get none."""
        if request.remote or not edits:  # those files cannot be read from here
            return list(edits)

        def open_all() -> dict[str, JudgeCase]:
            return {
                str(change.path): cases.opened(change, found, policy_at(change.path.parent), request.call_key)
                for change, found in list(_by_change(edits).items())[:MAX_CASES]
                if change
            }

        def save(tx: Transaction) -> list[Finding]:
            kept = dict(state.JUDGE_CASES.get(tx.db, request.owner_id))
            for path, case in opened.items():
                if path in kept or len(kept) < MAX_CASES:
                    kept[path] = cases.merged(kept.get(path), case)
            state.JUDGE_CASES.set(tx, request.owner_id, kept)
            left = (each for each in edits if each.change and str(each.change.path) not in kept)
            return [replace(each, change=None) for each in left]

        opened = await asyncio.to_thread(open_all)
        return await self._core.store.write(save)

    async def _judge_now(
        self, job: Job, matches: Sequence[Finding], action: Action, policy_at: PolicyAt, result: AuditResult
    ) -> None:
        if not matches:
            return
        subjects = await asyncio.to_thread(_subjects_of_call, matches, action, policy_at)
        has_secret = any(each.is_secret for each in (*matches, *result.findings, *result.waived))
        if has_secret or len(subjects) > _FILES_A_CALL:
            result.findings += map(Finding.as_reminder, matches)
            return
        for subject, verdict in zip(subjects, await self._ask(job, subjects, WAIT_SECONDS), strict=True):
            result.findings += _findings(subject, verdict, result)

    async def _collect(
        self, job: Job, policy_at: PolicyAt, request: AuditRequest, result: AuditResult
    ) -> None:
        """Waits for the verdicts. A case that outlasts the stop is late, and nobody waits for it again."""
        store, current = self._core.store, await self._cases(job, policy_at)
        deadline = time.monotonic() + (WAIT_SECONDS if request.can_wait else 0)
        for _ in range(2):  # the work under way may end without having seen the last edit
            if not _due(current):
                break
            await self._start(job)
            is_awaited = bool(_due([each for each in current if not each[1]["is_late"]]))
            while is_awaited and time.monotonic() < deadline:
                await anyio.sleep(_POLL_SECONDS)
                is_awaited = await store.read(lambda db: _is_under_way(db, job))
            current = await self._cases(job, policy_at)
        for subject, case in current:
            if verdict := subject.verdict_in(case):
                found = _findings(subject, verdict, result)
                result.findings += self._auditor.softened(found, subject.policy, request)
                result.project = result.project or subject.policy.project.name
        late = {str(each.change.path) for each in _due(current) if each.change}

        def note_late(tx: Transaction) -> None:
            kept = state.JUDGE_CASES.get(tx.db, job.session_id)
            flagged = {path: case | {"is_late": path in late} for path, case in kept.items()}
            state.JUDGE_CASES.change(tx, job.session_id, flagged)

        if request.is_stop:
            await store.write(note_late)

    async def _cases(self, job: Job, policy_at: PolicyAt) -> list[tuple[Subject, JudgeCase]]:
        kept = await self._core.store.read(lambda db: state.JUDGE_CASES.get(db, job.session_id))

        def read() -> list[tuple[Subject, JudgeCase]]:
            paths = {Path(name): case for name, case in kept.items()}
            found = ((cases.subject_of(it, case, policy_at(it.parent)), case) for it, case in paths.items())
            return [(subject, case) for subject, case in found if subject]

        return await asyncio.to_thread(read) if kept else []

    async def _judge_files(self, job: Job, subjects: Sequence[Subject]) -> None:
        verdicts = await self._ask(job, subjects, _CALL_SECONDS)

        def save(tx: Transaction) -> None:
            kept = dict(state.JUDGE_CASES.get(tx.db, job.session_id))
            for subject, verdict in zip(subjects, verdicts, strict=True):
                if subject.change and (path := str(subject.change.path)) in kept:
                    kept[path] = kept[path] | {"verdict": verdict}
            state.JUDGE_CASES.set(tx, job.session_id, kept)

        await self._core.store.write(save)

    async def _ask(self, job: Job, subjects: Sequence[Subject], seconds: float) -> list[JudgeVerdict]:
        """Returns a verdict for each subject, from one call."""
        lessons = {match.standard: match.lesson for it in subjects for match in it.matches if match.lesson}
        since = self._core.clock() - timedelta(days=1)
        material = await self._core.store.read(lambda db: _circumstances(db, job, subjects, since))
        material["files"] = await asyncio.to_thread(
            lambda: [{"path": it.name, "lessons": it.lesson_ids, "lines": it.lines()} for it in subjects]
        )
        prompt = breaches.prompt([*map(breaches.described, lessons.values())], material)
        asker = job.host, job.session_id, subjects[0].policy.project.name
        request = Request(prompt.instructions, prompt.text, prompt.schema, Purpose.JUDGE, *asker, seconds)
        try:
            reply = await self._models.ask(request)
            found, failure = breaches.read(reply, {it.name: it.lesson_ids for it in subjects}), ""
        except Unavailable as error:
            found, failure = [], str(error)
        each_own = ((it, [[*breach] for breach in found if breach.path == it.name]) for it in subjects)
        return [
            {"version": it.version(is_breach=bool(own)), "breaches": own, "failure": failure}
            for it, own in each_own
        ]


def _is_edit(change: Change | None) -> bool:
    return bool(change and not change.deleted and not change.is_folder)


def _by_change(matches: Sequence[Finding]) -> dict[Change | None, list[Finding]]:
    grouped: dict[Change | None, list[Finding]] = {}
    for each in matches:
        grouped.setdefault(each.change, []).append(each)
    return grouped


def _due(current: Sequence[tuple[Subject, JudgeCase]]) -> list[Subject]:
    return [subject for subject, case in current if not subject.verdict_in(case)]


def _is_under_way(db: Database, job: Job) -> bool:
    return state.JUDGING_UNTIL.get(db, job.session_id) > time.time()


def _claim(tx: Transaction, job: Job) -> bool:
    """The claim runs out, in case its process is killed."""
    return state.JUDGING_UNTIL.change(tx, job.session_id, time.time() + _CALL_SECONDS + 10)


def _subjects_of_call(matches: Sequence[Finding], action: Action, policy_at: PolicyAt) -> list[Subject]:
    subjects = []
    for change, found in _by_change(matches).items():
        if change:
            whole = replace(change, before=cases.text_before(change))
            subjects.append(Subject(policy_at(change.path.parent), found, whole))
            continue
        said = [text for each in action.commands for text in (each.text, each.commit_message) if text]
        said = said or [
            action.plan or (action.answer if isinstance(action, Stop) else to_json(action.arguments))
        ]
        text = "\n".join(unique([*said, *(each.path for each in found if each.path)]))
        subjects.append(Subject(policy_at.of_conversation, found, text=text))
    return subjects


def _circumstances(db: Database, job: Job, subjects: Sequence[Subject], since: datetime) -> dict[str, Any]:
    """What the person asked for and, for a call, what the agent did before it."""
    typed = user_messages.of_conversation(db, job.session_id, since)[:_MESSAGES]
    found: dict[str, Any] = {"user_asked": [excerpt_of(each, _MESSAGE_CHARS) for each in reversed(typed)]}
    if subject := next((each for each in subjects if not each.change), None):
        found["done_before"] = [
            excerpt_of(f"{deed} ({call.result})")
            for call in history.recent_calls(db, job.session_id, _EARLIER_CALLS)
            if call.result is not CallResult.REFUSED
            for deed in (
                *(f"ran {each.text}" for each in call.action.commands[:5]),
                *(f"changed {relative(each.path, subject.policy.scope)}" for each in call.action.changes[:5]),
            )
        ]
    return found


def _findings(subject: Subject, verdict: JudgeVerdict, result: AuditResult) -> list[Finding]:
    """Returns the verdict's findings. They name no change, or the stop gate would take them as settled."""
    matches = [replace(each, change=None) for each in subject.matches]
    if verdict["failure"]:
        result.skipped.append(gettext("judge unavailable: {cause}", cause=verdict["failure"]))
        return [*map(Finding.as_reminder, matches)]
    found = [Breach(*each) for each in verdict["breaches"]]
    return [breaches.as_finding(each, _place(each, matches, subject)) for each in found]


def _place(breach: Breach, matches: Sequence[Finding], subject: Subject) -> Finding:
    """The line that the model cites if the change has it, or else the first that matched."""
    own = [each for each in matches if each.standard == breach.lesson]
    cited = next((each for each in own if each.line == breach.line), None)
    if not cited and (change := subject.change) and (text := dict(change.added).get(breach.line)):
        is_secret = text in cases.secret_lines(subject.policy, change.path, change.text)
        return replace(own[0], about=About.LINE, line=breach.line, text=text, reason="", is_secret=is_secret)
    return cited or own[0]
