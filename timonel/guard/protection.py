"""Self-protection: what an agent may not do to Timonel itself. It stops carelessness, and is no sandbox."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from timonel.actions.model import Action
from timonel.guard.commands import command_offence
from timonel.guard.files import GuardedFiles
from timonel.settings.places import Places
from timonel.util.scrub import scrub
from timonel.util.text import one_line

NAME = "self-protection"  # in place of a standard's id


def offence(action: Action, places: Places, vault: Path, env: Mapping[str, str]) -> str | None:
    """What the call would do to Timonel, or None when it leaves Timonel alone."""
    found = next(filter(None, _offences(action, GuardedFiles(places, vault, env))), None)
    return found and one_line(scrub(found), 500)


def refusal(offence: str, way_out: str) -> str:
    return (
        f"Timonel blocked this call: {offence}. To record a lesson or propose a rule, call "
        "`remember` or `reportar_resultado`. For anything else, ask the user to do it, or to allow it with "
        f"`{way_out}`. Do not try another route."
    )


def _offences(action: Action, files: GuardedFiles) -> Iterator[str | None]:
    for command in action.commands:
        yield command_offence(command, files)
    for change in action.changes:
        yield files.offence(change)
