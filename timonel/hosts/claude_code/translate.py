"""Claude Code's hook payloads as events, and decisions as its replies."""

from collections import deque
from dataclasses import replace
from typing import Any

from timonel.hosts.base import Env, Reply
from timonel.hosts.claude_code import scheduled, typed
from timonel.hosts.events import Decision, HookEvent, Moment, Origin, output_end
from timonel.hosts.payloads import Payload, folder, mapping, records, text, without_empty
from timonel.hosts.typed import typed_part, without_additions
from timonel.settings.places import Places
from timonel.util.text import paragraphs

HOST = "claude-code"
OWN_TOOLS = "mcp__timonel__"
MOMENTS = {
    "SessionStart": Moment.CONVERSATION_START,
    "UserPromptSubmit": Moment.TURN_START,
    "SubagentStart": Moment.TURN_START,
    "PreToolUse": Moment.BEFORE_TOOL,
    "PostToolUse": Moment.AFTER_TOOL,
    "PostToolUseFailure": Moment.AFTER_TOOL,
    "PostToolBatch": Moment.REMARK,  # the only event that follows a refusal
    "Stop": Moment.STOP,
    "SessionEnd": Moment.CONVERSATION_END,
}

SHELLS = ("Bash", "PowerShell")

_WITH_A_PERSON = ("cli", "claude-vscode", "claude-desktop")  # `claude -p` is "sdk-cli"
_DELEGATING_TOOLS = ("Agent", "Task")
_TAKE_NO_CONTEXT = ("Stop", "SessionEnd")


class Translator:
    """It remembers a little between events, which all reach the same server."""

    def __init__(self) -> None:
        self._ran: deque[str] = deque(maxlen=500)  # call ids
        self._tasks: deque[HookEvent] = deque(maxlen=50)  # calls that are about to start a subagent

    def events(self, payload: Payload, places: Places, env: Env) -> list[HookEvent]:
        event = _event(payload)
        match payload["hook_event_name"]:
            case "SessionStart" if text(payload, "source") == "compact":
                return [event, replace(event, moment=Moment.COMPACTED)]
            case "UserPromptSubmit" if event.origin is Origin.PERSON:
                return [_read_prompt(event, places)]
            case "SubagentStart":
                return self._subagent(event, payload)
            case "PreToolUse":
                scheduled.note_call(event, places)
                if event.tool in _DELEGATING_TOOLS:
                    self._tasks.append(event)
                return [replace(event, can_ask=True) if _can_ask(event, payload, env) else event]
            case "PostToolUse" | "PostToolUseFailure":
                self._ran.append(event.call_id)
                return _after_tool(event, payload)
            case "PostToolBatch":
                return self._refusals(event, payload)
            case "Stop":  # Claude Code has no event for a turn's end
                return [event, replace(event, moment=Moment.TURN_END)]
        return [event]

    def _subagent(self, event: HookEvent, payload: Payload) -> list[HookEvent]:
        """It is briefed in a conversation of its own. That ends at once: its calls count in its parent's."""
        here = (event.session_id, event.turn_id)
        call = next((each for each in self._tasks if (each.session_id, each.turn_id) == here), None)
        if call:
            self._tasks.remove(call)
        own_id = f"{event.session_id}:{text(payload, 'agent_id')}"
        start = replace(event, session_id=own_id, message=text(call.args, "prompt") if call else "")
        return [start, replace(start, moment=Moment.CONVERSATION_END)]

    def _refusals(self, event: HookEvent, payload: Payload) -> list[HookEvent]:
        """Only from the server's hook, which sends text. A command cannot know which calls ran."""
        if not typed.may_hold_refusal(text(payload, "tool_calls")):
            return []
        events = []
        for call in records(payload, "tool_calls"):
            words, call_id = typed.refusal_words(text(call, "tool_response")), text(call, "tool_use_id")
            if words is None or call_id in self._ran:  # a tool's output can say anything
                continue
            refused = replace(
                event, tool=text(call, "tool_name"), args=mapping(call, "tool_input"), call_id=call_id
            )
            events.append(replace(refused, moment=Moment.ASK_ANSWERED, failed=True))
            events += _remark(refused, words)
        return events


def to_reply(name: str, event: HookEvent, decision: Decision) -> Reply:
    reply: Reply = {"systemMessage": decision.notice}
    specific: Reply = {} if name in _TAKE_NO_CONTEXT else {"additionalContext": decision.context}
    if name == "PreToolUse":
        specific |= _permission(event, decision)
    elif name == "SubagentStart":  # it cannot be stopped, but its calls are refused
        specific["additionalContext"] = paragraphs(decision.context, decision.block)
    elif decision.block:
        reply |= {"decision": "block", "reason": decision.block}
    if specific := without_empty(specific):
        reply["hookSpecificOutput"] = {"hookEventName": name, **specific}
    if decision.block and name == "UserPromptSubmit":
        # A prompt that is only blocked goes back into the input box, ahead of the command that clears it.
        return without_empty(reply) | {"continue": False, "stopReason": decision.block}
    return without_empty(reply)


def _permission(event: HookEvent, decision: Decision) -> Reply:
    if decision.block:
        return {"permissionDecision": "deny", "permissionDecisionReason": decision.block}
    # With no permissionDecision beside it, an updated input grants nothing.
    is_ours = event.tool.startswith(OWN_TOOLS)
    fields: Reply = {"updatedInput": {**event.args, "session_id": event.session_id}} if is_ours else {}
    if decision.ask:
        fields |= {"permissionDecision": "ask", "permissionDecisionReason": decision.ask}
    return fields


def _event(payload: Payload) -> HookEvent:
    session_id, is_subagent = text(payload, "session_id"), bool(text(payload, "agent_id"))
    return HookEvent(
        moment=MOMENTS[payload["hook_event_name"]],
        host=HOST,
        session_id=session_id,
        turn_id=text(payload, "prompt_id"),
        folder=folder(payload),
        origin=Origin.SUBAGENT if is_subagent else Origin.PERSON,
        parent_session_id=session_id if is_subagent else "",
        message=text(payload, "prompt") or text(payload, "last_assistant_message"),
        tool=text(payload, "tool_name"),
        args=mapping(payload, "tool_input"),
        call_id=text(payload, "tool_use_id"),
    )


def _read_prompt(event: HookEvent, places: Places) -> HookEvent:
    if typed.is_from_host(event.message) or scheduled.is_scheduled(event, places):
        return replace(event, origin=Origin.SCHEDULED)
    words = "" if scheduled.may_be_scheduled(event, places) else typed_part(event.message)
    return replace(event, message=without_additions(event.message), typed=words)


def _can_ask(event: HookEvent, payload: Payload, env: Env) -> bool:
    """A hook's question is put to the person even when permissions are bypassed."""
    is_attended = env.get("CLAUDE_CODE_ENTRYPOINT") in _WITH_A_PERSON
    return is_attended and bool(event.call_id) and text(payload, "permission_mode") != "dontAsk"


def _after_tool(event: HookEvent, payload: Payload) -> list[HookEvent]:
    if event.tool in SHELLS:
        streams = (str(_result(payload, name) or "") for name in ("stdout", "stderr"))
        event = replace(event, output=output_end(*streams, text(payload, "error")))
    if event.tool == "Monitor" or _result(payload, "backgroundTaskId"):
        return [replace(event, failed=True, in_background=True)]
    if (
        _result(payload, "interrupted") in (True, "true")
        or payload["hook_event_name"] == "PostToolUseFailure"
    ):
        return [replace(event, failed=True)]
    if event.tool != "AskUserQuestion":
        return [event]
    answers = mapping({"answers": _result(payload, "answers")}, "answers")
    words = typed.own_answers(records(event.args, "questions"), answers)
    return [event, *_remark(replace(event, tool="", args={}, call_id=""), words)]


def _result(payload: Payload, name: str) -> Any:
    """The server's hook is sent these few fields of a result, and a command all of it."""
    return payload.get(f"tool_response.{name}") or mapping(payload, "tool_response").get(name)


def _remark(event: HookEvent, words: str) -> list[HookEvent]:
    remark = replace(event, moment=Moment.REMARK, origin=Origin.PERSON, message=words, typed=words)
    return [remark] if words else []
