"""What the audit and the stop gate ask of a judge."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from timonel.actions.model import Action, Change
from timonel.audit.request import AuditRequest
from timonel.policy.findings import AuditResult, Finding
from timonel.policy.policies import Policy, PolicyAt
from timonel.settings.schema import JudgeSettings
from timonel.util.diagnosis import Diagnosis
from timonel.util.processes import Finished


class JudgeOfRules(Protocol):
    async def decide(
        self, result: AuditResult, action: Action, policy_at: PolicyAt, request: AuditRequest, /
    ) -> None: ...


class Judge(Protocol):
    """What it cannot judge is added to the result as skipped, and is never raised."""

    async def review(
        self, changes: Sequence[Change], policy: Policy, result: AuditResult, session_id: str, /
    ) -> list[Finding]: ...

    async def review_answer(
        self,
        answer: str,
        changed: Sequence[str],
        checks: Mapping[str, Finished],
        policy: Policy,
        result: AuditResult,
        session_id: str,
        /,
    ) -> list[Finding]: ...

    async def try_sample(self, settings: JudgeSettings, /) -> Diagnosis: ...
