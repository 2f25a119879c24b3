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
from timonel.util.text import digest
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


def grant(tx: Transaction, ticket: Ticket, reason: str, actor: str, typed_in: str = "") -> None:
    """A yes that was `typed_in` the call's own conversation is for that one. A job's next run has another."""
    reason, covered = excerpt_of(reason, MAX_REASON), _covered(ticket)
    for each in covered:
        for_one, for_all = _keys(each["finding"], typed_in)
        key = for_one if each.get("once") and typed_in and typed_in == ticket.session_id else for_all
        waivers.add(tx, key, each["standard"], each["project"], actor, reason)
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


def split(
    db: Database, findings: Sequence[Finding], session_id: str, now: datetime
) -> tuple[list[Finding], list[Finding]]:
    """Those that stand, and those that are waived."""
    granted = waivers.stamps(db, {finding.standard for finding in findings})
    standing: list[Finding] = []
    waived: list[Finding] = []
    for finding in findings:
        is_let_through = granted and _holds(granted, finding.fingerprint, finding.about, session_id, now)
        (waived if is_let_through else standing).append(finding)
    return standing, waived


def is_waived(db: Database, ticket: Ticket, now: datetime) -> bool:
    """Whether all that the ticket covers would be let through now."""
    covered = _covered(ticket)
    granted = waivers.stamps(db, {each["standard"] for each in covered})
    return all(_holds(granted, each["finding"], each["about"], ticket.session_id, now) for each in covered)


def spend(tx: Transaction, waived: Sequence[Finding], session_id: str) -> None:
    """To a rule that asks, a waiver is a yes, and one yes covers one call."""
    for finding in waived:
        if finding.action is RuleAction.ASK:
            for key in _keys(finding.fingerprint, session_id):
                waivers.remove(tx, key)


def spent_since(tx: Transaction, waived: Sequence[Finding], session_id: str) -> list[Finding]:
    """Those whose yes is gone by now."""
    asking = [finding for finding in waived if finding.action is RuleAction.ASK]
    return split(tx.db, asking, session_id, tx.now)[0]


def _holds(granted: Mapping[str, str], fingerprint: str, about: str, session_id: str, now: datetime) -> bool:
    since = "" if about == About.LINE else to_stamp(now - ACTS_LAST)
    return any(granted.get(key, "") > since for key in _keys(fingerprint, session_id))


def _keys(fingerprint: str, session_id: str) -> tuple[str, str]:
    """That of a waiver for one conversation, and that of one for all."""
    return digest(fingerprint, session_id), fingerprint


def _detail(finding: Finding) -> dict[str, Any]:
    detail: dict[str, Any] = {"finding": finding.fingerprint, "path": finding.path, "about": finding.about}
    if finding.verdict is Verdict.WARN:
        detail["warning"] = True
    return detail | {"once": True} if finding.action is RuleAction.ASK else detail


def _covered(ticket: Ticket) -> list[Mapping[str, Any]]:
    first = {**ticket.detail, "standard": ticket.subject, "project": ticket.project}
    return [first, *ticket.detail.get("others", ())]
