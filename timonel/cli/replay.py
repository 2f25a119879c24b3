"""`timonel replay`."""

import gc
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from timonel.app import App
from timonel.audit import past
from timonel.audit.replay import ALL_CALLS, Replay, Tally, past_conversations
from timonel.cli.common import json_option, print_json, progress_bar, say, with_app
from timonel.core import Core
from timonel.hosts.transcripts import Transcript
from timonel.learning.previews import on_trial
from timonel.lessons.library import Library
from timonel.lessons.model import Lesson
from timonel.policy.findings import excerpt_of
from timonel.policy.policies import lessons_of
from timonel.policy.standards import MAX_TITLE
from timonel.settings.projects import Projects
from timonel.util.errors import TimonelError
from timonel.util.text import count, one_line


@click.command()
@click.argument("paths", metavar="[PATH...]", nargs=-1, type=click.Path(path_type=Path))
@click.option(
    "--note", "note_id", metavar="ID", help="Only this note's rule, even if it is pending or retired."
)
@json_option
@with_app
async def replay(app: App, paths: tuple[Path, ...], note_id: str | None, as_json: bool) -> None:
    """Show what the rules would have stopped in past conversations. It runs and changes nothing.

    A PATH is a host's transcript, or a folder of them. With none, it reads all that the hosts have kept, and
    Timonel's own history.
    """
    done = await run_replay(app, paths, note_id)
    if as_json:
        print_json(_as_json(done))
    else:
        show_replay(done)


async def run_replay(app: App, paths: Sequence[Path] = (), note_id: str | None = None) -> Replay:
    core, listing = app.core, await app.auditor.listing()
    transcripts = transcripts_in(core, paths)
    done = Replay(core, listing.library, None if note_id is None else [_named(app, listing.library, note_id)])
    if note_id is None:
        lessons = (*listing.library.audited, *listing.of_repositories)
        done.expect(lesson for lesson in lessons if listing.status(lesson).action)
    conversations = await past_conversations(core, transcripts, history=0 if paths else ALL_CALLS)
    gc.freeze()  # collections would walk all that is imported and compiled, again and again
    gc.set_threshold(50_000)
    with progress_bar("Replaying", conversations) as bar:
        for conversation in bar:
            done.add(conversation)
    return done


def transcripts_in(core: Core, paths: Sequence[Path]) -> list[Transcript]:
    """Returns the transcripts at those paths or, with no path, all that the hosts have kept."""
    for path in paths:
        if not path.exists():
            raise TimonelError(
                f"There is no file or folder {path}. Name a host's transcript, or a folder of them."
            )
    transcripts = past.find_transcripts(core, paths)
    if paths and not transcripts:
        raise TimonelError(f"{', '.join(map(str, paths))} holds no transcript of a host that Timonel knows.")
    return transcripts


def show_replay(done: Replay) -> None:
    if not done.conversations:
        say("There are no past conversations to replay yet.")
    elif not done.tallies:
        say("No rule is in force, so there is nothing to replay. `timonel packs list` has starter rules.")
    else:
        said = f"Replayed {count(done.calls, 'call')} in {count(done.conversations, 'conversation')}"
        caught = f"{done.caught or 'None'} would have been caught"
        say(f"{said}, against {count(len(done.tallies), 'rule')}. {caught}.", bold=True)
        shown = [tally for tally in done.ranked if tally.matches]
        for tally in shown:
            _show_tally(tally)
        if undecided := [f"{it.lesson.id} ({it.undecided})" for it in done.ranked if it.undecided]:
            say("\nOn some calls these rules need a fact that was not recorded, such as uncommitted work:")
            say(f"  {', '.join(undecided)}")
    if done.damaged_lines:
        say(f"Skipped {count(done.damaged_lines, 'damaged line')}.")
    for problem in done.problems:
        click.echo(one_line(problem, 600), err=True)


def _show_tally(tally: Tally) -> None:
    title = excerpt_of(tally.lesson.title, MAX_TITLE)
    say(f"\n{tally.matches:>5}  {title} ({tally.action}, {tally.lesson.id})")
    for example in tally.examples:
        say(f"{'':9}{example}")


def _named(app: App, library: Library, typed: str) -> Lesson:
    """Returns the lesson of `--note`. A repository's need not be trusted, since a replay enforces nothing."""
    core = app.core
    offers = app.auditor.policies.repositories.offers_over(core.folder.resolve())
    own = {name: lesson for offer in offers for name, lesson in lessons_of(offer)[0].items()}
    project = Projects(core.settings, core.places).holding(core.folder).name
    match Library.of_lessons(own.values()).named(typed):
        case [lesson] if typed in lesson.ids or not library.named(typed):
            lesson = replace(lesson, projects=(project,))
        case _:
            lesson = library.find(typed)
    if not (rules := lesson.all_rules or lesson.declined):
        raise TimonelError(f"{lesson.id} is a reminder: it has no rule to replay.")
    for rule in (rule for rule in rules if rule.problem):
        raise TimonelError(f"The rule of {lesson.id} cannot be replayed. {rule.problem}")
    return on_trial(lesson, *rules)


def _as_json(done: Replay) -> dict[str, Any]:
    rules = [
        {
            "id": tally.lesson.id,
            "title": excerpt_of(tally.lesson.title, MAX_TITLE),
            "action": tally.action,
            "matches": tally.matches,
            "conversations": len(tally.conversations),
            "undecided": tally.undecided,
            "examples": tally.examples,
        }
        for tally in done.ranked
    ]
    totals = {"conversations": done.conversations, "calls": done.calls, "damaged_lines": done.damaged_lines}
    return totals | {"rules": rules, "problems": list(done.problems)}
