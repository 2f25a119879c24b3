"""`timonel install` and `timonel uninstall`."""

import os
import shutil
from pathlib import Path

import click

from timonel.hosts.changes import FileEdit, Plan, Receipt
from timonel.hosts.claude_code import install as claude_code
from timonel.hosts.hermes import install as hermes
from timonel.settings.places import Places
from timonel.settings.source import SettingsSource
from timonel.util.errors import TimonelError, describe
from timonel.util.text import printable

_INSTALLERS = {"hermes": hermes, "claude-code": claude_code}

_host_argument = click.argument("host", type=click.Choice(list(_INSTALLERS), case_sensitive=False))
_dry_run_option = click.option("--dry-run", is_flag=True, help="Show the changes, and write nothing.")


@click.command()
@_host_argument
@_dry_run_option
def install(host: str, dry_run: bool) -> None:
    """Make a host run the gates and the audit on every turn.

    Files are backed up first. Run it again after an upgrade, or when the settings name a new variable.
    """
    places = Places.from_environment(os.environ)
    installer = _INSTALLERS[host]
    plan = installer.install(places, os.environ, SettingsSource(places).load().settings)
    if dry_run:
        return _preview(plan)
    places.make_home()
    for change in plan.changes:
        backup = make(change)
        if not change.ours:
            Receipt(places, change.path).record(change, backup)
    done = f"Installed. {installer.RESTART}" if plan.changes else "Already installed; nothing changed."
    click.echo("\n".join([*plan.notices, f"Timonel's home is {places.home}.", done]))
    return None


@click.command()
@_host_argument
@_dry_run_option
def uninstall(host: str, dry_run: bool) -> None:
    """Put a host's settings back as they were. Lessons, settings and history are kept."""
    places = Places.from_environment(os.environ)
    installer = _INSTALLERS[host]
    plan = installer.uninstall(places, os.environ)
    if dry_run:
        return _preview(plan)
    for change in plan.changes:
        make(change)
    for receipt in plan.spent:
        receipt.discard()
    if plan.folder:
        shutil.rmtree(plan.folder)
    done = f"Uninstalled. Your data is still in {places.home}. {installer.RESTART}"
    click.echo("\n".join([*plan.notices, done if plan.changes or plan.folder else "It was not installed."]))
    return None


def show(change: FileEdit) -> None:
    click.echo(f"Would write {change.path}" if change.ours else printable(change.diff()))


def make(change: FileEdit) -> Path | None:
    """Returns the backup."""
    try:
        backup = change.make()
    except OSError as error:
        raise TimonelError(
            f"Cannot change {change.path} ({describe(error)}). Mend that, then try again."
        ) from None
    if not change.ours:
        verb = "Removed" if change.after is None else "Wrote"
        click.echo(f"{verb} {change.path}" + (f" (backup: {backup.name})" if backup else ""))
    return backup


def _preview(plan: Plan) -> None:
    for change in plan.changes:
        show(change)
    if plan.folder:
        click.echo(f"Would remove {plan.folder}")
    click.echo("\n".join([*plan.notices, "This was a dry run: nothing was written."]))
