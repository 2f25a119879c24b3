"""What installing into Copilot CLI, and uninstalling, would change."""

import json
from pathlib import Path
from typing import Any

from timonel.hosts import installing, takeover
from timonel.hosts.base import Env
from timonel.hosts.changes import FileEdit, Plan, Receipt
from timonel.hosts.commented_json import CommentedJson
from timonel.hosts.copilot.home import CopilotHome
from timonel.hosts.copilot.translate import HOST, MOMENTS
from timonel.hosts.documents import read_exactly
from timonel.hosts.launch import chosen_places
from timonel.settings.places import Places
from timonel.settings.schema import Settings

RESTART = "Restart Copilot CLI."


def is_present(places: Places, env: Env) -> bool:
    return installing.is_on_machine("copilot", CopilotHome.find(places, env).folder, env)


def is_installed(places: Places, env: Env) -> bool:
    home = CopilotHome.find(places, env)
    return home.hooks.exists() or installing.names_us(home.servers)


def is_outdated(places: Places, env: Env) -> bool:
    return False


def install(places: Places, env: Env, settings: Settings) -> Plan:
    home = CopilotHome.find(places, env)
    servers = CommentedJson.read(home.servers)
    # Without deferTools, the model might have to search for `remember`.
    notices = installing.register_server(
        servers, "mcpServers", HOST, chosen_places(places, env), deferTools="never"
    )
    plan = installing.plan_of(servers, notices=notices)
    hooks = {"version": 1, "hooks": {event: [_hook(event, places, env)] for event in MOMENTS}}
    plan.add(FileEdit(home.hooks, read_exactly(home.hooks), json.dumps(hooks, indent=2) + "\n", ours=True))
    return plan


def uninstall(places: Places, env: Env) -> Plan:
    home, plan = CopilotHome.find(places, env), Plan()
    plan.add(FileEdit(home.hooks, read_exactly(home.hooks), None, ours=True))
    plan.undo(Receipt(places, home.servers), lambda now, then: _unregister(home.servers, now, then))
    return plan


def _hook(event: str, places: Places, env: Env) -> dict[str, Any]:
    otherwise = {"type": "progress", "message": installing.CANNOT_START} if event == "SessionStart" else {}
    line = installing.hook_line(HOST, places, env, otherwise)
    return {"type": "command", "bash": line, "timeoutSec": installing.seconds_for(MOMENTS[event])}


def _unregister(path: Path, current: str, original: str | None) -> str | None:
    servers = CommentedJson(path, current)
    takeover.give_back(servers, "mcpServers", CommentedJson(path, original))
    return servers.render()
