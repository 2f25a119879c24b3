"""Whether corrections hold, today at a glance, and what the agent was stopped from doing."""

import statistics
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from starlette.responses import Response

from timonel.dashboard import corrections, roster, tallies
from timonel.dashboard.heat_map import heat_map
from timonel.dashboard.mistakes import only_stopped
from timonel.dashboard.origins import Origin, origins_of
from timonel.dashboard.page_request import Message, PageRequest
from timonel.dashboard.period import LENGTHS, Period, period_of
from timonel.dashboard.reasons import Reasons, reasons_for
from timonel.dashboard.standing import UNKNOWN_PROJECT
from timonel.gates.missions import SILENCE
from timonel.store import findings, history
from timonel.store.database import Database
from timonel.store.history import DailyCount, LoggedEvent
from timonel.turns.status import gather_status, is_outage
from timonel.util.errors import TimonelError
from timonel.util.text import count

_STOPS = 5
_OUTAGES = 3
_TIMED_TURNS = 200


@dataclass(frozen=True)
class Figures:
    findings: list[DailyCount]
    stopped: int
    stops: list[LoggedEvent]
    reasons: dict[int, Reasons]
    origins: dict[int, Origin]
    outages: list[LoggedEvent]
    blocked: list[roster.ConversationRow]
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
    counted = [(row.subject, row.day, row.total) for row in record.findings]
    members: Counter[str] = Counter()
    for_team = request["scope"] == "team"
    for row in await app.team.counts(period.days[0]) if for_team and app.team.joined else ():
        if row.outcome in ("BLOCK", "WARN"):
            counted.append((row.standard, row.day, row.total))
            members[row.member] += row.total
    return await request.page(
        "overview",
        status=await gather_status(app),
        record=record,
        period=period,
        heat=heat_map(counted, period.days),
        mine={(row.subject, row.day) for row in record.findings},
        for_team=for_team,
        members=members,
        **await _about_notes(request),
    )


async def sync(request: PageRequest) -> Response:
    try:
        synced = await request.app.team.sync()
    except TimonelError as error:
        return request.go("", Message(str(error), ok=False), scope="team")
    said = f"Synced: {count(len(synced.sent), 'file')} sent, and {len(synced.received)} received."
    held = [f"{path} is held back: {cause}" for path, cause in synced.held.items()]
    return request.go("", Message(" ".join([said, *held[:3], *synced.notices]), ok=not held), scope="team")


async def _about_notes(request: PageRequest) -> dict[str, Any]:
    pairs = (await request.library()).pairs
    rules = [note for pair in pairs for note in pair.rules]
    standings = await request.standings(note for pair in pairs for note in pair.live)
    of_rules = [(note, standings.of(note)) for note in rules]
    return {
        "corrections": {name: sum(map(test, pairs)) for name, test in corrections.tests(standings).items()},
        "enforced": sum(standing.is_enforced for _, standing in of_rules),
        "reminders": sum(standings.of_pair(pair).tone == "reminder" for pair in pairs),
        "astray": [(note, standing) for note, standing in of_rules if standing.word == UNKNOWN_PROJECT],
    }


def _read(db: Database, period: Period, gates: Collection[str]) -> Figures:
    now, counts = period.now, history.counts(db, period.days[0])
    todays = [row for row in counts if row.day == now.date()]
    stopped = only_stopped(db, period.wanted, now)
    stops = [
        *findings.latest(db, stopped, _STOPS),
        *tallies.newest(db, filter(_is_other_stop, counts), _STOPS),
    ]
    stops = sorted(stops, key=lambda entry: entry.id, reverse=True)[:_STOPS]
    turns = sum(row.total for row in todays if row.kind == "preflight_ran")
    timed = history.latest(db, min(turns, _TIMED_TURNS), kind="preflight_ran", subject="")
    return Figures(
        findings=[row for row in counts if row.kind == "finding_raised"],
        stopped=findings.total(db, stopped),
        stops=stops,
        reasons=reasons_for(db, stops, now),
        origins=origins_of(db, stops, now),
        outages=tallies.newest(db, filter(is_outage, todays), _OUTAGES),
        blocked=_blocked_lately(db, now, gates),
        turn_ms=sorted(entry.event.duration_ms or 0 for entry in timed),
        mean_ms=_means(todays),
    )


def _blocked_lately(db: Database, now: datetime, gates: Collection[str]) -> list[roster.ConversationRow]:
    """One that was abandoned stays blocked for ever, and is no longer news."""
    latest = roster.latest(db, 1, gates).rows
    return [each for each in latest if each.gates == "BLOCK" and each.at and now - each.at < SILENCE]


def _is_other_stop(row: DailyCount) -> bool:
    """One that has no finding."""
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
