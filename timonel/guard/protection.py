"""Self-protection: what an agent may not do to Timonel itself. It stops carelessness, and is no sandbox."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from timonel.actions.model import Effects
from timonel.guard.commands import command_offence
from timonel.guard.files import GuardedFiles
from timonel.settings.places import Places
from timonel.util.scrub import scrub
from timonel.util.text import one_line


def offence(effects: Effects, places: Places, vault: Path, env: Mapping[str, str]) -> str | None:
    """What the call would do to Timonel, or None when it leaves Timonel alone."""
    found = next(filter(None, _offences(effects, GuardedFiles(places, vault, env))), None)
    return found and one_line(scrub(found), 500)


def refusal(offence: str) -> str:
    return (
        f"Timonel blocked this call: {offence}. To record a lesson or propose a rule, call "
        "`reportar_resultado`. For anything else, ask the user to do it, or to allow it with "
        "`timonel pause`. Do not try another route."
    )


def _offences(effects: Effects, files: GuardedFiles) -> Iterator[str | None]:
    for command in effects.commands:
        yield command_offence(command, files)
    for change in effects.changes:
        yield files.offence(change)
