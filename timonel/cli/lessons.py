"""The vault from a terminal."""

import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from timonel.app import App
from timonel.cli.common import confirm, json_option, print_json, prompt, say, with_app
from timonel.cli.rule_options import rule_from, rule_options, rules_from
from timonel.learning import moving
from timonel.learning.describe import TYPE_WORDS, describe_lesson
from timonel.learning.intake import MAX_TEXT, new_lesson, refuse_secrets
from timonel.learning.previews import lost_in_words
from timonel.learning.questions import what_a_team_gets
from timonel.learning.review import AT_TERMINAL
from timonel.lessons.model import Lesson, Proposal
from timonel.lessons.recall import for_model, lesson_of
from timonel.lessons.stored import keys_of, read_lesson
from timonel.policy.listing import Listing, conflict_in_words
from timonel.policy.status import State, kind_of
from timonel.rules.amending import lost_examples, with_examples_of
from timonel.rules.compiler import WrittenRule
from timonel.settings.projects import Projects
from timonel.settings.repository import NOTES_FOLDER
from timonel.store.database import Database
from timonel.store.state import SHOWN_AT_TERMINAL
from timonel.util.errors import StoreError, TimonelError
from timonel.util.text import one_line
from timonel.vault.note import NoteStatus, NoteType, parse_note
from timonel.vault.note_text import render_note

_TYPES = {word: kind for kind, word in TYPE_WORDS.items()} | {kind.value: kind for kind in NoteType}
_IN_EDITOR = ("type", "title", "project", "tags", "always", "rule")
_ORDER = [NoteStatus.PENDING, NoteStatus.ACTIVE, NoteStatus.RETIRED]

ids_argument = click.argument("typed_ids", metavar="ID...", nargs=-1, required=True)


@click.group(invoke_without_command=True)
@click.pass_context
def lessons(context: click.Context) -> None:
    """Review and manage lessons and standards.

    On its own it goes through those that wait for you. An ID can be shortened to its start.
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
    """List the lessons, first those that wait for you."""
    listing, project = await app.auditor.listing(), project and _canonical(app, project)
    listed = [
        lesson
        for lesson in (*listing.library.all(), *listing.of_repositories)
        if status in (None, lesson.status, lesson.listed_status) and lesson.proposed.applies_to(project)
    ]
    listed.sort(key=lambda it: (listing.is_of_repository(it), _ORDER.index(it.listed_status), it.id))
    _print_lessons(listed, listing, as_json, project or "")
    if not app.core.settings.audit.enabled:
        click.echo("No rule is enforced now, because `audit.enabled` is false.", err=True)
    for problem in (*listing.library.snapshot.problems, *app.lessons.problems):
        click.echo(one_line(f"Not read: {problem}", 600), err=True)


@lessons.command()
@click.argument("words", nargs=-1, required=True)
@json_option
@with_app
async def search(app: App, words: tuple[str, ...], as_json: bool) -> None:
    """Find lessons of any status, best first."""
    listing = await app.auditor.listing()
    found = (lesson_of(note, listing.library) for note in await app.vault().search(" ".join(words)))
    _print_lessons(list({lesson.path: lesson for lesson in found}.values()), listing, as_json)


@lessons.command()
@click.argument("typed_id", metavar="ID")
@json_option
@with_app
async def show(app: App, typed_id: str, as_json: bool) -> None:
    """Show a lesson with its evidence, and what its rule would flag."""
    listing = await app.auditor.listing()
    lesson = listing.find(typed_id)
    if as_json:
        print_json(_as_json(lesson, listing) | {"body": lesson.body})
    else:
        await _show(app, lesson)
        say(f"\n{lesson.path}")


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
    """Add an active lesson, with you as its witness.

    The options from --command on give it a rule. Each is the rule's key of that name; most can be repeated.
    """
    rule, project = rule_from(options, default_fix=text), project and _canonical(app, project)
    rules = (WrittenRule(rule),) if rule else ()
    new = new_lesson(text, project, title, type=_TYPES[kind], tags=tags, rules=rules, private=False)
    lesson, listing = (await app.review.add(new, AT_TERMINAL)).lesson, await app.auditor.listing()
    status = listing.status(lesson)
    if as_json:
        print_json(_as_json(lesson, listing))
    else:
        say(f"Saved {lesson.id} ({status.state}) in {lesson.path}\n{status.reason}".strip())
        for conflict in listing.conflicts_of(lesson):
            say(conflict_in_words(conflict), state="WARN")


@lessons.command()
@ids_argument
@click.option("--warn", "action", flag_value="warn", help="Let the rule only warn.")
@click.option("--block", "action", flag_value="block", help="Let the rule block.")
@with_app
async def approve(app: App, typed_ids: tuple[str, ...], action: str | None) -> None:
    """Activate lessons and the rules that wait in them, with you as their witness.

    It also ends your own exceptions to a lesson of a team, a repository or a pack.
    """
    listing, left = await app.auditor.listing(), []
    named = [listing.find(name) for name in typed_ids]
    await _refuse_changed(app, named)
    for lesson in named:
        if not lesson.is_waiting and await app.review.end_exceptions(
            listing.exception_key(lesson), AT_TERMINAL
        ):
            say(f"{lesson.id} holds for you again, with none of your exceptions.")
        else:
            left.append(lesson.id)
    for lesson in await _found(app, left):
        approved = await app.review.approve(
            lesson.id, AT_TERMINAL, action=action or "", version=lesson.version
        )
        await _note_shown(app, approved)
        say(f"Approved: {await describe_lesson(approved, await app.auditor.listing(), app.core)}")
        if approved.private and app.is_in_team:
            say(f"It is private. To send it to your team: timonel lessons share {approved.short_id}")


@lessons.command()
@ids_argument
@with_app
async def reject(app: App, typed_ids: tuple[str, ...]) -> None:
    """Turn down what waits. A lesson that stood before its rule was proposed stays."""
    for lesson in await _found(app, typed_ids):
        say(_after_rejecting(await app.review.reject(lesson.id, AT_TERMINAL)))


@lessons.command()
@ids_argument
@with_app
async def retire(app: App, typed_ids: tuple[str, ...]) -> None:
    """Retire active lessons, or reject pending ones. The files are kept."""
    ended = [name for name in typed_ids if await app.review.retire_stand_in(name, AT_TERMINAL)]
    for name in ended:
        say(f"The last good version of {name} no longer holds.")
    for lesson in await _found(app, [name for name in typed_ids if name not in ended]):
        say(f"{(await app.review.retire(lesson.id, AT_TERMINAL)).id} is retired.")


@lessons.command()
@click.argument("typed_id", metavar="ID")
@click.option("--text", help="What the lesson says.")
@click.option("--rule", metavar="YAML", help="A rule, or a list, in place of its rules. [] is none.")
@click.option("--project", "projects", metavar="P", multiple=True, help="Where it applies. May be repeated.")
@click.option("--drop-examples", is_flag=True, help="Drop the earlier examples that the new rule fails.")
@with_app
async def edit(
    app: App,
    typed_id: str,
    text: str | None,
    rule: str | None,
    projects: tuple[str, ...],
    drop_examples: bool,
) -> None:
    """Change a lesson. With no option, in $EDITOR.

    A new rule must pass the examples of the old one, and keeps them. --project takes back a widen.
    """
    listing = await app.auditor.listing()
    if not listing.is_editable(lesson := listing.find(typed_id)):
        raise TimonelError(f"Edit {lesson.path} itself, and then run `timonel trust`.")
    if text is None and rule is None and not projects:
        change = _change_in_editor(lesson)
    else:
        change = _change_from_options(lesson, text, rule, drop_examples)
        change = replace(change, projects=tuple(_canonical(app, name) for name in projects) or None)
    edited = await app.review.edit(lesson.id, AT_TERMINAL, change, version=lesson.version)
    listing = await app.auditor.listing()
    await listing.look_up_projects()
    if edited.version == lesson.version:
        say("Nothing was changed.")
        return
    say(f"Changed: {await describe_lesson(edited, listing, app.core)}")
    await _note_shown(app, edited)
    remarks = [*map(listing.about_unknown_project, listing.unknown_projects(edited))]
    for remark in (*remarks, *map(conflict_in_words, listing.conflicts_of(edited))):
        say(remark, state="WARN")


@lessons.command()
@click.argument("typed_id", metavar="ID")
@click.argument("place", type=click.Choice(["repository", "vault"], case_sensitive=False))
@with_app
async def move(app: App, typed_id: str, place: str) -> None:
    """Move a lesson into the repository's .timonel/, or back.

    In the repository it has no evidence and none of your own words, and is trusted here at once.
    """
    listing = await app.auditor.listing()
    lesson = listing.get(listing.find(typed_id).id, _project_here(app)) or listing.find(typed_id)
    if place == "vault":
        path = await moving.to_vault(lesson, listing, app.lessons, app.core, AT_TERMINAL)
        say(f"Moved {lesson.id} to {path}. It is still in force here. Commit the removal of {lesson.path}.")
        return
    path, stays = await moving.to_repository(
        lesson, listing, app.auditor.policies, app.lessons, app.core, AT_TERMINAL
    )
    say(f"{path.read_text(encoding='utf-8')}\nMoved {lesson.id} to {path}. It is in force here as before.")
    if stays:
        say("The vault keeps its copy, for wherever else it applies. Here the new file counts.")
    say(f"Commit {NOTES_FOLDER}/. A teammate, or CI, then runs `timonel trust` once.")


@lessons.command()
@ids_argument
@with_app
async def widen(app: App, typed_ids: tuple[str, ...]) -> None:
    """Let lessons apply to every project."""
    for lesson in await _found(app, typed_ids):
        say(f"{(await app.review.widen(lesson.id, AT_TERMINAL)).id} applies to every project.")


@lessons.command()
@ids_argument
@with_app
async def share(app: App, typed_ids: tuple[str, ...]) -> None:
    """Let private lessons go to your team. It shows what would be sent, and at a terminal asks first."""
    for lesson in await _found(app, typed_ids):
        say(what_a_team_gets(lesson))
        if not sys.stdin.isatty() or confirm("Share it?"):
            await app.review.share(lesson.id, AT_TERMINAL, version=lesson.version)
            say(f"{lesson.id} is no longer private.")


@lessons.command()
@ids_argument
@click.option("--off", is_flag=True, help="Recall them only when a message is about them.")
@with_app
async def pin(app: App, typed_ids: tuple[str, ...], off: bool) -> None:
    """Send lessons to the model in every context."""
    for lesson in await _found(app, typed_ids):
        await app.review.pin(lesson.id, AT_TERMINAL, always=not off)
        say(f"{lesson.id} is sent {'when a message is about it' if off else 'in every context'}.")


@with_app
async def _review(app: App) -> None:
    waiting = (await app.lessons.current()).waiting()
    if not waiting:
        say("Nothing to review. `timonel lessons list` shows every note.")
    for place, lesson in enumerate(waiting, start=1):
        say(f"\n{place} of {len(waiting)} pending", bold=True)
        await _show(app, lesson)
        if sys.stdin.isatty() and not await _decide(app, lesson):
            return
    if waiting and not sys.stdin.isatty():
        say("\nDecide with `timonel lessons approve ID` or `timonel lessons reject ID`.")


async def _show(app: App, lesson: Lesson) -> None:
    say(await describe_lesson(lesson, await app.auditor.listing(), app.core))
    if sys.stdout.isatty():  # what an agent or a script reads, the person has not seen
        await _note_shown(app, lesson)


async def _note_shown(app: App, lesson: Lesson) -> None:
    version = lesson.version if lesson.is_waiting else ""
    with suppress(StoreError):
        await app.core.store.write(lambda tx: SHOWN_AT_TERMINAL.about(lesson.id).set(tx, version))


async def _refuse_changed(app: App, named: Sequence[Lesson]) -> None:
    """An agent may have proposed something else between the command that showed a lesson and this one."""

    def read(db: Database) -> list[Lesson]:
        waiting = (it for it in named if it.is_waiting)
        return [it for it in waiting if SHOWN_AT_TERMINAL.about(it.id).get(db) not in ("", it.version)]

    changed = []
    with suppress(StoreError):
        changed = await app.core.store.read(read)
    for lesson in changed:
        say(await describe_lesson(lesson, await app.auditor.listing(), app.core))
        await _note_shown(app, lesson)
    if changed:
        raise TimonelError("That has changed since you saw it. To approve it as it is now, run this again.")


async def _decide(app: App, lesson: Lesson) -> bool:
    """Returns whether to go on to the next."""
    choices = {"a": "approve", "w": "warn only", "r": "reject", "s": "skip", "q": "quit"}
    if not lesson.waiting_rules:
        del choices["w"]
    question = ", ".join(f"[{key}]{word[1:]}" for key, word in choices.items())
    key = prompt(f"\n{question}", "s", type=click.Choice(list(choices), False))
    try:
        if key in "aw":
            await app.review.approve(
                lesson.id, AT_TERMINAL, action="warn" if key == "w" else "", version=lesson.version
            )
            say("Approved.")
        elif key == "r":
            rejected = await app.review.reject(lesson.id, AT_TERMINAL, version=lesson.version)
            say(f"Rejected. {_after_rejecting(rejected)}")
    except TimonelError as error:
        say(str(error))
    return bool(key != "q")


def _change_from_options(
    lesson: Lesson, text: str | None, typed: str | None, drop_examples: bool
) -> Proposal:
    if text is not None and not 0 < len(text.strip()) <= MAX_TEXT:
        raise click.BadParameter(f"A lesson has 1 to {MAX_TEXT:,} characters.", param_hint="--text")
    change = Proposal(body=text and text.strip())
    if typed is None:
        return change
    old, new = lesson.rules or lesson.waiting_rules, tuple(map(WrittenRule, rules_from(typed)))
    if new and not drop_examples and (lost := lost_examples(old, new)):
        remedy = "Nothing was changed. Mend the rule, or add --drop-examples."
        raise TimonelError("\n".join([*lost_in_words(lost), remedy]))
    return replace(change, drops=old, adds=with_examples_of(old, new))


def _change_in_editor(lesson: Lesson) -> Proposal:
    """After a mistake the editor opens again on what was typed, so that nothing is lost."""
    keys = {key: value for key, value in keys_of(lesson).items() if key in _IN_EDITOR}
    text: str | None = render_note(keys, lesson.body)
    while text := click.edit(text, extension=".md"):
        try:
            if not (note := parse_note(text, lesson.path)):
                raise TimonelError("That is no longer a note. Keep its front matter and its `type`.")
            if unknown := sorted(note.meta.keys() - {*_IN_EDITOR, "projects"}):
                raise TimonelError(f"`{unknown[0]}` cannot be set here. Use: {', '.join(_IN_EDITOR)}.")
            edited = read_lesson(note)
            for rule in (it for it in edited.rules if it not in lesson.rules):
                rule.checked()
            refuse_secrets(edited, lesson)
            return _change_between(lesson, edited)
        except TimonelError as error:
            with suppress(click.Abort):
                if sys.stdin.isatty() and confirm(f"{error}\nEdit it again?"):
                    continue
            kept = Path(tempfile.mkdtemp(prefix="timonel-")) / lesson.path.name
            kept.write_text(text, encoding="utf-8")
            raise TimonelError(f"{error}\nNothing was changed. What you typed is in {kept}") from None
    return Proposal()


def _change_between(before: Lesson, after: Lesson) -> Proposal:
    names = ("title", "body", "type", "projects", "tags", "always")
    fields = {name: getattr(after, name) for name in names if getattr(after, name) != getattr(before, name)}
    drops = tuple(rule for rule in before.rules if rule not in after.rules)
    return Proposal(
        drops=drops, adds=tuple(rule for rule in after.rules if rule not in before.rules), **fields
    )


def _project_here(app: App) -> str:
    return Projects(app.core.settings, app.core.places).holding(app.core.folder).name


def _after_rejecting(lesson: Lesson) -> str:
    return (
        f"{lesson.id} is retired." if lesson.status is NoteStatus.RETIRED else f"{lesson.id} stays as it was."
    )


async def _found(app: App, typed_ids: Sequence[str]) -> list[Lesson]:
    """Finds all before any is changed, so that a slip in the last does not leave the job half done."""
    library = await app.lessons.current()
    return list({lesson.id: lesson for lesson in map(library.find, typed_ids)}.values())


def _canonical(app: App, project: str) -> str:
    return Projects(app.core.settings, app.core.places).canonical(project)


def _print_lessons(found: Sequence[Lesson], listing: Listing, as_json: bool, project: str = "") -> None:
    if as_json:
        print_json([_as_json(lesson, listing, project) for lesson in found])
        return
    for lesson in found:
        status, holding = listing.status(lesson, project), listing.as_it_holds(lesson)
        word: str = status.state
        if status.state in (State.PENDING, State.RETIRED) or (lesson.waiting_rules and not lesson.rules):
            word = "rule" if lesson.all_rules else "reminder"
        scope = ", ".join(lesson.proposed.projects) or "every project"
        say(f"{holding.listed_status:<8}{word:<9} {one_line(lesson.title, 100)}", bold=lesson.is_waiting)
        say(f"{'':<18}{lesson.id} · {TYPE_WORDS[lesson.type]} · {scope}")
        is_plain = status.state in (State.PENDING, State.RETIRED) and holding is lesson
        if status.fault or (status.reason and not is_plain):
            say(f"{'':<18}{one_line(status.explanation, 300)}")
        if listing.is_of_repository(lesson):
            say(f"{'':<18}in its repository: {lesson.path}")
    if not found:
        say('No notes. Add one with `timonel lessons add "…"`, or a starter pack with `timonel packs`.')


def _as_json(lesson: Lesson, listing: Listing, project: str = "") -> dict[str, Any]:
    status, keys = listing.status(lesson, project), keys_of(lesson)
    return (
        for_model(lesson)
        | kind_of(status)
        | {
            "status": lesson.status,
            "state": status.state,
            "reason": status.explanation,
            "projects": lesson.projects,
            "tags": lesson.tags,
            "date": lesson.date,
            "private": lesson.private,
            "always": lesson.always,
            "rule": keys["rule"],
            "proposal": keys["proposal"],
            "former_ids": lesson.former_ids,
            "witness": keys["witness"],
            "path": lesson.path,
        }
    )
