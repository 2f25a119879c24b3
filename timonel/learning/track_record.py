"""What each lesson has done, and the one change that its record suggests. Nothing here changes a lesson."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, timedelta
from enum import StrEnum
from functools import cache
from itertools import islice
from pathlib import Path

from timonel.core import Core
from timonel.learning import allowing
from timonel.learning.previews import project_of
from timonel.learning.questions import rules_in_words
from timonel.learning.review import Person, Review
from timonel.lessons.model import Lesson, Proposal
from timonel.policy.listing import Listing
from timonel.rules import phrases
from timonel.rules.compiler import WrittenRule
from timonel.rules.globs import GlobSet, Scope
from timonel.rules.matchers.files import FileMatcher
from timonel.rules.rule import RuleAction
from timonel.settings.checkouts import git_root
from timonel.store import findings, history, notices
from timonel.store.database import Database, Transaction
from timonel.store.findings import OVERRIDING, Filter, Outcome, StoredFinding
from timonel.util.errors import TimonelError
from timonel.util.immutable import immutable
from timonel.util.translatable import gettext, joined, ngettext
from timonel.vault.note import NoteStatus
from timonel.working_tree.files import is_generated, walk
from timonel.working_tree.git import Git, GitError
from timonel.working_tree.revisions import files_at

_MEMORY_WRITES = 200

IN_A_ROW = 3
_LOOKED_AT = 100  # of a lesson's latest findings
_MAX_IGNORED = 2000  # of the files in folders that git ignores
_MILD = (RuleAction.WARN, RuleAction.REMIND)
_RETIRES = gettext("It would no longer be recalled or enforced.")


class Step(StrEnum):
    NARROW = "narrow"
    STRENGTHEN = "strengthen"
    RETIRE = "retire"


@immutable
class Advice:
    step: Step
    reason: str
    effect: str  # what a yes does
    overridden: Sequence[StoredFinding] = ()  # the calls that narrowing lets through
    change: Proposal | None = None  # what strengthening does, unless it approves the rule that waits


@immutable
class Record:
    lesson: Lesson
    stopped: int
    overridden: int
    reminded: int
    repeated: int
    last_fired: datetime | None  # on any day
    advice: Advice | None

    @property
    def total(self) -> int:
        return self.stopped + self.overridden + self.reminded + self.repeated


async def records(lessons: Iterable[Lesson], listing: Listing, core: Core, days: int) -> list[Record]:
    """Returns the records of those that are active, over the last days. The most useful comes first."""
    active = [it for it in lessons if listing.as_it_holds(it).status is NoteStatus.ACTIVE]
    since, ids = core.clock().date() - timedelta(days=days - 1), [it.ids for it in active]

    def read(db: Database) -> list[tuple[Record, list[StoredFinding]]]:
        repeats = Counter[str]()
        for row in history.counts(db, since, "note_repeated"):
            repeats[row.subject] += row.total
        rows = zip(
            active, findings.track_records(db, ids, since), findings.track_records(db, ids), strict=True
        )
        return [
            (
                Record(
                    it,
                    now.stopped,
                    now.overridden,
                    now.reminded,
                    _repeated(it, repeats, since),
                    ever.last_fired,
                    None,
                ),
                _overridden_in_a_row(db, it.ids) if ever.overridden >= IN_A_ROW else [],
            )
            for it, now, ever in rows
        ]

    def advised(found: list[tuple[Record, list[StoredFinding]]]) -> list[Record]:
        files = cache(lambda folder: _files_in(folder, core))
        return [
            replace(
                record,
                advice=_narrowing(record.lesson, streak, listing)
                or _retiring(record.lesson, core, files)
                or _strengthening(record, listing),
            )
            for record, streak in found
        ]

    found = await asyncio.to_thread(advised, await core.store.read(read))
    return sorted(found, key=lambda it: (-it.stopped - it.reminded, -it.total, it.lesson.id))


async def follow(record: Record, listing: Listing, review: Review, person: Person) -> None:
    """Takes the advice, for the version of the lesson that was shown."""
    lesson, advice = record.lesson, record.advice
    assert advice
    if advice.step is Step.NARROW:
        await allowing.allow(advice.overridden, listing, review, person)
    elif advice.step is Step.RETIRE and not listing.is_own(lesson):
        await review.retire_for_self(listing.exception_key(lesson), person)
    elif advice.step is Step.RETIRE:
        await review.retire(lesson.id, person, version=lesson.version)
    elif advice.change:
        await review.edit(lesson.id, person, advice.change, version=lesson.version)
    else:
        await review.approve(lesson.id, person, version=lesson.version)


def in_words(record: Record) -> str:
    counts = [
        (record.stopped, ngettext("stopped {number} call", "stopped {number} calls", record.stopped)),
        (record.reminded, ngettext("reminded {number} time", "reminded {number} times", record.reminded)),
        (
            record.overridden,
            ngettext("overridden {number} time", "overridden {number} times", record.overridden),
        ),
        (record.repeated, ngettext("said again {number} time", "said again {number} times", record.repeated)),
    ]
    day = record.last_fired and record.last_fired.astimezone().date()
    last = gettext("last fired on {day}", day=day) if day else gettext("never fired")
    return joined(", ", [*(text for number, text in counts if number), last])


def news_of_overrides(tx: Transaction, session_id: str, prefix: str) -> list[str]:
    """Tells of each rule that the conversation has just overridden a third time running, once a version."""
    today = findings.latest(tx.db, Filter(tx.now.date(), outcomes=OVERRIDING), _LOOKED_AT)
    latest = {
        each.lesson: each for each in reversed(today) if each.session_id == session_id and each.rule_version
    }
    said = gettext(
        'Timonel: you have overridden "{title}" {number} times running. To let such calls through for good: '
        "{prefix} allow {block}. To end the lesson: {prefix} retire {id}"
    )
    return [
        said.format(title=each.title, number=IN_A_ROW, prefix=prefix, block=each.pass_id, id=name)
        for name, each in latest.items()
        if _overridden_in_a_row(tx.db, [name])
        and notices.is_news(tx, notices.ANYONE, f"overridden {name}", each.rule_version)
    ]


def _overridden_in_a_row(db: Database, ids: Sequence[str]) -> list[StoredFinding]:
    """Returns the findings of the lesson's last few calls if the person overrode them all, or else none."""
    streak: list[StoredFinding] = []
    for each in findings.latest(db, Filter(lessons=ids, without_repeats=True), _LOOKED_AT):
        if each.outcome in OVERRIDING:
            streak.append(each)
            continue
        is_earlier_try = streak and each.outcome is Outcome.STOPPED and each.pass_id == streak[-1].pass_id
        if not is_earlier_try:
            break
    return streak if len({each.run_id for each in streak}) >= IN_A_ROW else []


def _repeated(lesson: Lesson, repeats: Counter[str], since: date) -> int:
    is_recent = lesson.date and lesson.date >= since
    return lesson.repeats if is_recent else sum(repeats[name] for name in lesson.ids)


def _narrowing(lesson: Lesson, streak: Sequence[StoredFinding], listing: Listing) -> Advice | None:
    """Where no exception would let those calls through, the rule itself is what the person overrides."""
    holding = listing.as_it_holds(lesson)
    if not streak or streak[0].rule_version not in [rule.version for rule in holding.rules]:
        return None
    current = [each for each in streak if each.rule_version == streak[0].rule_version]
    reason = gettext("You overrode it the last {number} times.", number=len({it.run_id for it in streak}))
    with suppress(TimonelError):
        rules = (it for it in allowing.narrowing(holding, current)[1] if it not in holding.all_rules)
        return Advice(Step.NARROW, reason, gettext("After: {lesson}", lesson=rules_in_words(rules)), current)
    is_kept = lesson.is_about_secrets or streak[0].action == RuleAction.ASK  # asking is what it is for
    return None if is_kept else Advice(Step.RETIRE, reason, _RETIRES)


def _strengthening(record: Record, listing: Listing) -> Advice | None:
    lesson = record.lesson
    if not record.repeated or not listing.is_own(lesson):
        return None
    mild = tuple(rule for rule in lesson.rules if rule.parsed and rule.parsed.action in _MILD)
    reason = ngettext(
        "You have had to say it again.", "You have had to say it {number} more times.", record.repeated
    )
    if lesson.waiting_rules and not lesson.rules:
        rules, change = lesson.waiting_rules, None
    elif mild:
        rules = tuple(rule.with_keys(action=RuleAction.BLOCK.value) for rule in mild)
        change = Proposal(drops=mild, adds=rules)
    elif lesson.rules or lesson.always:
        return None
    else:
        effect = gettext("The agent would be sent it in every context.")
        return Advice(Step.STRENGTHEN, reason, effect, change=Proposal(always=True))
    return Advice(
        Step.STRENGTHEN, reason, gettext("After: {lesson}", lesson=rules_in_words(rules)), change=change
    )


def _retiring(lesson: Lesson, core: Core, files_in: Callable[[Path], list[Path] | None]) -> Advice | None:
    """Advises retiring a project's lesson that is only about files that the project no longer has."""
    globs = [_places_of(rule) for rule in lesson.rules] or [lesson.paths]
    named = [glob for each in globs for glob in each if not glob.startswith("!")]
    if not all(globs) or len(lesson.projects) != 1 or any(it.startswith(("*", "~")) for it in named):
        return None
    if not (folder := project_of(lesson, core).folder) or (files := files_in(folder)) is None:
        return None
    # The listing leaves out most of a large ignored folder.
    files = [*files, *(path for glob in named if (path := folder / glob.strip("/")).exists())]
    matching, scope = GlobSet({"": named}), Scope((folder,))
    if any(matching.taking([path], scope, is_folder=path.is_dir()) for path in files):
        return None
    return Advice(
        Step.RETIRE, gettext("No file matches {globs} any more.", globs=phrases.any_of(named)), _RETIRES
    )


def _places_of(rule: WrittenRule) -> Sequence[str]:
    """A rule against creating a file is doing its job while there is none."""
    matcher = rule.parsed and rule.parsed.matcher
    return matcher.globs if isinstance(matcher, FileMatcher) and "create" not in matcher.changes else ()


def _files_in(folder: Path, core: Core) -> list[Path] | None:
    """With those that git ignores, since a rule often guards `.env` or `dist/`."""
    if not folder.is_dir():
        return None
    try:
        files, top = list(files_at(folder, core.env)), git_root(folder)
        names = Git(top, top, core.env).ignored() if top else []
    except GitError:
        return None
    ignored = [path for name in names if top and (path := top / name).is_relative_to(folder)]
    inside = (path / name for path in ignored if not is_generated(path.name) for name in walk(path))
    return [*files, *ignored, *islice(inside, _MAX_IGNORED)]


async def memory_writes(core: Core, days: int) -> list[history.LoggedEvent]:
    """What the agent has lately written in its own memory and skills, newest first."""
    since = core.clock() - timedelta(days=days)
    logged = await core.store.read(lambda db: history.latest(db, _MEMORY_WRITES, kind="memory_written"))
    return [it for it in reversed(logged) if it.at >= since and it.event.cause]
