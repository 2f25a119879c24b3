"""The findings that the stop gate raised again, when it sent the same work back once more."""

from datetime import datetime

from timonel.audit.records import MAX_RECORDED
from timonel.dashboard import tallies
from timonel.store import history
from timonel.store.database import Database
from timonel.store.history import LoggedEvent

_MAX_STOPS = 1000


def repeats_since(db: Database, since: datetime, now: datetime) -> set[int]:
    """By their events' ids."""
    counts = history.counts(db, since.astimezone(now.tzinfo).date(), "stop_checked")
    refused = tallies.newest(db, (row for row in counts if row.outcome == "BLOCK"), _MAX_STOPS)
    last: dict[str, LoggedEvent] = {}
    repeats: set[int] = set()
    for stop in reversed(refused):
        earlier, last[stop.event.session_id] = last.get(stop.event.session_id), stop
        if earlier and _is_one_turn(db, earlier, stop):
            # A finding keeps its pass id for as long as the same waiver would cover it.
            known = {entry.event.data.get("pass_id") for entry in _findings(db, earlier)}
            repeats |= {entry.id for entry in _findings(db, stop) if entry.event.data.get("pass_id") in known}
    return repeats


def _is_one_turn(db: Database, earlier: LoggedEvent, later: LoggedEvent) -> bool:
    session_id = later.event.session_id
    return not history.latest(
        db, 1, after=earlier.id, before=later.id, session_id=session_id, kind="preflight_ran"
    )


def _findings(db: Database, stop: LoggedEvent) -> list[LoggedEvent]:
    """They were written right after it."""
    end = stop.id + MAX_RECORDED + 1
    return history.latest(db, MAX_RECORDED, after=stop.id, before=end, run_id=stop.event.run_id)
