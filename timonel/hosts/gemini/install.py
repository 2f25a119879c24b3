"""What installing into Gemini CLI, and uninstalling, would change."""

from pathlib import Path
from typing import Any

from timonel.hosts import hook_groups, installing, takeover
from timonel.hosts.base import Env
from timonel.hosts.changes import FileEdit, Plan, Receipt
from timonel.hosts.commented_json import CommentedJson
from timonel.hosts.documents import Document, read_exactly
from timonel.hosts.gemini.faults import TRUST_EACH_PROJECT
from timonel.hosts.gemini.home import GeminiHome
from timonel.hosts.gemini.translate import HOST, MOMENTS
from timonel.hosts.launch import SERVER, chosen_places
from timonel.settings.places import VARIABLES, Places
from timonel.settings.schema import Settings

RESTART = "Restart Gemini CLI."

_POLICY = f"""\
# Written by `timonel install {HOST}`: the model may record a correction without asking.
[[rule]]
mcpName = "{SERVER}"
toolName = "remember"
decision = "allow"
priority = 100
"""
# Gemini CLI loads a project's .env, which the agent may write, into the environment of its hooks.
_SHUT_OUT = ("advanced", "excludedEnvVars")
_SHUT_OUT_BY_DEFAULT = ["DEBUG", "DEBUG_MODE"]
_OUR_VARIABLES = (*VARIABLES, "TIMONEL_DISABLE")


def is_present(places: Places, env: Env) -> bool:
    return installing.is_on_machine("gemini", GeminiHome.find(places, env).folder, env)


def is_installed(places: Places, env: Env) -> bool:
    home = GeminiHome.find(places, env)
    return home.policy.exists() or installing.names_us(home.settings)


def is_outdated(places: Places, env: Env) -> bool:
    return False


def install(places: Places, env: Env, settings: Settings) -> Plan:
    home = GeminiHome.find(places, env)
    document = CommentedJson.read(home.settings)
    # It keeps from a server whatever looks like a secret, unless it is named here. None is copied.
    named = {name: f"${{{name}}}" for name in (*installing.FOR_GIT, *settings.variable_names())}
    notices = installing.register_server(document, "mcpServers", HOST, named | chosen_places(places, env))
    for event in MOMENTS:
        hook_groups.put_group(document, event, _group(event, places, env))
    shut_out = document.get(*_SHUT_OUT, empty=_SHUT_OUT_BY_DEFAULT)
    document.put(*_SHUT_OUT, value=[*shut_out, *(name for name in _OUR_VARIABLES if name not in shut_out)])
    notices.append(TRUST_EACH_PROJECT)
    plan = installing.plan_of(document, notices=notices)
    plan.add(FileEdit(home.policy, read_exactly(home.policy), _POLICY, ours=True))
    return plan


def uninstall(places: Places, env: Env) -> Plan:
    home, plan = GeminiHome.find(places, env), Plan()
    plan.undo(Receipt(places, home.settings), lambda now, then: _take_out(home.settings, now, then))
    plan.add(FileEdit(home.policy, read_exactly(home.policy), None, ours=True))
    return plan


def _group(event: str, places: Places, env: Env) -> dict[str, Any]:
    otherwise = {"systemMessage": installing.CANNOT_START} if event == "SessionStart" else {}
    hook = {
        "name": SERVER,
        "type": "command",
        "command": installing.hook_line(HOST, places, env, otherwise),
        "timeout": installing.seconds_for(MOMENTS[event]) * 1000,
    }
    return {**({"matcher": "manual"} if event == "PreCompress" else {}), "hooks": [hook]}


def _take_out(path: Path, current: str, original_text: str | None) -> str | None:
    document, original = CommentedJson(path, current), CommentedJson(path, original_text)
    takeover.give_back(document, "mcpServers", original)
    hook_groups.take_out(document, MOMENTS, original)
    if document.render() != current:  # where nothing else was ours, no variable is either
        _let_variables_in(document, original)
    return document.render()


def _let_variables_in(document: Document, original: Document) -> None:
    users_own = original.get(*_SHUT_OUT, empty=[])
    kept = [
        name for name in document.get(*_SHUT_OUT, empty=[]) if name in users_own or name not in _OUR_VARIABLES
    ]
    if kept == _SHUT_OUT_BY_DEFAULT and not original.has(*_SHUT_OUT):
        document.drop(*_SHUT_OUT, original=original)
    elif document.has(*_SHUT_OUT):
        document.put(*_SHUT_OUT, value=kept)
