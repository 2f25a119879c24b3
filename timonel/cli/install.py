"""`timonel install` and `timonel uninstall`."""

import os

import click

from timonel.hosts.base import Host
from timonel.hosts.changes import Plan
from timonel.hosts.installer import installer_of
from timonel.hosts.launch import plugin_command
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
    places = Places.from_environment(os.environ)
    installer = installer_of(host, places, os.environ)
    plan = installer.own_install(SettingsSource(places).load().settings)
    if plan.changes and plugin_command(os.environ):
        plan.notices.append(
            f"{host.title} will run the plugin's present copy of Timonel. "
            "Install again when you update or remove the plugin."
        )
    if dry_run:
        return _preview(plan)
    plan.install(places, click.echo)
    unchanged = "Nothing changed." if plugin_command(os.environ) else "Already installed; nothing changed."
    done = f"Installed. {installer.restart}" if plan.changes else unchanged
    return click.echo("\n".join([*plan.notices, done]))


def say_home(places: Places) -> None:
    click.echo(f"Timonel's home is {places.home}.")


def uninstall_from(host: Host, *, dry_run: bool = False) -> None:
    places = Places.from_environment(os.environ)
    installer = installer_of(host, places, os.environ)
    plan = installer.uninstall()
    if dry_run:
        return _preview(plan)
    plan.uninstall(places, click.echo)
    done = f"Uninstalled. Your data is still in {places.home}. {installer.restart}"
    if installer.about_plugin() and installer.is_installed():
        done = f"From its next start, {host.title} runs Timonel through the plugin alone."
    elif not (plan.changes or plan.folder):
        done = "It was not installed."
    return click.echo("\n".join([*plan.notices, done]))


def _preview(plan: Plan) -> None:
    lines = [change.preview() for change in plan.changes]
    if plan.folder:
        lines.append(f"Would remove {plan.folder}")
    click.echo("\n".join([*lines, *plan.notices, "This was a dry run: nothing was written."]))
