"""Making or showing a change to a host's file, for a person at a terminal."""

from pathlib import Path

import click

from timonel.hosts.changes import FileEdit
from timonel.util.errors import TimonelError, describe
from timonel.util.text import printable


def show(change: FileEdit) -> None:
    verb = "remove" if change.after is None else "write"
    click.echo(f"Would {verb} {change.path}" if change.ours else printable(change.diff()))


def make(change: FileEdit) -> Path | None:
    """Returns the backup."""
    try:
        backup = change.make()
    except OSError as error:
        raise TimonelError(
            f"Cannot change {change.path} ({describe(error)}). Mend that, then try again."
        ) from None
    verb = "Removed" if change.after is None else "Wrote"
    click.echo(f"{verb} {change.path}" + (f" (backup: {backup.name})" if backup else ""))
    return backup
