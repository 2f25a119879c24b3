"""Gemini CLI's hook payloads as events."""

import re
from dataclasses import replace
from pathlib import Path

from timonel.hosts.events import HookEvent, Moment, Origin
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
BAD_END = r"(?m)^(?:Exit Code: -?[1-9]\d*|Signal: \w+)$|^Command was (?:automatically )?cancelled"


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
            return [replace(event, failed=_has_failed(event, mapping(payload, "tool_response")))]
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


def _has_failed(event: HookEvent, response: Payload) -> bool:
    if response.get("error"):
        return True
    is_unfinished = event.args.get("is_background")
    return event.tool == SHELL and bool(is_unfinished or re.search(BAD_END, text(response, "llmContent")))


def _answer(payload: Payload) -> str:
    """The payload joins all that the model said in this turn, with the answers that were sent back."""
    records = newest_first(Path(text(payload, "transcript_path")), '"type":"gemini"')
    last = next((text(record, "content") for record in records if record.get("type") == "gemini"), "")
    whole = text(payload, "prompt_response")
    return last if last and whole.rstrip().endswith(last.strip()) else whole
