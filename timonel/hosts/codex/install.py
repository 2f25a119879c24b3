"""What installing into Codex, and uninstalling, would change."""

from pathlib import Path
from typing import Any

from timonel.hosts import hook_groups, installing, takeover
from timonel.hosts.base import Env
from timonel.hosts.changes import Plan, Receipt
from timonel.hosts.codex.config import Config, trust_in, trust_keys
from timonel.hosts.codex.faults import TRUST
from timonel.hosts.codex.home import CodexHome
from timonel.hosts.codex.translate import HOST, MOMENTS
from timonel.hosts.documents import Document
from timonel.hosts.events import Moment
from timonel.hosts.launch import HOST_FIELD, SERVER, chosen_places
from timonel.settings.places import VARIABLES, Places
from timonel.settings.schema import Settings

RESTART = "Restart Codex."

_CALL = ("tool_name", "tool_input", "tool_use_id")
# A hook fails if it names a field that its event lacks. The other events go to a command.
_FIELDS = {
    "UserPromptSubmit": ("prompt",),
    "PreToolUse": _CALL,
    "PostToolUse": _CALL,
    "Stop": ("last_assistant_message",),
}
_IN_EVERY_TURN = ("hook_event_name", "session_id", "turn_id", "cwd", "transcript_path")
_CAN_BE_REFUSED = ("UserPromptSubmit", "PreToolUse")
_END_SECONDS = 3  # the most that Codex allows


def is_present(places: Places, env: Env) -> bool:
    return installing.is_on_machine("codex", CodexHome.find(places, env).folder, env)


def is_installed(places: Places, env: Env) -> bool:
    home = CodexHome.find(places, env)
    return installing.names_us(home.hooks, home.config)


def is_outdated(places: Places, env: Env) -> bool:
    return False


def install(places: Places, env: Env, settings: Settings) -> Plan:
    home = CodexHome.find(places, env)
    config, hooks = Config.read(home.config), Document.read(home.hooks)
    notices = _register_server(config, places, env, settings)
    for event in MOMENTS:
        hook = _hook(event, places, env, fail_closed=settings.hooks.on_failure == "block")
        hook_groups.put_group(hooks, event, {"hooks": [hook]})
    if hooks.render() != hooks.text:
        notices.append(f"Codex skips these hooks until you trust them, so nothing is enforced yet. {TRUST}")
    return installing.plan_of(config, hooks, notices=notices)


def uninstall(places: Places, env: Env) -> Plan:
    home, plan = CodexHome.find(places, env), Plan()
    plan.undo(Receipt(places, home.hooks), lambda now, then: _unhook(home.hooks, now, then))
    plan.undo(Receipt(places, home.config), lambda now, then: _unregister(home, now, then))
    return plan


def _register_server(config: Document, places: Places, env: Env, settings: Settings) -> list[str]:
    """Codex gives a server only the variables named here. Secrets are named, and never copied."""
    forwarded = config.get("mcp_servers", SERVER, "env_vars", empty=[])
    needed = (*VARIABLES, "TIMONEL_DISABLE", "CODEX_HOME", *installing.FOR_GIT, *settings.variable_names())
    notices = installing.register_server(
        config,
        "mcp_servers",
        HOST,
        chosen_places(places, env),
        env_vars=[*forwarded, *(name for name in dict.fromkeys(needed) if name not in forwarded)],
        startup_timeout_sec=installing.seconds_for(Moment.STOP),  # it never tries a server twice
        tool_timeout_sec=installing.seconds_for(Moment.STOP),
        omit_tools_from=["deferred"],  # or the model would have to search for `remember`
    )
    config.put("mcp_servers", SERVER, "tools", "remember", "approval_mode", value="approve")
    return notices


def _hook(event: str, places: Places, env: Env, *, fail_closed: bool) -> dict[str, Any]:
    timeout = {"timeout": _END_SECONDS if event == "SessionEnd" else installing.seconds_for(MOMENTS[event])}
    # A hook to a server that is down lets everything through. Only a command can fail closed.
    if event not in _FIELDS or (fail_closed and event in _CAN_BE_REFUSED):
        otherwise = {"systemMessage": installing.CANNOT_START} if event == "SessionStart" else {}
        return {"type": "command", "command": installing.hook_line(HOST, places, env, otherwise), **timeout}
    arguments = {name: f"${{{name}}}" for name in (*_IN_EVERY_TURN, *_FIELDS[event])} | {HOST_FIELD: HOST}
    return {"type": "mcp_tool", "server": SERVER, "tool": "hook", "input": arguments, **timeout}


def _unhook(path: Path, current: str, original: str | None) -> str | None:
    hooks = Document(path, current)
    hook_groups.take_out(hooks, MOMENTS, Document(path, original))
    return hooks.render()


def _unregister(home: CodexHome, current: str, original_text: str | None) -> str | None:
    config, original = Config(home.config, current), Config(home.config, original_text)
    takeover.give_back(config, "mcp_servers", original)
    _forget_trust(config, Document.read(home.hooks), original)
    text = config.render()
    return original_text if (text or "").split() == (original_text or "").split() else text


def _forget_trust(config: Config, hooks: Document, original: Config) -> None:
    """Trust goes by position, so that of the user's later hooks moves up with them."""
    keys, state = trust_in(config, hooks.path), config.get("hooks", "state", empty={})
    before = trust_keys(hooks, ours=False)
    for end in filter(keys.__contains__, trust_keys(hooks, ours=True)):
        config.drop("hooks", "state", keys[end], original=original)
    hook_groups.take_out(hooks, MOMENTS, hooks)
    for old, new in zip(before, trust_keys(hooks, ours=False), strict=True):
        if old != new and old in keys:
            state[keys[old].removesuffix(old) + new] = state.pop(keys[old])
