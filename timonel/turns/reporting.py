"""What follows from a lesson that was taken in: the reply to the agent, and what the person is told."""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace

from timonel.gates.model import Reply
from timonel.learning.exchanges import FIX_CALLS, exchange_of
from timonel.learning.intake import Offered, Taken
from timonel.learning.oracle import ReportResult
from timonel.learning.questions import news_of
from timonel.learning.reports import ArgumentNames
from timonel.learning.verification import FixCheck, softened
from timonel.lessons import changes
from timonel.lessons.model import Lesson, Proposal
from timonel.policy.listing import Listing, conflict_in_words
from timonel.store import calls, notices, state
from timonel.store.conversations import Conversation
from timonel.store.database import Database, Transaction
from timonel.store.events import TIMONEL
from timonel.turns.senders import notice_task
from timonel.turns.services import Services
from timonel.util.errors import StoreError
from timonel.util.translatable import gettext, joined
from timonel.vault.note import NoteStatus, NoteType

CHANGE_WAITS = (
    "Timonel: the user's message changes a lesson, and Timonel asks them to confirm that. Do not call "
    "`remember` for it. Until they confirm, the lesson is enforced as it was."
)
_CONFLICTS_SHOWN = 3
_AFTER_THE_REPLY = 0.01  # seconds
_WATCH_SECONDS, _WATCH_EVERY = 600, 0.25
_REMINDS = "The rule reminds you from now on, and is enforced once a person approves it. Timonel asks them."
_WAITS = "The rule is enforced once a person approves it."
_IN_FORCE = "That rule is already enforced."
_NOT_KEPT = {
    Offered.DECLINED: "A person turned that rule down before.",
    Offered.OTHER_WAITS: "The rule was not saved, because another for this lesson waits for the person.",
    Offered.IN_FORCE: _IN_FORCE,
}


def as_reply(result: ReportResult, names: ArgumentNames) -> Reply:
    taken = result.taken
    reply: Reply = {"status": result.status, "id": taken and taken.lesson.id, "reason": result.reason}
    if result.rule_error:
        mend = f"The rule was not saved. Mend {names.rule} and call again."
        return reply | {"rule_error": result.rule_error, "next": mend}
    if not taken or (lesson := taken.lesson).status is NoteStatus.RETIRED:
        return reply
    if result.rule_note:
        reply["rule_note"] = (
            f"{result.rule_note} So it was saved to judge or remind. A narrower one could block."
        )
    if lesson.proposal and lesson.proposal.amends:
        return reply | {"next": "Timonel asks the user."}
    if taken.offered in _NOT_KEPT or lesson.all_rules:
        waits = _REMINDS if lesson.proposal and lesson.proposal.reminds else _WAITS
        usual = waits if lesson.waiting_rules else _IN_FORCE
        return reply | {"rule_id": lesson.id, "next": _NOT_KEPT.get(taken.offered or Offered.WAITS, usual)}
    if (taken.was_activated or taken.is_repeat) and lesson.type is NoteType.ERROR and not lesson.always:
        reply["next"] = f"If a pattern can catch this mistake, repeat this call now, adding {names.rule}."
    return reply


async def tell_person(services: Services, taken: Taken, conversation: Conversation, *, is_news: bool) -> None:
    """Leaves a notice for the turn's end, in place of any other: a correction gets one question."""
    await services.core.background.finish(notice_task(conversation.id))
    await _leave_notice(services, taken, conversation, is_news)


async def tell_person_soon(services: Services, taken: Taken, conversation: Conversation) -> None:
    """A prompt does not wait for the notice, whose rule is tried on past work and on the project's files."""

    async def tell() -> None:
        await asyncio.sleep(_AFTER_THE_REPLY)
        await _leave_notice(services, taken, conversation, is_news=True)

    if services.core.one_shot:
        await tell_person(services, taken, conversation, is_news=True)
    else:
        services.core.background.spawn(tell(), notice_task(conversation.id))


async def _leave_notice(services: Services, taken: Taken, conversation: Conversation, is_news: bool) -> None:
    lesson, text = taken.lesson, ""
    is_changed = taken.before and lesson.is_waiting and lesson.version != taken.before.version
    if is_news or is_changed or taken.is_repeat:
        text = await news_for(services, lesson, notices.PREFIX, is_repeat=taken.is_repeat)

    def post(tx: Transaction) -> None:
        if taken.absorbed:
            notices.withdraw(tx, conversation.id, taken.absorbed)
        if text:
            reader = conversation.id if conversation.host else notices.ANYONE
            notices.post(tx, reader, text, lesson.id, lesson.version)

    with suppress(StoreError):  # `status` and each day's first turn still count what is pending
        if text or taken.absorbed:
            await services.core.store.write(post)


async def news_for(services: Services, lesson: Lesson, prefix: str, *, is_repeat: bool = False) -> str:
    library, is_in_team = await services.lessons.current(), services.is_in_team
    news = await news_of(lesson, library, services.core, prefix, is_repeat=is_repeat, is_in_team=is_in_team)
    conflicts = (
        conflict_lines(lesson, await services.auditor.listing(), prefix) if lesson.waiting_rules else []
    )
    return joined("\n", [news, *conflicts])


def conflict_lines(lesson: Lesson, listing: Listing, prefix: str) -> list[str]:
    """Names each other lesson that this one conflicts with, and how to end that one."""
    found = {
        (it.blocked if it.blocker.id == lesson.id else it.blocker).short_id: it
        for it in listing.conflicts_of(lesson)[::-1]
    }
    to_end = gettext("To end the earlier one: {prefix} retire {id}")
    lines = [
        conflict_in_words(it) + " " + to_end.format(prefix=prefix, id=name) for name, it in found.items()
    ]
    return lines[:_CONFLICTS_SHOWN]


def watch_fix(services: Services, check: FixCheck | None, lesson: Lesson, conversation: Conversation) -> None:
    """While the turn goes on, makes a proposed rule milder if it would stop the agent's fix."""
    if check and any(rule.parsed and rule.parsed.action.stops for rule in lesson.waiting_rules):
        services.core.background.spawn(_watch(services, check, lesson, conversation))


async def _watch(services: Services, check: FixCheck, lesson: Lesson, conversation: Conversation) -> None:
    core, exchange, deadline, last = services.core, check.exchange, time.monotonic() + _WATCH_SECONDS, None

    def look(db: Database) -> tuple[bool, object]:
        return bool(state.OPEN_TURN.get(db, conversation.id)), calls.latest(db, conversation.id, 1)

    while lesson.proposal and len(exchange.then) < FIX_CALLS and time.monotonic() < deadline:
        is_open, newest = await core.store.read(look)
        if newest != last:
            now, last = await exchange_of(core, services.recent_work, exchange.message), newest
            exchange = replace(exchange, then=now.then)
            rules = [
                softened(rule)
                if await asyncio.to_thread(check.verifier.stopped_fix, rule, exchange)
                else rule
                for rule in lesson.waiting_rules
            ]
            if tuple(rules) != lesson.waiting_rules:
                await _offer_instead(
                    services, lesson, replace(lesson.proposal, adds=tuple(rules)), conversation
                )
                return
        if not is_open:
            return
        await asyncio.sleep(_WATCH_EVERY)


async def _offer_instead(
    services: Services, lesson: Lesson, milder: Proposal, conversation: Conversation
) -> None:
    async with services.lessons.writing(conversation.id) as writer:
        if not (before := writer.library.get(lesson.id)) or before.version != lesson.version:
            return  # the person has decided meanwhile
        after = await writer.save(
            before, changes.offer(before, milder), TIMONEL, "it would have stopped the fix"
        )
    await tell_person(services, Taken(after, before), conversation, is_news=True)
