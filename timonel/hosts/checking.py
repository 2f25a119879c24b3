"""The checks of `timonel doctor` that several hosts share."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from timonel.core import Core
from timonel.hosts.base import Env, Host
from timonel.hosts.guarded import as_list, as_mapping
from timonel.hosts.installing import program_of
from timonel.hosts.launch import SERVER
from timonel.hosts.probe import probe
from timonel.util.diagnosis import Diagnosis
from timonel.util.errors import TimonelError


def reinstall(host: Host) -> str:
    return f"Run `timonel install {host.name}`, then restart {host.title}."


async def server_check(
    core: Core, host: Host, entry: Mapping[str, Any], env: Env, unpassed: Iterable[str] = ()
) -> Diagnosis:
    """`env` is what the host gives a server besides the entry's own, and `unpassed` what it holds back."""
    name = f"{host.title} server"
    if not entry.get("command") or entry.get("enabled") is False:
        return Diagnosis(name, False, f"The MCP server `{SERVER}` is missing or off.", reinstall(host))
    if missing := ", ".join(unpassed):
        return Diagnosis(name, False, f"{host.title} does not pass it {missing}.", reinstall(host))
    command = [str(word) for word in (entry["command"], *as_list(entry.get("args")))]
    own = {key: str(value) for key, value in as_mapping(entry.get("env")).items() if value != f"${{{key}}}"}
    return await probe(name, core.places, command, {**env, **own}, reinstall(host))


def hooks_fault(hooks: Mapping[str, list[dict[str, Any]]], line_key: str = "command") -> str:
    """What is wrong with our hooks, which are given by event."""
    if missing := [event for event, ours in hooks.items() if not ours]:
        return f"There is no Timonel hook for {', '.join(missing)}."
    for line in (str(hook[line_key]) for ours in hooks.values() for hook in ours if line_key in hook):
        try:
            if not program_of(line).exists():
                return f"A hook runs {program_of(line)}, which is gone."
        except ValueError:
            return "A hook's command has been edited."
    return ""


def secret_names(core: Core) -> list[str]:
    with suppress(TimonelError):  # doctor has a check of its own for the settings
        return core.settings.variable_names()
    return []
