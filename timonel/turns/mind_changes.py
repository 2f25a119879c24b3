"""Hears, with no model, that a person takes a lesson back, makes an exception to it, or limits the task.

It only offers. A lasting change waits as a proposal, and one for a task is a command to type.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from timonel.hosts.events import Decision, HookEvent
from timonel.language.corrections import find_correction
from timonel.language.mind_changes import Heard
from timonel.language.stance import words_of
from timonel.learning import quotes
from timonel.learning.allowing import allowance_for
from timonel.learning.drafting import draft_from_words
from timonel.learning.intake import Origin, Submission, take
from timonel.learning.questions import told
from timonel.lessons.model import Lesson, Proposal, ProposalKind
from timonel.policy.exceptions import narrowed
from timonel.policy.listing import Listing
from timonel.rules.amending import catches
from timonel.rules.compiler import WrittenRule
from timonel.rules.matchers.base import About
from timonel.rules.rule import RuleAction
from timonel.store import findings, shown
from timonel.store.conversations import Conversation
from timonel.store.database import Database
from timonel.store.events import TIMONEL
from timonel.turns.callers import caller
from timonel.turns.reporting import CHANGE_WAITS, tell_person
from timonel.turns.senders import command_prefix
from timonel.turns.services import Services
from timonel.util.errors import StoreError
from timonel.util.immutable import immutable
from timonel.util.translatable import gettext, joined

_OFFERED = 3
_TO_RETIRE = gettext('Timonel: to retire "{lesson}" for yourself: {prefix} retire {id}')
_TO_PAUSE = gettext(
    'Timonel: that goes against "{lesson}". To allow it in this conversation: {prefix} pause {id} 1d'
)


@immutable
class _Change:
    lesson: Lesson
    proposal: Proposal


async def hear_change(services: Services, event: HookEvent, heard: Heard) -> tuple[Decision, bool]:
    """Returns the offers, and whether they account for any correction that the message seems to hold."""
    message, prefix = quotes.as_kept(event.typed), command_prefix(event)
    conversation, project = await caller(services.core, event.session_id, folder=event.folder)
    listing = await services.auditor.listing()
    with_rules = [*listing.library.audited, *listing.read_only]

    def in_force(lessons: Iterable[Lesson]) -> list[Lesson]:
        applying = {it.path: it for it in lessons if it.applies_to(project.name)}.values()
        return [listing.as_it_holds(it) for it in applying if listing.status(it, project.name).is_in_force]

    offers = [] if not heard.only else [_to_limit(heard.only, prefix)]
    changes: list[_Change] = []
    if heard.retired is not None:
        if heard.retired:
            alike = listing.library.of_all(await services.vault().notes_like(message, project.name))
            meant = _named(heard.retired, in_force([*alike, *with_rules]))
        else:
            met = await _just_met(services, event)
            meant = in_force(filter(None, (listing.get(name, project.name) for name in met)))
        if len(meant) == 1 and not heard.is_for_task and listing.is_own(meant[0]):
            changes.append(_Change(meant[0], Proposal(ProposalKind.RETIRE, TIMONEL, quote=message)))
        else:
            offers += [
                told(it, prefix, _TO_PAUSE if heard.is_for_task else _TO_RETIRE) for it in meant[:_OFFERED]
            ]
    against = [
        it
        for it in in_force(with_rules if heard.permitted else ())
        if any(_stops(rule, text) for rule in it.rules for text in heard.permitted)
    ]
    for lesson in against[:_OFFERED]:
        if proposal := not heard.is_for_task and _narrowing(lesson, heard.permitted, message, listing):
            changes.append(_Change(lesson, proposal))
        else:
            offers.append(told(lesson, prefix, _TO_PAUSE))
    for change in changes:
        await _propose(services, change, message, conversation)
    is_whole = bool(changes or offers) and not _says_more(heard.rest, against)
    return Decision(context=CHANGE_WAITS if changes else "", notice=joined("\n", offers)), is_whole


def _to_limit(files: Sequence[str], prefix: str) -> str:
    offer = gettext(
        "Timonel can hold the agent to those files in this conversation. For that: {prefix} only {files}"
    )
    return offer.format(prefix=prefix, files=" ".join(files))


def _named(stems: frozenset[str], lessons: Sequence[Lesson]) -> list[Lesson]:
    """Returns the lessons that have all those words. One whose title has them comes before any other."""

    def in_title(lesson: Lesson) -> bool:
        return stems <= set(words_of(f"{lesson.id} {lesson.title}"))

    def anywhere(lesson: Lesson) -> bool:
        texts = (lesson.id, lesson.title, lesson.advice, *(text for it in lesson.rules for text in it.texts))
        return stems <= {stem for text in texts for stem in words_of(text)}

    return [*filter(in_title, lessons)] or [*filter(anywhere, lessons)]


async def _just_met(services: Services, event: HookEvent) -> list[str]:
    """For "forget that rule": the one that last stopped a call, or else the last that was shown."""

    def read(db: Database) -> list[str]:
        seen = [each.lesson_id for each in shown.latest(db, event.session_id)[:1]]
        return findings.last_lessons(db, event.session_id, 1) or seen

    with suppress(StoreError):  # the turn's start has reported it
        return await services.core.store.read(read)
    return []


def _stops(rule: WrittenRule, text: str) -> bool:
    """A rule with conditions, or one that asks, expects the person to allow some calls."""
    parsed = rule.parsed
    if not parsed or parsed.conditions or parsed.action is not RuleAction.BLOCK:
        return False
    if parsed.matcher.about in (About.COMMAND, About.LINE):
        return catches(rule, text) or (parsed.matcher.about is About.LINE and catches(rule, f"{text}(a).b"))
    is_a_name = " " not in text and any(mark in text for mark in "./_")
    return is_a_name and parsed.matcher.about is not About.STOP and catches(rule, text)


def _narrowing(lesson: Lesson, permitted: Sequence[str], message: str, listing: Listing) -> Proposal | None:
    if lesson.is_about_secrets or not listing.is_own(lesson):
        return None
    found = (allowance_for(rule, text) for rule in lesson.rules for text in permitted if _stops(rule, text))
    allowances = [*filter(None, found)]
    changed = {rule: new for rule in lesson.rules if (new := narrowed(rule, *allowances)) != rule}
    return (
        Proposal(author=TIMONEL, drops=(*changed,), adds=(*changed.values(),), quote=message)
        if changed
        else None
    )


def _says_more(rest: str, excepted: Sequence[Lesson]) -> bool:
    """Whether the rest of the message is a correction, and one that those lessons do not already enforce."""
    if not (correction := find_correction(rest)):
        return False
    draft, rules = draft_from_words(correction.words, ()), (it for each in excepted for it in each.rules)
    return not (draft and any(catches(rule, draft.rule.keys["bad"][0]) for rule in rules))


async def _propose(services: Services, change: _Change, message: str, conversation: Conversation) -> None:
    lesson = change.lesson
    async with services.lessons.writing(conversation.id) as writer:
        taken = await take(
            writer, Submission(Origin.NOTICED, lesson, TIMONEL, offer=change.proposal, known=lesson)
        )
    if taken:
        await tell_person(services, taken, conversation, is_news=True)
        with suppress(StoreError):
            await services.core.store.write(
                lambda tx: quotes.note_counted(tx, conversation.id, lesson.id, message)
            )
