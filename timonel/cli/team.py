"""The team from a terminal."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from timonel.app import App
from timonel.cli.common import json_option, print_json, say, with_app
from timonel.util.errors import TimonelError
from timonel.util.text import count

if TYPE_CHECKING:
    from timonel.team.exchange import SyncResult
    from timonel.team.state import Loss

_LISTED = 10
_MAX_INPUT = 10_000
_NO_TEAM = "You are in no team. Run `timonel team join GIT_URL`."
_KEY_STATES = {
    "ready": "shared",
    "waiting": "shared, but not with you until a member admits you",
    "unsent": "waiting to be sent",
}


@click.group()
def team() -> None:
    """Share notes and settings through a git repository."""


@team.command()
@click.argument("git_url")
@click.option("--dry-run", is_flag=True, help="List what would be shared, and change nothing.")
@json_option
@with_app
async def join(app: App, git_url: str, dry_run: bool, as_json: bool) -> None:
    """Join the team at GIT_URL, and sync. The repository may be empty."""
    preview = await app.team.preview(git_url)
    if not as_json:
        _say_preview(preview, dry_run)
    result = None if dry_run else await app.team.join(git_url)
    if as_json:
        print_json(preview | (asdict(result) if result else {}))
    elif result:
        say("You are in the team.", bold=True)
        _say_result(app, result)


@team.command()
@json_option
@with_app
async def sync(app: App, as_json: bool) -> None:
    """Receive the team's changes and send yours. A running server does this by itself."""
    result = await app.team.sync()
    if as_json:
        print_json(asdict(result))
    else:
        _say_result(app, result)


@team.command()
@json_option
@with_app
async def status(app: App, as_json: bool) -> None:
    """Show when the last sync was, and what waits. It needs no network."""
    state = await app.team.status()
    if as_json:
        print_json(state)
    elif not state:
        say(_NO_TEAM)
    else:
        say(state["summary"], bold=True)
        if "member" in state:
            _say_details(state)


@team.command()
@json_option
@with_app
async def members(app: App, as_json: bool) -> None:
    """List the members, as of the last sync. Each Timonel home is one."""
    state = await _status(app)
    listed = [member | {"you": member["id"] == state["member"]} for member in state["members"]]
    if as_json:
        print_json(listed)
        return
    width = max((len(member["id"]) for member in listed), default=0)
    for member in listed:
        is_left_out = state["judge_key"] == "ready" and not member["admitted"]
        remark = " (you)" if member["you"] else " (not admitted to the judge's key)" if is_left_out else ""
        release = member["release"] or "1.1 or older"
        say(f"{member['id']:<{width}}  {member['name']}{remark}, on Timonel {release}")


@team.command()
@click.argument("names", nargs=-1, metavar="[ID]...")
@with_app
async def restore(app: App, names: tuple[str, ...]) -> None:
    """Put removed or weakened rules back, for everyone. With no ID, list them.

    An ID is a note's, or the code from the message that told you of the change.
    """
    if not names:
        _say_losses(app.team.losses())
        return
    restored = await app.team.restore(names)
    say(f"Restored {count(len(restored), 'note')}:")
    _say_paths([loss.name for loss in restored], _LISTED)
    await _sync_now(app)


@team.command()
@click.argument("names", nargs=-1, required=True, metavar="ID...")
@with_app
async def confirm(app: App, names: tuple[str, ...]) -> None:
    """Share a deletion or reversion that looked like an accident."""
    confirmed = await app.team.confirm(names)
    say(f"Confirmed {count(len(confirmed), 'change')}.")
    await _sync_now(app)


@team.command()
@click.argument("member")
@with_app
async def admit(app: App, member: str) -> None:
    """Give the judge's key to MEMBER, an id or a name."""
    say(f"Admitted {await app.team.admit(member)}, who gets the judge's key at their next sync.")


@team.command()
@click.argument("member")
@with_app
async def remove(app: App, member: str) -> None:
    """Take MEMBER, an id or a name, out of the team."""
    say(f"Removed {await app.team.remove(member)}. Two things are left to you:")
    say("  1. Take away their access to the repository, or they can join again.")
    say("  2. If the team shares a judge key, rotate it: they still have the old one.")
    say("     Revoke it at its provider, and share a new one with `timonel team key`.")


@team.command()
def key() -> None:
    """Share the judge's key, encrypted for the members. It is read from stdin, or asked for."""
    if sys.stdin.isatty():
        _share_key(click.prompt("The judge's key", hide_input=True, err=True))
    else:
        _share_key(sys.stdin.buffer.read(_MAX_INPUT).decode(errors="replace"))


@team.command()
@with_app
async def leave(app: App) -> None:
    """Stop syncing. Every note stays in your vault."""
    if problem := await app.team.leave():
        say(f"The team could not be told, so ask a teammate to remove you. {problem}", state="WARN")
    say("You have left. Your vault keeps its notes; the team's settings and judge key no longer apply.")


@with_app
async def _share_key(app: App, typed: str) -> None:
    key_file = await app.team.set_judge_key(typed)
    state = await _status(app)
    if state["judge_key"] == "unsent":
        say(f"The key is saved, and leaves with the next sync. {state['error'] or ''}".strip(), state="WARN")
    else:
        admitted = [member["id"] for member in state["members"] if member["admitted"]]
        say(f"The key is encrypted for {count(len(admitted), 'member')}: {', '.join(admitted)}.")
    say(f'To use it, set api_key_file = "{key_file}" under [audit.judge] in the team settings.')


async def _sync_now(app: App) -> None:
    try:
        _say_result(app, await app.team.sync())
    except TimonelError as error:
        say(f"That is saved here, and the next sync that works finishes it. {error}", state="WARN")


async def _status(app: App) -> dict[str, Any]:
    state = await app.team.status()
    if not state or "member" not in state:
        raise TimonelError(state["error"] if state else _NO_TEAM)
    return state


def _say_preview(preview: Mapping[str, Any], in_full: bool) -> None:
    shared, verb = preview["shared"], "would" if in_full else "will"
    say(f"{count(len(shared), 'file')} of yours {verb} be shared with {preview['url']}")
    _say_paths(shared, len(shared) if in_full else _LISTED)
    say("From then on: your active notes and edits, the team's settings, and your git name and email.")
    if preview["observations"]:
        say("Also, for shared standards: daily counts, and the lines of code that they caught.")
        say("To keep those here, set share_observations = false under [team] in config.toml.")
    personal = count(preview["private_or_pending"], "private or pending note")
    say(f"Never shared: your {personal}, other pages, boards, messages and the database.")
    if in_full:
        _say_unsynced(preview["held"])


def _say_result(app: App, result: "SyncResult") -> None:
    for verb, paths in (("Received", result.received), ("Sent", result.sent)):
        if paths:
            say(f"{verb} {count(len(paths), 'change')}:")
            _say_paths(paths, _LISTED)
    if not (result.received or result.sent):
        say("No note to receive or send.")
    for notice in result.notices:
        say(f"Note: {notice}")
    _say_unsynced(result.held)
    if waiting := app.core.settings_source.load().team.waiting:
        say(f"The team's {', '.join(waiting)} will apply once you run `timonel trust`.", state="WARN")


def _say_details(state: Mapping[str, Any]) -> None:
    say(f"You are {state['member']}, one of {count(len(state['members']), 'member')}.")
    if state["judge_key"] in _KEY_STATES:
        say(f"The judge's key is {_KEY_STATES[state['judge_key']]}.")
    if state["error"]:
        say(state["error"], state="WARN")
    for rival in state["conflicts"]:
        say(
            f"{rival} is your version of a note that a teammate changed too. Run `timonel lessons`.",
            state="WARN",
        )
    if state["unconfirmed"]:
        differing = ", ".join(state["unconfirmed"])
        say(f"Your vault and the team differ in {differing}. Run `timonel team restore`.", state="WARN")
    _say_unsynced(state["held"])


def _say_losses(losses: Sequence["Loss"]) -> None:
    for loss in losses:
        waiting = ", not confirmed" if loss.is_waiting else ""
        say(f"{loss.code:<6}  {loss.name}: {loss.how} (by {loss.by or 'you'}{waiting})")
    if not losses:
        say("No team rule has been removed or weakened.")
        return
    say("`timonel team restore ID` puts one back, and a code in place of ID puts back all that have it.")
    if any(loss.is_waiting for loss in losses):
        say("`timonel team confirm ID` lets through a change that is not confirmed.")


def _say_paths(paths: Sequence[str], limit: int) -> None:
    for path in paths[:limit]:
        say(f"  {path}")
    if len(paths) > limit:
        say(f"  and {len(paths) - limit} more")


def _say_unsynced(causes: Mapping[str, str]) -> None:
    for path, cause in causes.items():
        say(f"{path} is held back: {cause}", state="WARN")
