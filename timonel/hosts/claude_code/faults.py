"""What is wrong with the Claude Code install, as far as its files show."""

from collections.abc import Mapping
from pathlib import Path

from timonel.hosts.claude_code import lapses
from timonel.hosts.claude_code.home import FIRST_EVENTS, ClaudeHome
from timonel.hosts.claude_code.translate import MOMENTS
from timonel.hosts.documents import Document
from timonel.hosts.hook_groups import our_hooks
from timonel.hosts.launch import SERVER
from timonel.settings.places import Places
from timonel.util.errors import TimonelError, describe

REINSTALL = "Run `timonel install claude-code`, then restart Claude Code."

Fault = tuple[str, str]  # the cause and the remedy


def startup_warning(places: Places, env: Mapping[str, str], folder: Path) -> str:
    """Hooks to a server that is down are silent, so the start of a conversation is the time to speak up."""
    if lapses.check_start(places, env, folder):
        cause = f"Timonel is not checking this conversation, because of {lapses.STRICT_FLAG}."
        return f"{cause} {lapses.STRICT_REMEDY}"
    home = ClaudeHome.find(places, env)
    try:
        settings = Document.read(home.settings)
        if not our_hooks(settings, "SessionStart"):
            return ""  # wired by hand
        fault = hook_fault(settings) or server_fault(Document.read(home.state), folder)
    except (TimonelError, OSError) as error:
        fault = describe(error), ""
    return "" if not fault else f"Timonel's install is broken. {' '.join(fault)}".strip()


def switched_off(home: ClaudeHome, folder: Path) -> Fault | None:
    if not (path := lapses.file_that_disables_hooks(home, folder)):
        return None
    where = "" if path == home.settings else f" in {folder}"
    return (
        f"All hooks are turned off{where}, so nothing is enforced.",
        f"Remove `disableAllHooks` from {path}.",
    )


def hook_fault(settings: Document) -> Fault | None:
    missing = [event for event in MOMENTS if not our_hooks(settings, event)]
    if missing and set(missing) != MOMENTS.keys() - FIRST_EVENTS:
        return f"{settings.path} has no Timonel hook for {', '.join(missing)}.", REINSTALL
    for hook in (hook for event in MOMENTS for hook in our_hooks(settings, event)):
        if "command" in hook and not Path(hook["command"]).exists():
            return f"A hook runs {hook['command']}, which is gone.", REINSTALL
    return None


def server_fault(state: Document, folder: Path) -> Fault | None:
    command = Path(str(state.get("mcpServers", SERVER, empty={}).get("command", "")))
    if not command.name:
        return f"{state.path} does not list the MCP server `{SERVER}`.", REINSTALL
    if command.is_absolute() and not command.exists():
        return f"The MCP server runs {command}, which is gone.", REINSTALL
    for project in (folder, *folder.parents):
        if SERVER in state.get("projects", project.as_posix(), "disabledMcpServers", empty=[]):
            return f"The MCP server is disabled in {project}.", "Enable it with /mcp."
    return None
