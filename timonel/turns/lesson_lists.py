"""`lessons` and `review` in a conversation: what is in force here, and what it has done."""

from collections.abc import Sequence
from itertools import accumulate

from timonel.hosts.events import HookEvent
from timonel.learning import track_record
from timonel.learning.questions import rules_in_words, told
from timonel.lessons.model import Lesson
from timonel.policy.listing import Listing
from timonel.turns import task_scope
from timonel.turns.callers import caller
from timonel.turns.senders import command_prefix
from timonel.turns.services import Services
from timonel.util.errors import TimonelError
from timonel.util.text import one_line
from timonel.util.translatable import gettext, joined, ngettext
from timonel.vault.pack_notes import is_from_pack

# In characters. With its other lines, an answer then fits the 2,000 of a Discord message in any language.
_ROOM, _LONGEST_LINE = 1200, 240
_WEEK = 7


async def in_force(services: Services, event: HookEvent, rest: str) -> str:
    listing, project, lessons = await _here(services, event)
    lines = [
        told(it, "", gettext("{id} (rule): {rule}"), rule=rules_in_words(listing.as_it_holds(it).rules))
        if it.rules
        else told(it, "", gettext("{id} (reminder): {lesson}"))
        for it in sorted(lessons, key=lambda it: (not it.rules, it.id))
        if not is_from_pack(it)
    ]
    lines = _cut(lines, "timonel lessons list")
    if of_packs := sum(map(is_from_pack, lessons)):
        lines.append(ngettext("{number} rule of a pack.", "{number} rules of packs.", of_packs))
    opening = gettext("In force in {project}:") if lines else gettext("No lesson is in force in {project}.")
    if globs := await task_scope.globs_of(services, event.session_id):
        lines.append(task_scope.in_words(globs))
    if listing.library.waiting(project):
        lines.append(
            gettext("More is waiting for you. See it with: {prefix} pending", prefix=command_prefix(event))
        )
    return joined("\n", [opening.format(project=project), *lines])


async def review(services: Services, event: HookEvent, rest: str) -> str:
    if rest and not (rest.isdecimal() and 0 < int(rest) < 10_000):
        raise TimonelError(
            gettext("Give a number of days, as in: {prefix} review 30", prefix=command_prefix(event))
        )
    (listing, project, lessons), days = await _here(services, event), int(rest or _WEEK)
    records = await track_record.records(lessons, listing, services.core, days)
    lines = [f"{it.lesson.short_id}: " + track_record.in_words(it) for it in records if it.total]
    opening = (
        gettext("What the lessons of {project} did in the last {days} days:")
        if lines
        else gettext("No lesson of {project} stopped a call or reminded in the last {days} days.")
    )
    advised = [f"{it.lesson.short_id}: " + it.advice.reason for it in records if it.advice]
    logged = await track_record.memory_writes(services.core, days)
    written = [f"{it.event.subject}: {it.event.cause}" for it in logged]
    lists = (lines, advised, written)
    lines, advised, written = (
        _cut(it, "timonel review", _ROOM // max(sum(map(bool, lists)), 1)) for it in lists
    )
    if advised:
        lines += [*advised, gettext("To act on that with one key, run in a terminal: timonel review")]
    if written:
        heading = gettext(
            "The agent noted this by itself. To make a lesson of one: {prefix} correct TEXT",
            prefix=command_prefix(event),
        )
        lines += [heading, *written]
    return joined("\n", [opening.format(project=project, days=days), *lines])


async def _here(services: Services, event: HookEvent) -> tuple[Listing, str, list[Lesson]]:
    listing = await services.auditor.listing()
    project = (await caller(services.core, event.session_id, folder=event.folder))[1].name
    applying = (it for it in listing.all() if it.applies_to(project))
    return listing, project, [it for it in applying if listing.status(it, project).is_in_force]


def _cut(lines: Sequence[str], command: str, room: int = _ROOM) -> list[str]:
    short = [one_line(line, _LONGEST_LINE) for line in lines]
    fitting = sum(total <= room for total in accumulate(map(len, short)))
    more = gettext(
        "… and {number} more. In a terminal: {command}", number=len(lines) - fitting, command=command
    )
    return [*short[:fitting], *[more] * (len(lines) > fitting)]
