"""Where an event came from: a call of which tool or a stop, and in which host."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from timonel.audit.records import MAX_RECORDED
from timonel.dashboard.repeated_stops import repeats_since
from timonel.store import conversations, history
from timonel.store.database import Database
from timonel.store.events import Event
from timonel.store.history import LoggedEvent


@dataclass(frozen=True)
class Origin:
    host: str  # empty unless its hooks have reported a turn
    audit: Event | None  # the one that raised the finding
    is_repeat: bool


def origins_of(db: Database, entries: Sequence[LoggedEvent], now: datetime) -> dict[int, Origin]:
    hosts = {name: conversations.get(db, name).host for name in {each.event.session_id for each in entries}}
    audits = {entry.id: _audit_of(db, entry) for entry in entries}
    at_stops = [each.at for each in entries if (audit := audits[each.id]) and audit.kind == "stop_checked"]
    repeats = repeats_since(db, min(at_stops), now) if at_stops else set()
    return {
        each.id: Origin(hosts[each.event.session_id], audits[each.id], each.id in repeats) for each in entries
    }


def _audit_of(db: Database, entry: LoggedEvent) -> Event | None:
    """It was written right before its findings."""
    if entry.event.kind != "finding_raised":
        return None
    start = entry.id - MAX_RECORDED - 1
    run = history.latest(db, MAX_RECORDED, after=start, before=entry.id, run_id=entry.event.run_id)
    return next((each.event for each in run if each.event.kind in ("change_audited", "stop_checked")), None)
