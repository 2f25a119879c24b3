"""What is known of a finding beside its event: all that `timonel why` says, and whether it still stands."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from timonel.audit.messages import part_about
from timonel.audit.waivers import is_waived
from timonel.dashboard.answers import answers_since
from timonel.store import tickets, waivers
from timonel.store.database import Database
from timonel.store.history import LoggedEvent


@dataclass(frozen=True)
class Reasons:
    title: str = ""  # of its standard, which may be no note
    text: str = ""
    outcome: str = ""  # what a person has done about it since
    pass_id: str = ""  # set while a person can waive it
    was_allowed: bool = False


def reasons_for(db: Database, entries: Iterable[LoggedEvent], now: datetime) -> dict[int, Reasons]:
    """For each of the entries that is a finding."""
    raised = [entry for entry in entries if entry.event.kind == "finding_raised"]
    asked = [entry.at for entry in raised if entry.event.data.get("action") == "ask"]
    answers = answers_since(db, min(asked), now) if asked else {}
    return {entry.id: _reasons(db, entry, answers.get(entry.id), now) for entry in raised}


def _reasons(db: Database, entry: LoggedEvent, answer: bool | None, now: datetime) -> Reasons:
    event, pass_id = entry.event, entry.event.data.get("pass_id", "")
    ticket = tickets.find(db, pass_id)
    title, text = part_about(ticket.message, event.subject, event.cause) if ticket else ("", "")
    if answer:
        return Reasons(title, text, "A person allowed this call.", was_allowed=True)
    if not ticket or ticket.session_id != event.session_id:
        return Reasons()  # its ticket is past the retention, and the id may have been given again
    if event.data.get("action") == "remind":  # the next such call goes ahead by itself
        return Reasons(title, text)
    if is_waived(db, ticket, now):
        return Reasons(title, text, "A person has since waived it.")
    if waivers.given_since(db, ticket.detail.get("finding", ""), entry.at):
        return Reasons(title, text, "Its waiver has ended, so it counts again.", pass_id)
    return Reasons(title, text, "A person said no." if answer is False else "", pass_id)
