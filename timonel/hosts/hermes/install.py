"""What installing into Hermes, and uninstalling, would change."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path

from timonel.hosts import installing, takeover
from timonel.hosts.changes import FileEdit, Plan, Receipt
from timonel.hosts.documents import Document, read_exactly
from timonel.hosts.hermes import soul, ultratimonel
from timonel.hosts.hermes.home import HermesHome
from timonel.hosts.hermes.translate import HOST
from timonel.hosts.launch import HOST_VARIABLE, SERVER, chosen_places, launch
from timonel.settings.places import VARIABLES, Places
from timonel.settings.schema import Settings
from timonel.util.errors import TimonelError

PLUGIN = "timonel"
RESTART = "Restart Hermes, and its gateway if one is running."
_SOURCE = Path(__file__).with_name("plugin")


def is_present(places: Places, env: Mapping[str, str]) -> bool:
    """Not by its folder, which Timonel's own home creates."""
    return HermesHome.find(places).config.exists() or bool(shutil.which("hermes", path=env.get("PATH", "")))


def is_installed(places: Places, env: Mapping[str, str]) -> bool:
    try:
        home = HermesHome.find(places)
        return home.plugin.exists() or Document.read(home.config).has("mcp_servers", SERVER)
    except TimonelError:
        return False


def is_outdated(places: Places, env: Mapping[str, str]) -> bool:
    home = HermesHome.find(places)
    return any(read_exactly(home.plugin / file) != text for file, text in plugin_files().items())


def install(places: Places, env: Mapping[str, str], settings: Settings) -> Plan:
    home = HermesHome.find(places)
    # Our home is pinned even when it is the default, because a profile changes HERMES_HOME.
    pinned = chosen_places(places, env) | {"TIMONEL_HOME": str(places.home), "HERMES_HOME": str(home.folder)}
    config = Document.read(home.config)
    servers = dict(config.get("mcp_servers", empty={}))
    plan = Plan(notices=takeover.take_over(config, "mcp_servers"))
    pinned |= ultratimonel.own_database(plan, places, env)
    ultratimonel.take_projects(plan, places, env, settings, servers)
    plan.notices += [f"{skill} {ultratimonel.SKILL_REMEDY}" for skill in ultratimonel.leftover_skills(home)]
    _register_server(config, pinned, settings)
    _enable_plugin(config, plan)
    start = {"command": [launch("serve")["command"], *launch("serve")["args"]], "env": pinned}
    for name, content in {**plugin_files(), home.launch.name: json.dumps(start, indent=2) + "\n"}.items():
        plan.add(FileEdit(home.plugin / name, read_exactly(home.plugin / name), content, ours=True))
    plan.add(FileEdit(home.config, config.text, config.render()))
    try:
        before = read_exactly(home.soul)
        after = soul.deploy(before or "", with_plugin=True)
        plan.add(FileEdit(home.soul, before, after))
        plan.notices += soul.remarks(before or "", after)
    except soul.EditedError as error:
        plan.notices.append(str(error))
    return plan


def uninstall(places: Places, env: Mapping[str, str]) -> Plan:
    home = HermesHome.find(places)
    plan = Plan(folder=home.plugin if home.plugin.exists() else None)
    plan.undo(Receipt(places, home.config), lambda now, then: _unregister(home.config, now, then))
    try:
        plan.undo(Receipt(places, home.soul), lambda now, then: soul.restore(now, then or ""))
    except soul.EditedError as error:
        plan.notices.append(str(error))
    return plan


def plugin_files() -> dict[str, str]:
    files = sorted([*_SOURCE.glob("*.py"), _SOURCE / "plugin.yaml"])
    return {path.name: path.read_bytes().decode() for path in files}


def _register_server(config: Document, pinned: dict[str, str], settings: Settings) -> None:
    """Hermes gives a server only the variables named here. Secrets are named, and never copied."""
    names = (*VARIABLES, "TIMONEL_DISABLE", *installing.FOR_GIT, *settings.variable_names())
    users_own = config.get("mcp_servers", SERVER, "env", empty={})
    kept = {name: value for name, value in users_own.items() if name not in VARIABLES}
    env = {name: f"${{{name}}}" for name in names} | kept | pinned | {HOST_VARIABLE: HOST}
    entry = config.get("mcp_servers", SERVER, empty={}) | launch("serve") | {"env": env}
    entry.pop("enabled", None)
    config.put("mcp_servers", SERVER, value=entry)


def _enable_plugin(config: Document, plan: Plan) -> None:
    enabled = config.get("plugins", "enabled", empty=[])
    for name in filter(takeover.is_ultratimonel, enabled):
        plan.notices.append(f"The plugin `{name}` is turned off, since it demands Ultratimonel's gates.")
    kept = [name for name in enabled if not takeover.is_ultratimonel(name)]
    config.put("plugins", "enabled", value=kept if PLUGIN in kept else [*kept, PLUGIN])
    disabled = config.get("plugins", "disabled", empty=[])
    if PLUGIN in disabled:
        config.put("plugins", "disabled", value=[name for name in disabled if name != PLUGIN])


def _unregister(path: Path, current: str, original_text: str | None) -> str | None:
    config, original = Document(path, current), Document(path, original_text)
    takeover.give_back(config, "mcp_servers", original)
    enabled = config.get("plugins", "enabled", empty=[])
    displaced = filter(takeover.is_ultratimonel, original.get("plugins", "enabled", empty=[]))
    wanted = [name for name in enabled if name != PLUGIN] + [
        name for name in displaced if name not in enabled
    ]
    if wanted != enabled:
        config.put("plugins", "enabled", value=wanted)
        if not wanted and not original.has("plugins", "enabled"):
            config.drop("plugins", "enabled", original=original)
    return config.render()
