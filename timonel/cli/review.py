"""`timonel review`: what each lesson has done, and what Timonel suggests changing."""

import sys
from collections.abc import Sequence
from typing import Any

import click

from timonel.app import App
from timonel.cli.common import EXIT_ERROR, confirm, json_option, print_json, prompt, say, with_app
from timonel.hosts.health import installed_hosts
from timonel.learning import old_reminders, suggestions, track_record
from timonel.learning.importing import changed_lines
from timonel.learning.questions import rule_in_words, rules_in_words
from timonel.learning.review import AT_TERMINAL
from timonel.learning.suggestions import Suggestion
from timonel.learning.track_record import Record
from timonel.lessons.model import ProposalKind
from timonel.models.service import Unavailable
from timonel.settings.projects import GENERAL, Projects
from timonel.util.clock import to_iso
from timonel.util.errors import TimonelError
from timonel.util.text import count, one_line
from timonel.vault.pack_notes import is_from_pack

_SHOWN = 600
_HOW_TO_DECIDE = "To decide, run `timonel review` at a terminal."
_COUNTS = ("stopped", "overridden", "reminded", "repeated")


@click.command()
@click.option("--days", type=click.IntRange(1, 9999), default=30, metavar="N", help="By default, 30.")
@json_option
@with_app
async def review(app: App, days: int, as_json: bool) -> int:
    """Show what each of this project's lessons has done, and suggest changes.

    It offers to narrow a rule that you keep overriding, to strengthen a lesson that you had to repeat, to
    retire one whose files are gone, and to follow an instruction file in which a lesson's line has changed.
    Your model can draft rules for lessons that have none. With no terminal, it only lists them.
    """
    project = Projects(app.core.settings, app.core.places).holding(app.core.folder)
    library = await app.lessons.current()
    found = list(changed_lines.suggest(library, project, app.core))
    listing = await app.auditor.listing()
    lessons = [it for it in listing.all() if project.name == GENERAL or it.applies_to(project.name)]
    records = await track_record.records(lessons, listing, app.core, days)
    written = await track_record.memory_writes(app.core, days)
    if as_json:
        memory = [{"at": to_iso(it.at), "file": it.event.subject, "text": it.event.cause} for it in written]
        print_json(
            {
                "lessons": [*map(_record_as_json, records)],
                "suggestions": [*map(_as_json, found)],
                "memory": memory,
            }
        )
        return 0
    _print_records(records, days)
    if written:
        say("The agent wrote this in its own memory or skills, on its own word:", bold=True)
        for each in written:
            say(f"  {each.at.astimezone():%Y-%m-%d}  {each.event.subject}: {each.event.cause}")
        say("If one was a correction of yours, give it a rule with `timonel lessons add`.\n")
    advised = [it for it in records if it.advice]
    for record in advised:
        await _advise(app, record)
    if advised and not found and not sys.stdin.isatty():
        say(_HOW_TO_DECIDE)
    if not (found or advised):
        say(f"Timonel suggests no change to the lessons of {project.name}.")
    is_done = await go_through(app, found)
    await _offer_rules(app)
    return 0 if is_done else EXIT_ERROR


async def _offer_rules(app: App) -> None:
    core = app.core
    host = next(filter(app.models.is_lent, [*installed_hosts(core.places, core.env), ""]), None)
    if host is None or not (due := await old_reminders.without_offer(core, await app.lessons.current())):
        return
    say(f"Your model can draft a rule for {count(len(due), 'lesson')} with none.")
    if not sys.stdin.isatty():
        say("To have it do so, run `timonel review` at a terminal.")
        return
    if not confirm("Send it their text? Nothing changes until you approve a draft", default=False):
        return
    drafted = False
    try:
        async for lesson in old_reminders.offer_rules(core, app.lessons, app.auditor, app.models, host):
            drafted = True
            say(f"{lesson.short_id}: {lesson.title}", bold=True)
            for words in [*map(rule_in_words, lesson.waiting_rules)] or ["Send it in every conversation."]:
                say(f"  {words}")
    except Unavailable as error:
        raise TimonelError(f"The model is unavailable: {error}. Run `timonel review` again later.") from None
    say(
        "Decide with `timonel lessons approve ID` or `timonel lessons reject ID`."
        if drafted
        else "It drafted none."
    )


async def go_through(app: App, found: Sequence[Suggestion]) -> bool:
    """Shows each suggestion and, at a terminal, asks about it. Returns whether every answer was applied."""
    can_ask, is_done = sys.stdin.isatty(), True
    for suggestion in found:
        _show(suggestion)
        try:
            if can_ask:
                await _ask(app, suggestion)
        except TimonelError as error:  # the others do not depend on it
            is_done = False
            say(f"  {error}")
        say()
    if found and not can_ask:
        say(_HOW_TO_DECIDE)
    return is_done


def _print_records(records: Sequence[Record], days: int) -> None:
    """A pack's rule is listed only if it has done something."""
    if not (listed := [it for it in records if it.total or not is_from_pack(it.lesson)]):
        return
    say(f"{'  '.join(_COUNTS)}  last fired  lesson, in the last {count(days, 'day')}", bold=True)
    for record in listed:
        counts = "  ".join(f"{getattr(record, name):>{len(name)}}" for name in _COUNTS)
        last = f"{record.last_fired.astimezone():%Y-%m-%d}" if record.last_fired else "never"
        say(f"{counts}  {last:<10}  {one_line(record.lesson.title, 60)} [{record.lesson.short_id}]")
    say()


async def _advise(app: App, record: Record) -> None:
    lesson, advice = record.lesson, record.advice
    assert advice
    say(f"{lesson.short_id}: {advice.reason}", bold=True)
    say(f"  It says: {one_line(lesson.advice, _SHOWN)} {rules_in_words(lesson.rules)}".rstrip())
    say(f"  Timonel suggests that you {advice.step} it. {advice.effect}")
    try:
        if sys.stdin.isatty() and confirm(f"  {advice.step.capitalize()} it?", default=False):
            await track_record.follow(record, await app.auditor.listing(), app.review, AT_TERMINAL)
            say("  Done.")
    except TimonelError as error:  # the others do not depend on it
        say(f"  {error}")
    say()


def _record_as_json(record: Record) -> dict[str, Any]:
    return {
        "id": record.lesson.id,
        **{name: getattr(record, name) for name in _COUNTS},
        "last_fired": record.last_fired and to_iso(record.last_fired),
        "suggestion": record.advice and record.advice.step,
    }


def _show(suggestion: Suggestion) -> None:
    lesson, proposal = suggestion.lesson, suggestion.proposal
    say(f"{lesson.short_id}: {suggestion.reason}", bold=True)
    say(f"  It says: {one_line(lesson.advice, _SHOWN)}")
    if proposal.body:
        say(f"  It would say: {one_line(proposal.body, _SHOWN)}")
    for rule in lesson.rules:
        ends = rule in proposal.drops or proposal.kind is ProposalKind.RETIRE
        say(f"  This rule would {'end' if ends else 'stay'}: {rule_in_words(rule)}")
    for rule in proposal.adds:
        say(f"  This rule would be enforced: {rule_in_words(rule)}")


async def _ask(app: App, suggestion: Suggestion) -> None:
    retires = suggestion.proposal.kind is ProposalKind.RETIRE
    question = f"  {'Retire' if retires else 'Change'} it? [y]es, [n]o and keep it as it is, or [l]ater"
    choices = click.Choice(["y", "n", "l", "yes", "no", "later"], case_sensitive=False)
    answer = prompt(question, "l", type=choices)[0]
    if answer != "l":
        await suggestions.decide(suggestion, app.review, app.lessons, AT_TERMINAL, accepts=answer == "y")
        say("  Kept." if answer == "n" else "  Retired." if retires else "  Changed.")


def _as_json(suggestion: Suggestion) -> dict[str, Any]:
    lesson, proposal = suggestion.lesson, suggestion.proposal
    return {"id": lesson.id, "kind": proposal.kind, "reason": suggestion.reason, "text": proposal.body}
