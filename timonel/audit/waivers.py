"""A person's leave for one finding."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from timonel.audit.findings import About, Finding, excerpt_of
from timonel.store import waivers
from timonel.store.database import Database, Transaction
from timonel.store.events import Event
from timonel.store.tickets import Ticket
from timonel.util.clock import to_stamp

# A line stays in its file, but a command or a write to a path could be repeated for ever.
ACTS_LAST = timedelta(days=1)
MAX_REASON = 500


def grant(tx: Transaction, ticket: Ticket, reason: str, actor: str) -> None:
    reason = excerpt_of(reason, MAX_REASON)
    waivers.add(tx, ticket.detail["finding"], ticket.subject, ticket.project, actor, reason)
    tx.emit(
        Event(
            "finding_waived",
            ticket.subject,
            actor=actor,
            cause=reason,
            session_id=ticket.session_id,
            project=ticket.project,
            data={"path": ticket.detail["path"]},
        )
    )


def split(db: Database, findings: Sequence[Finding], now: datetime) -> tuple[list[Finding], list[Finding]]:
    """Those that stand, and those that are waived."""
    granted = waivers.stamps(db, {finding.standard for finding in findings})
    recently = to_stamp(now - ACTS_LAST)
    standing: list[Finding] = []
    waived: list[Finding] = []
    for finding in findings:
        since = "" if finding.about is About.LINE else recently
        (waived if granted and granted.get(finding.fingerprint, "") > since else standing).append(finding)
    return standing, waived
