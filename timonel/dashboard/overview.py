"""Today at a glance, and what the agent was stopped from doing."""

import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from starlette.responses import Response

from timonel.dashboard import roster, tallies
from timonel.dashboard.heat_map import heat_map
from timonel.dashboard.page_request import Message, PageRequest
from timonel.gates.missions import SILENCE
from timonel.store import history
from timonel.store.database import Database
from timonel.store.history import DailyCount, LoggedEvent
from timonel.turns.status import gather_status, is_outage
from timonel.util.errors import TimonelError
from timonel.util.text import count

_STOPS = 6
_OUTAGES = 3
_TIMED_TURNS = 200


@dataclass(frozen=True)
class Figures:
    findings: list[DailyCount]
    stops: list[LoggedEvent]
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
    today, record = now.date(), await app.core.store.read(lambda db: _read(db, now))
    findings = [(row.subject, row.day, row.total) for row in record.findings]
    members: Counter[str] = Counter()
    for_team = request["scope"] == "team"
    for row in await app.team.counts(tallies.first_day(today)) if for_team and app.team.joined else ():
        if row.outcome in ("BLOCK", "WARN"):
            findings.append((row.standard, row.day, row.total))
            members[row.member] += row.total
    return await request.page(
        "overview",
        status=await gather_status(app),
        record=record,
        heat=heat_map(findings, today),
        for_team=for_team,
        members=members,
    )


async def sync(request: PageRequest) -> Response:
    try:
        synced = await request.app.team.sync()
    except TimonelError as error:
        return request.go("", Message(str(error), ok=False), scope="team")
    said = f"Synced: {count(len(synced.sent), 'file')} sent, and {len(synced.received)} received."
    held = [f"{path} is held back: {cause}" for path, cause in synced.held.items()]
    return request.go("", Message(" ".join([said, *held[:3], *synced.notices]), ok=not held), scope="team")


def _read(db: Database, now: datetime) -> Figures:
    today = now.date()
    counts = history.counts(db, tallies.first_day(today))
    todays = [row for row in counts if row.day == today]
    turns = sum(row.total for row in todays if row.kind == "preflight_ran")
    timed = history.latest(db, min(turns, _TIMED_TURNS), kind="preflight_ran", subject="")
    return Figures(
        findings=[row for row in counts if row.kind == "finding_raised"],
        stops=tallies.newest(db, filter(_is_stop, counts), _STOPS),
        outages=tallies.newest(db, filter(is_outage, todays), _OUTAGES),
        blocked=_blocked_lately(db, now),
        turn_ms=sorted(entry.event.duration_ms or 0 for entry in timed),
        mean_ms=_means(todays),
    )


def _blocked_lately(db: Database, now: datetime) -> list[roster.ConversationRow]:
    """One that was abandoned stays blocked for ever, and is no longer news."""
    latest = roster.latest(db, 1).rows
    return [each for each in latest if each.state == "BLOCK" and each.at and now - each.at < SILENCE]


def _is_stop(row: DailyCount) -> bool:
    blocks = row.outcome == "BLOCK" and row.kind in ("finding_raised", "gate_decided", "stop_checked")
    return blocks or row.kind == "tampering_blocked"


def _means(counts: Sequence[DailyCount]) -> dict[tuple[str, str], float]:
    groups: dict[tuple[str, str], list[DailyCount]] = {}
    for row in counts:
        if row.kind in ("gate_decided", "change_audited", "judge_asked"):
            groups.setdefault((row.kind, row.subject if row.kind == "gate_decided" else ""), []).append(row)
    return {
        key: sum(row.total_ms for row in rows) / sum(row.total for row in rows)
        for key, rows in groups.items()
    }
