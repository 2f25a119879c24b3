"""`timonel doctor`'s checks of the Copilot CLI install."""

from timonel.core import Core
from timonel.hosts import checking
from timonel.hosts.base import Host
from timonel.hosts.commented_json import CommentedJson
from timonel.hosts.copilot import faults
from timonel.hosts.copilot.home import CopilotHome
from timonel.hosts.copilot.translate import MOMENTS
from timonel.hosts.documents import Document
from timonel.hosts.guarded import at
from timonel.hosts.launch import SERVER
from timonel.util.diagnosis import Diagnosis


async def checks(core: Core, host: Host) -> list[Diagnosis]:
    home = CopilotHome.find(core.places, core.env)
    return [await _server(core, host, home), _hooks(core, host, home)]


async def _server(core: Core, host: Host, home: CopilotHome) -> Diagnosis:
    if faults.is_server_off(home):
        return Diagnosis(
            "Copilot CLI server", False, "It is turned off.", f"Run `copilot mcp enable {SERVER}`."
        )
    entry = CommentedJson.read(home.servers).get("mcpServers", SERVER, empty={})
    return await checking.server_check(core, host, entry, core.env)


def _hooks(core: Core, host: Host, home: CopilotHome) -> Diagnosis:
    name, hooks = "Copilot CLI hooks", Document.read(home.hooks)
    if remedy := faults.hooks_off(home, core.folder):
        return Diagnosis(name, False, "All hooks are turned off.", remedy)
    ours = {event: [it for it in hooks.get("hooks", event, empty=[]) if at(it, "bash")] for event in MOMENTS}
    if fault := checking.hooks_fault(ours, "bash"):
        return Diagnosis(name, False, fault, checking.reinstall(host))
    return Diagnosis(name, True, f"They are all in {home.hooks}.")
