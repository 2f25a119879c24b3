"""Standards and lessons: the list with its search, and one lesson with its history."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from pathlib import Path

from starlette.responses import Response

from timonel.dashboard.details import RuleDetails, badge_of, details_of, is_enforced, rule_details
from timonel.dashboard.findings import findings_of
from timonel.dashboard.page_request import Message, PageRequest
from timonel.dashboard.trial import sample_of, try_rule
from timonel.learning import track_record
from timonel.learning.questions import rules_in_words, what_a_team_gets
from timonel.learning.track_record import Record
from timonel.lessons.model import Lesson
from timonel.lessons.stored import read_lesson
from timonel.policy.listing import Listing
from timonel.rules.compiler import WrittenRule
from timonel.store import history
from timonel.store.database import Database
from timonel.store.events import Event
from timonel.util.errors import StoreError
from timonel.util.immutable import immutable
from timonel.util.text import fold
from timonel.vault.note import NoteStatus, NoteType

PAGE_SIZE = 50
MAX_QUERY = 500
DAYS = 30
COLUMNS = {
    "stopped": "Stopped",
    "overridden": "Overridden",
    "reminded": "Reminded",
    "repeated": "Said again",
    "last_fired": "Last fired",
}
_STORY_LENGTH = 20  # of each kind of event
_AROUND_WORDS = "\"'“”`()[],#"


@immutable
class Version:
    advice: str
    rules: list[RuleDetails]


def correction_tests(listing: Listing) -> dict[str, Callable[[Lesson], bool]]:
    """The overview counts by these and the list filters by them, so that the two agree."""
    return {
        "corrections": _is_correction,
        "enforced": lambda it: _is_correction(it) and is_enforced(it, listing),
        "repeated": lambda it: _is_correction(it) and it.repeats > 0,
    }


async def show_all(request: PageRequest) -> Response:
    listing, query = await request.listing(), request["q"].strip()[:MAX_QUERY]
    lessons = sorted(listing.all(), key=lambda lesson: lesson.title.casefold())
    records, outage = await _records(request, lessons)
    places = {path: place for place, path in enumerate(records)}
    lessons.sort(key=lambda lesson: places.get(lesson.path, len(places)))
    if query:
        lessons = _search([*lessons, *map(read_lesson, listing.library.snapshot.legacy)], query)
    if (sort := request["sort"]) in COLUMNS:
        lessons.sort(key=lambda lesson: _figure(records.get(lesson.path), sort), reverse=True)
    if test := correction_tests(listing).get(request["only"]):
        lessons = list(filter(test, lessons))
    if project := request["project"]:
        lessons = [lesson for lesson in lessons if lesson.applies_to(project)]
    status = request["status"] if request["status"] in tuple(NoteStatus) else ""
    page = request.slice_of([it for it in lessons if status in ("", it.listed_status)], PAGE_SIZE)
    only = request["only"] if test else ""
    return await request.page(
        "notes",
        page=page,
        listed=[(it, badge_of(it, listing), records.get(it.path)) for it in page.rows],
        totals=Counter(lesson.listed_status.value for lesson in lessons),
        filters={"q": query, "project": project, "status": status, "only": only, "sort": sort},
        columns=COLUMNS,
        days=DAYS,
        outage=outage,
    )


async def show(request: PageRequest) -> Response:
    """Posted to, it also tries the lesson's rule on the form's sample."""
    listing = await request.listing()
    lesson = listing.named(request["id"], request["project"])
    records, outage = await _records(request, [lesson])
    read, now = request.app.core.store.read, request.app.core.clock()
    story = [] if outage else await read(lambda db: _story(db, lesson))
    details, rule = details_of(lesson, listing), lesson.rule_at(request.number("rule"))
    is_active, holding = lesson.status is NoteStatus.ACTIVE, listing.as_it_holds(lesson)
    can_share = is_active and lesson.private and listing.is_editable(lesson) and request.app.team.joined
    return await request.page(
        "note",
        details=details,
        holding=holding,
        rules_in_words=rules_in_words,
        conflicts=listing.conflicts_of(lesson) if is_active and lesson.rules else [],
        for_team=what_a_team_gets(lesson) if can_share else "",
        record=records.get(lesson.path),
        story=story,
        versions={entry.id: _version(entry.event, lesson) for entry in story if "advice" in entry.event.data},
        findings=await read(lambda db: findings_of(db, story, now)) if story else {},
        story_length=_STORY_LENGTH,
        tried=details.rules[lesson.all_rules.index(rule)] if rule else None,
        sample=sample_of(request),
        trial=await try_rule(request, lesson, rule, rule) if "sample" in request.fields else None,
        columns=COLUMNS,
        days=DAYS,
        outage=outage,
    )


def _figure(record: Record | None, column: str) -> float:
    value = getattr(record, column) if record else -1
    return value.timestamp() if isinstance(value, datetime) else value or 0


def _version(event: Event, lesson: Lesson) -> Version:
    rules = [rule_details(0, WrittenRule(keys), lesson) for keys in event.data["rules"]]
    return Version(event.data["advice"], rules)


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
) -> tuple[dict[Path, Record], Message | None]:
    """Lessons are files, so their pages work without the database."""
    try:
        found = await track_record.records(lessons, await request.listing(), request.app.core, DAYS)
    except StoreError as error:
        return {}, Message(f"Counts and history are missing. {error}", ok=False)
    return {record.lesson.path: record for record in found}, None


def _story(db: Database, lesson: Lesson) -> list[history.LoggedEvent]:
    """A mend is left out when the block before it is too old to be shown."""
    story = history.of_lesson(db, lesson.ids, _STORY_LENGTH)
    first_finding = next((entry.id for entry in story if entry.event.kind == "finding_raised"), 0)
    return [entry for entry in story if entry.event.kind != "observation_saved" or entry.id > first_finding]
