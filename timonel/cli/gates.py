"""Running the gates, and getting past them."""

from secrets import token_hex

import click

from timonel.app import App
from timonel.cli.common import EXIT_BLOCK, badge, json_option, print_json, say, with_app
from timonel.core import pause as pausing
from timonel.gates import passing
from timonel.gates.context import Request
from timonel.gates.model import Reply
from timonel.gates.states import GateState
from timonel.learning.describe import describe_lesson
from timonel.store.events import PERSON
from timonel.turns.passes import explain, let_pass
from timonel.util.text import one_line, printable, to_json

_GATE_WORDS = {"1a": "1a lessons", "1b": "1b checkpoint", "1e": "1e board"}
_LEFT_OUT_WORDS = {
    "memory_snippets": "lessons",
    "deck_cards": "cards",
    "checkpoint_chars": "characters of the checkpoint",
    "gate_output": "gates' output",
}

session_option = click.option("--session", "session_id", metavar="ID", help="The conversation.")
project_option = click.option("--project", metavar="P", help="The project.")


@click.command()
@click.argument("message")
@session_option
@project_option
@json_option
@with_app
async def preflight(
    app: App, message: str, session_id: str | None, project: str | None, as_json: bool
) -> int:
    """Run the gates on a message.

    Without --session, each run is a new conversation.
    """
    reply = await app.preflight.assert_gates(
        Request(message, session_id or f"cli-{token_hex(3)}", project=project)
    )
    if as_json:
        print_json(reply)
    else:
        _print_gates(reply)
        _print_envelope(reply["context_envelope"])
    return EXIT_BLOCK if reply["status"] == GateState.BLOCK else 0


@click.command("pass")
@click.argument("target", metavar="GATE_OR_ID")
@click.argument("reason", nargs=-1)
@session_option
@project_option
@with_app
async def pass_(
    app: App, target: str, reason: tuple[str, ...], session_id: str | None, project: str | None
) -> None:
    """Complete a gate, or waive a finding.

    A gate stays passed for the whole project, until it has a new cause.
    """
    say(await let_pass(app, target, " ".join(reason), PERSON, session_id, project))


@click.command()
@click.argument("words", metavar="[ID] [DURATION]", nargs=-1)
@session_option
@project_option
@with_app
async def snooze(app: App, words: tuple[str, ...], session_id: str | None, project: str | None) -> None:
    """Let a gate's present causes rest. By default it is the latest gate, for a week.

    ID is a halt's id, or a gate. DURATION is like 2h, 3d or 2w.
    """
    say(await passing.snooze(app.core, " ".join(words), PERSON, session_id, project))


@click.command()
@click.argument("target", metavar="[ID]", default="")
@with_app
async def why(app: App, target: str) -> None:
    """Explain a block or a warning; by default the latest."""

    async def show_lesson(typed: str) -> str:
        listing = await app.auditor.listing()
        return await describe_lesson(listing.find(typed), listing, app.core) if listing.knows(typed) else ""

    say(await explain(app, target, show_lesson))


@click.command()
@click.argument("duration", nargs=-1, metavar="[DURATION]")
@with_app
async def pause(app: App, duration: tuple[str, ...]) -> None:
    """Stop blocking in every conversation for a while.

    DURATION is like 30m (the default), 2h or 1d.
    """
    typed = " ".join(word for word in duration if word.lower() != "all")  # as in a conversation
    say(await pausing.pause(app.core, typed, PERSON))


@click.command()
@with_app
async def resume(app: App) -> None:
    """End every pause."""
    say(await pausing.resume(app.core, PERSON))


def _print_gates(reply: Reply) -> None:
    context = reply["context"]
    say(f"{context['topic']} (project: {context['project']})", state=reply["status"], bold=True)
    say()
    for gate in reply["gates"]:
        name = _GATE_WORDS.get(gate["name"], gate["name"])
        click.echo(f"  {badge(gate['state'])} {name:<14} {printable(gate['message'])}")
    for notice in reply.get("notices", ()):
        say(f"\n{notice}")


def _print_envelope(envelope: Reply) -> None:
    saved = "checkpoint_version" in envelope
    sections = {
        "Lessons": [_lesson(lesson) for lesson in envelope["memory_snippets"]],
        "Checkpoint": [to_json(envelope["checkpoint_state"])] if saved else [],
        "Handover": [to_json(envelope["handover"])] if "handover" in envelope else [],
        "Cards": [_card(card) for card in envelope["deck_cards"]],
        "Output": [f"{it['gate']}: {one_line(it['text'], 300)}" for it in envelope.get("gate_output", ())],
        "Left out": [
            f"{number} {_LEFT_OUT_WORDS[key]}" for key, number in envelope.get("left_out", {}).items()
        ],
    }
    for title, lines in sections.items():
        if lines:
            say(f"\n{title}", bold=True)
            say("\n".join(f"  {line}" for line in lines))


def _lesson(lesson: Reply) -> str:
    kind = "unverified" if lesson.get("unverified") else lesson["kind"]
    return f"{lesson['title']} ({kind})\n    {one_line(lesson['text'], 300)}".rstrip()


def _card(card: Reply) -> str:
    due = card["duedate"] and f"due {card['duedate']}{', overdue' if card.get('overdue') else ''}"
    facts = " · ".join(filter(None, (card["stack"], due, *(f"#{label}" for label in card["labels"]))))
    return f"{card['title']} ({facts})".removesuffix(" ()")
