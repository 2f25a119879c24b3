"""Runs git with the user's own credentials, and with no way to ask for more."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from timonel.util.errors import TimonelError, describe
from timonel.util.processes import NOT_FOUND, run_program
from timonel.util.scrub import scrub
from timonel.util.text import one_line

SECONDS = 120
_NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
}
# Set when Timonel is run from a git hook, and meant for that hook's repository.
_OTHER_REPOSITORY = re.compile(
    r"GIT_(?:DIR|COMMON_DIR|WORK_TREE|INDEX_FILE|NAMESPACE|PREFIX|QUARANTINE_PATH|\w*OBJECT_DIRECTOR\w+)"
)
_OVERRIDES = (
    "init.defaultBranch=main",
    "clone.defaultRemoteName=origin",
    "gc.autoDetach=false",
    "maintenance.autoDetach=false",
    "core.fsync=objects,reference",
    "protocol.ext.allow=never",
    "push.gpgSign=false",
)
_LOGIN = re.compile(r"(?<=://)\S{0,2000}@")
_QUERY = re.compile(r"(://[^\s?]*)\?[^\s']*")


class TeamGitError(TimonelError):
    """git could not start, failed or ran out of time."""

    def __init__(self, message: str, exit_code: int | None = None) -> None:
        super().__init__(message)
        self.exit_code = exit_code


def without_credentials(text: str) -> str:
    """A token may stand in a URL as the password, as the user's name or in the query."""
    return scrub(_QUERY.sub(r"\1", _LOGIN.sub("", text)))


async def run_git(
    arguments: Sequence[str], folder: Path, env: Mapping[str, str], feed: bytes | None = None
) -> bytes:
    """What git printed."""
    command = ["git", *(word for setting in _OVERRIDES for word in ("-c", setting)), *arguments]
    env = {name: value for name, value in env.items() if not _OTHER_REPOSITORY.fullmatch(name)} | _NO_PROMPTS
    try:
        ended = await run_program(command, folder, env, SECONDS, stdin=feed)
    except (OSError, ValueError) as error:
        raise TeamGitError(f"git could not start ({describe(error)}). Check that it is installed.") from None
    if ended.exit_code is None:
        raise TeamGitError(f"git gave no answer in {SECONDS:g} s.")
    if ended.exit_code:
        raise TeamGitError(_complaint(ended.stderr, ended.exit_code), ended.exit_code)
    return ended.stdout


def _complaint(stderr: bytes, code: int) -> str:
    if code == NOT_FOUND:
        return "git could not start. Check that it is installed."
    lines = without_credentials(stderr.decode(errors="replace")).splitlines()
    said = " ".join(line.removeprefix("fatal: ") for line in lines if not line.startswith(("hint:", "To ")))
    return f"git: {one_line(said, 400).rstrip('.') or f'exit status {code}'}."
