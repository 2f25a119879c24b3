"""What is wrong with the Codex install, as far as its files show."""

from pathlib import Path

from timonel.hosts.base import Env
from timonel.hosts.codex.config import Config, trust_in, trust_keys
from timonel.hosts.codex.guarded import turns_hooks_off
from timonel.hosts.codex.home import CodexHome
from timonel.hosts.documents import Document
from timonel.hosts.guarded import at
from timonel.hosts.launch import SERVER
from timonel.settings.places import Places
from timonel.util.errors import TimonelError, describe

TRUST = 'Start `codex` and choose "Trust all and continue", or type /hooks there.'

Fault = tuple[str, str]  # the cause and the remedy


def startup_warning(places: Places, env: Env) -> str:
    """With the server down every other hook lets everything through, so this is the time to speak up."""
    home = CodexHome.find(places, env)
    try:
        if not trust_keys(Document.read(home.hooks), ours=True):
            return ""  # wired by hand
        entry = Config.read(home.config).get("mcp_servers", SERVER, empty={})
    except (TimonelError, OSError) as error:
        return f"Timonel's install is broken. {describe(error)}"
    command = Path(str(entry.get("command", "")))
    if command.name and entry.get("enabled") is not False and (command.exists() or not command.is_absolute()):
        return ""
    return "Timonel's MCP server is missing or off, so nothing is enforced. Run `timonel install codex`."


def switched_off(home: CodexHome, folder: Path) -> Fault | None:
    for path in (home.config, folder / ".codex" / "config.toml"):
        if turns_hooks_off(Config.read(path).data):
            return "All hooks are turned off.", f"Set `hooks = true` under [features] in {path}."
    return None


def lack_of_trust(home: CodexHome) -> Fault | None:
    """Whether the person never trusted one of our hooks, or turned it off."""
    config, ours = Config.read(home.config), trust_keys(Document.read(home.hooks), ours=True)
    keys, state = trust_in(config, home.hooks), config.get("hooks", "state", empty={})
    entries = {end: state.get(keys.get(end, "")) for end in ours}
    return skipping(
        [end for end, it in entries.items() if not at(it, "trusted_hash") or at(it, "enabled") is False]
    )


def skipping(keys: list[str]) -> Fault | None:
    events = ", ".join(key.partition(":")[0] for key in keys)
    return (f"Codex skips the hooks that you have not trusted: {events}.", TRUST) if keys else None
