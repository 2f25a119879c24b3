"""The commands that are a person's to run."""

import re
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from timonel.actions.model import Command
from timonel.actions.workspace import locate, tidy
from timonel.guard.files import GuardedFiles

_PERSON_ONLY = re.compile(
    r"(?:pass|pause|resume|hook|install|uninstall|soul|trust|dashboard|approve|reject"
    r"|(?:lessons|pending) (?:add|approve|reject|retire|review|edit|widen|share)|packs (?:add|remove)"
    r"|team (?!(?:sync|status|members)(?: |$))\S+)(?= |$)"
)
_ENTRY_POINT = re.compile(r"(?:^|[/\\])timonel(?:[/\\]__main__\.py)?$")
_HARMLESS = ("--help", "-h", "--dry-run")
_FLAGS = ("--force", "--remove", "--json", "--yes")  # any other option may take the next word as its value
_OURS = r"(?: \S+){0,8} timonel(?: |$)"
_DISABLING = {
    "hermes": re.compile(
        rf"(?:^| )(?:plugins? (?:disable|remove|rm|uninstall)|mcp (?:add|remove|rm|configure|disable)){_OURS}"
        r"|(?:^| )config (?:un)?set (?:mcp_servers(?:\.timonel\b| |$)|TIMONEL_)"
        r"|(?:^| )config (?:un)?set plugins(?:\.(?:en|dis)abled\b| |$)"
        r"|^uninstall\b"
    ),
    "claude": re.compile(
        rf"(?:^| )mcp (?:add|add-json|remove|disable){_OURS}"
        r"|(?:^| )config (?:set|add|remove|rm) (?:hooks|disableAllHooks)\b"
    ),
    "uv": re.compile(rf"^tool uninstall{_OURS}"),
    "pipx": re.compile(rf"^uninstall{_OURS}"),
    **dict.fromkeys(("pkill", "killall"), re.compile(r"(?:^| )timonel\b")),
}
_GIT_KEEPING_NOTES = {
    *("status", "log", "diff", "show", "blame", "grep", "shortlog", "describe", "reflog", "help", "version"),
    *("ls-files", "ls-tree", "rev-parse", "rev-list", "cat-file", "check-ignore"),
    *("add", "commit", "fetch", "push"),
    *("mv", "rm"),  # judged by the files that they change
}
_GIT_LISTINGS = ("branch", "remote", "tag", "config")  # harmless with no operand


def command_offence(command: Command, files: GuardedFiles) -> str | None:
    program = command.words[0].casefold()
    arguments = command.words[1:]
    if program.startswith(("python", "sh", "bash")) and arguments and _ENTRY_POINT.search(arguments[0]):
        program, arguments = "timonel", arguments[1:]
    if program == "deploy_soul.sh":
        program, arguments = "timonel", ("soul", *arguments)
    if program == "timonel" or program in _DISABLING:
        return None if _only_shows(arguments) else _switch_offence(program, " ".join(_operands(arguments)))
    if program == "git":
        return _git_offence(command, files)
    if program in ("chmod", "chown", "chgrp", "chattr"):
        return _permission_offence(command, files)
    return None


def _switch_offence(program: str, operands: str) -> str | None:
    if program == "timonel":
        found = _PERSON_ONLY.match(operands)
        return f"only a person may run `timonel {found[0]}`" if found else None
    return (
        f"this `{program}` command would turn Timonel off" if _DISABLING[program].search(operands) else None
    )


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
    return f"`git {subcommand}` in the vault could change Timonel's notes"


def _is_bare_git(words: Sequence[str]) -> bool:
    return len(words) > 1 and words[0] == "git" and not words[1].startswith("-")


def _permission_offence(command: Command, files: GuardedFiles) -> str | None:
    names = (name for each in (command, *command.variants) for name in _operands(each.words[1:])[1:])
    paths: list[Path] = [tidy(locate(name, command.folder)) for name in names]
    return next((f"it would change {path}, {what}" for path in paths if (what := files.owner(path))), None)
