"""`timonel soul`."""

import os

import click

from timonel.hosts.changes import FileEdit
from timonel.hosts.documents import read_exactly
from timonel.hosts.editing import make, show
from timonel.hosts.hermes import soul as section
from timonel.hosts.hermes.home import HermesHome
from timonel.hosts.hermes.soul_text import LANGUAGES
from timonel.settings.places import Places


@click.command()
@click.option("--force", is_flag=True, help="Act even if you have edited Timonel's text.")
@click.option("--dry-run", is_flag=True, help="Show the diff, and write nothing.")
@click.option("--remove", is_flag=True, help="Take the section out.")
@click.option(
    "--language",
    type=click.Choice(LANGUAGES, case_sensitive=False),
    help="The language of the rules. Default: as last time, or es.",
)
def soul(force: bool, dry_run: bool, remove: bool, language: str | None) -> None:
    """Put the pre-flight rules in Hermes's SOUL.md, after a backup."""
    home = HermesHome.find(Places.from_environment(os.environ))
    before = read_exactly(home.soul)
    if remove:
        after = before and section.remove(before, force=force)
    else:
        after = section.deploy(before or "", with_plugin=home.launch.exists(), language=language, force=force)
    if after == before:
        click.echo(f"{home.soul} {'has no pre-flight section' if remove else 'is up to date'}.")
        return
    (show if dry_run else make)(FileEdit(home.soul, before, after))
    for remark in section.remarks(before or "", after or ""):
        click.echo(remark)
