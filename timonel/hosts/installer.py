"""Putting Timonel into a host, taking it out, and finding what is wrong with it there."""

import json
import re
import shlex
import shutil
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, ClassVar, NamedTuple

from timonel.core import Core
from timonel.hosts import takeover
from timonel.hosts.base import Env, Home, Host
from timonel.hosts.changes import FileEdit, Plan, Receipt
from timonel.hosts.documents import Document
from timonel.hosts.events import Moment
from timonel.hosts.guarded import every_hook
from timonel.hosts.launch import (
    EVENT_SECONDS,
    HOST_FIELD,
    HOST_VARIABLE,
    SERVER,
    STOP_SECONDS,
    chosen_places,
    command_line,
    launch,
)
from timonel.hosts.payloads import as_list, as_mapping, at, without_empty
from timonel.hosts.replies import Reply
from timonel.settings.places import VARIABLES, Places
from timonel.settings.schema import Settings
from timonel.util.diagnosis import Diagnosis
from timonel.util.errors import TimonelError, describe
from timonel.util.translatable import gettext

CANNOT_START = (
    "Timonel cannot start, so the agent goes on unchecked. Run `timonel doctor`, or install it again."
)
FOR_GIT = ("SSH_AUTH_SOCK", "DBUS_SESSION_BUS_ADDRESS", "XDG_CONFIG_HOME")  # how a sync finds credentials
FORWARDED = (*VARIABLES, "TIMONEL_DISABLE", *FOR_GIT)  # for a host that gives a server only what is named
_OUTDATED = gettext(
    "Timonel's install is out of date, so some rules may not hold. "
    "Run `timonel install {name}`, then restart {title}."
)
_SPARE_SECONDS = 10
_CAN_BE_REFUSED = ("UserPromptSubmit", "PreToolUse")
_IN_HOOK_LINE = f" -m {SERVER} hook --host "
_SIGNS_OF_US = (HOST_VARIABLE, _IN_HOOK_LINE)


class Fault(NamedTuple):
    cause: str
    remedy: str


class Installer:
    """The usual install is an MCP server and a hook for each event. A subclass says how its host differs.

    A plan changes nothing by itself. A file that cannot be read raises TimonelError.
    """

    program: str  # the host's command
    find_home: "staticmethod[[Places, Env], Home]"
    settings_format = Document
    server_section = "mcpServers"
    server_options: ClassVar[Mapping[str, Any]] = {}
    matchers: ClassVar[Mapping[str, str]] = {}  # by event
    # The events that are sent to the running server, with their fields. Any other starts `timonel hook`.
    server_hooks: ClassVar[Mapping[str, tuple[str, ...]]] = {}

    def __init__(self, host: Host, places: Places, env: Env) -> None:
        self.host, self.places, self.env = host, places, env
        self.restart = f"Restart {host.title}."  # what the person must do before a change takes effect
        self.reinstall = f"Run `timonel install {host.name}`, then restart {host.title}."

    @cached_property
    def home(self) -> Home:
        return self.find_home(self.places, self.env)

    def read(self, path: Path) -> Document:
        return self.settings_format.read(path)

    def is_present(self) -> bool:
        """Whether the host itself is on this machine."""
        return self.home.folder.is_dir() or self.home.servers.exists() or bool(self.find_program())

    def find_program(self) -> str | None:
        return shutil.which(self.program, path=self.env.get("PATH", ""))

    def is_installed(self) -> bool:
        """Whether Timonel is in the host, in whole or in part, even in a file that no longer parses."""
        with suppress(OSError, TimonelError):
            texts = (path.read_bytes() for path in self._shared_files() if path.is_file())
            has_own = self.home.own and self.home.own.exists()
            return bool(has_own or any(sign.encode() in text for text in texts for sign in _SIGNS_OF_US))
        return False

    def _shared_files(self) -> list[Path]:
        return [path for path in dict.fromkeys((self.home.servers, self.home.hooks)) if path != self.home.own]

    # Installing

    def own_install(self, settings: Settings) -> Plan:
        """Returns the install that `timonel install` makes, even beside a plugin from a marketplace."""
        return self.install(settings)

    def install(self, settings: Settings) -> Plan:
        """Returns the changes that make the host run Timonel. Where its marketplace plugin runs, none."""
        plan = Plan()
        for document in map(self.read, self._shared_files()):
            if document.path == self.home.servers:
                plan.notices += takeover.take_over(document, self.server_section)
                self.put_server(document, settings)
            if document.path == self.home.hooks:
                self.put_hooks(document, settings)
            plan.add(FileEdit(document.path, document.text, document.render()))
        for path, content in self.own_files().items():
            plan.add_own(path, content)
        plan.changes += self.lending(settings.model.provider == "host").changes
        return plan

    def lending(self, is_lent: bool) -> Plan:
        """Adds or removes the files that the host needs only while it lends its model."""
        return Plan()

    def lacks_lending(self) -> bool:
        return bool(self.lending(True).changes)

    def own_files(self) -> dict[Path, str]:
        """Returns the text of each file that is wholly Timonel's."""
        return {}

    def put_server(self, document: Document, settings: Settings) -> None:
        """The user's own keys and variables in the entry stay."""
        keys = (self.server_section, SERVER)
        users_own = document.get(*keys, "env", empty={})
        kept = {name: value for name, value in users_own.items() if name not in VARIABLES}
        env = self.server_variables(settings) | kept | {HOST_VARIABLE: self.host.name}
        entry = {**document.get(*keys, empty={}), **launch("serve"), **self.server_options, "env": env}
        entry.pop("enabled", None)
        document.put(*keys, value=entry)

    def server_variables(self, settings: Settings) -> dict[str, str]:
        return chosen_places(self.places, self.env)

    def put_hooks(self, document: Document, settings: Settings) -> None:
        for event in self.host.moments:
            # A hook to a server that is down lets everything through. Only a command can fail closed.
            fails_closed = settings.hooks.on_failure == "block" and event in _CAN_BE_REFUSED
            to_server = event in self.server_hooks and not fails_closed
            hook = self.server_hook(event) if to_server else self.command_hook(event)
            matcher = without_empty({"matcher": self.matchers.get(event)})
            _put_group(document, event, {**matcher, "hooks": [hook]})

    def server_hook(self, event: str) -> dict[str, Any]:
        fields = by_reference(*self.server_hooks[event]) | {HOST_FIELD: self.host.name}
        timeout = seconds_for(self.host.moments[event])
        return {"type": "mcp_tool", "server": SERVER, "tool": "hook", "input": fields, "timeout": timeout}

    def command_hook(self, event: str) -> dict[str, Any]:
        line = self.hook_line(event, {"systemMessage": CANNOT_START})
        return {"type": "command", "command": line, "timeout": seconds_for(self.host.moments[event])}

    def hook_line(self, event: str, cannot_start: Reply) -> str:
        """Returns a shell line that cannot fail, since some hosts take a failure for a refusal."""
        name, pinned = self.host.name, list(map("=".join, chosen_places(self.places, self.env).items()))
        if sys.platform == "win32":
            raise TimonelError(f"Timonel's hooks for {name} need a POSIX shell. On Windows, use WSL.")
        words = [*(["env", *pinned] if pinned else []), *command_line("hook", "--host", name)]
        otherwise = cannot_start if self.host.moments[event] is Moment.CONVERSATION_START else {}
        return f"{shlex.join(words)} || echo {shlex.quote(json.dumps(otherwise))}"

    # Uninstalling

    def uninstall(self) -> Plan:
        plan = Plan()
        for path in self._shared_files():
            take_out, has_install = partial(self.without_timonel, path), partial(self._has_install, path)
            plan.undo(Receipt(self.places, path), take_out, has_install)
        if (own := self.home.own) and own.is_dir():
            plan.folder = own
        elif own:
            plan.add_own(own, None)
        return plan

    def _has_install(self, path: Path, text: str) -> bool:
        """Whether an install wrote in the text. A server that a person added by hand does not count."""
        data = self.settings_format(path, text).data
        has_server = at(data, self.server_section, SERVER, "args") == launch("serve")["args"]
        return has_server or any(is_our_hook(hook) for *_, hook in every_hook(data))

    def without_timonel(self, path: Path, current: str, original_text: str | None) -> str | None:
        document, original = self.settings_format(path, current), self.settings_format(path, original_text)
        if path == self.home.servers:
            takeover.give_back(document, self.server_section, original)
        if path == self.home.hooks:
            take_out_hooks(document, self.host.moments, original)
        if path != self.home.hooks or document.render() != current:  # with no hook of ours, nothing else is
            self.take_out_the_rest(document, original)
        return document.render()

    def take_out_the_rest(self, document: Document, original: Document) -> None:
        """Undoes what a subclass added to a file, besides the server and the hooks."""

    # Finding faults

    def hooks_switch(self, folder: Path) -> Fault | None:
        """Returns the host's setting that turns the hooks off in that folder, if there is one."""
        return None

    def server_switch(self, folder: Path) -> Fault | None:
        return None

    def why_hooks_are_off(self, folder: Path) -> str:
        return " ".join(self.hooks_switch(folder) or ())

    def about_plugin(self) -> str:
        """Returns the state of Timonel's plugin from the host's marketplace, if it is installed."""
        return ""

    def steps_left(self, folder: Path) -> list[str]:
        """Returns what the person must still do before the hooks run in that folder."""
        return list(filter(None, [self.why_hooks_are_off(folder)]))

    def installed_hooks(self) -> dict[str, list[dict[str, Any]]]:
        """Returns our hooks for each event."""
        ours = [found for found in every_hook(self.read(self.home.hooks).data) if is_our_hook(found[-1])]
        return {event: [hook for name, _, _, hook in ours if name == event] for event in self.host.moments}

    def has_hooks(self) -> bool:
        """Whether the install's own hooks are there. One that a person wrote by hand does not count."""
        return self.home.own.exists() if self.home.own else any(self.installed_hooks().values())

    def why_outdated(self) -> str:
        """Returns how the hooks differ from those that this release installs."""
        hooks = self.installed_hooks()
        if missing := ", ".join(event for event, ours in hooks.items() if not ours):
            return f"There is no Timonel hook for {missing}."
        for event, fields in self.server_hooks.items():
            if any("input" in hook and set(fields) - set(as_mapping(hook["input"])) for hook in hooks[event]):
                return f"The hook for {event} is an earlier release's."
        return ""

    def hooks_fault(self) -> Fault | None:
        for hook in (hook for ours in self.installed_hooks().values() for hook in ours if "command" in hook):
            try:
                if not (program := _program_of(hook)).exists():
                    return Fault(f"A hook runs {program}, which is gone.", self.reinstall)
            except ValueError:
                return Fault("A hook's command has been edited.", self.reinstall)
        return None

    def server_entry(self) -> dict[str, Any]:
        return self.read(self.home.servers).get(self.server_section, SERVER, empty={})

    def server_fault(self, folder: Path) -> Fault | None:
        entry = self.server_entry()
        command = Path(str(entry.get("command") or ""))
        if not command.name or entry.get("enabled") is False:
            return Fault(f"The MCP server is missing or off in {self.home.servers}.", self.reinstall)
        if command.is_absolute() and not command.exists():
            return Fault(f"The MCP server runs {command}, which is gone.", self.reinstall)
        return self.server_switch(folder)

    def startup_warning(self, folder: Path) -> str:
        """Returns what is wrong with the install. Hooks to a server that is down would fail in silence."""
        try:
            if not self.has_hooks():
                return ""
            fault = self.server_hooks and (self.hooks_fault() or self.server_fault(folder))
            if not fault and self.why_outdated():
                return _OUTDATED.format(name=self.host.name, title=self.host.title)
        except (TimonelError, OSError) as error:
            return f"Timonel's install is broken. {describe(error)}"
        return f"Timonel's install is broken. {' '.join(fault)}" if fault else ""

    def needs_reinstall(self, cause: str) -> Fault | None:
        return Fault(cause, self.reinstall) if cause else None

    # `timonel doctor`

    async def checks(self, core: Core) -> list[Diagnosis]:
        return [await self.check_server(core), self.check_hooks(core)]

    def diagnosis(self, part: str, fault: Fault | None, if_sound: str = "") -> Diagnosis:
        return Diagnosis(f"{self.host.title} {part}", not fault, *(fault or [if_sound]))

    def check_hooks(self, core: Core) -> Diagnosis:
        cause = self.why_outdated()
        with suppress(TimonelError):  # doctor has a check of its own for the settings
            must_be_command = self.server_hooks and core.settings.hooks.on_failure == "block"
            if not cause and must_be_command and "command" not in self.installed_hooks()["PreToolUse"][0]:
                cause = 'on_failure is "block", but these hooks allow all when the server is down.'
        fault = self.hooks_switch(core.folder) or self.needs_reinstall(cause) or self.hooks_fault()
        return self.diagnosis("hooks", fault, f"They are all in {self.home.hooks}.")

    async def check_server(self, core: Core) -> Diagnosis:
        entry, cause = self.server_entry(), ""
        with suppress(TimonelError):
            if withheld := [name for name in core.settings.variable_names() if not self.passes(name, entry)]:
                cause = f"{self.host.title} does not pass it {', '.join(withheld)}."
        if fault := self.server_fault(core.folder) or self.needs_reinstall(cause):
            return self.diagnosis("server", fault)
        known = self.host_environment()
        env = {name: value for name, value in known.items() if self.passes(name, entry)}
        env |= {str(name): _expand(value, known) for name, value in as_mapping(entry.get("env")).items()}
        command = [_expand(word, known) for word in (entry["command"], *as_list(entry.get("args")))]
        return await self.probe("server", command, env)

    def host_environment(self) -> dict[str, str]:
        """Returns the variables that the host itself would have."""
        return dict(self.env)

    def passes(self, variable: str, entry: Mapping[str, Any]) -> bool:
        """Whether the host gives that variable to the server of that entry."""
        return True

    async def probe(self, part: str, command: Sequence[str], env: Env, remedy: str = "") -> Diagnosis:
        from timonel.hosts.probe import probe  # it loads the MCP client, which only doctor needs

        return await probe(f"{self.host.title} {part}", self.places, command, env, remedy or self.reinstall)


def installer_of(host: Host, places: Places, env: Env) -> Installer:
    installer: Installer = resolve_name(host.installer)(host, places, env)
    return installer


def seconds_for(moment: Moment) -> int:
    return (STOP_SECONDS if moment is Moment.STOP else EVENT_SECONDS) + _SPARE_SECONDS


def by_reference(*names: str) -> dict[str, str]:
    """Returns a placeholder for the host to fill in for each name. So a secret is named, and never copied."""
    return {name: f"${{{name}}}" for name in names}


def _expand(value: object, env: Env) -> str:
    return re.sub(r"\$\{(\w+)\}", lambda match: env.get(match[1]) or match[0], str(value))


def is_our_hook(hook: Any) -> bool:
    """Whether an install wrote the hook, with any Python, so that an earlier one is replaced."""
    hook, start = as_mapping(hook), launch("hook")["args"]
    is_command = _IN_HOOK_LINE in str(hook.get("command")) or as_list(hook.get("args"))[: len(start)] == start
    return is_command or (hook.get("server"), hook.get("tool")) == (SERVER, "hook")


def _program_of(hook: Mapping[str, Any]) -> Path:
    if "args" in hook:
        return Path(str(hook["command"]))
    words = shlex.split(str(hook["command"]))
    return Path(words[words.index(launch()["args"][0]) - 1])


def _put_group(settings: Document, event: str, ours: dict[str, Any]) -> None:
    """Puts our group of hooks in its old place, or else last, since a host may know hooks by position."""
    groups = settings.get("hooks", event, empty=[])
    if ours not in groups:
        only_ours = (index for index, group in enumerate(groups) if not _without_ours([group]))
        place = next(only_ours, len(groups))
        value = [*_without_ours(groups[:place]), ours, *_without_ours(groups[place:])]
        settings.put("hooks", event, value=value)


def take_out_hooks(settings: Document, events: Iterable[str], original: Document) -> None:
    for event in events:
        groups = settings.get("hooks", event, empty=[])
        if (kept := _without_ours(groups)) != groups:
            settings.put("hooks", event, value=kept)
            if not kept and not original.has("hooks", event):
                settings.drop("hooks", event, original=original)


def _hooks_in(group: Any) -> list[Any]:
    return as_list(at(group, "hooks"))


def _without_ours(groups: list[Any]) -> list[Any]:
    kept = []
    for group in groups:
        others = [hook for hook in _hooks_in(group) if not is_our_hook(hook)]
        if others == _hooks_in(group):
            kept.append(group)
        elif others:
            kept.append(group | {"hooks": others})
    return kept
