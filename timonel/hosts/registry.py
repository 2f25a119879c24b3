"""Every host, by name."""

from timonel.hosts.base import Env, Host
from timonel.hosts.claude_code.host import CLAUDE_CODE
from timonel.hosts.codex.host import CODEX
from timonel.hosts.copilot.host import COPILOT
from timonel.hosts.gemini.host import GEMINI
from timonel.hosts.hermes.host import HERMES
from timonel.hosts.launch import HOST_FIELD, HOST_VARIABLE
from timonel.hosts.opencode.host import OPENCODE
from timonel.hosts.payloads import Payload, event_name, text

HOSTS: dict[str, Host] = {host.name: host for host in (HERMES, CLAUDE_CODE, CODEX, GEMINI, COPILOT, OPENCODE)}

# Their events have different names, so these two are understood without being named.
_NEED_NO_NAME = (HERMES.name, CLAUDE_CODE.name)


def host_of(payload: Payload) -> Host | None:
    """Returns the host that sent a payload, or None if Timonel has no use for it."""
    named = text(payload, HOST_FIELD)
    candidates = (HOSTS.get(name) for name in ([named] if named else _NEED_NO_NAME))
    return next((host for host in candidates if host and event_name(payload) in host.moments), None)


def starter_of_server(env: Env) -> Host | None:
    return HOSTS.get(env.get(HOST_VARIABLE, ""))


def install_advice() -> str:
    return f"Run `timonel install HOST`, where HOST is one of: {', '.join(HOSTS)}."
