"""Gemini CLI's hook payloads as events."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from timonel.hosts.events import HookEvent, Moment, Origin, output_end
from timonel.hosts.gemini import typed
from timonel.hosts.log_tail import newest_first
from timonel.hosts.payloads import Payload, mapping, text
from timonel.hosts.prompt_host import SENT_BACK, as_last_stop, as_typed, with_call_id
from timonel.settings.places import Places

HOST = "gemini"
SHELL = "run_shell_command"
MOMENTS = {
    "SessionStart": Moment.CONVERSATION_START,
    "BeforeAgent": Moment.TURN_START,
    "BeforeTool": Moment.BEFORE_TOOL,
    "AfterTool": Moment.AFTER_TOOL,
    "AfterAgent": Moment.STOP,
    "PreCompress": Moment.COMPACTED,
    "SessionEnd": Moment.CONVERSATION_END,
}
_AROUND_OUTPUT = (
    r"(?m)\A(?:<untrusted_context>\n)?(?:Output: )?"
    r"|\n(?:(?:Exit Code|Signal|Background PIDs|Process Group PGID): .*|</untrusted_context>)$"
)
_BAD_END = r"(?m)^(?:Exit Code: -?[1-9]\d*|Signal: \w+)$|^Command was (?:automatically )?cancelled"


def to_events(event: HookEvent, payload: Payload, places: Places) -> list[HookEvent]:
    event = with_call_id(event) if event.tool else event
    match event.moment:
        case Moment.CONVERSATION_START:
            typed.note_start(event.session_id, payload, places)
        case Moment.TURN_START:
            return _read_prompt(event, payload, places)
        case Moment.BEFORE_TOOL:  # with nobody there, a question would wait for ever
            return [replace(event, can_ask=typed.is_attended(event.session_id, places))]
        case Moment.AFTER_TOOL:
            response = mapping(payload, "tool_response")
            said, is_error = text(response, "llmContent"), bool(response.get("error"))
            return [replace(event, **call_result(event.tool, event.args, said, is_error=is_error))]
        case Moment.STOP:
            return as_last_stop(event, _answer(payload))
        case Moment.COMPACTED if text(payload, "trigger") != "manual":  # fired before every model request
            return []
    return [event]


def _read_prompt(event: HookEvent, payload: Payload, places: Places) -> list[HookEvent]:
    words = typed.words_of(event.session_id, payload, places)
    if words is not None:
        return [as_typed(event, words)]
    return [] if SENT_BACK in event.message else [replace(event, origin=Origin.SCHEDULED)]


def call_result(tool: str, args: Payload, result: str, *, is_error: bool) -> dict[str, Any]:
    """Returns an event's fields for what the model was told of a call."""
    if tool != SHELL:
        return {"failed": is_error}
    in_background = bool(args.get("is_background")) or result.startswith("Command moved to background")
    return {
        "failed": is_error or in_background or bool(re.search(_BAD_END, result)),
        "in_background": in_background,
        "output": output_end(re.sub(_AROUND_OUTPUT, "", result)),
    }


def _answer(payload: Payload) -> str:
    """The payload joins all that the model said in this turn, with the answers that were sent back."""
    records = newest_first(Path(text(payload, "transcript_path")), '"type":"gemini"')
    last = next((text(record, "content") for record in records if record.get("type") == "gemini"), "")
    whole = text(payload, "prompt_response")
    return last if last and whole.rstrip().endswith(last.strip()) else whole
