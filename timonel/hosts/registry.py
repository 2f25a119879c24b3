"""Every host, by name."""

from timonel.hosts.base import Env, Host
from timonel.hosts.claude_code.host import ClaudeCode
from timonel.hosts.codex.host import Codex
from timonel.hosts.copilot.host import Copilot
from timonel.hosts.gemini.host import Gemini
from timonel.hosts.hermes.host import Hermes
from timonel.hosts.launch import HOST_FIELD, HOST_VARIABLE
from timonel.hosts.opencode.host import OpenCode
from timonel.hosts.payloads import Payload, text

HOSTS: dict[str, Host] = {
    host.name: host for host in (Hermes(), ClaudeCode(), Codex(), Gemini(), Copilot(), OpenCode())
}

# Their events have different names, so these two are understood without being named.
_NEED_NO_NAME = (Hermes.name, ClaudeCode.name)


def host_of(payload: Payload) -> Host | None:
    """The host that sent a payload, or None if Timonel has no use for it."""
    named = text(payload, HOST_FIELD)
    candidates = (HOSTS.get(name) for name in ([named] if named else _NEED_NO_NAME))
    return next((host for host in candidates if host and host.moment(payload)), None)


def starter_of_server(env: Env) -> Host | None:
    return HOSTS.get(env.get(HOST_VARIABLE, ""))


def install_advice() -> str:
    return f"Run `timonel install HOST`, where HOST is one of: {', '.join(HOSTS)}."
