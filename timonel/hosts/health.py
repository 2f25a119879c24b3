"""The hosts' part of `timonel doctor` and `timonel status`."""

from contextlib import suppress
from pathlib import Path

from timonel.core import Core
from timonel.hosts.base import Env
from timonel.hosts.installer import installer_of
from timonel.hosts.registry import HOSTS, install_advice, starter_of_server
from timonel.settings.places import Places
from timonel.util.diagnosis import Diagnosis
from timonel.util.errors import TimonelError, describe


def installed_hosts(places: Places, env: Env) -> list[str]:
    return [name for name, host in HOSTS.items() if installer_of(host, places, env).is_installed()]


def outdated_hosts(places: Places, env: Env) -> list[str]:
    outdated = []
    for name in installed_hosts(places, env):
        with suppress(TimonelError, OSError):  # `doctor` names a file that cannot be read
            outdated += [name] if installer_of(HOSTS[name], places, env).why_outdated() else []
    return outdated


def about_plugins(places: Places, env: Env) -> list[str]:
    return list(filter(None, (installer_of(host, places, env).about_plugin() for host in HOSTS.values())))


def why_hooks_are_off(places: Places, env: Env, folder: Path) -> str:
    """Returns why the host that started this server would run none of our hooks, with the remedy."""
    with suppress(TimonelError, OSError):
        if host := starter_of_server(env):
            return installer_of(host, places, env).why_hooks_are_off(folder)
    return ""


async def check_hosts(core: Core) -> list[Diagnosis]:
    checks = []
    for name in installed_hosts(core.places, core.env):
        try:
            checks += await installer_of(HOSTS[name], core.places, core.env).checks(core)
        except (TimonelError, OSError) as error:
            checks.append(Diagnosis(name, False, describe(error), f"Then run `timonel install {name}`."))
    # No failure, because other MCP clients use the server with no install.
    detail = "Nothing is enforced until `timonel install` has put Timonel into a host."
    return checks or [
        Diagnosis("Hosts", True, " ".join([*about_plugins(core.places, core.env), detail]), install_advice())
    ]
