"""`timonel doctor`'s checks of the Gemini CLI install."""

from timonel.core import Core
from timonel.hosts import checking
from timonel.hosts.base import Host
from timonel.hosts.commented_json import CommentedJson
from timonel.hosts.documents import Document
from timonel.hosts.gemini import faults, guarded
from timonel.hosts.gemini.home import GeminiHome
from timonel.hosts.gemini.translate import MOMENTS
from timonel.hosts.guarded import at
from timonel.hosts.hook_groups import our_hooks
from timonel.hosts.launch import SERVER
from timonel.settings.projects import git_root
from timonel.util.diagnosis import Diagnosis


async def checks(core: Core, host: Host) -> list[Diagnosis]:
    home = GeminiHome.find(core.places, core.env)
    settings = CommentedJson.read(home.settings)
    return [await _server(core, host, home, settings), _hooks(core, host, home, settings), _trust(core, home)]


async def _server(core: Core, host: Host, home: GeminiHome, settings: Document) -> Diagnosis:
    name, entry = "Gemini CLI server", settings.get("mcpServers", SERVER, empty={})
    if at(CommentedJson.read(home.server_switches).data, SERVER, "enabled") is False:
        return Diagnosis(name, False, "It is turned off.", f"Run `gemini mcp enable {SERVER}`.")
    if remedy := faults.switched_off(guarded.server_switches, home, core.folder):
        return Diagnosis(name, False, "It is turned off.", remedy)
    given = settings.get("mcpServers", SERVER, "env", empty={})
    unpassed = [variable for variable in checking.secret_names(core) if variable not in given]
    return await checking.server_check(core, host, entry, core.env, unpassed)


def _hooks(core: Core, host: Host, home: GeminiHome, settings: Document) -> Diagnosis:
    name = "Gemini CLI hooks"
    if remedy := faults.switched_off(guarded.hook_switches, home, core.folder):
        return Diagnosis(name, False, "They are turned off.", remedy)
    if fault := checking.hooks_fault({event: our_hooks(settings, event) for event in MOMENTS}):
        return Diagnosis(name, False, fault, checking.reinstall(host))
    return Diagnosis(name, True, f"They are all in {settings.path}.")


def _trust(core: Core, home: GeminiHome) -> Diagnosis:
    """It fails only in a repository, which is surely a place where the person works."""
    name = "Gemini CLI trust"
    if lack := faults.lack_of_trust(home, core.env, core.folder):
        return Diagnosis(name, not git_root(core.folder), lack, faults.TRUST)
    return Diagnosis(name, True, f"{core.folder} is trusted, so the hooks run there.")
