"""Claude Code's hook payloads as events, and which of their words a person typed."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from timonel.hosts.base import Env
from timonel.hosts.events import HookEvent, Moment, Origin, output_end
from timonel.hosts.memos import DAY, HOUR, Memos
from timonel.hosts.payloads import (
    Payload,
    as_last_stop,
    as_subagent,
    as_typed,
    briefed_apart,
    event_name,
    mapping,
    plain_event,
    records,
    text,
    typed_part,
)
from timonel.settings.places import Places

HOST = "claude-code"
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
_CRON = "CronCreate"
# A scheduled wake-up comes within an hour, and a recurring job ends after a week.
_LIFETIMES = {"ScheduleWakeup": 3 * HOUR, _CRON: 8 * DAY}
_REFUSAL_OPENINGS = (
    "The user doesn't want to proceed with this tool use.",
    "Permission for this tool use was denied.",
)
_REJECTED = "The tool use was rejected"
_WORDS_FOLLOW = re.compile(r"[Tt]he user (?:said|provided the following reason for the rejection):")
_HOST_NOTE = "\n\nNote: The user's next message"
_HOST_TAGS = "task-notification|teammate-message|cross-session-message|agent-message|channel|wake|relay|tick"
_FROM_HOST = re.compile(rf"\s*(?:\[[^\]\n]{{1,80}}\]\s*)?<(?:{_HOST_TAGS})[\s>]")

# These are remembered between events, which all reach the same server.
_ran: deque[str] = deque(maxlen=500)  # call ids
_tasks: deque[HookEvent] = deque(maxlen=50)  # calls that are about to start a subagent


def to_events(payload: Payload, places: Places, env: Env) -> list[HookEvent]:
    event = plain_event(payload, HOST, MOMENTS)
    if agent_id := text(payload, "agent_id"):
        event = as_subagent(event, event.session_id, f"{event.session_id}:{agent_id}")
    match event_name(payload):
        case "SessionStart" if text(payload, "source") == "compact":
            return [event, replace(event, moment=Moment.COMPACTED)]
        case "UserPromptSubmit" if event.origin is Origin.PERSON:
            return [_read_prompt(event, places)]
        case "SubagentStart":
            return briefed_apart(_with_task(event))
        case "PreToolUse":
            _note_call(event, places)
            return [replace(event, can_ask=True) if _can_ask(event, payload, env) else event]
        case "PostToolUse" | "PostToolUseFailure":
            _ran.append(event.call_id)
            return _after_tool(event, payload)
        case "PostToolBatch":
            return list(_refusals(event, payload))
        case "Stop":
            return as_last_stop(event, text(payload, "last_assistant_message"))
    return [event]


def _note_call(event: HookEvent, places: Places) -> None:
    """Remembers the prompts that the model hands to a subagent, or schedules for itself."""
    if event.tool in _DELEGATING_TOOLS:
        _tasks.append(event)
    if seconds := _LIFETIMES.get(event.tool):
        prompt, scheduled = text(event.args, "prompt"), Memos(places, "scheduled-prompts")
        scheduled.put(_prompt_key(prompt, event.tool, event.session_id), "", seconds)
        if event.tool == _CRON:
            scheduled.put(_prompt_key(prompt), "", seconds)


def _with_task(event: HookEvent) -> HookEvent:
    for call in _tasks:
        if (call.session_id, call.turn_id) == (event.session_id, event.turn_id):
            _tasks.remove(call)
            return replace(event, message=text(call.args, "prompt"))
    return event


def _read_prompt(event: HookEvent, places: Places) -> HookEvent:
    """Tells a typed prompt from one that the model scheduled, which arrives looking the same."""
    scheduled = Memos(places, "scheduled-prompts")
    if scheduled.is_unused() and not is_from_host(event.message):
        return as_typed(event, event.message)
    keys = (_prompt_key(event.message, tool, event.session_id) for tool in _LIFETIMES)
    if is_from_host(event.message) or any(scheduled.get(key) is not None for key in keys):
        return replace(event, origin=Origin.SCHEDULED)
    typed = as_typed(event, event.message)
    # A cron job can outlive its conversation. Elsewhere its words can be halted, but witness nothing.
    return typed if scheduled.get(_prompt_key(event.message)) is None else replace(typed, typed="")


def _prompt_key(prompt: str, tool: str = "", session_id: str = "") -> str:
    return "\n".join([tool, session_id, *prompt.split()])


def is_from_host(prompt: str) -> bool:
    return bool(_FROM_HOST.match(prompt))


def is_attended(env: Env) -> bool:
    return env.get("CLAUDE_CODE_ENTRYPOINT") in _WITH_A_PERSON


def _can_ask(event: HookEvent, payload: Payload, env: Env) -> bool:
    """Whether a person would see a hook's question, as they do even when permissions are bypassed."""
    return is_attended(env) and bool(event.call_id) and text(payload, "permission_mode") != "dontAsk"


def _after_tool(event: HookEvent, payload: Payload) -> list[HookEvent]:
    # The server's hook is sent a few fields of a result, and a command all of it.
    result = {
        name.partition(".")[2]: value for name, value in payload.items() if name.startswith("tool_response.")
    }
    result = result or mapping(payload, "tool_response")
    if event.tool in SHELLS and ("stdout" in result or "error" in payload):
        streams = text(result, "stdout"), text(result, "stderr"), text(payload, "error")
        event = replace(event, output=output_end(*streams))
    if event.tool == "Monitor" or result.get("backgroundTaskId"):
        return [replace(event, failed=True, in_background=True)]
    if result.get("interrupted") in (True, "true") or event_name(payload) == "PostToolUseFailure":
        return [replace(event, failed=True)]
    if event.tool != "AskUserQuestion":
        return [event]
    words = _own_answers(records(event.args, "questions"), mapping(result, "answers"))
    return [event, *_remark(replace(event, tool="", args={}, call_id=""), words)]


def _own_answers(questions: list[dict[str, Any]], answers: Payload) -> str:
    """Returns the answers without the choices that the model offered, which are its words."""
    own = []
    for question in questions:
        answer = f", {text(answers, text(question, 'question'))}, "
        for option in records(question, "options"):
            answer = answer.replace(f", {text(option, 'label')}, ", ", ")
        own.append(typed_part(answer[2:-2]))
    return "\n".join(filter(None, own))


def _refusals(event: HookEvent, payload: Payload) -> Iterator[HookEvent]:
    """Yields the person's refusals in a batch of calls. Only the server knows which calls ran.

    Its hook sends the calls as text, so a list, which a command hook sends, is passed over.
    """
    for call in records(payload, "tool_calls") if _REJECTED in text(payload, "tool_calls") else ():
        words, call_id = refusal_words(text(call, "tool_response")), text(call, "tool_use_id")
        if words is not None and call_id not in _ran:  # a tool's output can say anything
            refused = replace(
                event, tool=text(call, "tool_name"), args=mapping(call, "tool_input"), call_id=call_id
            )
            yield replace(refused, moment=Moment.ASK_ANSWERED, failed=True)
            yield from _remark(refused, words)


def refusal_words(result: str) -> str | None:
    """Returns what the person typed when refusing a call, or None if the result is no refusal."""
    if not result.startswith(_REFUSAL_OPENINGS) or _REJECTED not in result[:200]:
        return None
    words = _WORDS_FOLLOW.split(result, maxsplit=1)[1:]
    return typed_part(words[0].partition(_HOST_NOTE)[0]) if words else ""


def _remark(event: HookEvent, words: str) -> list[HookEvent]:
    remark = replace(event, moment=Moment.REMARK, origin=Origin.PERSON, message=words, typed=words)
    return [remark] if words else []
