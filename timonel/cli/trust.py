"""`timonel trust`."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from timonel.app import App
from timonel.cli.common import say, with_app
from timonel.lessons.stored import read_lesson
from timonel.policy.policies import lessons_of
from timonel.settings.checkouts import git_root, main_checkout
from timonel.settings.projects import Projects
from timonel.settings.repository import NOTES_FOLDER, SETTINGS_FILE, Offer
from timonel.settings.team_layer import TEAM_SETTINGS
from timonel.store.events import PERSON, Event
from timonel.util.errors import SettingsError
from timonel.util.immutable import immutable
from timonel.util.scrub import scrub
from timonel.util.text import to_json
from timonel.vault.note import Note
from timonel.working_tree.revisions import files_at


@immutable
class _Proposal:
    place: Path
    content: Any  # what the trust file keeps
    lines: list[str]  # what the person is shown
    files: Sequence[bytes] = ()  # to stand in, when they have been changed


@click.command()
@click.argument("folder", required=False, type=click.Path(file_okay=False, path_type=Path))
@click.option("--dry-run", is_flag=True, help="Show it, and change nothing.")
@click.option("--revoke", is_flag=True, help="Withdraw the trust.")
@with_app
async def trust(app: App, folder: Path | None, dry_run: bool, revoke: bool) -> None:
    """Review and trust a repository's own rules and settings.

    It shows .timonel.toml and the notes in .timonel/, and trusts them as they are now.
    With no FOLDER: the current repository, and the team's settings that wait for your trust.
    """
    start = (folder or app.core.folder).resolve()
    Projects(app.core.settings, app.core.places).holding(
        start
    )  # puts it on record, so trust follows a rename
    if revoke:
        await _revoke(app, _places_of(app, start, with_team=folder is None), dry_run)
        return
    if not start.is_dir():
        raise click.UsageError(f"{click.format_filename(start)} does not exist.")
    proposals = [
        *(_of_repository(app, start) or _of_nothing_left(app, start)),
        *(_of_team(app) if folder is None else []),
    ]
    if not proposals:
        say(f"Nothing to trust: there is no {SETTINGS_FILE} or {NOTES_FOLDER}/ for {start}.")
    for proposal in proposals:
        say("\n".join(proposal.lines))
        if not dry_run:
            await _set_trust(app, proposal.place, proposal.content)
            for content in proposal.files:
                app.auditor.policies.trusted.keep(content)
        say(f"{'Would trust' if dry_run else 'Trusted'} {proposal.place}, as it is now.", bold=True)


async def _revoke(app: App, places: list[Path], dry_run: bool) -> None:
    trusted = [place for place in places if app.core.settings_source.trust.accepted(place)]
    for place in trusted:
        if not dry_run:
            await _set_trust(app, place, None)
        say(f"{'Would no longer trust' if dry_run else 'No longer trusted:'} {place}")
    if not trusted:
        say("Nothing here was trusted.")


async def _set_trust(app: App, place: Path, content: Any) -> None:
    app.core.settings_source.trust.accept(place, content)
    if content is None:
        event = Event("settings_changed", str(place), actor=PERSON, cause="trust withdrawn")
    else:
        event = Event("trust_granted", str(place), actor=PERSON)
    await app.core.store.record(event)


def _places_of(app: App, start: Path, *, with_team: bool) -> list[Path]:
    tops = [offer.top for offer in app.auditor.policies.repositories.offers_over(start)]
    team = [app.core.vault_folder / TEAM_SETTINGS] if with_team else []
    top = git_root(start) or start
    return list(dict.fromkeys(filter(None, [top, main_checkout(top), *tops, *team])))


def _of_team(app: App) -> list[_Proposal]:
    loaded = app.core.settings_source.load()
    if not loaded.team.waiting:
        return []
    settings = {".".join(json.loads(key)): value for key, value in loaded.team.sensitive.items()}
    lines = [f"  {key} = {to_json(settings[key])}" for key in loaded.team.waiting]
    return [_Proposal(loaded.vault / TEAM_SETTINGS, loaded.team.sensitive, ["The team's settings:", *lines])]


def _of_repository(app: App, start: Path) -> list[_Proposal]:
    by_top: dict[Path, list[Offer]] = {}
    for offer in _offers(app, start):
        if offer.problem:
            raise SettingsError(offer.problem)
        by_top.setdefault(offer.top, []).append(offer)
    return [
        _Proposal(
            top,
            {name: digest for offer in offers for name, digest in offer.digests.items()},
            [line for offer in offers for line in _describe(app, offer)],
            [content for offer in offers for content in offer.files.values()],
        )
        for top, offers in by_top.items()
    ]


def _of_nothing_left(app: App, start: Path) -> list[_Proposal]:
    top = git_root(start) or start
    gone = [f"{name} (gone)" for name in app.auditor.policies.repositories.accepted(top)]
    return [_Proposal(top, None, gone)] if gone else []


def _offers(app: App, start: Path) -> list[Offer]:
    """Returns the settings and notes that apply to the folder, and those elsewhere in its repository."""
    repositories, top = app.auditor.policies.repositories, git_root(start)
    offers = repositories.offers_over(start)
    if top:
        holders = {_holder(file, top) for file in files_at(top, app.core.env)}
        offers += [repositories.offer(holder, top) for holder in sorted(filter(None, holders))]
    return [offer for offer in dict.fromkeys(offers) if offer.files or offer.problem]


def _holder(file: Path, top: Path) -> Path | None:
    parts = file.relative_to(top).parts
    ours = (index for index, part in enumerate(parts) if part in (SETTINGS_FILE, NOTES_FOLDER))
    return next((top.joinpath(*parts[:index]) for index in ours), None)


def _describe(app: App, offer: Offer) -> list[str]:
    trusted = app.auditor.policies.repositories.trusted_files(offer)
    lessons, problems = lessons_of(offer)
    details = {note.path: _note_lines(note) for it in lessons.values() for note in (it, *it.rule_notes)}
    details[offer.settings_path] = _setting_lines(offer.settings())
    lines = []
    for path in offer.files:
        is_known = path in trusted
        lines.append(f"{offer.name_of(path)} ({'trusted already' if is_known else 'new or changed'})")
        lines += [] if is_known else [f"  {line}" for line in details.get(path, ["not a note"])]
    return [*lines, *problems]


def _setting_lines(table: dict[str, Any], above: str = "") -> list[str]:
    """Returns a line for each setting, unmasked, since a mask could hide part of a command."""
    lines = []
    for key, value in table.items():
        is_table = isinstance(value, dict)
        lines += _setting_lines(value, f"{above}{key}.") if is_table else [f"{above}{key} = {to_json(value)}"]
    return lines


def _note_lines(note: Note) -> list[str]:
    rules = (f"rule: {to_json(rule.keys)}" for rule in read_lesson(note).all_rules)
    return [f"{note.id} ({note.status}): {note.title}", *rules, *scrub(note.body).splitlines()]
