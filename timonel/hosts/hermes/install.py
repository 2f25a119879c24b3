"""Timonel's install in Hermes: the MCP server, the plugin, and the section of SOUL.md."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from dotenv import dotenv_values

from timonel.core import Core
from timonel.hosts import takeover
from timonel.hosts.base import Env, Host
from timonel.hosts.changes import FileEdit, Plan, Receipt
from timonel.hosts.documents import Document, read_exactly
from timonel.hosts.hermes import soul, ultratimonel
from timonel.hosts.hermes.plugin import LAUNCH_FILE
from timonel.hosts.hermes.profiles import all_homes, find_home
from timonel.hosts.installer import FORWARDED, Fault, Installer, by_reference
from timonel.hosts.launch import SERVER, bridge_line, chosen_places, command_line
from timonel.hosts.payloads import as_mapping, at
from timonel.settings.places import Places
from timonel.settings.schema import Settings
from timonel.util.diagnosis import Diagnosis
from timonel.util.errors import TimonelError
from timonel.util.processes import run_command
from timonel.util.translatable import joined

_SOURCE = Path(__file__).with_name("plugin")
# Hermes's settings that the install fills in, unless the user has chosen a value.
_SETTINGS: dict[tuple[str, ...], int] = {
    # With a time limit, later versions skip a callback while another call of it runs, and refuse its tool.
    ("plugins", "hook_callback_timeout"): 0,
    ("mcp_discovery_timeout",): 10,  # at its own 1.5 s, a first turn may lack the tool `remember`
}
_TESTED_WITH = "It was tested with Hermes 0.19.0. For later versions, it was tested only with a stand-in."
# All that Hermes passes to an MCP server, besides the entry's own `env`.
_INHERITED = re.compile(
    r"PATH|HOME|USER|LANG|LC_ALL|TERM|SHELL|TMPDIR|XDG_\w+|SYSTEMROOT|USERPROFILE|(?:LOCAL)?APPDATA|TE?MP",
    re.I,
)
_LOAD_SOUL = "from agent.prompt_builder import load_soul_md; print(ascii((load_soul_md() or '')[:200]))"
_SCAN_SECONDS = 30


class HermesInstaller(Installer):
    program = "hermes"
    find_home = staticmethod(find_home)
    server_section = "mcp_servers"

    def __init__(self, host: Host, places: Places, env: Env) -> None:
        super().__init__(host, places, env)
        self.restart = "Restart Hermes, and its gateway if one is running."

    @property
    def _soul(self) -> Path:
        return self.home.folder / "SOUL.md"

    def is_present(self) -> bool:
        """Hermes's folder does not count, because Timonel's default home lies inside it."""
        return self.home.servers.exists() or bool(self.find_program())

    def is_installed(self) -> bool:
        """The server alone counts, because SOUL.md can have the model call it."""
        with suppress(TimonelError, OSError):
            return self.has_hooks() or bool(self.server_entry())
        return False

    def install(self, settings: Settings) -> Plan:
        plan, config = super().install(settings), self.read(self.home.servers)
        for name in filter(takeover.names_ultratimonel, config.get("plugins", "enabled", empty=[])):
            plan.notices.append(f"The plugin `{name}` is turned off, since it demands Ultratimonel's gates.")
        ultratimonel.move_in(plan, self.places, self.env, settings, config.get("mcp_servers", empty={}))
        plan.notices += map(" ".join, ultratimonel.leftover_skills(self.home.folder))
        for path in sorted({*self.home.hooks.glob("*.py")} - self.own_files().keys()):  # an earlier release's
            plan.add_own(path, None)
        try:
            before = read_exactly(self._soul)
            after = soul.deploy(before or "", with_plugin=True)
            plan.add(FileEdit(self._soul, before, after))
            plan.notices += soul.remarks(before or "", after)
        except soul.EditedError as error:
            plan.notices.append(str(error))
        return plan

    def own_files(self) -> dict[Path, str]:
        start = {
            "command": command_line("serve"),
            "env": self._pinned(),
            "bridge": bridge_line(self.places, self.host.name),
        }
        files = plugin_files() | {LAUNCH_FILE: json.dumps(start, indent=2) + "\n"}
        return {self.home.hooks / name: text for name, text in files.items()}

    def _pinned(self) -> dict[str, str]:
        """Returns the variables that fix our places, even the default home, which a profile would move."""
        homes = {"TIMONEL_HOME": str(self.places.home), "HERMES_HOME": str(self.home.folder)}
        return chosen_places(self.places, self.env) | homes | ultratimonel.own_database(self.places, self.env)

    def server_variables(self, settings: Settings) -> dict[str, str]:
        """Hermes gives a server only the variables named here."""
        return by_reference(*FORWARDED, *settings.variable_names()) | self._pinned()

    def passes(self, variable: str, entry: Mapping[str, Any]) -> bool:
        return variable in as_mapping(entry.get("env")) or bool(_INHERITED.fullmatch(variable))

    def put_server(self, document: Document, settings: Settings) -> None:
        super().put_server(document, settings)
        enabled, disabled = (document.get("plugins", key, empty=[]) for key in ("enabled", "disabled"))
        document.put(
            "plugins", "enabled", value=[it for it in enabled if not takeover.names_ultratimonel(it)]
        )
        document.add_items("plugins", "enabled", items=[SERVER])
        if SERVER in disabled:
            document.put("plugins", "disabled", value=[name for name in disabled if name != SERVER])
        for keys, value in _SETTINGS.items():
            if at(document.data, *keys) is None:
                document.put(*keys, value=value)

    def uninstall(self) -> Plan:
        plan = super().uninstall()
        try:
            plan.undo(Receipt(self.places, self._soul), lambda now, then: soul.restore(now, then or ""))
        except soul.EditedError as error:
            plan.notices.append(str(error))
        return plan

    def take_out_the_rest(self, document: Document, original: Document) -> None:
        if SERVER in document.get("plugins", "enabled", empty=[]):  # or these values are not ours
            for keys, value in _SETTINGS.items():
                if at(document.data, *keys) == value:
                    document.restore(*keys, original=original)
        if displaced := list(
            filter(takeover.names_ultratimonel, original.get("plugins", "enabled", empty=[]))
        ):
            document.add_items("plugins", "enabled", items=displaced)
        document.remove_items("plugins", "enabled", items=[SERVER], original=original)

    def why_outdated(self) -> str:
        if all(read_exactly(self.home.hooks / name) == text for name, text in plugin_files().items()):
            return ""
        return f"{self.home.hooks} is missing, edited or of another release."

    def startup_warning(self, folder: Path) -> str:
        warnings = [super().startup_warning(folder), *map(" ".join, self._unprotected_profiles())]
        return joined("\n", filter(None, warnings))

    def _unprotected_profiles(self) -> Iterator[Fault]:
        """Cloning a profile copies Timonel's settings but not its plugin."""
        for home in all_homes(self.places)[1:]:
            with suppress(TimonelError, OSError):
                name, enabled = home.folder.name, self.read(home.servers).get("plugins", "enabled", empty=[])
                if SERVER in enabled and not home.hooks.exists():
                    yield Fault(
                        f"The Hermes profile {name} has Timonel's settings but not its plugin, "
                        "so nothing is enforced there.",
                        f"Run `hermes profile use {name}`, and then `timonel install hermes` or "
                        "`timonel uninstall hermes`.",
                    )

    def host_environment(self) -> dict[str, str]:
        values = dotenv_values(self.home.folder / ".env", encoding="utf-8-sig")
        return {**self.env, **{name: value for name, value in values.items() if value is not None}}

    async def checks(self, core: Core) -> list[Diagnosis]:
        config = self.read(self.home.servers)
        return [
            await self.check_server(core),
            await self._check_plugin(config),
            await self._check_soul(),
            *self._check_settings(config),
            *(self.diagnosis("skill", fault) for fault in ultratimonel.leftover_skills(self.home.folder)),
            *(self.diagnosis("profile", fault) for fault in self._unprotected_profiles()),
        ]

    async def _check_plugin(self, config: Document) -> Diagnosis:
        enabled, disabled = (config.get("plugins", key, empty=[]) for key in ("enabled", "disabled"))
        cause, path = self.why_outdated(), self.home.hooks / LAUNCH_FILE
        if SERVER not in enabled or SERVER in disabled:
            cause = f"It is not enabled in {config.path}, so nothing is enforced."
        if cause:
            return self.diagnosis("plugin", self.needs_reinstall(cause))
        try:
            start = json.loads(path.read_bytes())
            command, env = start["command"], {**self.host_environment(), **start["env"]}
        except (OSError, ValueError, KeyError, TypeError):
            return self.diagnosis("plugin", self.needs_reinstall(f"{path} is missing or damaged."))
        found = await self.probe("plugin", command, env)
        return replace(found, detail=f"{found.detail} {_TESTED_WITH}") if found.ok else found

    async def _check_soul(self) -> Diagnosis:
        text, fault = read_exactly(self._soul) or "", None
        found, with_plugin = soul.sections(text), (self.home.hooks / LAUNCH_FILE).exists()
        edited = any(section.edited for section in found)
        if not found:
            fault = Fault(f"{self._soul} has no pre-flight section.", "Run `timonel soul`.")
        elif not edited and soul.deploy(text, with_plugin=with_plugin) != text:
            fault = Fault("Its pre-flight section is out of date.", "Run `timonel soul`.")
        elif program := self.find_program():  # only Hermes's own scanner knows what it refuses
            command = [str(Path(program).resolve().with_name("python")), "-c", _LOAD_SOUL]
            env = {**self.env, "HERMES_HOME": str(self.home.folder)}
            done = await run_command(command, self.home.folder, env, _SCAN_SECONDS)
            if refusal := re.search(r"\[BLOCKED: (.*?)\]", done.output):
                fault = Fault(f"Hermes drops the whole file: {refusal[1]}", f"Reword that in {self._soul}.")
        detail = "It has the pre-flight section" + (", with your edits." if edited else ".")
        return self.diagnosis("SOUL.md", fault, " ".join([detail, *soul.remarks(text, text)]))

    def _check_settings(self, config: Document) -> Iterator[Diagnosis]:
        backend = at(config.data, "terminal", "backend") or self.host_environment().get("TERMINAL_ENV")
        where = "this machine."
        if backend and str(backend).lower() != "local":
            where = f"another machine ({backend}): only arguments are audited, and checks are skipped."
        yield self.diagnosis("terminal", None, f"It runs on {where}")
        if "codex_app_server" in (at(config.data, "model", key) for key in ("openai_runtime", "api_mode")):
            cause = "Codex's app server runs turns outside Hermes's hooks, so nothing is halted or audited."
            yield self.diagnosis("runtime", Fault(cause, f"Remove `codex_app_server` from {config.path}."))
        if at(config.data, "plugins", "hook_callback_timeout"):
            cause = "With a time limit on callbacks, Hermes after 0.19 skips those that overlap."
            remedy = f"Set `plugins.hook_callback_timeout` to 0 in {config.path}."
            yield Diagnosis("Hermes callbacks", True, cause, remedy)


def plugin_files() -> dict[str, str]:
    files = sorted([*_SOURCE.glob("*.py"), _SOURCE / "plugin.yaml"])
    return {path.name: path.read_bytes().decode() for path in files}
