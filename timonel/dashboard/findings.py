"""The list of findings, how any page shows a finding, and waiving one."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, timedelta
from typing import Any

from starlette.responses import Response

from timonel.audit import waivers
from timonel.dashboard.page_request import PERSON, Message, PageRequest, Slice
from timonel.learning import allowing
from timonel.learning.questions import rules_in_words
from timonel.policy.listing import Listing
from timonel.store import conversations, findings
from timonel.store.database import Database
from timonel.store.findings import OVERRIDING, STOPPING, Filter, Outcome, StoredFinding, TeamCount
from timonel.store.history import LoggedEvent
from timonel.util.errors import TimonelError
from timonel.util.immutable import immutable
from timonel.util.text import one_line

PAGE_SIZE = 50
LENGTHS = {"day": 1, "week": 7, "month": 30}
USUAL = "month"
_ANY = {"": "Any"}
ACTIONS = _ANY | {
    "stopped": "Stopped the agent",
    "overridden": "Overridden by a person",
    "block": "Blocked",
    "ask": "Asked",
    "remind": "Reminded",
    "warn": "Warned",
}


@immutable
class Period:
    """The local days that a page covers."""

    name: str  # empty for a day that was given by its date
    days: list[date]
    now: datetime

    @property
    def filter(self) -> Filter:
        return Filter(self.days[0], self.days[-1])


def period_of(typed: str, now: datetime) -> Period:
    """Reads a period's name, or the date of one day."""
    with suppress(ValueError):
        if date(2000, 1, 1) <= (day := date.fromisoformat(typed)) <= now.date():
            return Period("", [day], now)
    name = typed if typed in LENGTHS else USUAL
    return Period(name, [now.date() - timedelta(days=age) for age in reversed(range(LENGTHS[name]))], now)


@immutable
class ShownFinding(StoredFinding):
    host: str  # empty unless its hooks have reported a turn
    has_waiver: bool  # one that would let the same finding through now

    @property
    def can_be_waived(self) -> bool:
        is_settled = self.has_waiver or self.outcome in OVERRIDING or self.action == "remind"
        return bool(self.fingerprint) and not is_settled


def shown(db: Database, found: Iterable[StoredFinding], now: datetime) -> list[ShownFinding]:
    return [
        ShownFinding(
            **vars(each),
            host=conversations.get(db, each.session_id).host,
            has_waiver=waivers.is_waived(db, each, now),
        )
        for each in found
    ]


def findings_of(db: Database, entries: Iterable[LoggedEvent], now: datetime) -> dict[int, ShownFinding]:
    """Returns the findings that these events raised, by the event's id."""
    found = findings.with_ids(db, (entry.id for entry in entries))
    return {each.id: each for each in shown(db, found.values(), now)}


def mistakes_stopped(wanted: Filter) -> Filter:
    """What a person overrode was no mistake, and work that is sent back twice is only one."""
    return replace(wanted, outcomes=(*STOPPING, Outcome.REMINDED), without_repeats=True)


async def show(request: PageRequest) -> Response:
    listing, now = await request.listing(), request.app.core.clock()
    period, standard = period_of(request["period"], now), request["standard"]
    action = request["action"] if request["action"] in ACTIONS else ""
    wanted = replace(period.filter, lessons=_ids_of(standard, listing), project=request["project"])
    if action == "stopped":
        wanted = mistakes_stopped(wanted)
    elif action == "overridden":
        wanted = replace(wanted, outcomes=OVERRIDING, without_repeats=True)
    else:
        wanted = replace(wanted, action=action)

    def read(db: Database) -> dict[str, Any]:
        total = findings.total(db, wanted)
        number = request.page_number(total, PAGE_SIZE)
        rows = findings.latest(db, wanted, PAGE_SIZE, (number - 1) * PAGE_SIZE) if total else []
        standards = {row.lesson for row in findings.by_day(db, period.filter)} | {standard} - {""}
        return {
            "total": total,
            "page": Slice(shown(db, rows, now), number, total > number * PAGE_SIZE),
            "standards": _ANY | _titles(standards, listing),
            "projects": _ANY | {name: name for name in findings.projects(db, period.filter)},
        }

    filters = {
        "standard": standard,
        "project": request["project"],
        "action": action,
        "period": period.name or period.days[0].isoformat(),
    }
    found = await request.app.core.store.read(read)
    theirs = [row for row in await teammates_counts(request, period) if row.standard in wanted.lessons]
    of_teammates = sum(row.total for row in theirs if row.day in period.days)
    return await request.page(
        "findings", filters=filters, period=period, actions=ACTIONS, of_teammates=of_teammates, **found
    )


async def teammates_counts(request: PageRequest, period: Period) -> list[TeamCount]:
    """Returns none unless the page's scope is the team. A teammate's tomorrow counts as today."""
    team, is_wanted = request.app.team, request["scope"] == "team"
    rows = await team.counts(period.days[0]) if is_wanted and team.joined else ()
    today = period.now.date()
    return [replace(row, day=min(row.day, today)) for row in rows if row.outcome in ("BLOCK", "WARN")]


async def waive(request: PageRequest) -> Response:
    finding_id, reason = request.number("finding"), request["reason"]
    try:
        write = request.app.core.store.write
        message = Message(await write(lambda tx: waivers.waive_finding(tx, finding_id, reason, PERSON.actor)))
    except TimonelError as error:
        message = Message(str(error), ok=False)
    return request.go_back(message, "conversation", id=request["id"])


async def take_waiver_back(request: PageRequest) -> Response:
    finding_id = request.number("finding")
    if await request.app.core.store.write(lambda tx: waivers.take_back(tx, finding_id, PERSON.actor)):
        return request.go_back(Message("The waiver has ended, and the rule applies there again."), "findings")
    return request.go_back(Message("No waiver covers this now, so nothing has changed."), "findings")


async def narrow(request: PageRequest) -> Response:
    found = await request.app.core.store.read(lambda db: findings.with_ids(db, [request.number("finding")]))
    try:
        if not found:
            raise TimonelError("No such finding is on record. It may be past `store.retention_days`.")
        [(_, after)] = await allowing.allow(
            [*found.values()], await request.listing(), request.app.review, PERSON
        )
        message = Message(f"Narrowed. From now on: {rules_in_words(after.rules)}")
    except TimonelError as error:
        message = Message(str(error), ok=False)
    return request.go_back(message, "findings")


def _ids_of(name: str, listing: Listing) -> list[str]:
    """Returns every id under which the named lesson has fired."""
    lesson = listing.get(name)
    return list(lesson.ids) if lesson else [name] if name else []


def _titles(standards: Iterable[str], listing: Listing) -> dict[str, str]:
    titles = {
        name: one_line(lesson.title if (lesson := listing.get(name)) else name, 80) for name in standards
    }
    return dict(sorted(titles.items(), key=lambda item: item[1].casefold()))
