"""Timonel's install in Claude Code, and the ways of running Claude Code that leave it without effect."""

import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

from timonel.core import Core
from timonel.hosts.changes import Plan
from timonel.hosts.claude_code.host import MOD, find_home
from timonel.hosts.claude_code.model import mod_files
from timonel.hosts.documents import Document
from timonel.hosts.installer import Fault, Installer, seconds_for
from timonel.hosts.launch import SERVER, chosen_places, launch
from timonel.hosts.memos import DAY, Memos
from timonel.settings.places import VARIABLES
from timonel.settings.schema import Settings
from timonel.util.diagnosis import Diagnosis
from timonel.util.errors import TimonelError

_REMEMBER = [f"mcp__{SERVER}__remember"]
_STRICT_FLAG = "--strict-mcp-config"
_STRICT_REMEDY = f"Start it without that flag, or list the server `{SERVER}` in the file of --mcp-config."
_LAST_START = "last start"  # the memo of a folder in which that flag left our server out
_ALWAYS = ("hook_event_name", "session_id", "prompt_id", "agent_id", "cwd")
_CALL = (*_ALWAYS, "tool_name", "tool_input", "tool_use_id")
_RESULT = ("interrupted", "backgroundTaskId", "answers", "stdout", "stderr")


class ClaudeCodeInstaller(Installer):
    program = "claude"
    find_home = staticmethod(find_home)
    server_options: ClassVar = {"type": "stdio"}
    server_hooks: ClassVar = {  # it calls no MCP tool for the other events
        "UserPromptSubmit": (*_ALWAYS, "prompt"),
        "SubagentStart": _ALWAYS,
        "PreToolUse": (*_CALL, "permission_mode"),
        "PostToolUse": (*_CALL, *(f"tool_response.{name}" for name in _RESULT)),
        "PostToolUseFailure": (*_CALL, "error"),
        "PostToolBatch": (*_ALWAYS, "tool_calls"),
        "Stop": (*_ALWAYS, "last_assistant_message"),
    }

    def is_installed(self) -> bool:
        """Its hooks are not shell lines, and its other file also keeps old prompts."""
        with suppress(TimonelError, OSError):
            hooks = self.home.hooks.read_bytes() if self.home.hooks.is_file() else b""
            return f'"{SERVER}"'.encode() in hooks or bool(self.server_entry())
        return False

    def server_variables(self, settings: Settings) -> dict[str, str]:
        """`env` in the settings reaches both the server and the command hooks. Secrets are inherited."""
        return {}

    def put_hooks(self, document: Document, settings: Settings) -> None:
        for name, value in chosen_places(self.places, self.env).items():
            document.put("env", name, value=value)
        super().put_hooks(document, settings)
        document.add_items("permissions", "allow", items=_REMEMBER)

    def command_hook(self, event: str) -> dict[str, Any]:
        start = launch("hook", "--host", self.host.name)
        return {"type": "command", **start, "timeout": seconds_for(self.host.moments[event])}

    def lending(self, is_lent: bool) -> Plan:
        plan = Plan()
        for path, content in mod_files(self.home.folder / MOD, self.places).items():
            plan.add_own(path, content if is_lent else None)
        return plan

    def uninstall(self) -> Plan:
        plan, mod = super().uninstall(), self.home.folder / MOD
        plan.folder = mod if mod.is_dir() else None
        return plan

    def take_out_the_rest(self, document: Document, original: Document) -> None:
        if document.path == self.home.hooks:
            for name in VARIABLES:
                document.restore("env", name, original=original)
            document.remove_items("permissions", "allow", items=_REMEMBER, original=original)

    def hooks_switch(self, folder: Path) -> Fault | None:
        """The first file that has the key decides."""
        for path in (
            folder / ".claude/settings.local.json",
            folder / ".claude/settings.json",
            self.home.hooks,
        ):
            with suppress(TimonelError, OSError):  # Claude Code skips a file that it cannot read
                if "disableAllHooks" in (settings := self.read(path).data):
                    where = "" if path == self.home.hooks else f" in {folder}"
                    cause = f"All hooks are turned off{where}, so nothing is enforced."
                    fault = Fault(cause, f"Remove `disableAllHooks` from {path}.")
                    return fault if settings["disableAllHooks"] else None
        return None

    def server_switch(self, folder: Path) -> Fault | None:
        state = self.read(self.home.servers)
        for project in (folder, *folder.parents):
            if SERVER in state.get("projects", project.as_posix(), "disabledMcpServers", empty=[]):
                return Fault(f"The MCP server is disabled in {project}.", "Enable it with /mcp.")
        return None

    def startup_warning(self, folder: Path) -> str:
        words, starts = _command_line(self.env.get("CLAUDE_PID", "")), Memos(self.places, "unchecked-starts")
        if _STRICT_FLAG in words and not _lists_server(words, folder):
            starts.put(_LAST_START, str(folder), 7 * DAY)
            return f"Timonel is not checking this conversation, because of {_STRICT_FLAG}. {_STRICT_REMEDY}"
        starts.take(_LAST_START)
        return super().startup_warning(folder)

    def host_environment(self) -> dict[str, str]:
        given = self.read(self.home.hooks).get("env", empty={})
        return {**self.env, **{name: str(value) for name, value in given.items()}}

    async def checks(self, core: Core) -> list[Diagnosis]:
        """It also looks at each folder in which Claude Code has run, and at Timonel's projects."""
        folders = list(map(Path, self.read(self.home.servers).get("projects", empty={})))
        with suppress(TimonelError):
            folders += [
                core.places.resolve(each.path) for each in core.settings.projects.values() if each.path
            ]
        faults = set(filter(None, map(self.hooks_switch, folders))) - {self.hooks_switch(core.folder)}
        if folder := Memos(self.places, "unchecked-starts").get(_LAST_START):
            cause = f"Its last conversation, in {folder}, was not checked, because of {_STRICT_FLAG}."
            faults.add(Fault(cause, _STRICT_REMEDY))
        return [*await super().checks(core), *(self.diagnosis("protection", each) for each in sorted(faults))]


def _command_line(process_id: str) -> list[str]:
    if not process_id.isdecimal():
        return []
    with suppress(OSError, subprocess.SubprocessError):
        if Path("/proc/self").exists():
            return Path(f"/proc/{process_id}/cmdline").read_text(errors="replace").split("\0")
        listing = ["ps", "-ww", "-o", "args=", "-p", process_id]
        return subprocess.run(listing, capture_output=True, errors="replace", timeout=2).stdout.split()
    return []


def _lists_server(words: list[str], folder: Path) -> bool:
    """Each value of --mcp-config is JSON, or a file of it."""
    is_value = False
    for word in words:
        if word.startswith("--"):
            flag, _, word = word.partition("=")
            is_value = flag == "--mcp-config"
        if is_value and word and f'"{SERVER}"' in word + _text_of(folder / word):
            return True
    return False


def _text_of(path: Path) -> str:
    with suppress(OSError):
        return path.read_text(errors="replace") if path.is_file() else ""
    return ""
