"""`timonel review`: what Timonel suggests changing in the lessons that are in force."""

import sys
from collections.abc import Sequence
from typing import Any

import click

from timonel.app import App
from timonel.cli.common import EXIT_ERROR, json_option, print_json, say, with_app
from timonel.hosts.health import installed_hosts
from timonel.learning import old_reminders, suggestions
from timonel.learning.importing import changed_lines
from timonel.learning.questions import rule_in_words
from timonel.learning.review import Person
from timonel.learning.suggestions import Suggestion
from timonel.lessons.model import ProposalKind
from timonel.models.service import Unavailable
from timonel.settings.projects import Projects
from timonel.util.errors import TimonelError
from timonel.util.text import count, one_line

# Each takes the library, the project and the core, and yields suggestions.
_KINDS = (changed_lines.suggest,)
_SHOWN = 600


@click.command()
@json_option
@with_app
async def review(app: App, as_json: bool) -> int:
    """Go through the changes that Timonel suggests to this project's lessons.

    It offers to follow an instruction file in which a lesson's line has changed or gone, and to have your
    model draft rules for the lessons that have none. With no terminal, it only lists them.
    """
    project = Projects(app.core.settings, app.core.places).holding(app.core.folder)
    library = await app.lessons.current()
    found = [suggestion for suggest in _KINDS for suggestion in suggest(library, project, app.core)]
    if as_json:
        print_json({"suggestions": [*map(_as_json, found)]})
        return 0
    if not found:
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
    if not click.confirm("Send it their text? Nothing changes until you approve a draft"):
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
        say("To decide, run `timonel review` at a terminal.")
    return is_done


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
    answer = click.prompt(question, type=choices, default="l", show_choices=False)[0]
    if answer != "l":
        await suggestions.decide(suggestion, app.review, app.lessons, Person("cli"), accepts=answer == "y")
        say("  Kept." if answer == "n" else "  Retired." if retires else "  Changed.")


def _as_json(suggestion: Suggestion) -> dict[str, Any]:
    lesson, proposal = suggestion.lesson, suggestion.proposal
    return {"id": lesson.id, "kind": proposal.kind, "reason": suggestion.reason, "text": proposal.body}
