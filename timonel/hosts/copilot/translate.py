"""Copilot CLI's hook payloads as events. What they lack is looked up in the conversation's transcript."""

import re
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from timonel.hosts.copilot.home import CopilotHome
from timonel.hosts.copilot.tools import arguments_of
from timonel.hosts.events import HookEvent, Moment, Origin, output_end
from timonel.hosts.guarded import at
from timonel.hosts.log_tail import newest_first
from timonel.hosts.payloads import Payload, mapping, text
from timonel.hosts.prompt_host import SENT_BACK, as_last_stop, as_subagent, as_typed, event_name, with_call_id

HOST = "copilot"
MOMENTS = {
    "SessionStart": Moment.CONVERSATION_START,
    "UserPromptSubmit": Moment.TURN_START,
    "PreToolUse": Moment.BEFORE_TOOL,
    "PostToolUse": Moment.AFTER_TOOL,
    "PostToolUseFailure": Moment.AFTER_TOOL,
    "Stop": Moment.STOP,
    "PreCompact": Moment.COMPACTED,
    "SessionEnd": Moment.CONVERSATION_END,
}
FROM_HOST = ("<system_notification>", "[Scheduled prompt")
_STATUS_LINE = r"<[^<>]*\bshellId: [^<>]*>\s*$"
_FLUSH_SECONDS, _POLL_SECONDS = 2.0, 0.01


def to_events(event: HookEvent, payload: Payload, home: CopilotHome) -> list[HookEvent]:
    if parent := text(payload, "parent_agent_id"):
        event = as_subagent(event, parent)
    if event.tool:
        event = with_call_id(replace(event, args=arguments_of(payload, "tool_input")))
    transcript = home.transcript(parent or event.session_id)
    match event.moment:
        case Moment.TURN_START if not parent:
            return _read_prompt(event, transcript)
        case Moment.BEFORE_TOOL:
            return [replace(event, can_ask=not _is_unattended(transcript))]
        case Moment.AFTER_TOOL:
            result = text(mapping(payload, "tool_result"), "text_result_for_llm") or text(payload, "error")
            ended = shell_result(result) if event.tool == "Bash" else {}
            if event_name(payload) == "PostToolUseFailure":
                ended["failed"] = True
            return [replace(event, **ended)]
        case Moment.STOP if parent:
            return [replace(event, moment=Moment.CONVERSATION_END)]
        case Moment.STOP:
            _wait_for_stop(transcript, text(payload, "timestamp"))
            return as_last_stop(event, _answer(transcript))
    return [event]


def _is_unattended(transcript: Path) -> bool:
    """Only its system prompt says so. If that is missed, Copilot itself refuses what nobody can answer."""
    prompts = (it for it in newest_first(transcript, '"type":"system.message"') if "agentId" not in it)
    return "running in non-interactive mode" in text(mapping(next(prompts, {}), "data"), "content")[:300]


def _read_prompt(event: HookEvent, transcript: Path) -> list[HookEvent]:
    prompt = event.message.strip()
    if prompt.startswith("Timonel") and prompt.endswith(SENT_BACK):
        return []  # the same turn goes on
    if prompt and prompt == _last_stop_reason(transcript):  # another hook's, alone or joined to ours
        return [] if SENT_BACK in prompt else [replace(event, origin=Origin.SCHEDULED)]
    return [
        replace(event, origin=Origin.SCHEDULED) if prompt.startswith(FROM_HOST) else as_typed(event, prompt)
    ]


def _last_stop_reason(transcript: Path) -> str:
    ends = (record for record in newest_first(transcript, '"agentStop"') if record.get("type") == "hook.end")
    return str(at(next(ends, {}), "data", "output", "reason") or "").strip()


def shell_result(result: str) -> dict[str, Any]:
    """Returns an event's fields for a shell's result, which ends in a line about its status."""
    status = "".join(re.findall(_STATUS_LINE, result[-1000:]))
    return {
        "failed": bool(result) and not result.rstrip().endswith("completed with exit code 0>"),
        "in_background": bool(status) and "exit code" not in status,
        "output": output_end(result.removesuffix(status)),
    }


def _wait_for_stop(transcript: Path, stopped_at: str) -> None:
    """Copilot writes its transcript in batches, so the answer may not be there when the hook starts."""
    deadline = time.monotonic() + _FLUSH_SECONDS
    while transcript.exists() and time.monotonic() < deadline:
        if text(next(newest_first(transcript, '"agentStop"'), {}), "timestamp") >= stopped_at:
            return
        time.sleep(_POLL_SECONDS)


def _answer(transcript: Path) -> str:
    records = newest_first(transcript, '"assistant.message"')
    own = (
        record for record in records if record.get("type") == "assistant.message" and "agentId" not in record
    )
    return text(mapping(next(own, {}), "data"), "content")
