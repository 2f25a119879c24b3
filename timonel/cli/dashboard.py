"""The dashboard's command."""

import asyncio

import click

from timonel.app import open_app


@click.command()
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="By default, any free one."
)
def dashboard(port: int) -> None:
    """Serve the dashboard, on this machine only.

    It prints the address to open, which is new at each start. Ctrl-C ends it.
    """
    from timonel.dashboard.server import serve  # the web stack would slow `timonel --help`

    def announce(address: str) -> None:
        click.echo(address)
        click.echo("Open that address, and keep it to yourself. Ctrl-C ends the dashboard.", err=True)

    async def main() -> None:
        async with open_app() as app:
            await serve(app, port, announce)

    asyncio.run(main())
