"""Which findings count as a mistake stopped. The overview's figure and its list both ask here."""

from dataclasses import replace
from datetime import datetime

from timonel.dashboard.answers import answers_since
from timonel.dashboard.repeated_stops import repeats_since
from timonel.store.database import Database
from timonel.store.findings import Wanted


def only_stopped(db: Database, wanted: Wanted, now: datetime) -> Wanted:
    """A call that the person allowed when asked was no mistake, and work sent back twice is only one."""
    allowed = [event_id for event_id, is_yes in answers_since(db, wanted.since, now).items() if is_yes]
    return replace(wanted, verdict="BLOCK", without=[*allowed, *repeats_since(db, wanted.since, now)])
