"""The one list of findings."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from starlette.responses import Response

from timonel.dashboard.library import Library
from timonel.dashboard.mistakes import only_stopped
from timonel.dashboard.origins import origins_of
from timonel.dashboard.page_request import PageRequest, Slice
from timonel.dashboard.period import period_of
from timonel.dashboard.reasons import reasons_for
from timonel.store import findings, history
from timonel.store.database import Database
from timonel.util.text import one_line

PAGE_SIZE = 50
_ANY = {"": "Any"}
ACTIONS = _ANY | {
    "stopped": "Stopped the agent",
    "block": "Blocked",
    "ask": "Asked",
    "remind": "Reminded",
    "warn": "Warned",
}


async def show(request: PageRequest) -> Response:
    library, now = await request.library(), request.app.core.clock()
    period, standard = period_of(request["period"], now), request["standard"]
    action = request["action"] if request["action"] in ACTIONS else ""
    note = library.find(standard)
    # A lesson fires through its rules too.
    rules = (
        [each.id for each in library.pair_of(note).linked]
        if note and library.pair_of(note).lesson == note
        else []
    )
    chosen = replace(
        period.wanted, standards=[standard, *rules] if standard else (), project=request["project"]
    )

    def read(db: Database) -> dict[str, Any]:
        wanted = only_stopped(db, chosen, now) if action == "stopped" else replace(chosen, action=action)
        total = findings.total(db, wanted)
        number = request.page_number(total, PAGE_SIZE)
        rows = findings.latest(db, wanted, PAGE_SIZE, (number - 1) * PAGE_SIZE)
        counts = history.counts(db, period.days[0], "finding_raised")
        standards = {row.subject for row in counts if row.day in period.days} | {standard} - {""}
        return {
            "total": total,
            "page": Slice(rows, number, total > number * PAGE_SIZE),
            "reasons": reasons_for(db, rows, now),
            "origins": origins_of(db, rows, now),
            "standards": _ANY | _titles(standards, library),
            "projects": _ANY | {name: name for name in findings.projects(db, period.wanted)},
        }

    filters = {
        "standard": standard,
        "project": request["project"],
        "action": action,
        "period": period.name or period.days[0].isoformat(),
    }
    found = await request.app.core.store.read(read)
    return await request.page("findings", filters=filters, period=period, actions=ACTIONS, **found)


def _titles(standards: Iterable[str], library: Library) -> dict[str, str]:
    titles = {name: one_line(note.title if (note := library.find(name)) else name, 80) for name in standards}
    return dict(sorted(titles.items(), key=lambda item: item[1].casefold()))
