"""Putting an audit on record. A database that fails changes no verdict."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from timonel.audit import messages, observations, waivers
from timonel.audit.findings import AuditResult, Finding, Verdict, unique
from timonel.core import Core
from timonel.store import state, tickets
from timonel.store.database import Transaction
from timonel.store.events import Event
from timonel.util.errors import StoreError
from timonel.util.text import digest

MAX_RECORDED = 20  # findings of one audit; a generated file can break a rule on every line


class Records:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._said_without_store: set[tuple[str, str]] = set()

    async def set_waived_aside(self, result: AuditResult) -> None:
        now = self._core.clock()
        with suppress(StoreError):
            if findings := result.findings:
                result.findings, waived = await self._core.store.read(
                    lambda db: waivers.split(db, findings, now)
                )
                result.waived += waived

    async def save(self, result: AuditResult, summary: Event) -> None:
        """Gives the findings their ids, and the result its news."""
        result.findings.sort(key=lambda finding: finding.verdict is not Verdict.BLOCK)
        recorded = result.findings[:MAX_RECORDED]
        remarks = unique([*map(messages.skip, result.skipped), *result.problems])

        def write(tx: Transaction) -> tuple[list[Finding], list[str]]:
            echoes = [_is_echo(tx, summary, finding) for finding in recorded]
            issued = [_issue(tx, summary.session_id, finding) for finding in recorded]
            fresh = [finding for finding, echo in zip(issued, echoes, strict=True) if not echo]
            tx.emit(summary, *_raised(fresh, summary))
            observations.learn(tx, summary.session_id, result, recorded)
            return issued, _unsaid(tx, summary.session_id, remarks)

        try:
            result.findings[:MAX_RECORDED], result.news = await self._core.store.write(write)
        except StoreError as error:
            self._core.store.log_only([summary, *_raised(recorded, summary)])
            result.store_failed = True
            outage = f"{error} Rules still apply, but no finding can be waived."
            result.news = self._unsaid_here(summary.session_id, [*remarks, outage])

    async def unsaid(self, session_id: str, remarks: Sequence[str]) -> list[str]:
        """Those that this conversation has not yet heard."""
        try:
            return (
                await self._core.store.write(lambda tx: _unsaid(tx, session_id, remarks)) if remarks else []
            )
        except StoreError:
            return self._unsaid_here(session_id, remarks)

    def _unsaid_here(self, session_id: str, remarks: Sequence[str]) -> list[str]:
        news = [remark for remark in remarks if (session_id, remark) not in self._said_without_store]
        self._said_without_store.update((session_id, remark) for remark in news)
        return news


def _unsaid(tx: Transaction, session_id: str, remarks: Sequence[str]) -> list[str]:
    """Some conversations never end, so what is still wrong is said again on a later day."""
    today = tx.now.date().isoformat()
    return [each for each in remarks if state.TOLD_ON_DAY.about(digest(each)).change(tx, session_id, today)]


def _is_echo(tx: Transaction, summary: Event, finding: Finding) -> bool:
    """A warning that was raised when its line was written counts once, though the stop gate sees it again."""
    if summary.kind != "stop_checked" or finding.verdict is not Verdict.WARN:
        return False
    return tickets.id_of(tx.db, _ticket(summary.session_id, finding)) is not None


def _issue(tx: Transaction, session_id: str, finding: Finding) -> Finding:
    finding = replace(finding, mended=observations.last_mended(tx.db, finding.standard))
    return replace(finding, pass_id=tickets.issue(tx, _ticket(session_id, finding)))


def _ticket(session_id: str, finding: Finding) -> tickets.Ticket:
    detail = {"finding": finding.fingerprint, "path": finding.path, "about": finding.about}
    message = messages.describe(finding)
    return tickets.Ticket("finding", session_id, finding.project, finding.standard, message, detail)


def _raised(findings: Sequence[Finding], summary: Event) -> list[Event]:
    return [
        Event(
            "finding_raised",
            finding.standard,
            to_state=finding.verdict,
            actor=summary.actor,
            cause=finding.excerpt,
            session_id=summary.session_id,
            project=finding.project,
            run_id=summary.run_id,
            data={"pass_id": finding.pass_id, "path": finding.path, "line": finding.line},
        )
        for finding in findings
        if finding.breaks_a_note
    ]
