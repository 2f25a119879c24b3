"""Timonel's install in Claude Code, and the ways of running Claude Code that leave it without effect.

Timonel can be there as a plugin, by `timonel install`, or both. With both, the plugin stands by.
"""

import json
import re
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

from timonel.core import Core
from timonel.hosts.base import Env, Host
from timonel.hosts.changes import Plan
from timonel.hosts.claude_code import plugin
from timonel.hosts.claude_code.host import MOD, find_home
from timonel.hosts.claude_code.model import mod_files
from timonel.hosts.documents import Document
from timonel.hosts.installer import Fault, Installer, seconds_for
from timonel.hosts.launch import HOST_VARIABLE, SERVER, chosen_places, launch, plugin_command
from timonel.hosts.memos import DAY, Memos
from timonel.hosts.payloads import at, mapping
from timonel.settings.places import VARIABLES, Places
from timonel.settings.schema import Settings
from timonel.util.diagnosis import Diagnosis
from timonel.util.errors import TimonelError

_REMEMBER = [f"mcp__{SERVER}__remember"]
_ADDED = "TIMONEL_INSTALL_ADDED"  # in `env`: the variables that the install added there, as JSON
_NAMED_IN_A_HOOK = re.compile(rf'"{SERVER}"(?!\s*:)'.encode())  # as a key, it names the marketplace
_WITHOUT_PLUGIN = (
    "To do without the plugin, run `uv tool install .` in a clone, "
    "and then that copy's `timonel install claude-code`."
)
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

    def __init__(self, host: Host, places: Places, env: Env) -> None:
        super().__init__(host, places, env)
        if plugin_command(env):
            self.reinstall = "Run `timonel uninstall claude-code`, and restart it with the plugin alone."

    def is_installed(self) -> bool:
        return self._has_own_install() or self._is_plugin_enabled()

    def _has_own_install(self) -> bool:
        """Whether `timonel install` is there. A search of `.claude.json` would also find old prompts."""
        with suppress(TimonelError, OSError):
            hooks = self.home.hooks.read_bytes() if self.home.hooks.is_file() else b""
            return bool(_NAMED_IN_A_HOOK.search(hooks) or self.server_entry())
        return False

    def _plugin_id(self) -> str:
        """Returns the plugin's NAME@MARKETPLACE, or "" if it is not installed."""
        with suppress(TimonelError, OSError):
            listed = self.read(plugin.plugins_folder(self.home.folder, self.env) / "installed_plugins.json")
            return next(iter(plugin.own_entries(at(listed.data, "plugins"))), "")
        return ""

    def _is_plugin_enabled(self) -> bool:
        """Whether the plugin is enabled in the working folder."""
        plugin_id = self._plugin_id()
        return bool(plugin_id and self._setting(Path(), "enabledPlugins", plugin_id)[0])

    def _runs_as_plugin(self) -> bool:
        return self._is_plugin_enabled() and not self._has_own_install()

    def _setting(self, folder: Path, *keys: str) -> tuple[Any, Path]:
        """Returns a setting's value in that folder, and the file that decides it."""
        for path in (
            folder / ".claude/settings.local.json",
            folder / ".claude/settings.json",
            self.home.hooks,
        ):
            with suppress(TimonelError, OSError):  # Claude Code skips a file that it cannot read
                if (value := at(self.read(path).data, *keys)) is not None:
                    return value, path
        return None, self.home.hooks

    def about_plugin(self) -> str:
        if not (name := self._plugin_id()):
            return ""
        if not self._is_plugin_enabled():
            return f"Claude Code's plugin {name} is disabled here. To enable it: claude plugin enable {name}"
        if self._has_own_install():
            return f"Claude Code also has the plugin {name}, which stands by while this install is there."
        return f"Claude Code runs Timonel as the plugin {name}."

    def install(self, settings: Settings) -> Plan:
        return Plan() if self._runs_as_plugin() else self.own_install(settings)

    def own_install(self, settings: Settings) -> Plan:
        if plugin_command(self.env):
            cause = "This is the plugin's copy of Timonel, and an install of it would end with the plugin."
            earlier = f"An earlier install is still there. {self.reinstall}"
            return Plan(notices=[f"{cause} {_WITHOUT_PLUGIN}", *([earlier] if self.has_hooks() else [])])
        plan = super().install(settings)
        if plan.changes and self._is_plugin_enabled():
            plan.notices.append(f"The plugin {self._plugin_id()} will stand by, so that nothing runs twice.")
        users, chosen = _users_variables(self.read(self.home.hooks)), chosen_places(self.places, self.env)
        if names := ", ".join(name for name in VARIABLES if name in users and name not in chosen):
            plan.notices.append(
                f"{self.home.hooks} sets {names} under `env`, and your shell does not. "
                "Remove that there, or set it here too, so that both use the same lessons."
            )
        return plan

    def plugin_manifest(self) -> dict[str, Any]:
        """Returns the plugin's server and hooks, which `scripts/generate_docs.py` writes into plugin.json."""

        def start(argument: str) -> dict[str, Any]:
            return {"command": "sh", "args": ["${CLAUDE_PLUGIN_ROOT}/.claude-plugin/start.sh", argument]}

        hooks = {
            event: self.server_hook(event) | {"server": plugin.PLUGIN_SERVER}
            if event in self.server_hooks
            else self.command_hook(event) | start(event)
            for event in self.host.moments
        }
        return {
            "mcpServers": {SERVER: start("serve") | {"env": {HOST_VARIABLE: self.host.name}}},
            "hooks": {event: [{"hooks": [hook]}] for event, hook in hooks.items()},
        }

    def server_variables(self, settings: Settings) -> dict[str, str]:
        """`env` in the settings reaches both the server and the command hooks. Secrets are inherited."""
        return {}

    def put_hooks(self, document: Document, settings: Settings) -> None:
        users, chosen = _users_variables(document), chosen_places(self.places, self.env)
        added = {name: value for name, value in chosen.items() if name not in users}
        if env := users | chosen | ({_ADDED: json.dumps(added)} if added else {}):
            document.put("env", value=env)
        elif document.has("env", _ADDED):
            del document.data["env"]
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

    def lacks_lending(self) -> bool:
        """The plugin renews its mod as each conversation starts."""
        return not self._runs_as_plugin() and super().lacks_lending()

    def uninstall(self) -> Plan:
        plan, mod = super().uninstall(), self.home.folder / MOD
        plan.folder = mod if mod.is_dir() else None
        if name := self._plugin_id():
            plan.notices.append(f"The plugin {name} stays. To remove it: claude plugin uninstall {name}")
        return plan

    def take_out_the_rest(self, document: Document, original: Document) -> None:
        if document.path == self.home.hooks:
            users = _users_variables(document)
            # Nothing records a value that an install replaced, or that 1.1 added. It came from the shell.
            for name, value in chosen_places(self.places, self.env).items():
                if users.get(name) == value and (original.has("env", name) or self.why_outdated()):
                    del users[name]
            for name in {*VARIABLES, _ADDED} - users.keys():
                document.restore("env", name, original=original)
            document.remove_items("permissions", "allow", items=_REMEMBER, original=original)

    def hooks_switch(self, folder: Path) -> Fault | None:
        is_off, path = self._setting(folder, "disableAllHooks")
        where = "" if path == self.home.hooks else f" in {folder}"
        cause = f"All hooks are turned off{where}, so nothing is enforced."
        return Fault(cause, f"Remove `disableAllHooks` from {path}.") if is_off else None

    def server_switch(self, folder: Path) -> Fault | None:
        state = self.read(self.home.servers)
        server = plugin.PLUGIN_SERVER if self._runs_as_plugin() else SERVER
        for project in (folder, *folder.parents):
            if server in state.get("projects", project.as_posix(), "disabledMcpServers", empty=[]):
                return Fault(f"The MCP server is disabled in {project}.", "Enable it with /mcp.")
        return None

    def why_outdated(self) -> str:
        return "" if self._runs_as_plugin() else super().why_outdated()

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
        if self._runs_as_plugin():
            checks = await self._check_plugin(core)
        else:
            checks = await super().checks(core)
            checks += [self.diagnosis("plugin", None, about) for about in [self.about_plugin()] if about]
        return [*checks, *(self.diagnosis("protection", each) for each in sorted(faults))]

    async def _check_plugin(self, core: Core) -> list[Diagnosis]:
        data = plugin.data_folder(plugin.plugins_folder(self.home.folder, self.env), self._plugin_id())
        command, log = data / "timonel", data / "build.log"
        fault = self.hooks_switch(core.folder) or self.server_switch(core.folder)
        if not fault and log.exists():
            fault = Fault("uv has not finished building it.", f"See {log}, then restart Claude Code.")
        if not fault and not command.exists():
            fault = Fault("It has never started.", "Install uv if you lack it, then restart Claude Code.")
        with suppress(TimonelError):  # doctor has a check of its own for the settings
            if not fault and core.settings.hooks.on_failure == "block":
                cause = 'on_failure is "block", but its hooks allow all when the server is down.'
                fault = Fault(cause, _WITHOUT_PLUGIN if plugin_command(self.env) else self.reinstall)
        checks = [self.diagnosis("plugin", fault, self.about_plugin())]
        if not fault:
            remedy = f"Delete {data}, then restart Claude Code."
            checks.append(
                await self.probe("server", [str(command), "serve"], self.host_environment(), remedy)
            )
        return checks


def _users_variables(settings: Document) -> dict[str, Any]:
    """Returns `env` without what an install added. A value that was changed since is the user's."""
    env = settings.get("env", empty={})
    added = mapping(env, _ADDED).items()
    return {name: value for name, value in env.items() if name != _ADDED and (name, value) not in added}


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
    """Whether a value of --mcp-config, which is JSON or a file of it, names our server."""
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
