"""What installing into OpenCode, and uninstalling, would change."""

import json
import re
from pathlib import Path
from typing import Any

from timonel.hosts import installing
from timonel.hosts.base import Env
from timonel.hosts.changes import FileEdit, Plan
from timonel.hosts.documents import read_exactly
from timonel.hosts.events import Moment
from timonel.hosts.launch import HOST_VARIABLE, chosen_places, launch
from timonel.hosts.opencode.home import HOST, OpenCodeHome
from timonel.settings.places import Places
from timonel.settings.schema import Settings

RESTART = "Restart OpenCode."

_LAUNCH_LINE = re.compile(r"(?m)^const LAUNCH = (.*?)\r?$")


def is_present(places: Places, env: Env) -> bool:
    return installing.is_on_machine("opencode", OpenCodeHome.find(places, env).folder, env)


def is_installed(places: Places, env: Env) -> bool:
    return OpenCodeHome.find(places, env).plugin.exists()


def is_outdated(places: Places, env: Env) -> bool:
    return False


def install(places: Places, env: Env, settings: Settings) -> Plan:
    start = launch() | {
        "env": chosen_places(places, env) | {HOST_VARIABLE: HOST},
        "eventSeconds": installing.seconds_for(Moment.TURN_START),
        "stopSeconds": installing.seconds_for(Moment.STOP),
        "cannotStart": installing.CANNOT_START,
    }
    return _plan(places, env, plugin_text(start))


def uninstall(places: Places, env: Env) -> Plan:
    return _plan(places, env, None)


def plugin_text(start: dict[str, Any]) -> str:
    source = Path(__file__).with_name("plugin.js").read_text(encoding="utf-8")
    return _LAUNCH_LINE.sub(lambda _: f"const LAUNCH = {json.dumps(start)}", source)


def launch_in(plugin: str) -> dict[str, Any] | None:
    """How an installed plugin starts Timonel. None if it is edited, or of another release."""
    try:
        start = json.loads(_LAUNCH_LINE.findall(plugin)[0])
    except (IndexError, ValueError):
        return None
    return start if isinstance(start, dict) and plugin.replace("\r\n", "\n") == plugin_text(start) else None


def _plan(places: Places, env: Env, text: str | None) -> Plan:
    path, plan = OpenCodeHome.find(places, env).plugin, Plan()
    plan.add(FileEdit(path, read_exactly(path), text, ours=True))
    return plan
