"""How the person answered each finding that asked them."""

from collections import defaultdict
from datetime import datetime, timedelta

from timonel.dashboard import tallies
from timonel.store import findings, history
from timonel.store.database import Database
from timonel.store.findings import Wanted
from timonel.store.history import LoggedEvent

_KINDS = ("ask_answered", "finding_waived")  # where a host cannot ask, a waiver is the yes
_MAX_EVENTS = 5000


def answers_since(db: Database, since: datetime, now: datetime) -> dict[int, bool]:
    """By the finding's event. An answer names only its rule, so it goes to that rule's last open question."""
    first_day = since.astimezone(now.tzinfo).date()
    counts = [row for kind in _KINDS for row in history.counts(db, first_day, kind)]
    if not counts:
        return {}
    asking = Wanted(since, now + timedelta(days=1), {row.subject for row in counts}, action="ask")
    entries = [*tallies.newest(db, counts, _MAX_EVENTS), *findings.latest(db, asking, _MAX_EVENTS)]
    open_questions: defaultdict[str, dict[str, list[LoggedEvent]]] = defaultdict(dict)
    answers: dict[int, bool] = {}
    for entry in sorted(entries, key=lambda entry: entry.id):
        event, calls = entry.event, open_questions[entry.event.subject]
        if event.kind == "finding_raised":
            calls.setdefault(event.run_id, []).append(entry)
        elif calls:
            own = (run for run in reversed(calls) if calls[run][0].event.session_id == event.session_id)
            asked = calls.pop(next(own, next(reversed(calls))))
            answers |= {each.id: event.to_state != "BLOCK" for each in asked}
    return answers
