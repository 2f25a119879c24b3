"""Timonel's entries in Hermes's files, and the commands that would remove them."""

from typing import Any

from timonel.hosts.guarded import GIVES_A_COMMAND, NAMES_US, Guarded, as_list, at, dotenv
from timonel.hosts.hermes.soul_text import TITLE
from timonel.hosts.launch import SERVER
from timonel.settings.places import Places

DISABLING_COMMANDS = {
    "hermes": r"(?:^| )(?:plugins? (?:disable|remove|rm|uninstall)|mcp (?:add|remove|rm|configure|disable))"
    rf"{NAMES_US}"
    r"|(?:^| )config (?:un)?set (?:mcp_servers(?:\.timonel\b| |$)|TIMONEL_)"
    r"|(?:^| )config (?:un)?set plugins(?:\.(?:en|dis)abled\b| |$)"
    rf"|^uninstall\b|{GIVES_A_COMMAND}",
    "deploy_soul.sh": "",  # it is `timonel soul`, whatever follows
}


def guarded(places: Places) -> Guarded:
    root = places.hermes_home
    homes = (root, (root.parent if root.parent.name == "profiles" else root / "profiles") / "*")
    files = {"config.yaml": _config, "SOUL.md": _soul_section, ".env": dotenv}
    return Guarded(
        own={home / "plugins" / SERVER: "Timonel's plugin for Hermes" for home in homes},
        shared={home / name: entries for home in homes for name, entries in files.items()},
        variables={"HERMES_HOME": root},
    )


def _config(text: str) -> list[Any]:
    import yaml  # only for a call that changes this file

    try:
        config = yaml.safe_load(text)
    except yaml.YAMLError:
        raise ValueError from None
    switches = [key for key in ("enabled", "disabled") if SERVER in as_list(at(config, "plugins", key))]
    return list(filter(None, [*switches, at(config, "mcp_servers", SERVER), at(config, "plugins", SERVER)]))


def _soul_section(text: str) -> list[Any]:
    _, title, rest = text.partition(TITLE)
    body, seal, _ = rest.partition(f"<!-- {SERVER} ")
    return [title, *(body if seal else body.partition("\n#")[0]).split(), seal] if title else []
