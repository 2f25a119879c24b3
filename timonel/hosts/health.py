"""The hosts' part of `timonel doctor` and `timonel status`."""

from collections.abc import Mapping

from timonel.app import App
from timonel.core import Core
from timonel.hosts.claude_code import health as claude_code
from timonel.hosts.claude_code.home import ClaudeHome, our_hooks
from timonel.hosts.documents import Document
from timonel.hosts.hermes import health as hermes
from timonel.hosts.launch import SERVER
from timonel.hosts.probe import probe
from timonel.settings.places import Places
from timonel.util.diagnosis import Diagnosis
from timonel.util.errors import TimonelError, describe


def installed_hosts(places: Places, env: Mapping[str, str]) -> list[str]:
    found = {"hermes": hermes.is_installed(places), "claude-code": claude_code.is_installed(places, env)}
    return [host for host, installed in found.items() if installed]


async def check_hosts(app: App) -> list[Diagnosis]:
    checks = []
    for host in installed_hosts(app.core.places, app.core.env):
        try:
            checks += await (hermes.checks if host == "hermes" else _claude_code_checks)(app.core)
        except (TimonelError, OSError) as error:
            checks.append(Diagnosis(host, False, describe(error), f"Then run `timonel install {host}`."))
    how = (
        "None is set up. To enforce the gates, run `timonel install hermes` or `timonel install claude-code`."
    )
    return checks or [Diagnosis("Hosts", True, how)]


async def _claude_code_checks(core: Core) -> list[Diagnosis]:
    home = ClaudeHome.find(core.places, core.env)
    settings, state = Document.read(home.settings), Document.read(home.state)
    return [await _claude_code_server(core, settings, state), _claude_code_hooks(core, settings)]


async def _claude_code_server(core: Core, settings: Document, state: Document) -> Diagnosis:
    name = "Claude Code server"
    if fault := claude_code.server_fault(state, str(core.folder)):
        return Diagnosis(name, False, *fault)
    entry = state.get("mcpServers", SERVER, empty={})
    command = [str(word) for word in (entry["command"], *state.get("mcpServers", SERVER, "args", empty=[]))]
    given = settings.get("env", empty={}) | state.get("mcpServers", SERVER, "env", empty={})
    env = {**core.env, **{key: str(value) for key, value in given.items()}}
    return await probe(name, core.places, command, env, claude_code.REINSTALL)


def _claude_code_hooks(core: Core, settings: Document) -> Diagnosis:
    name = "Claude Code hooks"
    if fault := claude_code.hook_fault(settings):
        return Diagnosis(name, False, *fault)
    can_fail_closed = any("command" in hook for hook in our_hooks(settings, "PreToolUse"))
    if _should_fail_closed(core) and not can_fail_closed:
        detail = (
            'The settings say on_failure = "block", but these hooks allow everything when the server is down.'
        )
        return Diagnosis(name, False, detail, claude_code.REINSTALL)
    return Diagnosis(name, True, f"They are all in {settings.path}.")


def _should_fail_closed(core: Core) -> bool:
    try:
        return core.settings.hooks.on_failure == "block"
    except TimonelError:  # doctor has a check of its own for the settings
        return False
