"""Changing one's mind in a conversation: `allow`, `retire` and `undo`."""

from collections.abc import Sequence

from timonel.guard import protection
from timonel.hosts.events import HookEvent
from timonel.learning import allowing
from timonel.learning.questions import TO_UNDO_LAST, rules_in_words, told
from timonel.lessons.model import Lesson
from timonel.policy.policies import TASK_SCOPE
from timonel.store import decisions, findings, state, tickets, waivers
from timonel.store.database import Database, Transaction
from timonel.store.findings import StoredFinding
from timonel.store.shown import Occasion
from timonel.turns import task_scope
from timonel.turns.lesson_commands import FOR_YOU_ALONE, RETIRED, Scene, retire_for_self
from timonel.turns.passes import conversation_meant
from timonel.turns.senders import command_prefix
from timonel.turns.services import Services
from timonel.util.errors import TimonelError
from timonel.util.translatable import gettext, joined
from timonel.vault.note import NoteStatus

_NOTHING_STOPPED = gettext("No lesson has stopped a call in this conversation.")


async def allow(services: Services, event: HookEvent, rest: str) -> str:
    scene, stopped = await Scene.of(services, event), await _last_stopped(services, event, rest)
    if not stopped:
        raise TimonelError(_NOTHING_STOPPED)
    listing, lines = await services.auditor.listing(), []
    of_lessons = [each for each in stopped if each.lesson != TASK_SCOPE]
    for before, after in await allowing.allow(
        of_lessons, listing, services.review, scene.person, scene.prefix
    ):
        lines += [
            told(before, "", gettext('Allowed for good, as an exception to "{lesson}".')),
            gettext(
                "Before: {lesson}",
                lesson=rules_in_words(it for it in before.all_rules if it not in after.all_rules),
            ),
            gettext(
                "Now: {rule}", rule=rules_in_words(it for it in after.all_rules if it not in before.all_rules)
            ),
            *[FOR_YOU_ALONE] * (not listing.is_own(before)),
        ]
        await scene.follow(before, after)
    if files := [each.excerpt for each in stopped if each.lesson == TASK_SCOPE]:
        lines.append(await task_scope.add_files(services, event, files))
    return joined("\n", [*lines, TO_UNDO_LAST.format(prefix=scene.prefix)])


async def retire(services: Services, event: HookEvent, rest: str) -> str:
    scene, listing = await Scene.of(services, event), await services.auditor.listing()
    if ended := await services.review.retire_stand_in(rest, scene.person):
        return told(ended, scene.prefix, RETIRED)
    if scene.is_id(rest) and rest != TASK_SCOPE:
        lesson = listing.get(rest, scene.project.name) or listing.find(rest)
    elif rest == TASK_SCOPE or (
        (stopped := await _last_stopped(services, event)) and stopped[0].lesson == TASK_SCOPE
    ):
        return await task_scope.only(services, event, "off")
    else:
        lesson = _only_one([listing.get(it.lesson, it.project) for it in stopped], scene.prefix)
    if listing.as_it_holds(lesson).status is NoteStatus.RETIRED:
        raise TimonelError(gettext("{id} is already retired.", id=lesson.id))
    if not listing.is_own(lesson):
        return await retire_for_self(scene, listing, lesson)
    await scene.note_shown([await services.review.retire(lesson.id, scene.person)], Occasion.REJECTED)
    return told(lesson, scene.prefix, RETIRED, TO_UNDO_LAST)


async def undo(services: Services, event: HookEvent, rest: str) -> str:
    """A decision that cannot be undone is dropped too, so that the one before it can be reached."""
    scene, store = await Scene.of(services, event), services.core.store
    if not (steps := await store.read(lambda db: decisions.last(db, event.session_id))):
        raise TimonelError(gettext("There is nothing to undo in this conversation."))
    try:
        undoable = [step for step in steps if "command" not in step] or steps
        lines = [await _undo_step(scene, step) for step in undoable]
    finally:
        await store.write(lambda tx: decisions.drop_last(tx, event.session_id))
    return joined("\n", dict.fromkeys(lines))


async def _undo_step(scene: Scene, step: decisions.Step) -> str:
    services, session_id = scene.services, scene.event.session_id
    if "lesson" in step:
        lesson = await services.review.restore(step, scene.person)
        await scene.note_shown([lesson], Occasion.ASKED if lesson.is_waiting else Occasion.APPROVED)
        return _as_it_stands(lesson, scene.prefix)
    if "exception" in step:
        await services.review.restore_exception(step, scene.person)
        name = step["exception"].rpartition("/")[2]
        return gettext("Undone. {id} holds for you as it did before.", id=name)
    if "only" in step:
        await services.core.store.write(lambda tx: state.ONLY.set(tx, session_id, step["only"]))
        return gettext("Undone.") + " " + task_scope.in_words(step["only"])
    if "waivers" in step:

        def take_back(tx: Transaction) -> None:
            for key in step["waivers"]:
                waivers.remove(tx, key)

        await services.core.store.write(take_back)
        return gettext("Undone. That call is no longer let through.")
    last = gettext("Your last decision was {prefix} {command}, which cannot be undone. Nothing was changed.")
    raise TimonelError(last.format(prefix=scene.prefix, command=step["command"]))


def _as_it_stands(lesson: Lesson, prefix: str) -> str:
    if lesson.status is NoteStatus.RETIRED:
        return gettext("Undone.") + " " + told(lesson, prefix, RETIRED)
    lines = [told(lesson, "", gettext('Undone. This lesson is as it was, for {scope}: "{lesson}"'))]
    if lesson.status is NoteStatus.ACTIVE and lesson.rules:
        lines.append(gettext("Now: {rule}", rule=rules_in_words(lesson.rules)))
    if lesson.is_waiting:
        lines.append(gettext("What was proposed waits again. See it with: {prefix} pending", prefix=prefix))
    return joined("\n", lines)


async def _last_stopped(services: Services, event: HookEvent, typed: str = "") -> list[StoredFinding]:
    """Returns the findings of the block with that id, or else of the conversation's latest."""
    session_id = await conversation_meant(services, event)

    def read(db: Database) -> list[StoredFinding]:
        is_id = any(map(str.isdigit, typed))
        pass_id = typed.lower() if is_id else tickets.newest_id(db, session_id) or ""
        if (ticket := tickets.find(db, pass_id)) and ticket.subject == protection.NAME:
            once = gettext("Self-protection has no exceptions. To let this one call through: {prefix} pass")
            raise TimonelError(once.format(prefix=command_prefix(event)))
        return findings.last_with_pass_id(db, pass_id) if ticket else []

    return await services.core.store.read(read)


def _only_one(lessons: Sequence[Lesson | None], prefix: str) -> Lesson:
    match list({it.id: it for it in lessons if it}.values()):
        case [lesson]:
            return lesson
        case []:
            name_one = gettext("Name one: {prefix} retire ID", prefix=prefix)
            raise TimonelError(_NOTHING_STOPPED + " " + name_one)
        case several:
            raise TimonelError(gettext("Which one? {ids}", ids=", ".join(it.short_id for it in several)))
