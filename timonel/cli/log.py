"""The audit trail in a terminal."""

import json
from functools import partial

import anyio
import click

from timonel.app import App
from timonel.cli.common import badge, json_option, say, with_app
from timonel.store import history
from timonel.store.database import Database
from timonel.store.history import LoggedEvent
from timonel.store.journal import as_record
from timonel.util.clock import to_iso
from timonel.util.text import one_line, printable_value

_POLL_SECONDS = 0.3
_ALL = -1


@click.command()
@click.option("--session", "session_id", metavar="ID", help="Only this conversation.")
@click.option("--note", metavar="ID", help="Only this lesson's chain, from the correction to its blocks.")
@click.option(
    "--limit", "-n", type=click.IntRange(1, 10**9), default=100, show_default=True, help="The last N entries."
)
@click.option("--follow", "-f", is_flag=True, help="Keep printing new entries.")
@json_option
@with_app
async def log(
    app: App, session_id: str | None, note: str | None, limit: int, follow: bool, as_json: bool
) -> None:
    """Show the audit trail.

    With --json, each entry is one line, as in audit.jsonl.
    """
    lesson = (await app.auditor.listing()).find(note) if note else None

    def read(db: Database, limit: int, after: int) -> list[LoggedEvent]:
        if lesson:
            return history.of_lesson(db, lesson.ids, limit, after=after, session_id=session_id)
        return history.latest(db, limit, after=after, session_id=session_id)

    previous = None
    while True:
        after = previous.id if previous else 0
        for entry in await app.core.store.read(partial(read, limit=_ALL if previous else limit, after=after)):
            click.echo(_as_json(entry) if as_json else _as_line(entry, previous))
            previous = entry
        if not follow:
            break
        await anyio.sleep(_POLL_SECONDS)
    if not previous and not as_json:
        say("Nothing on record matches." if session_id or note else "Nothing is on record yet.")


def _as_json(entry: LoggedEvent) -> str:
    return json.dumps(
        printable_value({**as_record(entry.event, to_iso(entry.at)), "event": entry.event.kind})
    )


def _as_line(entry: LoggedEvent, previous: LoggedEvent | None) -> str:
    event = entry.event
    what = one_line(f"{event.kind.replace('_', ' ')} {event.subject}", 80)
    move = (f"{event.from_state} → " if event.from_state else "") + (
        event.to_state and badge(event.to_state) + " "
    )
    actor = f"[{event.actor}] " if event.actor != "timonel" else ""
    detail = one_line(f"{actor}{event.cause or event.data.get('text', '')}", 200)
    line = f"  {entry.at.astimezone():%H:%M:%S}  {what:<18} {move}{detail}".rstrip()
    heading = _heading(entry)
    return (
        line if previous and _heading(previous) == heading else f"{click.style(heading, bold=True)}\n{line}"
    )


def _heading(entry: LoggedEvent) -> str:
    conversation = entry.event.session_id and f"conversation {entry.event.session_id}"
    return one_line(
        " · ".join(filter(None, (f"{entry.at.astimezone():%Y-%m-%d}", conversation, entry.event.project))),
        200,
    )
