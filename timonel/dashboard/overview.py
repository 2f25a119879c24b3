"""Whether corrections hold, today at a glance, and what the agent was stopped from doing."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import date, datetime
from itertools import groupby
from typing import Any

from starlette.responses import Response

from timonel.dashboard import conversations
from timonel.dashboard.details import UNKNOWN_PROJECT, badge_of, is_enforced
from timonel.dashboard.findings import (
    LENGTHS,
    Period,
    ShownFinding,
    mistakes_stopped,
    period_of,
    shown,
    teammates_counts,
)
from timonel.dashboard.notes import correction_tests
from timonel.dashboard.page_request import Message, PageRequest
from timonel.dashboard.timeline import Passage, passages_of
from timonel.gates.missions import SILENCE
from timonel.store import findings, history
from timonel.store.database import Database
from timonel.store.history import DailyCount, LoggedEvent
from timonel.turns.status import gather_status, is_outage
from timonel.util.errors import TimonelError
from timonel.util.immutable import immutable
from timonel.util.text import count
from timonel.vault.note import NoteStatus

_STOPS = 5
_OUTAGES = 3
_TIMED_TURNS = 200
_HEAT_LEVELS = 4


@immutable
class HeatRow:
    standard: str
    by_day: Counter[date]


@immutable
class HeatMap:
    days: Sequence[date]
    rows: list[HeatRow]
    peak: int

    def level(self, total: int) -> int:
        """Returns a day's shade. It goes by the square root, so that one bad day does not pale the rest."""
        return math.ceil(_HEAT_LEVELS * math.sqrt(total / max(self.peak, _HEAT_LEVELS**2)))


def heat_map(findings: Iterable[tuple[str, date, int]], days: Sequence[date]) -> HeatMap:
    by_standard: defaultdict[str, Counter[date]] = defaultdict(Counter)
    for standard, day, total in findings:
        if day >= days[0] and total > 0:
            by_standard[standard][min(day, days[-1])] += total  # a teammate may already be in tomorrow
    rows = [
        HeatRow(*item) for item in sorted(by_standard.items(), key=lambda item: (-item[1].total(), item[0]))
    ]
    return HeatMap(days, rows, max((max(row.by_day.values()) for row in rows), default=0))


@immutable
class Figures:
    findings: list[findings.DayCount]
    stopped: int
    stops: list[ShownFinding | LoggedEvent]
    passages: dict[int, Passage]
    outages: list[LoggedEvent]
    blocked: list[conversations.ConversationRow]
    turn_ms: list[float]  # of today's latest turns, quickest first
    mean_ms: dict[tuple[str, str], float]  # today's, by kind and gate

    @property
    def median_ms(self) -> float:
        return statistics.median(self.turn_ms)

    @property
    def p95_ms(self) -> float:
        return self.turn_ms[int(len(self.turn_ms) * 0.95)]


async def show(request: PageRequest) -> Response:
    app, now = request.app, request.app.core.clock()
    period = period_of(request["period"] if request["period"] in LENGTHS else "", now)
    gates = app.core.settings.live_gates
    record = await app.core.store.read(lambda db: _read(db, period, gates))
    counted = [(row.lesson, row.day, row.total) for row in record.findings]
    members: Counter[str] = Counter()
    for row in await teammates_counts(request, period):
        counted.append((row.standard, row.day, row.total))
        members[row.member] += row.total
    listing = await request.listing()

    def present_id(lesson_id: str) -> str:
        return lesson.id if (lesson := listing.get(lesson_id)) else lesson_id

    return await request.page(
        "overview",
        status=await gather_status(app),
        record=record,
        period=period,
        heat=heat_map(((present_id(name), day, total) for name, day, total in counted), period.days),
        mine={(present_id(row.lesson), row.day) for row in record.findings},
        for_team=request["scope"] == "team",
        passages=record.passages,
        members=members,
        **await _about_notes(request),
    )


async def sync(request: PageRequest) -> Response:
    try:
        synced = await request.app.team.sync()
    except TimonelError as error:
        return request.go_back(Message(str(error), ok=False), "", scope="team")
    said = f"Synced: {count(len(synced.sent), 'file')} sent, and {len(synced.received)} received."
    held = [f"{path} is held back: {cause}" for path, cause in synced.held.items()]
    return request.go_back(
        Message(" ".join([said, *held[:3], *synced.notices]), ok=not held), "", scope="team"
    )


async def _about_notes(request: PageRequest) -> dict[str, Any]:
    listing = await request.listing()
    lessons = listing.all()
    badges = [(lesson, badge_of(lesson, listing)) for lesson in lessons if lesson.rules]
    return {
        "corrections": {name: sum(map(test, lessons)) for name, test in correction_tests(listing).items()},
        "enforced": sum(is_enforced(lesson, listing) for lesson in lessons),
        "reminders": sum(it.status is NoteStatus.ACTIVE and not it.rules for it in lessons),
        "astray": [(lesson, badge) for lesson, badge in badges if badge.word == UNKNOWN_PROJECT],
    }


def _read(db: Database, period: Period, gates: Collection[str]) -> Figures:
    now, counts = period.now, history.counts(db, period.days[0])
    todays = [row for row in counts if row.day == now.date()]
    stopped = mistakes_stopped(period.filter)
    stops: list[ShownFinding | LoggedEvent] = [
        *shown(db, findings.latest(db, stopped, _STOPS), now),
        *_newest(db, filter(_is_other_stop, counts), _STOPS),
    ]
    stops = sorted(stops, key=lambda entry: entry.id, reverse=True)[:_STOPS]
    turns = sum(row.total for row in todays if row.kind == "preflight_ran")
    timed = history.latest(db, min(turns, _TIMED_TURNS), kind="preflight_ran", subject="")
    return Figures(
        findings=findings.by_day(db, period.filter),
        stopped=findings.total(db, stopped),
        stops=stops,
        passages=passages_of(db, [entry for entry in stops if isinstance(entry, LoggedEvent)]),
        outages=_newest(db, filter(is_outage, todays), _OUTAGES),
        blocked=_blocked_lately(db, now, gates),
        turn_ms=sorted(entry.event.duration_ms or 0 for entry in timed),
        mean_ms=_means(todays),
    )


def _blocked_lately(
    db: Database, now: datetime, gates: Collection[str]
) -> list[conversations.ConversationRow]:
    """Returns the conversations stopped at a gate, apart from those that were abandoned there."""
    latest = conversations.latest_rows(db, 1, gates).rows
    return [each for each in latest if each.gates == "BLOCK" and each.at and now - each.at < SILENCE]


def _is_other_stop(row: DailyCount) -> bool:
    """Whether the row counts stops that have no finding."""
    return (row.kind, row.outcome) == ("gate_decided", "BLOCK") or row.kind == "tampering_blocked"


def _means(counts: Sequence[DailyCount]) -> dict[tuple[str, str], float]:
    groups: dict[tuple[str, str], list[DailyCount]] = {}
    for row in counts:
        if row.kind in ("gate_decided", "change_audited", "judge_asked"):
            groups.setdefault((row.kind, row.subject if row.kind == "gate_decided" else ""), []).append(row)
    return {
        key: sum(row.total_ms for row in rows) / sum(row.total for row in rows)
        for key, rows in groups.items()
    }


def _newest(db: Database, counts: Iterable[DailyCount], limit: int) -> list[LoggedEvent]:
    """Returns the last of the events that these rows count, newest first.

    Events are indexed by kind and subject together, so each pair is asked for by itself, and for no more
    events than it is known to have.
    """
    known: Counter[tuple[str, str, str]] = Counter()
    for _, rows in groupby(sorted(counts, key=lambda row: row.day, reverse=True), key=lambda row: row.day):
        known.update({(row.kind, row.subject, row.outcome): row.total for row in rows})
        if known.total() >= limit:
            break
    entries = [
        entry
        for (kind, subject, outcome), total in known.items()
        for entry in history.latest(db, min(total, limit), kind=kind, subject=subject, to_state=outcome)
    ]
    return sorted(entries, key=lambda entry: entry.id, reverse=True)[:limit]
