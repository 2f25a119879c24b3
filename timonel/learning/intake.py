"""The one way in for a lesson, whoever brings it. Nothing is activated on the agent's own word.

A door says what it has as a `Submission`. `take` finds the lesson that already says it, or makes a new one,
lets a witness activate the text, leaves any unapproved rule waiting, and writes the result once.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from enum import Enum, auto
from pathlib import Path
from typing import Any

from timonel.language.stance import stance_of, words_of
from timonel.learning import known_lessons
from timonel.lessons import changes
from timonel.lessons.files import Writer
from timonel.lessons.library import Library
from timonel.lessons.model import (
    MAX_SHORT_ID,
    READER,
    Lesson,
    Proposal,
    ProposalKind,
    Witness,
    WitnessKind,
    title_of,
)
from timonel.policy.exceptions import is_own
from timonel.policy.listing import conflicts_between
from timonel.rules.amending import stops_every_good_example, with_examples_of
from timonel.rules.compiler import WrittenRule
from timonel.rules.matchers.answer import AnswerMatcher
from timonel.rules.matchers.tool import ToolMatcher
from timonel.settings.projects import GENERAL, Project
from timonel.store.events import TIMONEL
from timonel.util.errors import TimonelError
from timonel.util.immutable import immutable
from timonel.util.scrub import holds_secret, line_with_secret, scrub
from timonel.util.text import fold, one_line, printable
from timonel.util.translatable import gettext
from timonel.vault.note import NoteStatus, NoteType
from timonel.vault.note_text import file_stem

MAX_TEXT = 10_000
_KEPT_IN_NAMES = ("not", "never", "dont", "nunca", "nao", "use")
_SOURCES = {NoteType.ERROR: "chairman_corrigiu", NoteType.SUCCESS: "chairman_aprovou"}


class Origin(Enum):
    WRITTEN = auto()  # by a person, rule and all: the terminal, the dashboard, `timonel never`
    STATED = auto()  # by a person, in words: `timonel correct`
    NOTICED = auto()  # by Timonel, in what a person typed
    READ = auto()  # by the person's model, in what they typed
    PAST = auto()  # the same, in a past conversation
    REPORTED = auto()  # by the agent: `remember`, `reportar_resultado`
    IMPORTED = auto()  # from an instruction file


@immutable
class Submission:
    origin: Origin
    lesson: Lesson  # as `new_lesson` makes it. Only a WRITTEN one has rules of its own
    actor: str
    witness: Witness | None = None  # who vouches for the text. With none, it is pending
    offer: Proposal | None = None  # a rule that nobody has approved
    name: str = ""  # for its file, in place of the title
    may_be_new: bool = True  # false for words that count only if they repeat a lesson
    counted: Sequence[str] = ()  # the lessons that the person's message has already been counted for
    known: Lesson | None = None  # the lesson that it is about, if the door knows that


class Offered(Enum):
    """What became of a submission's offer."""

    WAITS = auto()  # and the person has something new to decide
    WAITED = auto()  # already
    IN_FORCE = auto()
    DECLINED = auto()  # a person turned it down before
    OTHER_WAITS = auto()  # the person's own correction brought another, which comes first


@immutable
class Taken:
    lesson: Lesson
    before: Lesson | None  # None if the lesson is new
    offered: Offered | None = None
    is_repeat: bool = False  # the person had to say it again, so the lesson did not prevent the mistake
    absorbed: str = ""  # the id of a lesson that Timonel had written for the same words, and has deleted

    @property
    def was_activated(self) -> bool:
        return self.lesson.status is NoteStatus.ACTIVE and not _is_active(self.before)


def new_lesson(text: str, project: str | None = None, title: str = "", **fields: Any) -> Lesson:
    """A pending lesson that has no file yet. It is private unless `fields` say otherwise."""
    kind = fields.get("type", NoteType.ERROR)
    usual = {
        "type": kind,
        "source": _SOURCES.get(kind, ""),
        "projects": (project,) if project else (),
        "private": True,
        "proposal": Proposal(ProposalKind.CREATE, fields.get("author", "")),
    }
    title = one_line(title, 200) or title_of(text[:MAX_TEXT])
    return Lesson("", Path(), title=title, body=text, status=NoteStatus.PENDING, **usual | fields)


def short_name(text: str) -> str:
    """A file name that is short enough to type, from the first words that say something."""
    words = [
        word
        for word in file_stem(re.sub("['’]", "", text)).split("-")
        if word in _KEPT_IN_NAMES or words_of(word)
    ]
    room = MAX_SHORT_ID - len("-99")
    return next((name for n in range(len(words), 0, -1) if len(name := "-".join(words[:n])) <= room), text)


def scope_of(project: str) -> str | None:
    """What a person says outside any project is for all of them."""
    return None if project == GENERAL else project


async def take(writer: Writer, submission: Submission) -> Taken | None:
    """None if the submission may not be new, is out of date, or says again what a person has retired."""
    submission = _as_waiting_change(writer.library, _as_replacement(writer, _admitted(submission)))
    known = submission.known and writer.library.get(submission.known.id)
    if (asked := submission.known) and (not known or (known.body, known.rules) != (asked.body, asked.rules)):
        return None  # it changed while a model was looking at it
    before = known or await _lesson_that_says_it(writer, submission)
    if submission.origin in (Origin.NOTICED, Origin.READ) and (
        before.status is NoteStatus.RETIRED if before else not submission.may_be_new
    ):
        return None
    if submission.origin is Origin.PAST and before:  # the lesson may be newer than the words, so it stays
        return None if submission.offer and submission.offer.amends else Taken(before, before)
    lesson, is_repeat = _joined(before, submission) if before else (_activated(submission), False)
    lesson, offered = _with_offer(lesson, submission.offer)
    if before:
        lesson = await writer.save(before, lesson, submission.actor)
    else:
        if (project := await writer.chat_project()) and _is_beside(lesson, project):
            lesson = replace(lesson, projects=())
        lesson = await writer.create(lesson, submission.name, submission.actor)
    twin = _noticed_twin(writer.library, submission, lesson)
    if twin:
        writer.delete(twin, TIMONEL, f"joined with {lesson.id}", NoteStatus.RETIRED)
    return Taken(lesson, before, offered, is_repeat, twin.id if twin else "")


def amendment(known: Lesson, offer: Proposal, text: str, *, retires: bool = False) -> Proposal:
    """The offer as a change to a known lesson, whose text and rules it replaces."""
    if retires:
        return Proposal(ProposalKind.RETIRE, offer.author, quote=offer.quote)
    if known_lessons.wording(text) != known_lessons.wording(known.advice):
        offer = replace(offer, title=title_of(text), body=text)
    is_same = len(offer.adds) == len(known.rules) and all(map(WrittenRule.acts_like, offer.adds, known.rules))
    if known.status is NoteStatus.PENDING:
        return replace(offer, adds=offer.adds or known.rules)
    if is_same or not offer.adds:
        return replace(offer, adds=())
    return replace(offer, drops=known.rules, adds=with_examples_of(known.rules, offer.adds))


def awaits_witness(lesson: Lesson) -> bool:
    """Whether a quote or a check could activate it. What a person set aside waits for a person."""
    by_a_check = lesson.retired_by and lesson.retired_by.kind == WitnessKind.CHECK
    is_reported = bool(lesson.author) and not (lesson.witness or lesson.replaces)
    return is_reported and (lesson.status is NoteStatus.PENDING or bool(by_a_check))


def was_only_noticed(lesson: Lesson) -> bool:
    return lesson.author in (TIMONEL, READER) and awaits_witness(lesson)


def refuse_secrets(lesson: Lesson, before: Lesson | None = None) -> None:
    """What a person wrote is saved as it is, or not at all. What was in the lesson `before` may stay."""
    old_lines, old_values = _texts_of(before) if before else ([], [])
    lines, values = _texts_of(lesson)
    new_text = "\n".join(line for line in lines if line not in old_lines)
    found = [new_text] if holds_secret(new_text) else []
    # A rule against secrets needs examples of them, and plainly fake ones will do.
    found += [value for value in values if value not in old_values and line_with_secret(value)]
    if found:
        masked = (line for line in scrub(found[0]).splitlines() if line not in found[0].splitlines())
        raise TimonelError(
            gettext(
                'Nothing was saved, because this seems to hold a secret: "{text}". Take it out '
                "and try again. If it is no secret, write it into the note's file with an editor.",
                text=one_line(next(masked, ""), 120),
            )
        )


def _admitted(submission: Submission) -> Submission:
    """An agent's report and an instruction file were masked as they were read. A person's text is not."""
    lesson = submission.lesson
    if submission.origin not in (Origin.WRITTEN, Origin.STATED):
        return submission
    if not (lesson.body.strip() or lesson.title != title_of("")) or len(lesson.body) > MAX_TEXT:
        limits = gettext("A lesson has 1 to {limit} characters. Say what to do next time.")
        raise TimonelError(limits.format(limit=format(MAX_TEXT, ",")))
    lesson = replace(lesson, body=printable(lesson.body).strip())
    refuse_secrets(lesson)
    for rule in lesson.rules:
        rule.checked()
    return replace(submission, lesson=lesson)


def _as_replacement(writer: Writer, submission: Submission) -> Submission:
    """The person's words that contradict a lesson of their own are a change to it, and no second lesson."""
    new, offer, witness = submission.lesson, submission.offer, submission.witness
    quote = new.body if submission.origin is Origin.STATED else (witness and witness.quote) or new.quote
    if submission.known or not (offer and offer.adds and quote) or not submission.may_be_new:
        return submission
    project = next(iter(new.projects), GENERAL)
    own = (it for it in writer.library.audited if is_own(it, is_in_team=writer.is_in_team))
    in_force = [it for it in own if _is_active(it) and it.applies_to(project)]
    if not (known := _contradicted(replace(new, rules=offer.adds), in_force)):
        return submission
    # Timonel's own draft has a text that is not in the person's words, and that a team may come to read.
    text = offer.adds[0].fix if offer.author == TIMONEL else new.advice
    change = amendment(known, replace(offer, reminds=False, quote=quote), text)
    return replace(submission, known=known, witness=None, offer=change)


def _as_waiting_change(library: Library, submission: Submission) -> Submission:
    """A model's account of words that already wait as a change to a lesson is no second lesson."""
    stems = set(words_of(submission.lesson.advice))
    for lesson in () if submission.known else filter(None, map(library.get, submission.counted)):
        if lesson.is_amended and stems.intersection(words_of(f"{lesson.title} {lesson.advice}")):
            return replace(submission, known=lesson, witness=None, offer=lesson.proposal)
    return submission


def _contradicted(new: Lesson, lessons: Sequence[Lesson]) -> Lesson | None:
    """Returns the lesson that could not be followed beside the new one. One good example of several can."""
    stopping = (it.blocker for it in conflicts_between(lessons, [new]) if it.is_fix)
    stopped = (
        it.blocked
        for it in conflicts_between([new], lessons)
        if it.is_fix or stops_every_good_example(new.rules, it.blocked.rules)
    )
    return next(stopped, None) or next(stopping, None)


async def _lesson_that_says_it(writer: Writer, submission: Submission) -> Lesson | None:
    library = writer.library
    lesson, project = submission.lesson, next(iter(submission.lesson.projects), GENERAL)
    match submission.origin:
        case Origin.WRITTEN:
            return known_lessons.identical(library, _activated(submission))
        case Origin.STATED:
            return await known_lessons.saying_all_of(writer, project, lesson.body)
        case Origin.NOTICED:
            return await known_lessons.repeated(writer, project, lesson.body)
        case Origin.READ | Origin.PAST:
            of_message = filter(None, map(library.get, submission.counted))
            others = (it for it in of_message if it.author != READER)  # it may find several in one message
            reported = (it for it in others if _is_from_a_file(it) or known_lessons.agree(lesson, it))
            repeated = await known_lessons.repeated(writer, project, lesson.body, lesson.quote)
            return repeated or next(reported, None)
        case Origin.REPORTED:
            return await _lesson_of_report(writer, submission, project)
        case Origin.IMPORTED:  # an import compares all its passages at once, before it writes any
            return None


async def _lesson_of_report(writer: Writer, submission: Submission, project: str) -> Lesson | None:
    """The model words a lesson its own way, so the message that it quotes also shows which it means."""
    lesson, quote = submission.lesson, submission.witness.quote if submission.witness else ""
    counted = () if lesson.type is NoteType.SUCCESS else submission.counted
    of_message = [*filter(None, map(writer.library.get, counted))]
    repeats = (it for it in of_message if quote and it.repeats and known_lessons.agree(lesson, it))
    return (
        await known_lessons.repeated(writer, project, lesson.advice, quote, lesson.type)
        or next((it for it in of_message if _is_noticed_as(it, lesson)), None)
        or next(repeats, None)
    )


def _is_beside(lesson: Lesson, project: Project) -> bool:
    """A chat's open project is often just its last subject. Only files and commands belong to a folder."""
    words = fold(f"{lesson.quote} {lesson.advice}")
    if lesson.projects != (project.name,) or lesson.type is not NoteType.ERROR or fold(project.name) in words:
        return False
    kinds = {rule.kind for rule in lesson.rules}
    return not project.folder or (kinds <= {AnswerMatcher, ToolMatcher} if kinds else lesson.always)


def _activated(submission: Submission) -> Lesson:
    lesson, witness = submission.lesson, submission.witness
    if witness and submission.origin is Origin.WRITTEN:
        return changes.approve(lesson, witness)
    return changes.vouch(lesson, witness) if witness else lesson


def _joined(known: Lesson, submission: Submission) -> tuple[Lesson, bool]:
    """The known lesson once it has been said again, and whether the person had to repeat themselves."""
    new, witness, origin = submission.lesson, submission.witness, submission.origin
    if origin in (Origin.WRITTEN, Origin.IMPORTED) or (submission.offer and submission.offer.amends):
        return known, False
    if origin is Origin.READ and known.id in submission.counted:
        return known, False
    is_first_word = was_only_noticed(known) or bool(witness and awaits_witness(known))
    is_counted = origin is Origin.REPORTED and (known.id in submission.counted or is_first_word)
    lesson = known if is_counted else changes.count_repeat(known)
    if origin is not Origin.REPORTED:
        return lesson, _is_active(lesson)
    if witness and awaits_witness(known):
        # What was witnessed is this report, so its account takes the place of the earlier one.
        account = {
            name: getattr(new, name) for name in ("title", "body", "source", "author", "claimed_evidence")
        }
        extras = {name: getattr(new, name) or getattr(known, name) for name in ("areas", "tags", "always")}
        if known.author == READER:  # nobody has approved its guess
            extras["always"] = new.always
        repeats = known.repeats if was_only_noticed(known) else 0  # an agent's guess is no correction
        return changes.vouch(replace(lesson, quote="", repeats=repeats, **account, **extras), witness), False
    is_quoted = bool(witness and witness.quote)
    lesson = replace(lesson, always=True) if new.always and is_quoted else lesson
    return lesson, is_quoted and lesson.status is not NoteStatus.PENDING and lesson.repeats > 0


def _with_offer(lesson: Lesson, offer: Proposal | None) -> tuple[Lesson, Offered | None]:
    """Timonel's own draft is offered only to a lesson with no rule. A model's takes its place."""
    if not offer or (offer.author == TIMONEL and lesson.all_rules and not offer.amends):
        return lesson, None
    rules, waiting = offer.adds, lesson.proposal if lesson.waiting_rules else None
    if offer.author == READER and _is_from_a_file(lesson):  # which does nothing until a yes
        if lesson.rules:
            return lesson, Offered.OTHER_WAITS
        offer = replace(offer, reminds=False)
    if offer.amends:  # the person's latest word on the lesson
        is_possible = _is_active(lesson) or offer.kind is not ProposalKind.RETIRE
        return (changes.offer(lesson, offer), Offered.WAITS) if is_possible else (lesson, None)
    if lesson.status is NoteStatus.RETIRED or _are_among(rules, lesson.declined):
        return lesson, Offered.DECLINED
    if _is_active(lesson) and _are_among(rules, lesson.rules):
        return lesson, Offered.IN_FORCE
    if was_only_noticed(lesson) and offer.author not in (TIMONEL, READER) and not offer.reminds:
        return lesson, None  # it goes with the agent's account, which the person's words did not bear out
    if waiting and _are_among(rules, lesson.waiting_rules) and waiting.reminds >= offer.reminds:
        has_better_fix = waiting.author == TIMONEL and any(it.fix and it not in waiting.adds for it in rules)
        if not (has_better_fix and offer.reminds == waiting.reminds):
            return lesson, Offered.WAITED
    if lesson.is_amended or (
        waiting and (waiting.reminds > offer.reminds or lesson.replaces or not waiting.author)
    ):
        return lesson, Offered.OTHER_WAITS
    return changes.offer(lesson, offer), Offered.WAITS


def _noticed_twin(library: Library, submission: Submission, lesson: Lesson) -> Lesson | None:
    """Returns the lesson that Timonel made of the same message, if that has turned out to be a copy."""
    of_message = filter(None, map(library.get, submission.counted))
    twins = (it for it in of_message if _is_noticed_as(it, submission.lesson) and it.id != lesson.id)
    if submission.lesson.type is NoteType.SUCCESS:
        return next(filter(_is_only_praise, twins), None)
    witness, offer = submission.witness, submission.offer
    is_quoted = (witness and witness.quote) or (offer and offer.amends and offer.quote)
    return next(twins, None) if is_quoted else None


def _is_noticed_as(noticed: Lesson, reported: Lesson) -> bool:
    """The phrases find one lesson in a message, so it is the reported one. The reader may find several."""
    return was_only_noticed(noticed) and (noticed.author != READER or known_lessons.agree(noticed, reported))


def _is_only_praise(noticed: Lesson) -> bool:
    """Whether it says nothing without the success that it points at, as in "always do it this way"."""
    stance = stance_of(noticed.body)
    return len(stance.words) < 2 and not (stance.unwanted or noticed.all_rules)


def _is_from_a_file(lesson: Lesson) -> bool:
    """Whether it waits as the rule that the agent wrote down at the person's word."""
    return lesson.imported is not None and lesson.author == TIMONEL and was_only_noticed(lesson)


def _is_active(lesson: Lesson | None) -> bool:
    return lesson is not None and lesson.status is NoteStatus.ACTIVE


def _are_among(rules: Sequence[WrittenRule], others: Sequence[WrittenRule]) -> bool:
    return all(any(map(rule.matches_like, others)) for rule in rules)


def _texts_of(lesson: Lesson) -> tuple[list[str], list[str]]:
    """The lines of its own text, and the values in its rules."""
    lines = "\n".join((lesson.title, *lesson.tags, *lesson.projects, lesson.body)).splitlines()
    return lines, [text for rule in lesson.all_rules for text in rule.texts]
