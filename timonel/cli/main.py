"""The command group, and the one handler that turns errors into exit statuses."""

import io
import re
import sys
from pkgutil import resolve_name
from typing import Any, TextIO

import click

from timonel.hosts.registry import HOSTS
from timonel.util.errors import TimonelError, describe
from timonel.util.text import printable
from timonel.util.version import __version__

# Named as text, so that a command imports only what it needs.
COMMANDS = {
    "init": "init:init",
    "install": "install:install",
    "uninstall": "install:uninstall",
    "status": "status:status",
    "doctor": "status:doctor",
    "preflight": "gates:preflight",
    "pass": "gates:pass_",
    "snooze": "gates:snooze",
    "why": "gates:why",
    "pause": "gates:pause",
    "resume": "gates:resume",
    "project": "project:project",
    "model": "model:model",
    "log": "log:log",
    "lessons": "lessons:lessons",
    "packs": "packs:packs",
    "import": "import_:import_",
    "review": "review:review",
    "learn": "learn:learn",
    "replay": "replay:replay",
    "audit": "audit:audit",
    "test": "audit:test",
    "trust": "trust:trust",
    "team": "team:team",
    "dashboard": "dashboard:dashboard",
    "serve": "serve:serve",
    "hook": "serve:hook",
}
# What notices tell a person to type in a conversation works in a terminal too.
_ALIASES = {"approve": "lessons:approve", "reject": "lessons:reject", "pending": "lessons:lessons"}
# What Timonel itself sends to a terminal: bold, its four colours, and a progress bar's moves.
_OWN_CONTROLS = re.compile(r"(\A\r|\x1b\[(?:[01]m|3[123]m|90m|\?25[hl]))")


class _PrintableStream:
    """Keeps the control characters of notes and cards from the terminal, whichever command prints them."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        parts = _OWN_CONTROLS.split(text)
        parts[::2] = map(printable, parts[::2])
        return self._stream.write("".join(parts))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def _from_hosts() -> dict[str, str]:
    return {name: place for host in HOSTS.values() for name, place in host.cli_commands.items()}


class _Timonel(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*COMMANDS, *_from_hosts()]

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name == "help":
            return click.Command(name, callback=lambda: click.echo(ctx.get_help()))
        own = COMMANDS.get(name) or _ALIASES.get(name)
        place = f"timonel.cli.{own}" if own else _from_hosts().get(name)
        return resolve_name(place) if place else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly
        except (TimonelError, OSError) as error:
            raise click.ClickException(printable(describe(error))) from None


@click.group(cls=_Timonel, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, message="timonel %(version)s")
def cli() -> None:
    """Correct your agent once, and it cannot make that mistake again.

    Exit status: 0 fine or WARN, 1 error, 2 wrong usage, 3 BLOCK.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a note may hold characters that the terminal lacks
    sys.stdout, sys.stderr = _PrintableStream(sys.stdout), _PrintableStream(sys.stderr)
