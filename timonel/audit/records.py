"""Records an audit. If the database fails, a reminder only warns, and other verdicts stay the same."""

import secrets
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from timonel.actions.model import Action
from timonel.audit import history, messages, observations, waivers
from timonel.audit.request import AuditRequest
from timonel.core import Core
from timonel.policy.findings import AuditResult, Finding, Verdict, excerpt_of, unique
from timonel.rules.rule import RuleAction
from timonel.store import findings as stored
from timonel.store import notices, state, tickets
from timonel.store.database import Database, Transaction
from timonel.store.events import Event
from timonel.store.findings import Outcome, StoredFinding
from timonel.util.errors import StoreError, describe
from timonel.util.scrub import scrub
from timonel.util.text import legible
from timonel.util.translatable import gettext

MAX_RECORDED = messages.MAX_LISTED  # findings of one audit; a generated file can break a rule on every line
_OUTCOMES = {RuleAction.WARN: Outcome.WARNED, RuleAction.REMIND: Outcome.REMINDED}


class Records:
    def __init__(self, core: Core) -> None:
        self._core = core

    async def set_settled_aside(self, result: AuditResult, request: AuditRequest) -> None:
        """Removes the findings that are waived, and those that the conversation has already dealt with."""
        now, findings = self._core.clock(), result.findings

        def read(db: Database) -> tuple[list[Finding], list[Finding]]:
            return waivers.split(db, history.unsettled(db, findings, request), request.owner_id, now)

        with suppress(StoreError):
            if findings:
                result.findings, waived = await self._core.store.read(read)
                result.waived += waived

    async def save(self, result: AuditResult, request: AuditRequest, action: Action | None = None) -> None:
        """Stores the call and its findings. Sets the findings' pass ids and the result's `news`."""
        result.findings.sort(key=_gravity)
        remarks = unique([*map(messages.skip, result.skipped), *result.problems])
        summary = _summary(result, request) if result.is_worth_recording else None

        def write(tx: Transaction) -> tuple[list[Finding], list[str]]:
            nonlocal summary
            if spent := waivers.spent_since(tx, result.waived, request.owner_id):  # by a call beside this one
                result.waived = [each for each in result.waived if each not in spent]
                result.findings = sorted(result.findings + spent, key=_gravity)
                summary = _summary(result, request)
            call_id = history.begin_call(tx, action, result, request) if action and request.call_key else None
            issued = _record(tx, result, request, summary, call_id) if summary else []
            return issued, notices.new_today(tx, request.session_id, remarks)

        try:
            if summary or remarks or request.call_key:
                result.findings[:MAX_RECORDED], result.news = await self._core.store.write_briefly(write)
        except StoreError as error:
            result.store_failed = True
            # A reminder that cannot be remembered would be a block that nobody can pass.
            result.findings = [_only_warning_if_reminder(finding) for finding in result.findings]
            if summary:
                summary = replace(summary, to_state=result.verdict)
                self._core.store.log_only([summary, *_raised(result.findings[:MAX_RECORDED], summary)])
                remarks.append(
                    gettext("{cause} Rules still apply, but no finding can be waived.", cause=describe(error))
                )
            result.news = self._core.once.news_without_store(request.session_id, remarks)


def _gravity(finding: Finding) -> tuple[bool, int]:
    return finding.verdict is not Verdict.BLOCK, finding.mildness


def _summary(result: AuditResult, request: AuditRequest) -> Event:
    causes = [finding.standard for finding in result.findings] or result.skipped
    return Event(
        "stop_checked" if request.is_stop else "change_audited",
        request.name,
        to_state=Verdict.WARN if result.findings and not request.can_stop else result.verdict,
        actor=request.actor,
        cause=excerpt_of("; ".join(unique(causes)), 500) if causes else "",
        session_id=request.session_id,
        project=legible(result.project),
        run_id=secrets.token_hex(6),
        duration_ms=round((time.perf_counter() - request.started) * 1000, 2),
    )


def _record(
    tx: Transaction, result: AuditResult, request: AuditRequest, summary: Event, call_id: int | None
) -> list[Finding]:
    """Returns the findings that went on record, with their ids."""
    session_id = request.session_id
    recorded = [
        replace(finding, mended=observations.last_mended(tx.db, finding.lesson_ids))
        for finding in result.findings[:MAX_RECORDED]
    ]
    echoes = [request.is_stop and _is_echo(tx, session_id, finding) for finding in recorded]
    # One pass covers as much of a call as its refusal shows.
    covered = messages.covered([*recorded, *result.findings[MAX_RECORDED:]]) if request.call_key else []
    shared = tickets.issue(tx, waivers.ticket_for(session_id, covered)) if covered else ""
    issued = [
        replace(each, pass_id=shared if each in covered else _issue(tx, session_id, each))
        for each in recorded
    ]
    raised = [each for each, echo in zip(issued, echoes, strict=True) if not echo]
    tx.emit(summary)
    if raised:
        _store(tx, raised, result, request, summary, call_id)
    observations.learn(tx, session_id, result, recorded)
    history.note_reminders(tx, messages.listed(recorded), request)
    if (request.call_key or request.is_stop) and result.goes_ahead(request.can_ask):  # a trial uses up no yes
        waivers.spend(tx, result.waived, request.owner_id)
    return issued


def _store(
    tx: Transaction,
    findings: Sequence[Finding],
    result: AuditResult,
    request: AuditRequest,
    summary: Event,
    call_id: int | None,
) -> None:
    is_asked = bool(call_id) and result.goes_ahead(request.can_ask)
    earlier = state.FOUND_AT_STOP.get(tx.db, request.session_id) if request.is_stop else {}
    rows: list[StoredFinding] = []
    for event_id, finding in zip(tx.emit_with_ids(*_raised(findings, summary)), findings, strict=True):
        blocks = finding.verdict is Verdict.BLOCK and request.can_stop
        action = (finding.action or RuleAction.BLOCK) if blocks else RuleAction.WARN
        outcome = _OUTCOMES.get(action, Outcome.ASKED if is_asked else Outcome.STOPPED)
        rows.append(
            StoredFinding(
                id=event_id,
                at=tx.now,
                lesson=finding.standard,
                rule_version=finding.rule_version,
                project=finding.project,
                session_id=request.session_id,
                run_id=summary.run_id,
                call_id=call_id,
                tool=request.name,
                actor=request.actor,
                title=scrub(finding.title),
                about=finding.about,
                path=scrub(finding.path),
                line=finding.line,
                excerpt=finding.excerpt if finding.breaks_a_note else "",
                reason=scrub(finding.reason),
                fix=scrub(finding.fix),
                action=action,
                outcome=outcome,
                repeat_of=earlier.get(finding.fingerprint),
                fingerprint=finding.fingerprint,
                pass_id=finding.pass_id,
            )
        )
    stored.add(tx.db, rows)
    if request.is_stop:
        first = {row.fingerprint: row.id for row in rows if row.action != RuleAction.WARN}
        state.FOUND_AT_STOP.set(tx, request.session_id, {**first, **earlier})


def _only_warning_if_reminder(finding: Finding) -> Finding:
    return replace(finding, verdict=Verdict.WARN) if finding.is_reminder else finding


def _is_echo(tx: Transaction, session_id: str, finding: Finding) -> bool:
    """A warning that was raised when its line was written counts once, though the stop gate sees it again."""
    ticket = waivers.ticket_for(session_id, [finding])
    return finding.verdict is Verdict.WARN and tickets.id_of(tx.db, ticket) is not None


def _issue(tx: Transaction, session_id: str, finding: Finding) -> str:
    return tickets.issue(tx, waivers.ticket_for(session_id, [finding]))


def _raised(findings: Sequence[Finding], summary: Event) -> list[Event]:
    return [
        Event(
            "finding_raised",
            finding.standard,
            to_state=finding.verdict,
            actor=summary.actor,
            cause=finding.excerpt if finding.breaks_a_note else finding.title,
            session_id=summary.session_id,
            project=finding.project,
            run_id=summary.run_id,
            data={"pass_id": finding.pass_id, "path": finding.path, "line": finding.line}
            | ({"action": finding.action} if finding.action in (RuleAction.ASK, RuleAction.REMIND) else {}),
        )
        for finding in findings
    ]
