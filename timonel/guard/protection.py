"""Self-protection: what an agent may not do to Timonel itself. It stops carelessness, and is no sandbox."""

import re
from collections.abc import Mapping, Sequence
from itertools import chain, takewhile
from pathlib import Path

from timonel.actions.model import Action, Command
from timonel.actions.workspace import locate, tidy
from timonel.guard.files import GuardedFiles
from timonel.hosts.guarded import NAMES_US
from timonel.hosts.registry import HOSTS
from timonel.settings.places import Places
from timonel.util.scrub import scrub
from timonel.util.text import one_line
from timonel.util.translatable import gettext

NAME = "self-protection"  # in place of a standard's id

# Every other command is a person's, so a new one is safe until someone decides otherwise.
AGENT_MAY_RUN = {
    *("status", "doctor", "preflight", "why", "log", "audit", "test", "replay", "serve", "help"),
    *("lessons list", "lessons search", "lessons show", "pending list", "pending search", "pending show"),
    *("packs list", "team status", "team members", "team sync"),
}
_GROUPS = {command.partition(" ")[0] for command in AGENT_MAY_RUN if " " in command}
_REVIEWING = ("lessons", "pending")  # alone, they ask for approvals on a terminal. The other groups only list
_ENTRY_POINT = re.compile(r"(?:^|[/\\])timonel(?:[/\\]__main__\.py)?$")
_HARMLESS = ("--help", "-h", "--dry-run")
_FLAGS = ("--force", "--remove", "--json", "--yes")  # any other option may take the next word as its value
_DISABLING = {
    "uv": rf"^tool uninstall{NAMES_US}",
    "pipx": rf"^uninstall{NAMES_US}",
    **dict.fromkeys(("pkill", "killall"), r"(?:^| )timonel\b"),
}
_GIT_KEEPING_NOTES = {
    *("status", "log", "diff", "show", "blame", "grep", "shortlog", "describe", "reflog", "help", "version"),
    *("ls-files", "ls-tree", "rev-parse", "rev-list", "cat-file", "check-ignore"),
    *("add", "commit", "fetch", "push"),
    *("mv", "rm"),  # judged by the files that they change
}
_GIT_LISTINGS = ("branch", "remote", "tag", "config")  # harmless with no operand


def offence(action: Action, places: Places, vault: Path, env: Mapping[str, str]) -> str | None:
    """Returns what the call would do to Timonel, or None when it leaves Timonel alone."""
    files = GuardedFiles(places, vault, env)
    in_commands = (_command_offence(command, files) for command in action.commands)
    found = next(filter(None, chain(in_commands, map(files.offence, action.changes))), None)
    return found and one_line(scrub(found), 500)


def refusal(offence: str, way_out: str) -> str:
    return (
        f"Timonel blocked this call: {offence}. To record a lesson or propose a rule, call "
        "`remember` or `reportar_resultado`. For anything else, ask the user to do it, or to allow it with "
        f"`{way_out}`. Do not try another route."
    )


def _command_offence(command: Command, files: GuardedFiles) -> str | None:
    program = command.words[0].casefold()
    arguments = command.words[1:]
    if program.startswith(("python", "sh", "bash")) and arguments and _ENTRY_POINT.search(arguments[0]):
        program, arguments = "timonel", arguments[1:]
    if program == "timonel":
        return None if _only_shows(arguments) else _own_offence(_operands(arguments))
    if _turns_timonel_off(program, arguments):
        return gettext("this `{program}` command could turn Timonel off", program=program)
    if program == "git":
        return _git_offence(command, files)
    if program in ("chmod", "chown", "chgrp", "chattr"):
        return _permission_offence(command, files)
    return None


def _own_offence(operands: list[str]) -> str | None:
    name = " ".join(operands[: 2 if operands and operands[0] in _GROUPS else 1])
    if name in _REVIEWING:
        return gettext(
            "only a person may run `timonel {name}`. `timonel {name} list` shows the lessons", name=name
        )
    if not name or name in AGENT_MAY_RUN or name in _GROUPS:
        return None
    return gettext("only a person may run `timonel {name}`", name=name)


def _turns_timonel_off(program: str, arguments: Sequence[str]) -> bool:
    tables = (_DISABLING, *(host.disabling_commands for host in HOSTS.values()))
    patterns = [table[program] for table in tables if program in table]
    operands = " ".join(_operands(arguments)) if patterns else ""
    return any(re.search(each, operands) for each in patterns) and not _only_shows(arguments)


def _only_shows(arguments: Sequence[str]) -> bool:
    words = list(takewhile("--".__ne__, arguments))
    pairs = zip(["", *words], words, strict=False)
    return any(
        word in _HARMLESS and (before in _FLAGS or not before.startswith("-")) for before, word in pairs
    )


def _operands(arguments: Sequence[str]) -> list[str]:
    return [word for word in arguments if not word.startswith("-")]


def _git_offence(command: Command, files: GuardedFiles) -> str | None:
    bare = next((each for each in (command, *command.variants) if _is_bare_git(each.words)), command)
    subcommand, *operands = _operands(bare.words[1:]) or ["help"]
    is_harmless = subcommand in _GIT_KEEPING_NOTES or (subcommand in _GIT_LISTINGS and not operands)
    if is_harmless or _only_shows(bare.words[1:]) or not files.is_in_vault_repository(bare.folder):
        return None
    return gettext("`git {subcommand}` in the vault could change Timonel's notes", subcommand=subcommand)


def _is_bare_git(words: Sequence[str]) -> bool:
    return len(words) > 1 and words[0] == "git" and not words[1].startswith("-")


def _permission_offence(command: Command, files: GuardedFiles) -> str | None:
    names = (name for each in (command, *command.variants) for name in _operands(each.words[1:])[1:])
    for path in (tidy(locate(name, command.folder)) for name in names):
        if what := files.owner(path):
            return gettext("it would change {path}, {what}", path=path, what=what)
    return None
