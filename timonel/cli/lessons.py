"""The vault from a terminal."""

import sys
from collections.abc import Sequence
from typing import Any

import click

from timonel.app import App
from timonel.audit.repository_notes import repository_notes
from timonel.cli.common import json_option, print_json, say, with_app
from timonel.cli.rule_options import rule_from, rule_options
from timonel.lessons.describe import TYPE_WORDS, describe_note
from timonel.lessons.notebook import version_of
from timonel.lessons.pairs import Pair, find_note, pairs_of, waiting_pairs
from timonel.lessons.review import Person
from timonel.lessons.view import as_lesson, kind_of, witness_of
from timonel.settings.projects import Projects
from timonel.util.errors import TimonelError
from timonel.util.text import one_line
from timonel.vault.note import Note, NoteStatus, NoteType
from timonel.vault.service import Snapshot

PERSON = Person("cli")
_TYPES = {word: kind for kind, word in TYPE_WORDS.items()} | {kind.value: kind for kind in NoteType}

ids_argument = click.argument("note_ids", metavar="ID...", nargs=-1, required=True)


@click.group(invoke_without_command=True)
@click.pass_context
def lessons(context: click.Context) -> None:
    """Review and manage lessons and standards.

    On its own it goes through the pending ones. An ID can be shortened to its start. A command on a lesson
    acts on its rule too, and one on a rule acts on its lesson.
    """
    if not context.invoked_subcommand:
        _review()


@lessons.command("list")
@click.option(
    "--status", type=click.Choice([*map(str, NoteStatus)], case_sensitive=False), help="Only these."
)
@click.option("--project", metavar="P", help="Only those that apply to this project.")
@json_option
@with_app
async def list_(app: App, status: str | None, project: str | None, as_json: bool) -> None:
    """List the notes, pending ones first."""
    snapshot, of_repositories = await app.vault().refresh(), repository_notes(app.core, app.auditor.policies)
    project = project and Projects(app.core.settings, app.core.places).canonical(project)
    notes, of_repositories = (
        [note for note in each if status in (None, note.status) and note.applies_to(project)]
        for each in (snapshot.notes.values(), of_repositories)
    )
    order = [NoteStatus.PENDING, NoteStatus.ACTIVE, NoteStatus.RETIRED]
    notes.sort(key=lambda note: (order.index(note.status), note.id))
    _print_notes(notes, snapshot, as_json, of_repositories)
    if not app.core.settings.audit.enabled:
        click.echo("No rule is enforced now, because `audit.enabled` is false.", err=True)
    for problem in snapshot.problems:
        click.echo(one_line(f"Not read: {problem.path}: {problem.cause}", 600), err=True)


@lessons.command()
@click.argument("words", nargs=-1, required=True)
@json_option
@with_app
async def search(app: App, words: tuple[str, ...], as_json: bool) -> None:
    """Find notes of any status, best first."""
    _print_notes(await app.vault().search(" ".join(words)), await app.vault().refresh(), as_json)


@lessons.command()
@click.argument("note_id", metavar="ID")
@json_option
@with_app
async def show(app: App, note_id: str, as_json: bool) -> None:
    """Show a note with its evidence, and what its rule would flag."""
    snapshot = await app.vault().refresh()
    of_repositories = {note.id: note for note in repository_notes(app.core, app.auditor.policies)}
    note = find_note(Snapshot({**of_repositories, **snapshot.notes}), note_id)
    if as_json:
        print_json(_as_json(note, snapshot) | {"body": note.body})
    else:
        say(f"{await describe_note(note, snapshot, app.core)}\n\n{note.path}")


@lessons.command()
@click.argument("text")
@click.option("--title", default="", help="By default, the first sentence.")
@click.option(
    "--type",
    "kind",
    type=click.Choice(list(_TYPES), case_sensitive=False),
    default="correction",
    metavar="TYPE",
    help="correction (the default), confirmation or standard.",
)
@click.option("--project", metavar="P", help="By default, every project.")
@click.option("--tag", "tags", multiple=True, help="A tag. May be repeated.")
@rule_options
@json_option
@with_app
async def add(
    app: App,
    /,
    text: str,
    title: str,
    kind: str,
    project: str | None,
    tags: tuple[str, ...],
    as_json: bool,
    **options: Any,
) -> None:
    """Add an active note, with you as its witness.

    The options from --command on give it a rule. Each is the rule's key of that name; most can be repeated.
    """
    enforced = rule_from(options, default_fix=text)
    note = await app.review.add(
        text, PERSON, type=_TYPES[kind], title=title, project=project, tags=tags, rule=enforced
    )
    snapshot = await app.vault().refresh()
    if as_json:
        print_json(_as_json(note, snapshot))
    else:
        say(f"Saved {note.id} ({kind_of(note, snapshot)}) in {note.path}")


@lessons.command()
@ids_argument
@click.option("--warn", "action", flag_value="warn", help="Let the rule only warn.")
@click.option("--block", "action", flag_value="block", help="Let the rule block.")
@with_app
async def approve(app: App, note_ids: tuple[str, ...], action: str | None) -> None:
    """Activate notes, with you as their witness."""
    for note_id in await _resolved(app, note_ids):
        note = await app.review.approve(note_id, PERSON, action=action or "")
        say(f"Approved: {await describe_note(note, await app.vault().refresh(), app.core)}")


@lessons.command()
@ids_argument
@with_app
async def retire(app: App, note_ids: tuple[str, ...]) -> None:
    """Retire active notes, or reject pending ones. The files are kept."""
    ended = [name for name in note_ids if await app.review.retire_stand_in(name, PERSON)]
    for name in ended:
        say(f"The last good version of {name} no longer holds.")
    for note_id in await _resolved(app, [name for name in note_ids if name not in ended]):
        say(f"{(await app.review.retire(note_id, PERSON)).id} is retired.")


@lessons.command()
@ids_argument
@with_app
async def widen(app: App, note_ids: tuple[str, ...]) -> None:
    """Let notes apply to every project."""
    for note_id in await _resolved(app, note_ids):
        say(f"{(await app.review.widen(note_id, PERSON)).id} applies to every project.")


@lessons.command()
@ids_argument
@with_app
async def share(app: App, note_ids: tuple[str, ...]) -> None:
    """Let private notes, with any quote in them, go to your team."""
    for note_id in await _resolved(app, note_ids):
        say(f"{(await app.review.share(note_id, PERSON)).id} is no longer private.")


@lessons.command()
@ids_argument
@click.option("--off", is_flag=True, help="Recall them only when a message is about them.")
@with_app
async def pin(app: App, note_ids: tuple[str, ...], off: bool) -> None:
    """Send lessons to the model in every context."""
    for note_id in await _resolved(app, note_ids):
        lesson = await app.review.pin(note_id, PERSON, always=not off)
        say(f"{lesson.id} is sent {'when a message is about it' if off else 'in every context'}.")


@with_app
async def _review(app: App) -> None:
    waiting = waiting_pairs(await app.vault().refresh())
    if not waiting:
        say("Nothing to review. `timonel lessons list` shows every note.")
    for place, pair in enumerate(waiting, start=1):
        version = version_of(*pair.notes)
        say(f"\n{place} of {len(waiting)} pending", bold=True)
        say(await describe_note(pair.subject, await app.vault().refresh(), app.core))
        if sys.stdin.isatty() and not await _decide(app, pair.subject, version):
            return
    if waiting and not sys.stdin.isatty():
        say("\nDecide with `timonel lessons approve ID` or `timonel lessons retire ID`.")


async def _decide(app: App, note: Note, version: str) -> bool:
    """Whether to go on to the next."""
    choices = {"a": "approve", "w": "warn only", "r": "reject", "s": "skip", "q": "quit"}
    if not note.rule:
        del choices["w"]
    question = ", ".join(f"[{key}]{word[1:]}" for key, word in choices.items())
    key = click.prompt(
        f"\n{question}", type=click.Choice(list(choices), False), default="s", show_choices=False
    )
    try:
        if key in "aw":
            await app.review.approve(note.id, PERSON, action="warn" if key == "w" else "", version=version)
            say("Approved.")
        elif key == "r":
            await app.review.retire(note.id, PERSON, version=version)
            say("Rejected.")
    except TimonelError as error:
        say(str(error))
    return bool(key != "q")


async def _resolved(app: App, typed: Sequence[str]) -> list[str]:
    """All of them before any is changed, so that a slip in the last does not leave the job half done."""
    snapshot = await app.vault().refresh()
    return [find_note(snapshot, note_id).id for note_id in typed]


def _print_notes(
    notes: Sequence[Note], snapshot: Snapshot, as_json: bool, of_repositories: Sequence[Note] = ()
) -> None:
    if as_json:
        print_json([_as_json(note, snapshot) for note in (*notes, *of_repositories)])
        return
    for pair in pairs_of(notes, snapshot):
        _print_pair(pair, snapshot)
    for note in of_repositories:
        _print_pair(Pair(note), Snapshot())
        say(f"{'':<18}in its repository: {note.path}")
    if not notes and not of_repositories:
        say('No notes. Add one with `timonel lessons add "…"`, or a starter pack with `timonel packs`.')


def _print_pair(pair: Pair, snapshot: Snapshot) -> None:
    lesson = pair.lesson
    scope = ", ".join(pair.subject.projects) or "every project"
    kind, is_pending = kind_of(lesson, snapshot), pair.status is NoteStatus.PENDING
    kind = "rule" if is_pending and pair.rules and kind != "enforced" else kind
    say(f"{pair.status:<8}{kind:<9} {one_line(lesson.title, 100)}", bold=is_pending)
    say(f"{'':<18}{lesson.id} · {TYPE_WORDS[lesson.type]} · {scope}")
    for rule in pair.linked:
        say(f"{'':<18}{rule.id} · its rule, {rule.status}")


def _as_json(note: Note, snapshot: Snapshot) -> dict[str, Any]:
    return as_lesson(note, snapshot) | {
        "status": note.status,
        "projects": note.projects,
        "tags": note.tags,
        "date": note.date,
        "private": note.private,
        "always": note.always,
        "rule": note.rule,
        "lesson": note.meta.get("lesson"),
        "witness": witness_of(note) or None,
        "path": note.path,
    }
