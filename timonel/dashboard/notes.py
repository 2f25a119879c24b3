"""Standards and lessons: all of them, and one with its history."""

from collections import Counter
from dataclasses import dataclass

from starlette.responses import Response

from timonel.dashboard import tallies
from timonel.dashboard.note_details import details_of, note_named
from timonel.dashboard.page_request import Message, PageRequest
from timonel.dashboard.trial import try_rule
from timonel.lessons.chain import chain_of
from timonel.lessons.pairs import pairs_of
from timonel.lessons.view import kind_of, rules_of
from timonel.store.database import Database
from timonel.store.history import LoggedEvent
from timonel.util.errors import StoreError
from timonel.vault.note import Note, NoteStatus
from timonel.vault.snapshot import Snapshot

PAGE_SIZE = 50
MAX_QUERY = 500
_MAX_FOUND = 200
_CHAIN_LENGTH = 5  # of each kind of event


@dataclass(frozen=True)
class Listed:
    note: Note
    kind: str
    fired: int
    waived: int


async def show_all(request: PageRequest) -> Response:
    vault, query = request.app.vault(), request["q"].strip()[:MAX_QUERY]
    snapshot = await vault.refresh()
    usage, outage = await _usage(request)
    if query:
        found = await vault.search(query, _MAX_FOUND)
    else:
        found = sorted(
            snapshot.notes.values(),
            key=lambda note: (-_total(usage.fired, note, snapshot), note.title.casefold()),
        )
    status = request["status"] if request["status"] in tuple(NoteStatus) else ""
    pairs = pairs_of(found, snapshot)
    page = request.slice_of([pair.subject for pair in pairs if status in ("", pair.status)], PAGE_SIZE)
    return await request.page(
        "notes",
        page=page,
        listed=[_listed(note, snapshot, usage) for note in page.rows],
        totals=Counter(pair.status.value for pair in pairs),
        query=query,
        status=status,
        days=tallies.DAYS,
        outage=outage,
    )


async def show(request: PageRequest) -> Response:
    """Posted to, it also tries the note's rule on the form's sample."""
    snapshot = await request.app.vault().refresh()
    note = note_named(snapshot, request["id"])
    usage, outage = await _usage(request)
    read = request.app.core.store.read
    return await request.page(
        "note",
        details=details_of(note, snapshot),
        listed=_listed(note, snapshot, usage),
        chain=[] if outage else await read(lambda db: _chain(db, note, snapshot)),
        chain_length=_CHAIN_LENGTH,
        sample=request["sample"],
        trial=await try_rule(note.rule, request["sample"]) if "sample" in request.fields else None,
        days=tallies.DAYS,
        outage=outage,
    )


async def _usage(request: PageRequest) -> tuple[tallies.Usage, Message | None]:
    """Notes are files, so their pages work without the database."""
    core = request.app.core
    try:
        return await core.store.read(lambda db: tallies.usage(db, core.clock().date())), None
    except StoreError as error:
        return tallies.Usage(), Message(f"Counts and history are missing. {error}", ok=False)


def _listed(note: Note, snapshot: Snapshot, usage: tallies.Usage) -> Listed:
    fired, waived = (_total(totals, note, snapshot) for totals in (usage.fired, usage.waived))
    return Listed(note, kind_of(note, snapshot), fired, waived)


def _total(totals: Counter[str], note: Note, snapshot: Snapshot) -> int:
    """A lesson fires through its rules too."""
    return sum(totals[each.id] for each in (note, *rules_of(note, snapshot)))


def _chain(db: Database, note: Note, snapshot: Snapshot) -> list[LoggedEvent]:
    """A mend is left out when the block before it is too old to be shown."""
    chain = chain_of(db, note, snapshot, _CHAIN_LENGTH)
    first_finding = next((entry.id for entry in chain if entry.event.kind == "finding_raised"), 0)
    return [entry for entry in chain if entry.event.kind != "observation_saved" or entry.id > first_finding]
