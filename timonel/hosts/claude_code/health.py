"""`timonel doctor`'s checks of the Claude Code install."""

from contextlib import suppress
from pathlib import Path

from timonel.core import Core
from timonel.hosts.claude_code import faults, lapses
from timonel.hosts.claude_code.home import ClaudeHome
from timonel.hosts.documents import Document
from timonel.hosts.hook_groups import our_hooks
from timonel.hosts.launch import SERVER
from timonel.hosts.probe import probe
from timonel.util.diagnosis import Diagnosis
from timonel.util.errors import TimonelError


async def checks(core: Core) -> list[Diagnosis]:
    home = ClaudeHome.find(core.places, core.env)
    settings, state = Document.read(home.settings), Document.read(home.state)
    return [await _server(core, settings, state), _hooks(core, settings), *_lapses(core, home)]


async def _server(core: Core, settings: Document, state: Document) -> Diagnosis:
    name = "Claude Code server"
    if fault := faults.server_fault(state, core.folder):
        return Diagnosis(name, False, *fault)
    entry = state.get("mcpServers", SERVER, empty={})
    command = [str(word) for word in (entry["command"], *state.get("mcpServers", SERVER, "args", empty=[]))]
    given = settings.get("env", empty={}) | state.get("mcpServers", SERVER, "env", empty={})
    env = {**core.env, **{key: str(value) for key, value in given.items()}}
    return await probe(name, core.places, command, env, faults.REINSTALL)


def _hooks(core: Core, settings: Document) -> Diagnosis:
    name = "Claude Code hooks"
    if fault := faults.hook_fault(settings):
        return Diagnosis(name, False, *fault)
    can_fail_closed = any("command" in hook for hook in our_hooks(settings, "PreToolUse"))
    if _should_fail_closed(core) and not can_fail_closed:
        detail = (
            'The settings say on_failure = "block", but these hooks allow everything when the server is down.'
        )
        return Diagnosis(name, False, detail, faults.REINSTALL)
    return Diagnosis(name, True, f"They are all in {settings.path}.")


def _lapses(core: Core, home: ClaudeHome) -> list[Diagnosis]:
    found = dict.fromkeys(filter(None, (faults.switched_off(home, each) for each in _folders(core, home))))
    if folder := lapses.folder_of_unchecked_start(core.places):
        cause = f"Its last conversation, in {folder}, was not checked, because of {lapses.STRICT_FLAG}."
        found[cause, lapses.STRICT_REMEDY] = None
    return [Diagnosis("Claude Code protection", False, *fault) for fault in found]


def _folders(core: Core, home: ClaudeHome) -> list[Path]:
    """This one, those in which Claude Code has run, and Timonel's projects."""
    folders = [core.folder, *map(Path, Document.read(home.state).get("projects", empty={}))]
    with suppress(TimonelError):
        folders += [core.places.resolve(each.path) for each in core.settings.projects.values() if each.path]
    return folders


def _should_fail_closed(core: Core) -> bool:
    try:
        return core.settings.hooks.on_failure == "block"
    except TimonelError:  # doctor has a check of its own for the settings
        return False
