"""The commands that hosts run. Each imports its own code, which would slow `timonel --help`."""

import asyncio
import gc
import logging
import sys

import click

from timonel.util.imports import hidden

_COLLECT_AFTER = (
    10_000  # new objects. At Python's own 700, the imports and each turn pay for many collections
)


@click.command()
@click.option("--debug", is_flag=True, help="Log each call's tool and duration to stderr.")
def serve(debug: bool) -> None:
    """Run the MCP server on stdio."""
    gc.set_threshold(_COLLECT_AFTER)
    with hidden("rich"):  # structlog and the SDK would load it, wherever it happens to be installed
        from timonel.server.main import serve_stdio

        # Only our own: the libraries' debug lines hold users' messages and headers.
        logging.getLogger("timonel").setLevel(logging.DEBUG if debug else logging.WARNING)
        asyncio.run(serve_stdio())


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED, metavar="[--host HOST]")
def hook(arguments: tuple[str, ...]) -> None:
    """Answer one host event, given on stdin.

    The reply has the form that HOST expects. Without --host, exit status 2 blocks, with the reason on
    stderr, and nothing else exits with 2.
    """
    from timonel.hooks import entry

    sys.exit(entry.main(list(arguments)))
