"""What installing into Claude Code, and uninstalling, would change."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from timonel.hosts import hook_groups, installing, takeover
from timonel.hosts.changes import FileEdit, Plan, Receipt
from timonel.hosts.claude_code.home import FIRST_EVENTS, ClaudeHome
from timonel.hosts.claude_code.translate import HOST, MOMENTS, OWN_TOOLS
from timonel.hosts.documents import Document
from timonel.hosts.launch import (
    HOST_FIELD,
    HOST_VARIABLE,
    SERVER,
    chosen_places,
    launch,
)
from timonel.settings.places import VARIABLES, Places
from timonel.settings.schema import Settings
from timonel.util.errors import TimonelError

RESTART = "Restart Claude Code."

_REMEMBER = f"{OWN_TOOLS}remember"
_CALL = ("tool_name", "tool_input", "tool_use_id")
_RESULT = tuple(
    f"tool_response.{name}" for name in ("interrupted", "backgroundTaskId", "answers", "stdout", "stderr")
)
_FIELDS = {
    "UserPromptSubmit": ("prompt",),
    "SubagentStart": (),
    "PreToolUse": (*_CALL, "permission_mode"),
    "PostToolUse": (*_CALL, *_RESULT),
    "PostToolUseFailure": (*_CALL, "error"),
    "PostToolBatch": ("tool_calls",),
    "Stop": ("last_assistant_message",),
}  # Claude Code calls no MCP tool for the other events
_CAN_BE_REFUSED = ("UserPromptSubmit", "PreToolUse")


def is_present(places: Places, env: Mapping[str, str]) -> bool:
    home = ClaudeHome.find(places, env)
    return (
        home.state.exists() or home.folder.is_dir() or bool(shutil.which("claude", path=env.get("PATH", "")))
    )


def is_installed(places: Places, env: Mapping[str, str]) -> bool:
    """It looks at the text, so that a file that no longer parses still counts."""
    home = ClaudeHome.find(places, env)
    if home.settings.is_file() and f'"{SERVER}"'.encode() in home.settings.read_bytes():
        return True
    try:
        return Document.read(home.state).has("mcpServers", SERVER)
    except TimonelError:
        return False


def is_outdated(places: Places, env: Mapping[str, str]) -> bool:
    settings = Document.read(ClaudeHome.find(places, env).settings)
    return {event for event in MOMENTS if hook_groups.our_hooks(settings, event)} == set(FIRST_EVENTS)


def install(places: Places, env: Mapping[str, str], settings: Settings) -> Plan:
    home = ClaudeHome.find(places, env)
    state, user_settings = Document.read(home.state), Document.read(home.settings)
    plan = Plan(notices=takeover.take_over(state, "mcpServers"))
    entry = state.get("mcpServers", SERVER, empty={}) | {"type": "stdio"} | launch("serve")
    state.put("mcpServers", SERVER, value=entry)
    state.put("mcpServers", SERVER, "env", HOST_VARIABLE, value=HOST)
    # `env` in the settings reaches both the server and the command hooks. Secrets are inherited.
    for name, value in chosen_places(places, env).items():
        user_settings.put("env", name, value=value)
    for event in MOMENTS:
        ours = _group(event, fail_closed=settings.hooks.on_failure == "block")
        hook_groups.put_group(user_settings, event, ours)
    allowed = user_settings.get("permissions", "allow", empty=[])
    if _REMEMBER not in allowed:
        user_settings.put("permissions", "allow", value=[*allowed, _REMEMBER])
    for document in (state, user_settings):
        plan.add(FileEdit(document.path, document.text, document.render()))
    return plan


def uninstall(places: Places, env: Mapping[str, str]) -> Plan:
    home = ClaudeHome.find(places, env)
    plan = Plan()
    plan.undo(Receipt(places, home.settings), lambda now, then: _unhook(home.settings, now, then))
    plan.undo(Receipt(places, home.state), lambda now, then: _unregister(home.state, now, then))
    return plan


def _group(event: str, *, fail_closed: bool) -> dict[str, Any]:
    # A hook to a server that is down lets everything through. Only a command can fail closed.
    if event not in _FIELDS or (fail_closed and event in _CAN_BE_REFUSED):
        hook = {"type": "command", **launch("hook", "--host", HOST)}
    else:
        fields = ("hook_event_name", "session_id", "prompt_id", "agent_id", "cwd", *_FIELDS[event])
        arguments = {name: f"${{{name}}}" for name in fields} | {HOST_FIELD: HOST}
        hook = {"type": "mcp_tool", "server": SERVER, "tool": "hook", "input": arguments}
    return {"hooks": [hook | {"timeout": installing.seconds_for(MOMENTS[event])}]}


def _unhook(path: Path, current: str, original_text: str | None) -> str | None:
    settings, original = Document(path, current), Document(path, original_text)
    untouched = Document(path, current).data
    hook_groups.take_out(settings, MOMENTS, original)
    if settings.data != untouched:  # where none of our hooks was, nothing else is ours either
        _restore_variables(settings, original)
        _restore_permissions(settings, original)
    return settings.render()


def _restore_variables(settings: Document, original: Document) -> None:
    for name in filter(lambda name: settings.has("env", name), VARIABLES):
        if original.has("env", name):
            settings.put("env", name, value=original.data["env"][name])
        else:
            settings.drop("env", name, original=original)


def _restore_permissions(settings: Document, original: Document) -> None:
    allowed = settings.get("permissions", "allow", empty=[])
    if _REMEMBER not in allowed or _REMEMBER in original.get("permissions", "allow", empty=[]):
        return
    kept = [rule for rule in allowed if rule != _REMEMBER]
    settings.put("permissions", "allow", value=kept)
    if not kept and not original.has("permissions", "allow"):
        settings.drop("permissions", "allow", original=original)


def _unregister(path: Path, current: str, original: str | None) -> str | None:
    state = Document(path, current)
    takeover.give_back(state, "mcpServers", Document(path, original))
    return state.render()
