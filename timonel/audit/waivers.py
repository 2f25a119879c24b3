"""A waiver lets findings through: those of one call, or one of the stop gate's."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

from timonel.audit import messages
from timonel.audit.findings import About, Finding, Verdict, excerpt_of, unique
from timonel.policy.rule import RuleAction
from timonel.store import waivers
from timonel.store.database import Database, Transaction
from timonel.store.events import Event
from timonel.store.tickets import Ticket
from timonel.util.clock import to_stamp
from timonel.util.translatable import gettext, ngettext

# A line stays in its file, but a command or a write to a path could be repeated for ever.
ACTS_LAST = timedelta(days=1)
MAX_REASON = 500
MAX_COVERED = 2000  # findings of one call


def ticket_for(session_id: str, findings: Sequence[Finding]) -> Ticket:
    first, *others = findings[:MAX_COVERED]
    detail = _detail(first)
    if others:
        detail["others"] = [
            _detail(each) | {"standard": each.standard, "project": each.project} for each in others
        ]
    message = messages.describe_all(findings)
    return Ticket("finding", session_id, first.project, first.standard, message, detail)


def grant(tx: Transaction, ticket: Ticket, reason: str, actor: str) -> None:
    reason, covered = excerpt_of(reason, MAX_REASON), _covered(ticket)
    for each in covered:
        waivers.add(tx, each["finding"], each["standard"], each["project"], actor, reason)
    for each in {each["standard"]: each for each in covered}.values():
        tx.emit(
            Event(
                "finding_waived",
                each["standard"],
                actor=actor,
                cause=reason,
                session_id=ticket.session_id,
                project=each["project"],
                data={"path": each["path"]},
            )
        )


def confirmation(ticket: Ticket) -> str:
    covered = _covered(ticket)
    standards = ", ".join(unique(each["standard"] for each in covered))
    if any(each.get("once") for each in covered):
        return gettext(
            "Allowed once: this call, which {standards} held. The agent can try again.", standards=standards
        )
    what = ngettext(
        "this one finding of {standards}",
        "this call's {number} findings of {standards}",
        len(covered),
        standards=standards,
    )
    if covered[0]["path"] and len({each["path"] for each in covered}) == 1:
        what = gettext("{findings} in {path}", findings=what, path=covered[0]["path"])
    if all(each["about"] == About.LINE for each in covered):
        return gettext("Waived: {findings}. The agent can try again.", findings=what)
    return gettext("Waived for a day: {findings}. The agent can try again.", findings=what)


def split(db: Database, findings: Sequence[Finding], now: datetime) -> tuple[list[Finding], list[Finding]]:
    """Those that stand, and those that are waived."""
    granted = waivers.stamps(db, {finding.standard for finding in findings})
    standing: list[Finding] = []
    waived: list[Finding] = []
    for finding in findings:
        since = _holds_since(finding.about, now)
        (waived if granted and granted.get(finding.fingerprint, "") > since else standing).append(finding)
    return standing, waived


def is_waived(db: Database, ticket: Ticket, now: datetime) -> bool:
    """Whether all that the ticket covers would be let through now."""
    covered = _covered(ticket)
    granted = waivers.stamps(db, {each["standard"] for each in covered})
    return all(granted.get(each["finding"], "") > _holds_since(each["about"], now) for each in covered)


def spend(tx: Transaction, waived: Sequence[Finding]) -> None:
    """To a rule that asks, a waiver is a yes, and one yes covers one call."""
    for finding in waived:
        if finding.action is RuleAction.ASK:
            waivers.remove(tx, finding.fingerprint)


def _holds_since(about: str, now: datetime) -> str:
    return "" if about == About.LINE else to_stamp(now - ACTS_LAST)


def spent_since(tx: Transaction, waived: Sequence[Finding]) -> list[Finding]:
    """Those whose yes is gone by now."""
    asking = [finding for finding in waived if finding.action is RuleAction.ASK]
    return split(tx.db, asking, tx.now)[0]


def _detail(finding: Finding) -> dict[str, Any]:
    detail: dict[str, Any] = {"finding": finding.fingerprint, "path": finding.path, "about": finding.about}
    if finding.verdict is Verdict.WARN:
        detail["warning"] = True
    return detail | {"once": True} if finding.action is RuleAction.ASK else detail


def _covered(ticket: Ticket) -> list[Mapping[str, Any]]:
    first = {**ticket.detail, "standard": ticket.subject, "project": ticket.project}
    return [first, *ticket.detail.get("others", ())]
