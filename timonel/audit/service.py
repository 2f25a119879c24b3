"""The audit: choose the standards, rules, waivers, judge, verdict."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import anyio.to_thread

from timonel.actions import commits
from timonel.actions.calls import write_action
from timonel.actions.model import Action, Change
from timonel.audit.examination import Examination
from timonel.audit.judging import Judge, JudgeOfRules
from timonel.audit.records import MAX_RECORDED, Records
from timonel.audit.request import AuditRequest
from timonel.core import Core, pause
from timonel.lessons import recall
from timonel.lessons.files import LessonFiles
from timonel.policy.findings import About, AuditResult, Finding, Verdict
from timonel.policy.last_good import InForce, LastGoodRules
from timonel.policy.policies import Policies, Policy, PolicyAt
from timonel.policy.status import kind_of
from timonel.rules.facts import Facts
from timonel.rules.rule import RuleAction
from timonel.settings.one_reading import await_once
from timonel.settings.projects import Project
from timonel.settings.schema import JudgeSettings
from timonel.store import conversations, state
from timonel.store.conversations import Conversation
from timonel.store.events import AGENT
from timonel.util.diagnosis import Diagnosis
from timonel.util.errors import StoreError, TimonelError
from timonel.vault.note import Note
from timonel.vault.snapshot import Snapshot

if TYPE_CHECKING:
    from timonel.policy.listing import Listing


class _WouldWait(Exception):
    """A rule has matched, and needs a fact from outside."""


class _NoWaiting(Facts):
    def unknown(self) -> Exception:
        return _WouldWait()


class Auditor:
    def __init__(
        self,
        core: Core,
        lessons: LessonFiles,
        judge: Callable[[], Judge],
        rule_judge: Callable[[], JudgeOfRules],
    ) -> None:
        self._core, self._lessons, self._judge, self._rule_judge = core, lessons, judge, rule_judge
        self.policies = Policies(core)
        self.records = Records(core)
        self._last_good: LastGoodRules | None = None

    async def in_force(self) -> InForce:
        """The vault's standards, with the last good version of each that is broken or out of reach."""
        folder = self._lessons.folder
        if not self._last_good or self._last_good.vault != folder:
            self._last_good = LastGoodRules(self._core, folder)
        return await self._last_good.in_force(await self._lessons.current(only_rules=True))

    async def listing(self) -> "Listing":
        from timonel.policy.listing import Listing  # no audit needs it, and it would slow each one-shot hook

        return Listing(self._core, self.policies, await self._lessons.current(), await self.in_force())

    async def policies_now(self, working_folder: Path, project: str = "", session_id: str = "") -> PolicyAt:
        """Reads the settings and the vault as they are now. `project` is the conversation's."""
        only: Sequence[str] = ()
        with suppress(StoreError):  # the audit's record reports it
            only = session_id and await self._core.store.look_up(lambda db: state.ONLY.get(db, session_id))
        return await self.policies_within(working_folder, project, only)

    async def policies_within(self, working_folder: Path, project: str, only: Sequence[str]) -> PolicyAt:
        """Like `policies_now`, for a caller that has already read the conversation's `only` limit."""

        async def read() -> PolicyAt:
            loaded, in_force = self._core.settings_source.load(), await self.in_force()
            return PolicyAt(self.policies, loaded, in_force, working_folder, project, only)

        return await await_once((self, working_folder, project, *only), read)

    async def policy_of(self, project: Project, folder: Path | None = None) -> Policy:
        """The policy that governs a conversation about that project."""
        at = await self.policies_now(folder or project.folder or self._core.folder, project.name)
        return at.of_conversation

    async def audit(
        self, action: Action, policy_at: PolicyAt, request: AuditRequest, of_plan: Sequence[Finding] = ()
    ) -> AuditResult:
        result = await self.examine(action, policy_at, request, of_plan=of_plan)
        await self.records.save(result, request, action)
        return result

    async def examine(
        self,
        action: Action,
        policy_at: PolicyAt,
        request: AuditRequest,
        needs_judge: Callable[[Change], bool] = lambda _: True,
        of_plan: Sequence[Finding] = (),
    ) -> AuditResult:
        """Audits the action, and records nothing."""
        examination = Examination(action, policy_at, request)
        result = examination.result
        has_model = bool(request.host) and self._core.settings.model.provider != "off"
        by_policy = await self._apply_rules(examination, action, request)
        if of_plan:
            by_policy.setdefault(policy_at.of_conversation, []).extend(of_plan)
        for policy, findings in by_policy.items():
            result.findings += self.softened(
                [_for_request(each, request, has_model) for each in findings], policy, request
            )
        result.findings = list(dict.fromkeys(result.findings))  # a loop runs one command many times
        await self.records.set_settled_aside(result, request)
        has_match = any(each.action is RuleAction.JUDGE for each in result.findings)
        if has_model and (has_match or request.is_stop or commits.publishes(action)):
            await self._rule_judge().decide(result, action, policy_at, request)
            await self.records.set_settled_aside(result, request)
        # The judge costs money and time, and a blocked change comes back mended anyway.
        if result.verdict is not Verdict.BLOCK and (for_judge := examination.for_judge):
            for policy, changes in for_judge.items():
                unseen = [*filter(needs_judge, changes)]
                found = await self._judge().review(unseen, policy, result, request.session_id)
                result.findings += self.softened(found, policy, request)
            await self.records.set_settled_aside(result, request)
        return result

    def softened(self, findings: list[Finding], policy: Policy, request: AuditRequest) -> list[Finding]:
        """Turns findings into warnings in advisory mode, and where a pause covers them."""
        if not findings:
            return []
        core, session_id = self._core, request.owner_id or request.session_id
        all_warn = policy.audit.mode == "advisory" or pause.paused_until(core, session_id)
        paused = {each.lesson for each in pause.conversation_pauses(core, session_id)}
        return [
            replace(each, verdict=Verdict.WARN) if all_warn or paused.intersection(each.lesson_ids) else each
            for each in findings
        ]

    async def audit_change(self, path: str, content: str, session_id: str = "") -> dict[str, Any]:
        if not path.strip():
            raise TimonelError("`path` is empty. Give the path of the file that would be written.")
        conversation = await self._conversation(session_id)
        request = AuditRequest("audit_change", session_id, owner_id=session_id if conversation.host else "")
        folder = conversation.folder or self._core.folder
        action = write_action(path, content, folder, user_home=self._core.places.user_home)
        policy_at = await self.policies_now(folder, conversation.project, session_id)
        return (await self.audit(replace(action, tool=""), policy_at, request)).as_json(MAX_RECORDED)

    async def for_model(
        self, notes: Sequence[Note], snapshot: Snapshot, project: str, folder: Path
    ) -> list[dict[str, Any]]:
        """The lessons of the notes that recall found, each with whether it is enforced in the project."""
        lessons = recall.recalled_lessons(notes, self._lessons.library_of(snapshot))
        exceptions = self.policies.exceptions.current()
        lessons = [it for it in lessons if not exceptions.has_retired(it, project)]
        # Most have no rule, and then the policy is not worth looking up.
        policy = any(it.rules for it in lessons) and (await self.policies_now(folder, project)).of_project
        return [
            recall.for_model(it) | kind_of(policy.status(it) if policy and it.rules else None)
            for it in lessons
        ]

    async def test_judge(self, judge: JudgeSettings | None = None) -> Diagnosis:
        folder = self._core.folder
        if judge := judge or (await self.policies_now(folder))(folder).audit.judge:
            return await self._judge().try_sample(judge)
        return Diagnosis("judge", True, "There is none, so only rules are enforced.")

    async def _apply_rules(
        self, examination: Examination, action: Action, request: AuditRequest
    ) -> dict[Policy, list[Finding]]:
        """Most calls match nothing, and are not worth a thread. Files' content and outside facts are."""
        if not action.changes:
            with suppress(_WouldWait):
                return examination.apply_rules(lambda policy: _NoWaiting())
        from timonel.audit.live_facts import LiveFacts  # git and the locks would slow each one-shot hook

        return await anyio.to_thread.run_sync(
            examination.apply_rules, partial(LiveFacts, self._core, request)
        )

    async def _conversation(self, session_id: str) -> Conversation:
        with suppress(StoreError):
            if session_id:
                return await self._core.store.read(lambda db: conversations.get(db, session_id))
        return Conversation(session_id)


def _for_request(finding: Finding, request: AuditRequest, has_model: bool) -> Finding:
    if finding.about is About.STOP:  # every retry has other words, so a waiver is for the conversation
        finding = replace(finding, waiver_scope=request.session_id)
    if finding.action is RuleAction.JUDGE and not has_model:
        finding = finding.as_reminder()
    # A person's own audit asks nobody, and only a conversation can remember that it was reminded.
    is_asking_oneself = finding.action is RuleAction.ASK and request.actor != AGENT
    is_forgetful = finding.is_reminder and not request.owner_id
    return replace(finding, verdict=Verdict.WARN) if is_asking_oneself or is_forgetful else finding
