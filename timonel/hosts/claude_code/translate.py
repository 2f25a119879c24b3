"""Claude Code's hook payloads as events, and decisions as its replies."""

from dataclasses import replace
from typing import Any

from timonel.hosts.claude_code.typed import (
    SCHEDULING_TOOLS,
    is_automatic,
    remember_scheduled,
    typed_part,
    without_additions,
)
from timonel.hosts.events import Decision, HookEvent, Moment, Origin
from timonel.hosts.payloads import Payload, folder, mapping, text, without_empty
from timonel.settings.places import Places

HOST = "claude-code"
OWN_TOOLS = "mcp__timonel__"
MOMENTS = {
    "SessionStart": Moment.CONVERSATION_START,
    "UserPromptSubmit": Moment.TURN_START,
    "PreToolUse": Moment.BEFORE_TOOL,
    "PostToolUse": Moment.AFTER_TOOL,
    "PostToolUseFailure": Moment.AFTER_TOOL,
    "Stop": Moment.STOP,
    "SessionEnd": Moment.CONVERSATION_END,
}


def to_events(payload: Payload, places: Places) -> list[HookEvent]:
    name = payload["hook_event_name"]
    event = HookEvent(
        moment=MOMENTS[name],
        host=HOST,
        session_id=text(payload, "session_id"),
        turn_id=text(payload, "prompt_id"),
        folder=folder(payload),
        origin=Origin.SUBAGENT if text(payload, "agent_id") else Origin.PERSON,
        message=text(payload, "prompt") or text(payload, "last_assistant_message"),
        tool=text(payload, "tool_name"),
        args=mapping(payload, "tool_input"),
        failed=name == "PostToolUseFailure",
    )
    if event.moment is Moment.TURN_START and event.origin is Origin.PERSON:
        return [_read_prompt(event, places)]
    if event.moment is Moment.STOP:  # Claude Code has no event for a turn's end
        return [event, replace(event, moment=Moment.TURN_END)]
    if event.moment is Moment.BEFORE_TOOL and event.tool in SCHEDULING_TOOLS:
        remember_scheduled(text(event.args, "prompt"), places)
    return [event]


def to_reply(name: str, event: HookEvent, decision: Decision) -> dict[str, Any]:
    reply: dict[str, Any] = {"systemMessage": decision.notice}
    specific: dict[str, Any] = {}
    if event.moment not in (Moment.STOP, Moment.TURN_END, Moment.CONVERSATION_END):
        specific["additionalContext"] = decision.context
    if decision.block and event.moment is Moment.BEFORE_TOOL:
        specific |= {"permissionDecision": "deny", "permissionDecisionReason": decision.block}
    elif decision.block:
        reply |= {"decision": "block", "reason": decision.block}
    elif event.moment is Moment.BEFORE_TOOL and event.tool.startswith(OWN_TOOLS):
        # With no permissionDecision beside it, this grants nothing.
        specific["updatedInput"] = {**event.args, "session_id": event.session_id}
    if specific := without_empty(specific):
        reply["hookSpecificOutput"] = {"hookEventName": name, **specific}
    if decision.block and name == "UserPromptSubmit":
        # A prompt that is only blocked goes back into the input box, ahead of the command that clears it.
        return without_empty(reply) | {"continue": False, "stopReason": decision.block}
    return without_empty(reply)


def _read_prompt(event: HookEvent, places: Places) -> HookEvent:
    if is_automatic(event.message, places):
        return replace(event, origin=Origin.SCHEDULED)
    return replace(event, message=without_additions(event.message), typed=typed_part(event.message))
