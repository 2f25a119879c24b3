"""What the commands share."""

import asyncio
import json
import signal
import sys
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

import click

from timonel.app import App, open_app
from timonel.util.text import printable, printable_value

if TYPE_CHECKING:
    from click._termui_impl import ProgressBar

P = ParamSpec("P")
T = TypeVar("T")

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


@contextmanager
def on_ctrl_c(handler: Callable[..., object] = signal.default_int_handler) -> Iterator[None]:
    """Handles Ctrl-C at once. asyncio would wait for an `await`, which a prompt or a long loop lacks."""
    before = signal.signal(signal.SIGINT, handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


def confirm(question: str, *, default: bool = True) -> bool:
    with on_ctrl_c():
        return click.confirm(question, default=default)


def prompt(question: str, default: str, **options: Any) -> Any:
    with on_ctrl_c():
        return click.prompt(question, default, show_choices=False, **options)


def progress_bar(label: str, items: Iterable[T]) -> "ProgressBar[T]":
    hidden = not (items and sys.stderr.isatty())
    return click.progressbar(items, label=label, show_pos=True, file=sys.stderr, hidden=hidden)


def print_json(value: Any) -> None:
    click.echo(json.dumps(printable_value(value), indent=2, default=lambda it: printable(str(it))))


def say(text: str = "", *, state: str = "", bold: bool = False) -> None:
    """Print users' text safely, after a coloured state if one is given."""
    click.echo((f"{badge(state)} " if state else "") + click.style(printable(text), bold=bold or None))


def badge(state: str) -> str:
    return click.style(f"{state:<5}", fg=_COLOURS.get(state), bold=True)
