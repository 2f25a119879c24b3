"""What Timonel knows about a host, and what it asks of one.

Every hook process imports each host's `host.py`, and must still answer when a dependency is broken. So that
module imports only the standard library and light modules of ours, and names its heavier parts as text.
"""

import glob
import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import field
from fnmatch import fnmatchcase
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple

from timonel.actions.calls import Call, Reader
from timonel.actions.model import Change
from timonel.hosts.events import Decision, HookEvent, Moment
from timonel.hosts.guarded import Guarded
from timonel.hosts.payloads import Payload, mcp_aliases
from timonel.hosts.replies import Output, Reply
from timonel.settings.places import Places
from timonel.util.immutable import immutable

if TYPE_CHECKING:
    from timonel.hosts.transcripts import Transcript

Env = Mapping[str, str]


class Home(NamedTuple):
    """A host's user-wide files. One file may serve twice."""

    folder: Path
    servers: Path  # it lists the MCP servers
    hooks: Path
    own: Path | None = None  # the file or folder that is wholly Timonel's


class OwnFiles(NamedTuple):
    """What a host has its model write for itself, as globs of whole paths in which `*` also takes a slash."""

    plans: tuple[str, ...] = ()
    memory: tuple[str, ...] = ()


def within(folder: Path, *globs: str) -> tuple[str, ...]:
    return tuple(f"{glob.escape(folder.as_posix())}/{each}" for each in globs)


def read_grep(call: Call, paths: Sequence[Any], globs: list[str]) -> None:
    """Reads the tool Grep of Claude Code and Copilot CLI, which differ in how they give paths and globs."""
    if call.text("output_mode", "files_with_matches") == "content":
        regex = ("(?i)" if call.flag("-i") else "") + call.text("pattern")
        for path in paths:
            call.search(str(path), regex, globs=globs, kind=call.text("type", ""), hidden=True)


class HostRule(NamedTuple):
    """A rule that a project has in a host's own format."""

    title: str
    text: str
    line: int
    rules: tuple[Mapping[str, Any], ...] = ()  # the same, as Timonel's rules
    left_out: str = ""  # why it cannot be translated exactly


@immutable(kw_only=True)
class Host(ABC):
    name: str  # as `timonel install` and `timonel hook --host` take it
    title: str  # as a person calls it
    moments: Mapping[str, Moment]  # by the host's name for the event
    tools: Mapping[str, Reader]  # by the host's own names
    disabling_commands: Mapping[str, str]  # for a program, the operands that would turn Timonel off
    # What the host puts before the model by itself: globs from a project's top, or from `~/`.
    instruction_files: tuple[str, ...] = ()
    plan_tools: Mapping[str, str] = field(default_factory=dict)  # each with the argument that has the plan
    rule_files: tuple[str, ...] = ()  # globs from a project's top, of the files that hold its own rules
    command_prefix: str = "timonel"  # how a person's command starts in a conversation
    takes_no_context: tuple[Moment, ...] = ()  # at these, context waits for the next result or prompt
    shows_refusals: bool = True  # the person can read why a call was refused, as far as the way out
    shows_subagents: bool = True  # its events say when a subagent makes a call
    needs_handshake: bool = False  # its MCP client must be served the protocols that open with `initialize`
    # These are loaded when they are needed, and each is given as "module:name".
    installer: str  # a subclass of `Installer`
    transcript_finder: str  # takes the arguments of `transcripts`
    model: str = ""  # a subclass of `HostModel`, if it can lend its own
    rule_reader: str = ""  # takes a rule file's name and text, and returns its `HostRule`s
    cli_commands: Mapping[str, str] = field(default_factory=dict)  # that it adds to `timonel`

    @abstractmethod
    def events(self, payload: Payload, places: Places, env: Env) -> list[HookEvent]:
        """Translates a payload that is in `moments`. Events are handled in order, until one is blocked."""

    @abstractmethod
    def reply(self, payload: Payload, event: HookEvent, decision: Decision) -> Reply:
        """`event` is the last one that was handled, and `decision` joins the answers to all of them."""

    @abstractmethod
    def guarded(self, places: Places, env: Env) -> Guarded:
        """Returns the files through which the host runs Timonel. It is cached, so it must read no file."""

    def output(self, reply: Reply) -> Output:
        """Returns how `timonel hook` ends. Some hosts take any status but 0 for a refusal."""
        return Output(json.dumps(reply))

    def tool_aliases(self, tool: str) -> tuple[str, ...]:
        """Returns a tool's other names, such as each reading of an MCP tool's as `SERVER.TOOL`."""
        return mcp_aliases(tool)

    def language(self, places: Places, env: Env) -> str:
        """Returns the host's own language setting, as it is spelled there."""
        return ""

    def claim_welcome(self, env: Env) -> bool:
        """Returns True once, when a person who has come without `timonel init` is there to be welcomed."""
        return False

    def own_files(self, places: Places, env: Env) -> OwnFiles:
        return OwnFiles()

    def memory_files(self, places: Places, env: Env, folder: Path) -> list[Path]:
        """Returns the notes that the host's model has written for itself about the project in that folder."""
        return []

    def memory_changes(
        self, event: HookEvent, changes: Sequence[Change], places: Places, env: Env
    ) -> list[Change]:
        """Returns what a call would write into the host's memory, given the changes that were found in it."""
        pages = [change for change in changes if change.path.suffix == ".md"]
        memory = self.own_files(places, env).memory if pages else ()
        return [
            it for it in pages if any(fnmatchcase(p.as_posix(), each) for p in it.paths for each in memory)
        ]

    def transcripts(self, places: Places, env: Env, paths: Sequence[Path] = ()) -> "list[Transcript]":
        """Returns all that the host has kept or, if `paths` is given, those there that are in its format."""
        found: list[Transcript] = resolve_name(self.transcript_finder)(places, env, paths)
        return found
