"""`timonel packs`: the starter standards."""

import click

from timonel.app import App
from timonel.cli.common import json_option, print_json, say, with_app
from timonel.rules import packs as starter
from timonel.util.text import count

_names = click.argument("names", metavar="PACK...", nargs=-1, required=True)


@click.group()
def packs() -> None:
    """Starter standards, off until you add them."""


@packs.command("list")
@json_option
@with_app
async def list_(app: App, as_json: bool) -> None:
    """Show the packs, and which are in the vault."""
    added = starter.installed(app.core.vault_folder)
    outdated = starter.outdated(app.core.vault_folder)
    rows = [
        {
            "name": pack.name,
            "summary": pack.summary,
            "rules": len(pack.notes),
            "installed": pack.name in added,
            "outdated": pack.name in outdated,
        }
        for pack in starter.available()
    ]
    if as_json:
        print_json(rows)
        return
    for row in rows:
        state = "on" if row["installed"] else "off"
        say(f"{row['name']:<21} {state:<3} {row['rules']:>3} rules  {row['summary']}")
    if outdated:
        say(starter.upgrade_advice(outdated))


@packs.command()
@_names
@with_app
async def add(app: App, names: tuple[str, ...]) -> None:
    """Copy packs into the vault, or bring them up to date. Notes that you edited are kept."""
    for name in names:
        update = starter.add(name, app.core.vault_folder)
        if added := len(update.changed) - len(update.updated) - len(update.withdrawn):
            say(f"Added {count(added, 'standard')} to {update.changed[0].parent}.")
        if update.updated:
            say(f"Updated {count(len(update.updated), 'standard')} in {update.updated[0].parent}.")
        for note in update.withdrawn:
            say(f"Removed {note}, which the pack no longer has.")
        if not update.changed:
            say(f"The pack {name} is already in the vault.")
        for note in update.kept:
            say(f"Kept {note}, because you edited it. Delete it and add the pack again for the original.")


@packs.command()
@_names
@with_app
async def remove(app: App, names: tuple[str, ...]) -> None:
    """Take packs out of the vault. Notes that you edited are kept."""
    for name in names:
        update = starter.remove(name, app.core.vault_folder)
        if update.changed or update.kept:
            say(f"Removed {count(len(update.changed), 'standard')} of the pack {name}.")
        else:
            say(f"The pack {name} is not in the vault.")
        for note in update.kept:
            say(
                f"Kept {note}, because you wrote or edited it. It still counts until you delete or retire it."
            )
