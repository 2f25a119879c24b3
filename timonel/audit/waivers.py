"""A waiver lets through the findings that a person was shown, and no others."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

from timonel.audit import messages
from timonel.policy.findings import About, Finding, Verdict, excerpt_of, unique
from timonel.rules.rule import RuleAction
from timonel.store import findings as stored
from timonel.store import tickets, waivers
from timonel.store.database import Database, Transaction
from timonel.store.events import Event
from timonel.store.findings import OVERRIDING, Outcome, StoredFinding
from timonel.store.tickets import Ticket
from timonel.util.clock import to_stamp
from timonel.util.errors import TimonelError
from timonel.util.immutable import immutable
from timonel.util.text import digest
from timonel.util.translatable import gettext, ngettext

# A line stays in its file, but a command or a write to a path could be repeated for ever.
ACTS_LAST = timedelta(days=1)
MAX_REASON = 500
_BEFORE_WAIVER: dict[str, Outcome] = {RuleAction.ASK: Outcome.ASKED, RuleAction.WARN: Outcome.WARNED}
_ALREADY_WAIVED = gettext("This is already waived, so nothing has changed.")


@immutable
class _Target:
    """One finding that a waiver is for."""

    fingerprint: str
    lesson: str
    project: str
    path: str
    about: str
    is_once: bool  # a yes to a question, which one call uses up


def ticket_for(session_id: str, findings: Sequence[Finding]) -> Ticket:
    first, *others = findings
    detail = _detail(first)
    if others:
        detail["others"] = [
            _detail(each) | {"standard": each.standard, "project": each.project} for each in others
        ]
    message = messages.describe_all(findings)
    return Ticket("finding", session_id, first.project, first.standard, message, detail)


def waive_ticket(tx: Transaction, ticket: Ticket, reason: str, actor: str, typed_in: str = "") -> str:
    """Waives all that a pass id stands for, and returns the confirmation.

    A yes that was `typed_in` the call's own conversation is for that one. A job's next run has another.
    """
    first = {**ticket.detail, "standard": ticket.subject, "project": ticket.project}
    targets = [
        _Target(
            each["finding"], each["standard"], each["project"], each["path"], each["about"], "once" in each
        )
        for each in (first, *ticket.detail.get("others", ()))
    ]
    granted = waivers.stamps(tx.db, {each.lesson for each in targets})
    new = [each for each in targets if not _stands(granted, [each.fingerprint], each.about, typed_in, tx.now)]
    if not new:
        return _ALREADY_WAIVED
    _grant(
        tx, new, ticket.session_id, reason, actor, only_there=bool(typed_in) and typed_in == ticket.session_id
    )
    for finding in stored.last_with_pass_id(tx.db, tickets.id_of(tx.db, ticket) or ""):
        _override(tx, finding)
    return _confirmation(targets)


def waive_finding(tx: Transaction, finding_id: int, reason: str, actor: str) -> str:
    """Waives one finding and none of its call's others, and returns the confirmation."""
    finding = stored.with_ids(tx.db, [finding_id]).get(finding_id)
    if not finding or not finding.fingerprint:
        raise TimonelError("No such finding is on record. It may be past `store.retention_days`.")
    if finding.outcome in OVERRIDING or is_waived(tx.db, finding, tx.now):
        return _ALREADY_WAIVED
    is_once = finding.action == RuleAction.ASK
    target = _Target(
        finding.fingerprint, finding.lesson, finding.project, finding.path, finding.about, is_once
    )
    _grant(tx, [target], finding.session_id, reason, actor)
    _override(tx, finding)
    return _confirmation([target])


def take_back(tx: Transaction, finding_id: int, actor: str) -> bool:
    """Ends the waiver that covers a finding, which then counts again. Returns False if there is none."""
    finding = stored.with_ids(tx.db, [finding_id]).get(finding_id)
    if not finding or not is_waived(tx.db, finding, tx.now):
        return False
    for key in _keys([finding.fingerprint], finding.session_id):
        waivers.remove(tx, key)
    if finding.outcome in OVERRIDING:
        stored.set_outcome(tx, finding, _BEFORE_WAIVER.get(finding.action, Outcome.STOPPED))
    where = finding.session_id, finding.project
    tx.emit(Event("waiver_withdrawn", finding.lesson, "", "", actor, "", *where, data={"path": finding.path}))
    return True


def is_waived(db: Database, finding: StoredFinding, now: datetime) -> bool:
    """Whether a waiver would let the same finding through now."""
    granted = waivers.stamps(db, [finding.lesson])
    return _stands(granted, [finding.fingerprint], finding.about, finding.session_id, now)


def split(
    db: Database, findings: Sequence[Finding], session_id: str, now: datetime
) -> tuple[list[Finding], list[Finding]]:
    """Returns the findings that stand, and those that are waived."""
    granted = waivers.stamps(db, {name for finding in findings for name in finding.lesson_ids})
    standing: list[Finding] = []
    waived: list[Finding] = []
    for finding in findings:
        is_let_through = granted and _stands(granted, finding.fingerprints, finding.about, session_id, now)
        (waived if is_let_through else standing).append(finding)
    return standing, waived


def spend(tx: Transaction, waived: Sequence[Finding], session_id: str) -> None:
    """To a rule that asks, a waiver is a yes, and one yes covers one call."""
    for finding in waived:
        if finding.action is RuleAction.ASK:
            for key in _keys(finding.fingerprints, session_id):
                waivers.remove(tx, key)


def spent_since(tx: Transaction, waived: Sequence[Finding], session_id: str) -> list[Finding]:
    """Returns the waived findings whose yes another call has used up meanwhile."""
    asking = [finding for finding in waived if finding.action is RuleAction.ASK]
    return split(tx.db, asking, session_id, tx.now)[0]


def _grant(
    tx: Transaction,
    targets: Sequence[_Target],
    session_id: str,
    reason: str,
    actor: str,
    only_there: bool = False,
) -> None:
    reason = excerpt_of(reason, MAX_REASON)
    for each in targets:
        key = digest(each.fingerprint, session_id) if each.is_once and only_there else each.fingerprint
        waivers.add(tx, key, each.lesson, each.project, actor, reason)
    for each in {each.lesson: each for each in targets}.values():
        place = {"path": each.path}
        tx.emit(
            Event("finding_waived", each.lesson, "", "", actor, reason, session_id, each.project, data=place)
        )


def _override(tx: Transaction, finding: StoredFinding) -> None:
    if finding.action != RuleAction.REMIND:  # the same call would have gone ahead without the person
        stored.set_outcome(
            tx, finding, Outcome.ALLOWED if finding.action == RuleAction.ASK else Outcome.WAIVED
        )


def _confirmation(targets: Sequence[_Target]) -> str:
    standards = ", ".join(unique(each.lesson for each in targets))
    if any(each.is_once for each in targets):
        return gettext(
            "Allowed once: this call, which {standards} held. The agent can try again.", standards=standards
        )
    what = ngettext(
        "this one finding of {standards}",
        "this call's {number} findings of {standards}",
        len(targets),
        standards=standards,
    )
    if targets[0].path and len({each.path for each in targets}) == 1:
        what = gettext("{findings} in {path}", findings=what, path=targets[0].path)
    if all(each.about == About.LINE for each in targets):
        return gettext("Waived: {findings}. The agent can try again.", findings=what)
    return gettext("Waived for a day: {findings}. The agent can try again.", findings=what)


def _stands(
    granted: Mapping[str, str], fingerprints: Sequence[str], about: str, session_id: str, now: datetime
) -> bool:
    since = "" if about == About.LINE else to_stamp(now - ACTS_LAST)
    return any(granted.get(key, "") > since for key in _keys(fingerprints, session_id))


def _keys(fingerprints: Sequence[str], session_id: str) -> list[str]:
    """Returns the keys of waivers for every conversation, and those of waivers for this one."""
    return [*fingerprints, *(digest(each, session_id) for each in fingerprints)]


def _detail(finding: Finding) -> dict[str, Any]:
    detail: dict[str, Any] = {"finding": finding.fingerprint, "path": finding.path, "about": finding.about}
    if finding.verdict is Verdict.WARN:
        detail["warning"] = True  # so that a warning and a block of the same line get different tickets
    return detail | {"once": True} if finding.action is RuleAction.ASK else detail
