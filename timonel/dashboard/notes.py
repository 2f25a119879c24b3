"""Standards and lessons: all of them, and one with its history."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from starlette.responses import Response

from timonel.dashboard import corrections
from timonel.dashboard.findings import findings_of
from timonel.dashboard.note_details import details_of
from timonel.dashboard.page_request import Message, PageRequest
from timonel.dashboard.search import MAX_QUERY, search
from timonel.dashboard.standing import Standing, Standings
from timonel.dashboard.trial import sample_of, try_rule
from timonel.lessons.chain import chain_of
from timonel.lessons.pairs import Pair
from timonel.store.database import Database
from timonel.store.findings import TrackRecord, track_records
from timonel.store.history import LoggedEvent
from timonel.util.errors import StoreError
from timonel.vault.note import Note, NoteStatus
from timonel.vault.snapshot import Snapshot

PAGE_SIZE = 50
_DAYS = 30
_CHAIN_LENGTH = 5  # of each kind of event


@dataclass(frozen=True)
class Listed:
    pair: Pair
    standing: Standing
    record: TrackRecord
    repeats: int


async def show_all(request: PageRequest) -> Response:
    library, query = await request.library(), request["q"].strip()[:MAX_QUERY]
    records, outage = await _records(request, library.pairs)
    pairs = sorted(
        library.pairs, key=lambda pair: (-records[pair.lesson.id].fired, pair.subject.title.casefold())
    )
    standings = await request.standings(note for pair in pairs for note in pair.notes)
    if query:
        pairs = search([*pairs, *map(Pair, library.snapshot.legacy)], query)
    if test := corrections.tests(standings).get(request["only"]):
        pairs = list(filter(test, pairs))
    status = request["status"] if request["status"] in tuple(NoteStatus) else ""
    page = request.slice_of([pair for pair in pairs if status in ("", pair.status)], PAGE_SIZE)
    return await request.page(
        "notes",
        page=page,
        listed=[_listed(pair, standings, records) for pair in page.rows],
        totals=Counter(pair.status.value for pair in pairs),
        query=query,
        status=status,
        only=request["only"] if test else "",
        days=_DAYS,
        outage=outage,
    )


async def show(request: PageRequest) -> Response:
    """Posted to, it also tries the note's rule on the form's sample."""
    library = await request.library()
    note = library.named(request["id"], request["project"])
    pair = library.pair_of(note)
    standings = await request.standings(pair.notes)
    records, outage = await _records(request, [pair])
    read, now = request.app.core.store.read, request.app.core.clock()
    chain = [] if outage else await read(lambda db: _chain(db, note, library.snapshot))
    ruled = next((each for each in (note, *pair.rules, *pair.notes) if each.rule), None)
    return await request.page(
        "note",
        details=details_of(note, library, standings),
        listed=_listed(pair, standings, records),
        chain=chain,
        findings=await read(lambda db: findings_of(db, chain, now)) if chain else {},
        chain_length=_CHAIN_LENGTH,
        tried=ruled and details_of(ruled, library, standings),
        sample=sample_of(request),
        trial=await try_rule(request, ruled or note) if "sample" in request.fields else None,
        days=_DAYS,
        outage=outage,
    )


async def _records(
    request: PageRequest, pairs: Sequence[Pair]
) -> tuple[dict[str, TrackRecord], Message | None]:
    """Returns the track records by lesson. Notes are files, so their pages work without the database."""
    core, ids = request.app.core, {pair.lesson.id: [note.id for note in pair.notes] for pair in pairs}
    since = core.clock().date() - timedelta(days=_DAYS - 1)
    try:
        records = await core.store.read(lambda db: track_records(db, ids.values(), since))
    except StoreError as error:
        return dict.fromkeys(ids, TrackRecord()), Message(
            f"Counts and history are missing. {error}", ok=False
        )
    return dict(zip(ids, records, strict=True)), None


def _listed(pair: Pair, standings: Standings, records: dict[str, TrackRecord]) -> Listed:
    record = records.get(pair.lesson.id, TrackRecord())
    return Listed(pair, standings.of_pair(pair), record, corrections.repeats_in(pair))


def _chain(db: Database, note: Note, snapshot: Snapshot) -> list[LoggedEvent]:
    """A mend is left out when the block before it is too old to be shown."""
    chain = chain_of(db, note, snapshot, _CHAIN_LENGTH)
    first_finding = next((entry.id for entry in chain if entry.event.kind == "finding_raised"), 0)
    return [entry for entry in chain if entry.event.kind != "observation_saved" or entry.id > first_finding]
