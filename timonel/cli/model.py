"""`timonel model`."""

import click

from timonel.app import App
from timonel.cli.common import say, with_app
from timonel.models import lending
from timonel.store.events import PERSON


@click.command()
@click.argument("state", type=click.Choice(["on", "off"], case_sensitive=False))
@with_app
async def model(app: App, state: str) -> None:
    """Lend Timonel your agent's model, or stop lending it."""
    say(await (lending.turn_on if state == "on" else lending.turn_off)(app.core, PERSON))
