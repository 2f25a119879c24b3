"""Standards and lessons: the list with its search, and one lesson with its history."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta

from starlette.responses import Response

from timonel.audit.listing import Listing
from timonel.dashboard.details import Badge, badge_of, details_of
from timonel.dashboard.findings import findings_of
from timonel.dashboard.page_request import Message, PageRequest
from timonel.dashboard.trial import sample_of, try_rule
from timonel.learning.questions import what_a_team_gets
from timonel.lessons.model import Lesson
from timonel.lessons.stored import read_lesson
from timonel.store import history
from timonel.store.database import Database
from timonel.store.findings import TrackRecord, track_records
from timonel.util.errors import StoreError
from timonel.util.text import fold
from timonel.vault.note import NoteStatus, NoteType

PAGE_SIZE = 50
MAX_QUERY = 500
_DAYS = 30
_CHAIN_LENGTH = 5  # of each kind of event
_AROUND_WORDS = "\"'“”`()[],#"


@dataclass(frozen=True)
class Listed:
    lesson: Lesson
    badge: Badge
    record: TrackRecord


def correction_tests(listing: Listing) -> dict[str, Callable[[Lesson], bool]]:
    """The overview counts by these and the list filters by them, so that the two agree."""
    return {
        "corrections": _is_correction,
        "enforced": lambda it: _is_correction(it) and bool(it.rules) and listing.status(it).is_enforced,
        "repeated": lambda it: _is_correction(it) and it.repeats > 0,
    }


async def show_all(request: PageRequest) -> Response:
    listing, query = await request.listing(), request["q"].strip()[:MAX_QUERY]
    records, outage = await _records(request, lessons := listing.all())
    lessons.sort(key=lambda lesson: (-records[lesson.id].fired, lesson.title.casefold()))
    if query:
        lessons = _search([*lessons, *map(read_lesson, listing.library.snapshot.legacy)], query)
    if test := correction_tests(listing).get(request["only"]):
        lessons = list(filter(test, lessons))
    status = request["status"] if request["status"] in tuple(NoteStatus) else ""
    page = request.slice_of([it for it in lessons if status in ("", it.listed_status)], PAGE_SIZE)
    return await request.page(
        "notes",
        page=page,
        listed=[Listed(it, badge_of(it, listing), records.get(it.id, TrackRecord())) for it in page.rows],
        totals=Counter(lesson.listed_status.value for lesson in lessons),
        query=query,
        status=status,
        only=request["only"] if test else "",
        days=_DAYS,
        outage=outage,
    )


async def show(request: PageRequest) -> Response:
    """Posted to, it also tries the lesson's rule on the form's sample."""
    listing = await request.listing()
    lesson = listing.named(request["id"], request["project"])
    records, outage = await _records(request, [lesson])
    read, now = request.app.core.store.read, request.app.core.clock()
    chain = [] if outage else await read(lambda db: _chain(db, lesson))
    details, rule = details_of(lesson, listing), lesson.rule_at(request.number("rule"))
    can_share = lesson.private and lesson.status is NoteStatus.ACTIVE and listing.is_editable(lesson)
    return await request.page(
        "note",
        for_team=what_a_team_gets(lesson) if can_share and request.app.team.joined else "",
        details=details,
        record=records[lesson.id],
        chain=chain,
        findings=await read(lambda db: findings_of(db, chain, now)) if chain else {},
        chain_length=_CHAIN_LENGTH,
        tried=details.rules[lesson.all_rules.index(rule)] if rule else None,
        sample=sample_of(request),
        trial=await try_rule(request, lesson, rule, rule) if "sample" in request.fields else None,
        days=_DAYS,
        outage=outage,
    )


def _is_correction(lesson: Lesson) -> bool:
    """A correction that was repeated may have joined a standard. One that was rejected no longer counts."""
    is_one = lesson.type is NoteType.ERROR or (lesson.type is NoteType.STANDARD and lesson.repeats > 0)
    return is_one and lesson.status is not NoteStatus.RETIRED and not lesson.unverified


def _search(lessons: Iterable[Lesson], query: str) -> list[Lesson]:
    """Returns every lesson that has all the words, first those that have most in their titles."""
    words = [word.strip(_AROUND_WORDS) for word in fold(query).split()]
    found = [lesson for lesson in lessons if all(map(_searched_text(lesson).__contains__, words))]
    return sorted(found, key=lambda lesson: -sum(map(fold(lesson.title).__contains__, words)))


def _searched_text(it: Lesson) -> str:
    own = (*it.ids, it.short_id, it.path.name, it.title, it.body, it.quote)
    scope = (*it.projects, *it.tags, *it.triggers, *it.paths, *it.languages)
    return fold("\n".join((*own, *scope, *(text for rule in it.all_rules for text in rule.texts))))


async def _records(
    request: PageRequest, lessons: Sequence[Lesson]
) -> tuple[dict[str, TrackRecord], Message | None]:
    """Returns the track records by id. Lessons are files, so their pages work without the database."""
    core, ids = request.app.core, {lesson.id: lesson.ids for lesson in lessons}
    since = core.clock().date() - timedelta(days=_DAYS - 1)
    try:
        records = await core.store.read(lambda db: track_records(db, ids.values(), since))
    except StoreError as error:
        return dict.fromkeys(ids, TrackRecord()), Message(
            f"Counts and history are missing. {error}", ok=False
        )
    return dict(zip(ids, records, strict=True)), None


def _chain(db: Database, lesson: Lesson) -> list[history.LoggedEvent]:
    """A mend is left out when the block before it is too old to be shown."""
    chain = history.of_lesson(db, lesson.ids, _CHAIN_LENGTH)
    first_finding = next((entry.id for entry in chain if entry.event.kind == "finding_raised"), 0)
    return [entry for entry in chain if entry.event.kind != "observation_saved" or entry.id > first_finding]
