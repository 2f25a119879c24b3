"""What Timonel asks of a host.

Every hook process imports each host's `host.py`, and must still answer when a dependency is broken. So that
module imports only the standard library and light modules of ours, and loads the rest when asked for it.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

if TYPE_CHECKING:
    from timonel.actions.calls import Reader
    from timonel.core import Core
    from timonel.hosts.abilities import Ability, Support
    from timonel.hosts.changes import Plan
    from timonel.hosts.events import Decision, HookEvent, Moment
    from timonel.hosts.guarded import Guarded
    from timonel.hosts.payloads import Payload
    from timonel.hosts.transcripts import Transcript
    from timonel.settings.places import Places
    from timonel.settings.schema import Settings
    from timonel.util.diagnosis import Diagnosis

Env = Mapping[str, str]
Reply = dict[str, Any]


class Output(NamedTuple):
    """How `timonel hook` ends."""

    stdout: str = ""
    stderr: str = ""
    status: int = 0


class Installer(Protocol):
    """A plan changes nothing by itself. Each method raises TimonelError for a file that it cannot read."""

    RESTART: str  # what the person must do before a change takes effect

    def is_present(self, places: Places, env: Env) -> bool:
        """Whether the host itself is on this machine."""

    def is_installed(self, places: Places, env: Env) -> bool:
        """Whether Timonel is in it, in whole or in part. This one never raises."""

    def is_outdated(self, places: Places, env: Env) -> bool:
        """Whether the install works, but is an earlier release's and lacks some hooks."""

    def install(self, places: Places, env: Env, settings: Settings) -> Plan: ...

    def uninstall(self, places: Places, env: Env) -> Plan: ...


class Host(Protocol):
    name: str  # as `timonel install` and `timonel hook --host` take it
    title: str  # as a person calls it
    abilities: Mapping[Ability, Support]  # every one of them
    command_prefix: str  # how a person's command starts in a conversation
    commands_are_prompts: bool  # a typed prompt that reads as a command becomes Moment.COMMAND
    tools: Mapping[str, Reader]  # by the host's own names
    disabling_commands: Mapping[str, str]  # for a program, the operands that would turn Timonel off
    takes_no_context: tuple[Moment, ...] = ()  # at these, context waits for the next result or prompt
    shows_refusals: bool = True  # the person can read why a call was refused, as far as the way out
    needs_handshake: bool = False  # its MCP client must be served the protocols that open with `initialize`
    # What the host puts before the model by itself: globs from a project's top, or from `~/`.
    instruction_files: tuple[str, ...] = ()
    cli_commands: Mapping[str, str] = {}  # that it adds to `timonel`, each as "module:name"

    def tool_aliases(self, tool: str) -> tuple[str, ...]:
        """An MCP tool's name as `SERVER.TOOL`: each reading of it, if it has several."""

    def moment(self, payload: Payload) -> Moment | None:
        """What the payload is mainly about, or None if Timonel has no use for it. It reads no file."""

    def events(self, payload: Payload, places: Places, env: Env) -> list[HookEvent]:
        """For a payload that has a moment. They are handled in order, until one is blocked."""

    def reply(self, payload: Payload, event: HookEvent, decision: Decision) -> Reply:
        """`event` is the last one that was handled, and `decision` joins the answers to all of them."""

    def failure_reply(self, payload: Payload, decision: Decision) -> Reply:
        """When Timonel itself has failed: a block, or else a notice."""

    def output(self, reply: Reply) -> Output:
        """A reply, as the host wants it from a command."""

    def guarded(self, places: Places, env: Env) -> Guarded:
        """The files through which the host runs Timonel."""

    def installer(self) -> Installer: ...

    async def checks(self, core: Core) -> list[Diagnosis]:
        """For `timonel doctor`, once Timonel is installed in the host."""

    def language(self, places: Places, env: Env) -> str:
        """The host's own language setting, as it is spelled there. Empty if there is none."""
        return ""

    def startup_warning(self, places: Places, env: Env, folder: Path | None) -> str:
        """What to tell the person about a broken install when a conversation starts."""
        return ""

    def hooks_are_off(self, places: Places, env: Env, folder: Path) -> str:
        """Why the host would run none of our hooks in that folder, with the remedy. Empty if it would."""
        return ""

    def folder_trust_step(self, places: Places, env: Env, folder: Path) -> str:
        """What the person must do, if the host runs hooks only in trusted folders and this is not one.

        It is no part of `hooks_are_off`, because a flag can trust a folder for one run, which no file shows.
        """
        return ""

    def transcripts(self, places: Places, env: Env, paths: Sequence[Path] = ()) -> list[Transcript]:
        """All that the host has kept or, of the files and folders in `paths`, those in its format."""
        return []

    def memory_files(self, places: Places, env: Env, folder: Path) -> list[Path]:
        """The notes that the host's model has written for itself, about the project in that folder."""
        return []
