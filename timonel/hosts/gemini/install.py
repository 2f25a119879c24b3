"""Timonel's install in Gemini CLI, which runs hooks only in folders that the person has trusted."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar

from timonel.core import Core
from timonel.hosts.changes import Plan
from timonel.hosts.commented_json import CommentedJson
from timonel.hosts.documents import Document
from timonel.hosts.gemini.host import (
    POLICY,
    SERVER_SWITCHES,
    find_home,
    hook_switches,
    server_switches,
    trusted_folders,
)
from timonel.hosts.guarded import OUR_VARIABLES
from timonel.hosts.installer import FOR_GIT, Fault, Installer, by_reference
from timonel.hosts.launch import SERVER
from timonel.hosts.payloads import as_mapping, at
from timonel.settings.checkouts import git_root
from timonel.settings.schema import Settings
from timonel.util.diagnosis import Diagnosis

_LOOKS_SECRET = re.compile("(?i)TOKEN|SECRET|PASSW|KEY|AUTH|CRED|PRIVATE|CERT")
_TRUST = "Start `gemini` there and trust the folder, or type /permissions trust."
_TRUST_EACH = f"Gemini CLI runs no hook in a folder that you have not trusted. For each project: {_TRUST}"
_POLICY = f"""\
# Written by `timonel install gemini`: the model may record a correction without asking.
[[rule]]
mcpName = "{SERVER}"
toolName = "remember"
decision = "allow"
priority = 100
"""
# Gemini CLI loads a project's .env, which the agent may write, into the environment of its hooks.
_SHUT_OUT = ("advanced", "excludedEnvVars")
_SHUT_OUT_BY_DEFAULT = ["DEBUG", "DEBUG_MODE"]


class GeminiInstaller(Installer):
    program = "gemini"
    find_home = staticmethod(find_home)
    settings_format = CommentedJson
    matchers: ClassVar = {"PreCompress": "manual"}

    def install(self, settings: Settings) -> Plan:
        plan = super().install(settings)
        plan.notices.append(_TRUST_EACH)
        return plan

    def own_files(self) -> dict[Path, str]:
        return {self.home.folder / POLICY: _POLICY}

    def server_variables(self, settings: Settings) -> dict[str, str]:
        """Gemini CLI withholds from a server each variable that looks like a secret, unless it is named."""
        return by_reference(*FOR_GIT, *settings.variable_names()) | super().server_variables(settings)

    def passes(self, variable: str, entry: Mapping[str, Any]) -> bool:
        return variable in as_mapping(entry.get("env")) or not _LOOKS_SECRET.search(variable)

    def put_hooks(self, document: Document, settings: Settings) -> None:
        super().put_hooks(document, settings)
        document.add_items(*_SHUT_OUT, items=OUR_VARIABLES, default=_SHUT_OUT_BY_DEFAULT)

    def command_hook(self, event: str) -> dict[str, Any]:
        hook = super().command_hook(event)
        return {"name": SERVER, **hook, "timeout": hook["timeout"] * 1000}

    def take_out_the_rest(self, document: Document, original: Document) -> None:
        document.remove_items(
            *_SHUT_OUT, items=OUR_VARIABLES, original=original, default=_SHUT_OUT_BY_DEFAULT
        )

    def hooks_switch(self, folder: Path) -> Fault | None:
        return self._switch("Timonel's hooks are turned off.", hook_switches, folder)

    def server_switch(self, folder: Path) -> Fault | None:
        if at(self.read(self.home.folder / SERVER_SWITCHES).data, SERVER, "enabled") is False:
            return Fault("It is turned off.", f"Run `gemini mcp enable {SERVER}`.")
        return self._switch("It is turned off.", server_switches, folder)

    def _switch(self, cause: str, keys_in: Callable[[Any], list[str]], folder: Path) -> Fault | None:
        paths = dict.fromkeys((self.home.hooks, folder / ".gemini" / "settings.json"))
        remedy = " ".join(
            f"Change `{key}` in {path}." for path in paths for key in keys_in(self.read(path).data)
        )
        return Fault(cause, remedy) if remedy else None

    def steps_left(self, folder: Path) -> list[str]:
        """Trust is no part of `why_hooks_are_off`, because a flag that no file shows can give it."""
        return super().steps_left(folder) + ([] if self.is_trusted(folder) else [_TRUST_EACH])

    def is_trusted(self, folder: Path) -> bool:
        """The longest rule that covers the folder decides."""
        trusts_all = at(self.read(self.home.hooks).data, "security", "folderTrust", "enabled") is False
        if trusts_all or self.env.get("GEMINI_CLI_TRUST_WORKSPACE") == "true":
            return True
        rules = self.read(trusted_folders(self.home, self.env)).data
        for path in sorted(rules, key=len, reverse=True):
            covered = Path(path).parent if rules[path] == "TRUST_PARENT" else Path(path)
            if folder.resolve().is_relative_to(covered.resolve()):
                return rules[path] in ("TRUST_FOLDER", "TRUST_PARENT")
        return False

    async def checks(self, core: Core) -> list[Diagnosis]:
        """A lack of trust fails only in a repository, which is surely a place where the person works."""
        trust = self.diagnosis("trust", None, f"{core.folder} is trusted, so the hooks run there.")
        if not self.is_trusted(core.folder):
            cause = f"{core.folder} is not trusted in Gemini CLI, so no hook runs there."
            trust = Diagnosis(trust.name, not git_root(core.folder), cause, _TRUST)
        return [*await super().checks(core), trust]
