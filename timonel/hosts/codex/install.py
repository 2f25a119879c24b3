"""Timonel's install in Codex, whose hooks run only once the person has trusted them."""

import json
import re
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

import anyio
from anyio.streams.buffered import BufferedByteReceiveStream

from timonel.core import Core
from timonel.hosts.base import Env
from timonel.hosts.changes import Plan
from timonel.hosts.codex.host import find_home, turns_hooks_off
from timonel.hosts.documents import Document
from timonel.hosts.events import Moment
from timonel.hosts.guarded import every_hook
from timonel.hosts.installer import FORWARDED, Fault, Installer, is_our_hook, seconds_for, take_out_hooks
from timonel.hosts.launch import SERVER
from timonel.hosts.payloads import as_list, at
from timonel.settings.schema import Settings
from timonel.util.diagnosis import Diagnosis
from timonel.util.processes import kill_group
from timonel.util.version import __version__

_TRUST = 'Start `codex` and choose "Trust all and continue", or type /hooks there.'
_ALWAYS = ("hook_event_name", "session_id", "turn_id", "cwd", "transcript_path")
_CALL = (*_ALWAYS, "tool_name", "tool_input", "tool_use_id")
_END_SECONDS = 3  # the most that Codex allows
_INHERITED = ("HOME", "LOGNAME", "PATH", "SHELL", "USER", "LANG", "LC_ALL", "TERM", "TMPDIR", "TZ")
_ASK_SECONDS = 30
_MAX_LINE = 16 * 2**20
_NO_ANSWER = (OSError, ValueError, LookupError, TypeError, anyio.IncompleteRead, anyio.BrokenResourceError)


class CodexInstaller(Installer):
    program = "codex"
    find_home = staticmethod(find_home)
    server_section = "mcp_servers"
    server_options: ClassVar = {
        "startup_timeout_sec": seconds_for(Moment.STOP),  # it never tries a server twice
        "tool_timeout_sec": seconds_for(Moment.STOP),
        "omit_tools_from": ["deferred"],  # or the model would have to search for `remember`
    }
    server_hooks: ClassVar = {  # a hook fails if it names a field that its event lacks
        "UserPromptSubmit": (*_ALWAYS, "prompt"),
        "PreToolUse": _CALL,
        "PostToolUse": _CALL,
        "Stop": (*_ALWAYS, "last_assistant_message"),
    }

    def install(self, settings: Settings) -> Plan:
        plan = super().install(settings)
        if any(change.path == self.home.hooks for change in plan.changes):
            plan.notices.append(
                f"Codex skips these hooks until you trust them, so nothing is enforced yet. {_TRUST}"
            )
        return plan

    def put_server(self, document: Document, settings: Settings) -> None:
        """Codex gives a server only the variables named here. Secrets are named, and never copied."""
        needed = (*FORWARDED, "CODEX_HOME", *settings.variable_names())
        super().put_server(document, settings)
        document.add_items("mcp_servers", SERVER, "env_vars", items=needed)
        document.put("mcp_servers", SERVER, "tools", "remember", "approval_mode", value="approve")

    def passes(self, variable: str, entry: Mapping[str, Any]) -> bool:
        return variable in (*_INHERITED, *as_list(entry.get("env_vars")))

    def command_hook(self, event: str) -> dict[str, Any]:
        return super().command_hook(event) | ({"timeout": _END_SECONDS} if event == "SessionEnd" else {})

    def without_timonel(self, path: Path, current: str, original_text: str | None) -> str | None:
        """A table that is taken out of TOML can leave blank lines behind."""
        text = super().without_timonel(path, current, original_text)
        return original_text if (text or "").split() == (original_text or "").split() else text

    def take_out_the_rest(self, document: Document, original: Document) -> None:
        """Forgets the trust in our hooks. Trust is kept by position, so the user's hooks are renumbered."""
        if document.path != self.home.servers:
            return
        hooks, keys = self.read(self.home.hooks), self._trust_keys(document)
        state, before = document.get("hooks", "state", empty={}), _positions(hooks, ours=False)
        for position in filter(keys.__contains__, _positions(hooks, ours=True)):
            document.drop("hooks", "state", keys[position], original=original)
        take_out_hooks(hooks, self.host.moments, hooks)
        for old, new in zip(before, _positions(hooks, ours=False), strict=True):
            if old != new and old in keys:
                state[keys[old].removesuffix(old) + new] = state.pop(keys[old])

    def _trust_keys(self, config: Document) -> dict[str, str]:
        """Returns the keys under `hooks.state` for the user's hooks, by the position with which each ends."""
        parts = {key: key.rsplit(":", 3) for key in config.get("hooks", "state", empty={})}
        real = self.home.hooks.resolve()
        return {":".join(end): key for key, (file, *end) in parts.items() if Path(file).resolve() == real}

    def hooks_switch(self, folder: Path) -> Fault | None:
        for path in (self.home.servers, folder / ".codex" / "config.toml"):
            if turns_hooks_off(self.read(path).data):
                return Fault("All hooks are turned off.", f"Set `hooks = true` under [features] in {path}.")
        return None

    def why_hooks_are_off(self, folder: Path) -> str:
        return super().why_hooks_are_off(folder) or " ".join(self._lack_of_trust(self._ever_trusted()) or ())

    def _ever_trusted(self) -> list[str]:
        config = self.read(self.home.servers)
        entries = {end: config.data["hooks"]["state"][key] for end, key in self._trust_keys(config).items()}
        return [
            end for end, it in entries.items() if at(it, "trusted_hash") and at(it, "enabled") is not False
        ]

    def _lack_of_trust(self, trusted: list[str]) -> Fault | None:
        ours = _positions(self.read(self.home.hooks), ours=True)
        skipped = (position for position in ours if not any(key.endswith(position) for key in trusted))
        events = ", ".join(position.partition(":")[0] for position in skipped)
        cause = f"Codex skips the hooks that you have not trusted: {events}."
        return Fault(cause, _TRUST) if events else None

    async def checks(self, core: Core) -> list[Diagnosis]:
        fault = self._lack_of_trust(self._ever_trusted())
        detail = "You trusted the hooks. Codex could not be asked whether that still holds."
        if not fault and (running := await self._trusted_now(core.folder)) is not None:
            fault, detail = self._lack_of_trust(running), "You have trusted the hooks, and Codex runs them."
        return [*await super().checks(core), self.diagnosis("trust", fault, detail)]

    async def _trusted_now(self, folder: Path) -> list[str] | None:
        """Asks Codex which hooks it trusts, since only it can tell whether one has changed since."""
        if program := self.find_program():
            with suppress(*_NO_ANSWER), anyio.move_on_after(_ASK_SECONDS):
                answer = await _ask(program, self.env, "hooks/list", {"cwds": [str(folder)]})
                hooks = (hook for hook in answer["result"]["data"][0]["hooks"] if hook["source"] == "user")
                return [it["key"] for it in hooks if it.get("enabled") and it.get("trustStatus") == "trusted"]
        return None


def _positions(hooks: Document, *, ours: bool) -> list[str]:
    """Returns the position of each of our hooks, or of the others, as a key under `hooks.state` spells it."""
    return [
        f"{re.sub('(?<=.)(?=[A-Z])', '_', event).lower()}:{group}:{index}"
        for event, (group, index), _, hook in every_hook(hooks.data)
        if is_our_hook(hook) == ours
    ]


async def _ask(program: str, env: Env, method: str, params: dict[str, Any]) -> Any:
    process = await anyio.open_process(
        [program, "app-server"], env=env, stderr=subprocess.DEVNULL, start_new_session=True
    )
    assert process.stdin
    assert process.stdout
    lines, hello = BufferedByteReceiveStream(process.stdout), {"name": SERVER, "version": __version__}
    try:
        for name, given in (("initialize", {"clientInfo": hello}), (method, params)):
            await process.stdin.send(
                json.dumps({"id": name, "method": name, "params": given}).encode() + b"\n"
            )
            while (answer := json.loads(await lines.receive_until(b"\n", _MAX_LINE))).get("id") != name:
                continue
        return answer
    finally:
        with anyio.CancelScope(shield=True):
            kill_group(process)
            await process.aclose()
