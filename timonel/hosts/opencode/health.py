"""`timonel doctor`'s checks of the OpenCode install."""

from timonel.core import Core
from timonel.hosts import checking
from timonel.hosts.base import Host
from timonel.hosts.documents import read_exactly
from timonel.hosts.guarded import as_list
from timonel.hosts.opencode.home import OpenCodeHome
from timonel.hosts.opencode.install import launch_in
from timonel.util.diagnosis import Diagnosis


async def checks(core: Core, host: Host) -> list[Diagnosis]:
    """OpenCode skips a plugin that does not parse, and says nothing."""
    name, path = "OpenCode plugin", OpenCodeHome.find(core.places, core.env).plugin
    if cause := host.hooks_are_off(core.places, core.env, core.folder):
        return [Diagnosis(name, False, "It is turned off.", cause)]
    if not (start := launch_in(read_exactly(path) or "")):
        return [Diagnosis(name, False, f"{path} is edited, or of another release.", checking.reinstall(host))]
    entry = start | {"args": [*as_list(start.get("args")), "serve"]}
    return [await checking.server_check(core, host, entry, core.env), Diagnosis(name, True, f"It is {path}.")]
