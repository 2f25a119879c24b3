"""Codex's hook payloads as events. What they lack is looked up in the conversation's transcript."""

from dataclasses import replace
from pathlib import Path

from timonel.hosts.events import HookEvent, Moment, Origin, output_end
from timonel.hosts.guarded import as_mapping, at
from timonel.hosts.log_tail import newest_first
from timonel.hosts.payloads import Payload, mapping, text
from timonel.hosts.prompt_host import as_last_stop, as_subagent, as_typed

HOST = "codex"
SHELL = "Bash"
MOMENTS = {
    "SessionStart": Moment.CONVERSATION_START,
    "UserPromptSubmit": Moment.TURN_START,
    "PreToolUse": Moment.BEFORE_TOOL,
    "PostToolUse": Moment.AFTER_TOOL,
    "Stop": Moment.STOP,
    "SessionEnd": Moment.CONVERSATION_END,
}
_REQUEST_FOLLOWS = "## My request for Codex:"  # its editor extension puts open files and selections first
_ID_CHARS = 36


def to_events(event: HookEvent, payload: Payload) -> list[HookEvent]:
    transcript = text(payload, "transcript_path")
    if agent_id := text(payload, "agent_id") or _other_thread(transcript, event.session_id):
        event = as_subagent(event, event.session_id)
    match event.moment:
        case Moment.CONVERSATION_START if text(payload, "source") == "compact":
            return [event, replace(event, moment=Moment.COMPACTED)]
        case Moment.TURN_START if event.origin is Origin.SUBAGENT:
            # It is briefed in a conversation of its own. That ends at once: its calls count in its parent's.
            start = replace(event, session_id=agent_id)
            return [start, replace(start, moment=Moment.CONVERSATION_END)]
        case Moment.TURN_START:
            typed = as_typed(event, without_editor_context(event.message))
            # With a null transcript, nothing tells a subagent's prompt from the person's.
            return [typed if payload.get("transcript_path", "") is not None else replace(typed, typed="")]
        case Moment.BEFORE_TOOL if event.tool == SHELL:
            return [_with_folder(event, Path(transcript))]
        case Moment.AFTER_TOOL if event.tool == SHELL:
            run = _recorded_run(event.call_id, Path(transcript))
            output = output_end(text(run, "aggregated_output") or text(payload, "tool_response"))
            return [replace(event, failed=bool(run.get("exit_code")), output=output)]
        case Moment.STOP:
            return as_last_stop(event, text(payload, "last_assistant_message"))
    return [event]


def without_editor_context(prompt: str) -> str:
    return prompt.rpartition(_REQUEST_FOLLOWS)[2]


def _other_thread(transcript: str, session_id: str) -> str:
    """A hook to a server cannot ask for `agent_id`, because it fails whenever an event lacks that field."""
    name = Path(transcript).stem
    return name[-_ID_CHARS:] if name.startswith("rollout-") and session_id not in name else ""


def _with_folder(event: HookEvent, transcript: Path) -> HookEvent:
    for record in newest_first(transcript, event.call_id):
        call = as_mapping(record.get("payload"))
        if call.get("call_id") == event.call_id and (folder := text(mapping(call, "arguments"), "workdir")):
            return replace(event, args={**event.args, "workdir": folder})
    return event


def _recorded_run(call_id: str, transcript: Path) -> Payload:
    items = (at(record, "payload", "item") for record in newest_first(transcript, call_id))
    return next((item for item in items if at(item, "id") == call_id), {})
