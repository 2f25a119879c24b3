"""What the commands share."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec

import click

from timonel.app import App, open_app
from timonel.util.text import printable, printable_value

P = ParamSpec("P")

EXIT_ERROR = 1
EXIT_BLOCK = 3
_COLOURS = {"PASS": "green", "SKIP": "bright_black", "WARN": "yellow", "BLOCK": "red"}

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def with_app(command: Callable[Concatenate[App, P], Awaitable[int | None]]) -> Callable[P, None]:
    """Run an async command with an app as its first argument. What it returns is the exit status."""

    @wraps(command)
    def run(*args: P.args, **kwargs: P.kwargs) -> None:
        async def main() -> int | None:
            async with open_app(one_shot=True) as app:
                status = await command(app, *args, **kwargs)
                if (loaded := app.core.settings_source.last_loaded) and loaded.user_problem:
                    click.echo(f"Warning: {printable(loaded.user_problem)}", err=True)
                return status

        if status := asyncio.run(main()):
            raise click.exceptions.Exit(status)

    return run


def print_json(value: Any) -> None:
    click.echo(json.dumps(printable_value(value), indent=2, default=lambda it: printable(str(it))))


def say(text: str = "", *, state: str = "", bold: bool = False) -> None:
    """Print users' text safely, after a coloured state if one is given."""
    click.echo((f"{badge(state)} " if state else "") + click.style(printable(text), bold=bold or None))


def badge(state: str) -> str:
    return click.style(f"{state:<5}", fg=_COLOURS.get(state), bold=True)
