"""`timonel project`."""

import click

from timonel.app import App
from timonel.cli.common import say, with_app
from timonel.store.events import PERSON


@click.group()
def project() -> None:
    """Say which project the current repository is."""


@project.command()
@click.argument("name", nargs=-1, required=True)
@with_app
async def bind(app: App, name: tuple[str, ...]) -> None:
    """Make this repository part of the project NAME.

    A name that no project has renames the project, or parts a later clone from it.
    """
    say(await app.settling.bind(app.core.folder, " ".join(name), PERSON))


@project.command()
@with_app
async def claim(app: App) -> None:
    """Take the lessons and the checkpoint whose repository is not known."""
    say(await app.settling.claim(app.core.folder, PERSON))
