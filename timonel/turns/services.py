"""What a turn is given. Each service is built on first use, so that a hook loads only what it needs."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from timonel.audit.service import Auditor
    from timonel.core import Core
    from timonel.gates.service import Preflight
    from timonel.judge.rules import RuleJudge
    from timonel.learning.recent_work import RecentWork
    from timonel.learning.review import Review
    from timonel.lessons.files import LessonFiles
    from timonel.lessons.settling import Settling
    from timonel.models.service import Models
    from timonel.stopgate.gate import StopGate
    from timonel.team.service import Team
    from timonel.vault.service import Vault


class Services(Protocol):
    @property
    def core(self) -> Core: ...

    @property
    def auditor(self) -> Auditor: ...

    @property
    def stop_gate(self) -> StopGate: ...

    @property
    def rule_judge(self) -> RuleJudge: ...

    @property
    def preflight(self) -> Preflight: ...

    @property
    def lessons(self) -> LessonFiles: ...

    @property
    def recent_work(self) -> RecentWork: ...

    @property
    def review(self) -> Review: ...

    @property
    def settling(self) -> Settling: ...

    @property
    def models(self) -> Models: ...

    @property
    def team(self) -> Team: ...

    @property
    def is_in_team(self) -> bool: ...

    def vault(self) -> Vault: ...
