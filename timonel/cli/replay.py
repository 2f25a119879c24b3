"""`timonel replay`."""

import gc
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from timonel.app import App
from timonel.audit import past
from timonel.audit.findings import excerpt_of
from timonel.audit.policy import notes_of
from timonel.audit.replay import ALL_CALLS, Replay, Tally, past_conversations
from timonel.audit.standards import MAX_TITLE, is_held, is_in_force
from timonel.cli.common import json_option, print_json, say, with_app
from timonel.lessons.pairs import find_note, pair_of
from timonel.policy.compiler import compiled
from timonel.settings.projects import Projects
from timonel.util.errors import TimonelError
from timonel.util.text import count, one_line
from timonel.vault.note import Note
from timonel.vault.snapshot import Snapshot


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
    core, snapshot = app.core, await app.vault().refresh()
    for path in paths:
        if not path.exists():
            raise TimonelError(
                f"There is no file or folder {path}. Name a host's transcript, or a folder of them."
            )
    done = Replay(core, snapshot, None if note_id is None else _rules_named(app, snapshot, note_id))
    if note_id is None:
        done.expect(
            note for note in await app.auditor.notes_with_rules() if is_in_force(note) or is_held(note)
        )
    transcripts = past.find_transcripts(core, paths)
    if paths and not transcripts:
        raise TimonelError(f"{', '.join(map(str, paths))} holds no transcript of a host that Timonel knows.")
    conversations = await past_conversations(core, transcripts, history=0 if paths else ALL_CALLS)
    gc.freeze()  # collections would walk all that is imported and compiled, again and again
    gc.set_threshold(50_000)
    hidden = not (conversations and sys.stderr.isatty())
    with click.progressbar(
        conversations, label="Replaying", show_pos=True, file=sys.stderr, hidden=hidden
    ) as bar:
        for conversation in bar:
            done.add(conversation)
    return done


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
        if undecided := [f"{it.note.id} ({it.undecided})" for it in done.ranked if it.undecided]:
            say("\nOn some calls these rules need a fact that was not recorded, such as uncommitted work:")
            say(f"  {', '.join(undecided)}")
    if done.damaged_lines:
        say(f"Skipped {count(done.damaged_lines, 'damaged line')}.")
    for problem in done.problems:
        click.echo(one_line(problem, 600), err=True)


def _show_tally(tally: Tally) -> None:
    say(f"\n{tally.matches:>5}  {excerpt_of(tally.note.title, MAX_TITLE)} ({tally.action}, {tally.note.id})")
    for example in tally.examples:
        say(f"{'':9}{example}")


def _rules_named(app: App, snapshot: Snapshot, typed: str) -> list[Note]:
    """A lesson stands for its rules. A repository's note need not be trusted, since nothing is enforced."""
    core = app.core
    offers = app.auditor.policies.repositories.offers_over(core.folder.resolve())
    project = Projects(core.settings, core.places).holding(core.folder).name
    own = [note for offer in offers for note in notes_of(offer, frozenset(offer.files))[0].values()]
    known = Snapshot({**snapshot.notes, **{note.id: replace(note, projects=(project,)) for note in own}})
    note = find_note(known, typed)
    pair = pair_of(note, known)
    rules = [note] if note.rule else pair.rules or [each for each in pair.notes if each.rule]
    if not rules:
        raise TimonelError(f"{note.id} is a reminder: it has no rule to replay.")
    for each in rules:
        if isinstance(cause := compiled(each.rule or {}), str):
            raise TimonelError(f"The rule of {each.id} cannot be replayed. {cause}")
    return rules


def _as_json(done: Replay) -> dict[str, Any]:
    rules = [
        {
            "id": tally.note.id,
            "title": excerpt_of(tally.note.title, MAX_TITLE),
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
