"""`timonel install` and `timonel uninstall`."""

import os
import shutil
from dataclasses import replace

import click

from timonel.hosts import made_folders
from timonel.hosts.base import Host
from timonel.hosts.changes import Plan, Receipt
from timonel.hosts.editing import make, show
from timonel.hosts.registry import HOSTS
from timonel.settings.places import Places
from timonel.settings.source import SettingsSource

_host_argument = click.argument("host", type=click.Choice(list(HOSTS), case_sensitive=False))
_dry_run_option = click.option("--dry-run", is_flag=True, help="Show the changes, and write nothing.")


@click.command()
@_host_argument
@_dry_run_option
def install(host: str, dry_run: bool) -> None:
    """Make a host run the gates and the audit on every turn.

    Files are backed up first. Run it again after an upgrade, or when the settings name a new variable.
    """
    install_into(HOSTS[host], dry_run=dry_run)
    if not dry_run:
        say_home(Places.from_environment(os.environ))


@click.command()
@_host_argument
@_dry_run_option
def uninstall(host: str, dry_run: bool) -> None:
    """Put a host's settings back as they were. Lessons, settings and history are kept."""
    uninstall_from(HOSTS[host], dry_run=dry_run)


def install_into(host: Host, *, dry_run: bool = False) -> None:
    places, installer = Places.from_environment(os.environ), host.installer()
    plan = installer.install(places, os.environ, SettingsSource(places).load().settings)
    if dry_run:
        return _preview(plan)
    places.make_home()
    for change in plan.changes:
        made_folders.note_missing(change.path, places)
        receipt = Receipt(places, change.path)
        backup = make(replace(change, needs_backup=receipt.needs_backup(change.before)))
        if not change.ours:
            receipt.record(change, backup)
    done = f"Installed. {installer.RESTART}" if plan.changes else "Already installed; nothing changed."
    click.echo("\n".join([*plan.notices, done]))
    return None


def say_home(places: Places) -> None:
    click.echo(f"Timonel's home is {places.home}.")


def uninstall_from(host: Host, *, dry_run: bool = False) -> None:
    places, installer = Places.from_environment(os.environ), host.installer()
    plan = installer.uninstall(places, os.environ)
    if dry_run:
        return _preview(plan)
    for change in plan.changes:
        make(change)
    _clear_up(plan, places)
    done = f"Uninstalled. Your data is still in {places.home}. {installer.RESTART}"
    click.echo("\n".join([*plan.notices, done if plan.changes or plan.folder else "It was not installed."]))
    return None


def _clear_up(plan: Plan, places: Places) -> None:
    """Removes what is of no use once the host's files are as they were."""
    for receipt in plan.spent:
        if backup := receipt.spare_backup():
            backup.unlink()
            click.echo(f"Removed {backup}")
        receipt.discard()
    paths = [each.path for each in plan.changes] + [each.path for each in plan.spent]
    if plan.folder:
        shutil.rmtree(plan.folder)
        click.echo(f"Removed {plan.folder}, with its files")
        paths.append(plan.folder)
    for path in paths:
        for folder in made_folders.remove_empty(path, places):
            click.echo(f"Removed {folder}")


def _preview(plan: Plan) -> None:
    for change in plan.changes:
        show(change)
    if plan.folder:
        click.echo(f"Would remove {plan.folder}")
    click.echo("\n".join([*plan.notices, "This was a dry run: nothing was written."]))
