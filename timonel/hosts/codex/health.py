"""`timonel doctor`'s checks of the Codex install."""

import json
import shutil
import subprocess
from contextlib import suppress
from typing import Any

import anyio
from anyio.streams.buffered import BufferedByteReceiveStream

from timonel.core import Core
from timonel.hosts import checking
from timonel.hosts.base import Host
from timonel.hosts.codex import faults
from timonel.hosts.codex.config import Config, trust_keys
from timonel.hosts.codex.home import CodexHome
from timonel.hosts.codex.translate import MOMENTS
from timonel.hosts.documents import Document
from timonel.hosts.hook_groups import our_hooks
from timonel.hosts.launch import SERVER
from timonel.util.diagnosis import Diagnosis
from timonel.util.errors import TimonelError
from timonel.util.processes import kill_group
from timonel.util.version import __version__

_INHERITED = ("HOME", "LOGNAME", "PATH", "SHELL", "USER", "LANG", "LC_ALL", "TERM", "TMPDIR", "TZ")
_ASK_SECONDS = 30
_MAX_LINE = 16 * 2**20


async def checks(core: Core, host: Host) -> list[Diagnosis]:
    home = CodexHome.find(core.places, core.env)
    config, hooks = Config.read(home.config), Document.read(home.hooks)
    passed = [*_INHERITED, *config.get("mcp_servers", SERVER, "env_vars", empty=[])]
    env = {name: value for name, value in core.env.items() if name in passed}
    unpassed = [name for name in checking.secret_names(core) if name not in passed]
    server = await checking.server_check(
        core, host, config.get("mcp_servers", SERVER, empty={}), env, unpassed
    )
    return [server, _hooks(core, host, home, hooks), await _trust(core, home, hooks)]


def _hooks(core: Core, host: Host, home: CodexHome, hooks: Document) -> Diagnosis:
    name, ours = "Codex hooks", {event: our_hooks(hooks, event) for event in MOMENTS}
    if switch := faults.switched_off(home, core.folder):
        return Diagnosis(name, False, *switch)
    if fault := checking.hooks_fault(ours):
        return Diagnosis(name, False, fault, checking.reinstall(host))
    with suppress(TimonelError):  # doctor has a check of its own for the settings
        if core.settings.hooks.on_failure == "block" and "command" not in ours["PreToolUse"][0]:
            detail = (
                'The settings say on_failure = "block", but these hooks allow all when the server is down.'
            )
            return Diagnosis(name, False, detail, checking.reinstall(host))
    return Diagnosis(name, True, f"They are all in {hooks.path}.")


async def _trust(core: Core, home: CodexHome, hooks: Document) -> Diagnosis:
    name = "Codex trust"
    if fault := faults.lack_of_trust(home):
        return Diagnosis(name, False, *fault)
    if (listed := await _listed_by_codex(core)) is None:
        return Diagnosis(
            name, True, "You trusted the hooks. Codex could not be asked whether that still holds."
        )
    running = [hook["key"] for hook in listed if hook.get("enabled") and hook.get("trustStatus") == "trusted"]
    stale = [end for end in trust_keys(hooks, ours=True) if not any(key.endswith(end) for key in running)]
    if fault := faults.skipping(stale):
        return Diagnosis(name, False, *fault)
    return Diagnosis(name, True, "You have trusted the hooks, and Codex runs them.")


async def _listed_by_codex(core: Core) -> list[dict[str, Any]] | None:
    """The user's hooks. Only Codex can tell whether one has changed since it was trusted."""
    if program := shutil.which("codex", path=core.env.get("PATH", "")):
        failures = (
            OSError,
            ValueError,
            LookupError,
            TypeError,
            anyio.IncompleteRead,
            anyio.BrokenResourceError,
        )
        with suppress(*failures), anyio.move_on_after(_ASK_SECONDS):
            answer = await _ask(program, core, "hooks/list", {"cwds": [str(core.folder)]})
            return [hook for hook in answer["result"]["data"][0]["hooks"] if hook["source"] == "user"]
    return None


async def _ask(program: str, core: Core, method: str, params: dict[str, Any]) -> Any:
    process = await anyio.open_process(
        [program, "app-server"], env=core.env, stderr=subprocess.DEVNULL, start_new_session=True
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
