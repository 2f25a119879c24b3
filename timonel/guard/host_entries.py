"""Timonel's entries in the hosts' settings. The rest of those files is the agent's to edit."""

import json
import re
from collections.abc import Callable
from typing import Any

from timonel.settings.places import VARIABLES

Entries = Callable[[str], list[Any]]  # from a file's text to whatever in it decides if and how Timonel runs

_NAME = "timonel"
_OUR_VARIABLES = (*VARIABLES, "TIMONEL_DISABLE")
_SOUL_TITLE = "Protocolo Pre-flight (OBLIGATORIO)"
_ASSIGNMENT = re.compile(rf"(?m)^[ \t]*+(?:export[ \t]++)?((?:{'|'.join(_OUR_VARIABLES)})[ \t]*+=.*)")


def damage(entries: Entries, before: str | None, after: str | None) -> str | None:
    """Why the new text will not do. None stands for text that cannot be known."""
    old, new = _read(entries, before), _read(entries, after)
    if after is None:
        return "whose new content cannot be known beforehand, and may turn Timonel off. Use the edit tool"
    if before is not None and (new or []) == (old or []):
        return None
    return "where Timonel's own entries must stay as they are"


def hermes_config(text: str) -> list[Any]:
    import yaml

    try:
        config = yaml.safe_load(text)
    except yaml.YAMLError:
        raise ValueError from None
    switches = [key for key in ("enabled", "disabled") if _NAME in _items(_at(config, "plugins", key))]
    return list(filter(None, [*switches, _at(config, "mcp_servers", _NAME), _at(config, "plugins", _NAME)]))


def soul_section(text: str) -> list[Any]:
    _, title, rest = text.partition(_SOUL_TITLE)
    body, seal, _ = rest.partition(f"<!-- {_NAME} ")
    return [title, *(body if seal else body.partition("\n#")[0]).split(), seal] if title else []


def dotenv(text: str) -> list[Any]:
    return _ASSIGNMENT.findall(text)


def claude_settings(text: str) -> list[Any]:
    settings = json.loads(text or "{}")
    hooks = [
        (event, _at(group, "matcher"), hook)
        for event in sorted(_mapping(_at(settings, "hooks")))
        for group in _items(settings["hooks"][event])
        for hook in _items(_at(group, "hooks"))
        if _is_our_hook(hook)
    ]
    variables = [(name, value) for name in _OUR_VARIABLES if (value := _at(settings, "env", name))]
    switches = ["disableAllHooks"] if _at(settings, "disableAllHooks") else []
    denied = [each for each in _items(_at(settings, "permissions", "deny")) if f"mcp__{_NAME}" in str(each)]
    return [*hooks, *variables, *switches, *denied, *_disabled_in(settings)]


def claude_servers(text: str) -> list[Any]:
    state = json.loads(text or "{}")
    scopes = {"": state, **_mapping(_at(state, "projects"))}
    entries = [
        (name, _at(scopes[name], "mcpServers", _NAME), _disabled_in(scopes[name])) for name in sorted(scopes)
    ]
    return [(name, server, disabled) for name, server, disabled in entries if server or disabled]


HERMES_FILES: dict[str, Entries] = {"config.yaml": hermes_config, "soul.md": soul_section, ".env": dotenv}


def _read(entries: Entries, text: str | None) -> list[Any] | None:
    try:
        return None if text is None else entries(text)
    except (ValueError, RecursionError):
        return None  # the host would load none of our entries from a broken file


def _is_our_hook(hook: Any) -> bool:
    words = f"{_at(hook, 'command')} {_at(hook, 'args')}"
    return _at(hook, "server") == _NAME or re.search(rf"{_NAME}(?:\.exe)?\W+hook\b", words) is not None


def _disabled_in(scope: Any) -> list[str]:
    return [
        key for key in ("disabledMcpServers", "disabledMcpjsonServers") if _NAME in _items(_at(scope, key))
    ]


def _at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = _mapping(value).get(key)
    return value


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
