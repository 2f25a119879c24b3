"""The hosts' part of `timonel doctor` and `timonel status`."""

from contextlib import suppress
from pathlib import Path

from timonel.core import Core
from timonel.hosts.base import Env, Host
from timonel.hosts.registry import HOSTS, install_advice, starter_of_server
from timonel.settings.places import Places
from timonel.util.diagnosis import Diagnosis
from timonel.util.errors import TimonelError, describe


def installed_hosts(places: Places, env: Env) -> list[str]:
    return [name for name, host in HOSTS.items() if host.installer().is_installed(places, env)]


def outdated_hosts(places: Places, env: Env) -> list[str]:
    return [name for name in installed_hosts(places, env) if _is_outdated(HOSTS[name], places, env)]


def why_hooks_are_off(places: Places, env: Env, folder: Path) -> str:
    """For a server, about the host that started it."""
    with suppress(TimonelError, OSError):  # `doctor` names a file that cannot be read
        if host := starter_of_server(env):
            return host.hooks_are_off(places, env, folder)
    return ""


async def check_hosts(core: Core) -> list[Diagnosis]:
    checks = []
    for name in installed_hosts(core.places, core.env):
        host = HOSTS[name]
        try:
            checks += await host.checks(core)
        except (TimonelError, OSError) as error:
            checks.append(Diagnosis(name, False, describe(error), f"Then run `timonel install {name}`."))
        if _is_outdated(host, core.places, core.env):
            detail = "It is an earlier release's. It works, but some kinds of rule need hooks that it lacks."
            remedy = f"Run `timonel install {name}` again. {host.installer().RESTART}"
            checks.append(Diagnosis(f"{host.title} install", True, detail, remedy))
    # No failure, because other MCP clients use the server with no install.
    detail = "Nothing is enforced until `timonel install` has put Timonel into a host."
    return checks or [Diagnosis("Hosts", True, detail, install_advice())]


def _is_outdated(host: Host, places: Places, env: Env) -> bool:
    with suppress(TimonelError, OSError):  # the host's checks name a file that cannot be read
        return host.installer().is_outdated(places, env)
    return False
