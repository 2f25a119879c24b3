"""The audit: skip check, choose the standards, rules, judge, verdict."""

import secrets
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from timonel.actions.calls import write_action
from timonel.actions.model import Action, Change, Command
from timonel.audit import waivers
from timonel.audit.findings import About, AuditResult, Finding, Verdict, excerpt_of, relative, unique
from timonel.audit.judging import Judge
from timonel.audit.policy import Policies, Policy, PolicyAt
from timonel.audit.records import MAX_RECORDED, Records
from timonel.audit.request import AuditRequest
from timonel.audit.standards import compiled, is_in_force
from timonel.core import Core, pause
from timonel.settings.audit import JudgeSettings
from timonel.settings.projects import Project
from timonel.store import conversations
from timonel.store.events import Event
from timonel.store.tickets import Ticket
from timonel.util.diagnosis import Diagnosis
from timonel.util.errors import StoreError, TimonelError
from timonel.util.text import legible
from timonel.vault.note import Note
from timonel.vault.service import Vault


class Auditor:
    def __init__(self, core: Core, vault: Callable[[], Vault], judge: Callable[[], Judge]) -> None:
        self._core, self._vault, self._judge = core, vault, judge
        self.policies = Policies(core)
        self.records = Records(core)

    async def policies_now(self, working_folder: Path) -> PolicyAt:
        """Each folder's policy, by the settings and the vault as they are at this moment."""
        loaded, snapshot = self._core.settings_source.load(), await self._vault().refresh()
        return cache(lambda folder: self.policies.at(folder, loaded, snapshot, working_folder))

    async def audit(self, action: Action, policy_at: PolicyAt, request: AuditRequest) -> AuditResult:
        result = await self.examine(action, policy_at, request)
        if result.changes or result.commands or result.skipped:
            await self.record(result, "change_audited", request)
        else:
            result.news = await self.records.unsaid(request.session_id, unique(result.problems))
        return result

    async def examine(
        self,
        action: Action,
        policy_at: PolicyAt,
        request: AuditRequest,
        needs_judge: Callable[[Change], bool] = lambda _: True,
    ) -> AuditResult:
        """The audit, without its record."""
        run = _Run(request, self.softened)
        for change in action.changes:
            for policy in dict.fromkeys(policy_at(path.parent) for path in change.paths):
                run.check_change(change, policy)
        for command in action.commands:
            run.check_command(command, policy_at(command.folder))
        result = run.result
        result.findings = list(dict.fromkeys(result.findings))  # a loop runs one command many times
        if result.changes or result.commands or not result.exempt:
            result.skipped += action.skipped
        await self.records.set_waived_aside(result)
        # The judge costs money and time, and a blocked change comes back mended anyway.
        if run.for_judge and result.verdict is not Verdict.BLOCK:
            for policy, changes in run.for_judge.items():
                unseen = [*filter(needs_judge, changes)]
                found = await self._judge().review(unseen, policy, result, request.session_id)
                result.findings += self.softened(found, policy)
            await self.records.set_waived_aside(result)
        return result

    def softened(self, findings: list[Finding], policy: Policy) -> list[Finding]:
        if findings and (policy.audit.mode == "advisory" or pause.paused_until(self._core)):
            return [replace(finding, verdict=Verdict.WARN) for finding in findings]
        return findings

    async def record(self, result: AuditResult, kind: str, request: AuditRequest) -> None:
        causes = [finding.standard for finding in result.findings] or result.skipped
        summary = Event(
            kind,
            request.name,
            to_state=result.verdict,
            actor=request.actor,
            cause=excerpt_of("; ".join(unique(causes)), 500),
            session_id=request.session_id,
            project=legible(result.project),
            run_id=secrets.token_hex(6),
            duration_ms=round((time.perf_counter() - request.started) * 1000, 2),
        )
        await self.records.save(result, summary)

    async def audit_change(self, path: str, content: str, session_id: str = "") -> dict[str, Any]:
        if not path.strip():
            raise TimonelError("`path` is empty. Give the path of the file that would be written.")
        request, folder = AuditRequest("audit_change", session_id), await self._folder_of(session_id)
        action = write_action(path, content, folder, user_home=self._core.places.user_home)
        return (await self.audit(action, await self.policies_now(folder), request)).as_json(MAX_RECORDED)

    async def waive(self, ticket: Ticket, reason: str, actor: str) -> str:
        await self._core.store.write(lambda tx: waivers.grant(tx, ticket, reason, actor))
        where = f" in {ticket.detail['path']}" if ticket.detail["path"] else ""
        how_long = "" if ticket.detail["about"] == About.LINE else " for a day"
        return f"Waived{how_long}: this one finding of {ticket.subject}{where}. The agent can try again."

    async def notes_with_rules(self) -> list[Note]:
        """Of any status: the vault's, and those that the working folder's repository is trusted with."""
        notes = [*(await self._vault().refresh()).notes.values()]
        return [note for note in notes + self.policies.repository_notes(self._core.folder) if note.rule]

    async def broken_rules(self) -> list[tuple[str, str]]:
        notes = filter(is_in_force, await self.notes_with_rules())
        return [(note.id, cause) for note in notes if isinstance(cause := compiled(note.rule or {}), str)]

    async def test_judge(self, judge: JudgeSettings | None = None) -> Diagnosis:
        folder = self._core.folder
        if judge := judge or (await self.policies_now(folder))(folder).audit.judge:
            return await self._judge().try_sample(judge)
        return Diagnosis("judge", True, "There is none, so only rules are enforced.")

    def checks_for(self, project: Project) -> Mapping[str, str]:
        """The user's checks, and those of the project's repository if it is trusted."""
        return self.policies.checks_for(project)

    async def _folder_of(self, session_id: str) -> Path:
        with suppress(StoreError):
            if session_id:
                conversation = await self._core.store.read(lambda db: conversations.get(db, session_id))
                return conversation.folder or self._core.folder
        return self._core.folder


class _Run:
    """The part of one audit that needs no waiting: the skip check and the rules."""

    def __init__(
        self, request: AuditRequest, soften: Callable[[list[Finding], Policy], list[Finding]]
    ) -> None:
        self._request, self._soften = request, soften
        self.result = AuditResult()
        self.for_judge: dict[Policy, list[Change]] = {}

    def check_change(self, change: Change, policy: Policy) -> None:
        if not self._admits(policy):
            return
        if policy.skips(change):
            self.result.exempt.append(f"{relative(change.path, policy.root)} is in audit.skip_patterns")
            return
        self.result.changes.append(change)
        self.result.findings += self._soften(policy.standards.check_change(change, policy.root), policy)
        self._note(policy.standards.file_rules.problems)
        if policy.audit.judge and policy.standards.for_judge and change.added:
            self.for_judge.setdefault(policy, []).append(change)

    def check_command(self, command: Command, policy: Policy) -> None:
        if self._admits(policy):
            self.result.commands += 1
            self.result.findings += self._soften(policy.standards.check_command(command), policy)
            self._note(policy.standards.command_rules.problems)

    def _admits(self, policy: Policy) -> bool:
        self.result.project = self.result.project or policy.project.name
        self._note(policy.problems)
        if not policy.audit.enabled:
            self.result.exempt.append("audit.enabled is false")
        elif self._request.is_tool and not policy.audits(self._request.name):
            self.result.exempt.append(f"{self._request.name} is not in audit.match_tools")
        else:
            return True
        return False

    def _note(self, problems: Sequence[str]) -> None:
        self.result.problems += [each for each in problems if each not in self.result.problems]
