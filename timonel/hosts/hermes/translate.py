"""Hermes's hook payloads as events. The plugin and shell hooks share a form.

A quote from what a person typed counts as a witness. So in doubt a part of a message is left out of that,
and the lesson waits for approval.
"""

import re
from dataclasses import replace

from timonel.hosts.events import HookEvent, Moment, Origin, output_end
from timonel.hosts.hermes.profiles import stored_room
from timonel.hosts.memos import DAY, Memos
from timonel.hosts.payloads import (
    Payload,
    event_name,
    folder,
    mapping,
    text,
    text_parts,
    without_quoted_lines,
)
from timonel.settings.places import Places

HOST = "hermes"
MOMENTS = {
    "on_session_start": Moment.CONVERSATION_START,
    "pre_llm_call": Moment.TURN_START,
    "pre_tool_call": Moment.BEFORE_TOOL,
    "post_tool_call": Moment.AFTER_TOOL,
    "pre_verify": Moment.STOP,
    "on_session_end": Moment.TURN_END,
    "on_session_finalize": Moment.CONVERSATION_END,
    "timonel_remark": Moment.REMARK,
    "timonel_answer": Moment.ANSWER,
    "timonel_summary": Moment.COMPACTED,
    "timonel_command": Moment.COMMAND,
}

_OWN_TERMINAL = ("", "cli", "tui", "desktop", "acp", "local")
_PLATFORM_ORIGINS = {
    "subagent": Origin.SUBAGENT,
    "curator": Origin.HOST,
    "cron": Origin.SCHEDULED,
    "webhook": Origin.SCHEDULED,
    "msgraph_webhook": Origin.SCHEDULED,
    "homeassistant": Origin.SCHEDULED,
}
# Hermes starts these turns itself, inside a person's conversation.
_WAKE_UPS = (
    "[IMPORTANT: Background process",
    "[Background process",
    "[ASYNC DELEGATION",
    "[Continuing toward",
)
_SKILL = "[IMPORTANT: The user has invoked the "
_SKILL_INSTRUCTION = re.compile(
    r"^(?:The user has provided the following instruction alongside the skill invocation|User instruction): ",
    re.MULTILINE,
)
# Hermes opens what it adds with a bracketed phrase or a rule. Nothing reliably shows where that ends.
_ADDITION = re.compile(r"^(?:\[[^\]\n]*[ :]|--- (?:Attached Context|Context Warnings) ---)", re.MULTILINE)
_CRON_PREAMBLE = re.compile(r"\[IMPORTANT: You are running as a scheduled cron job\..*?\]\n\n", re.DOTALL)
_CRON_INPUT = re.compile(r"\A## (?:Script Output|Script Error|Output from job).*\n```\n\n", re.DOTALL)


def to_events(payload: Payload, places: Places) -> list[HookEvent]:
    event, extra = to_event(payload), mapping(payload, "extra")
    if event.moment is Moment.TURN_START and event.sender and "is_shared" not in extra:
        event = replace(event, room=stored_room(event.session_id, places))
    compacted = [replace(event, moment=Moment.COMPACTED)] if _has_new_summary(event, extra, places) else []
    if event.moment is Moment.COMPACTED:
        return compacted
    if event.moment is Moment.REMARK:
        return remarks(event, extra)
    if event.moment is Moment.AFTER_TOOL and extra.get("status") == "blocked":
        return [replace(event, moment=Moment.ASK_ANSWERED), *remarks(event, extra)]
    return [*compacted, event, *remarks(event, extra)]


def _has_new_summary(event: HookEvent, extra: Payload, places: Places) -> bool:
    """Hermes has no hook for a compaction, so the plugin sends a digest of the summary that one leaves."""
    if not (summary := text(extra, "summary")) or event.origin is Origin.HOST:
        return False
    seen = Memos(places, "summaries")
    if is_new := seen.get(event.session_id) != summary:
        seen.put(event.session_id, summary, 30 * DAY)
    return is_new


def remarks(event: HookEvent, extra: Payload) -> list[HookEvent]:
    remark = mapping(extra, "remark")
    writer = {**extra, **remark}  # in a shared chat, not always whoever started the turn
    words = _typed_part(text(remark, "words"))
    if not words or writer.get("from_bot"):
        return []
    if not remark.get("refuses"):
        event = replace(event, tool="", args={}, call_id="")
    spoken = replace(event, moment=Moment.REMARK, origin=Origin.PERSON, sender=_sender(writer))
    return [replace(spoken, message=words, typed=words, failed=False)]


def to_event(payload: Payload) -> HookEvent:
    extra = mapping(payload, "extra")
    said = text_parts(extra, "user_message")  # a list, if it came with an image
    origin = _origin(extra, said)
    by_person = origin is Origin.PERSON and not extra.get("from_bot")
    tool, result = text(payload, "tool_name"), mapping(extra, "result")
    in_background, printed = _goes_on(payload, result), result.get("output")
    return HookEvent(
        moment=MOMENTS[payload["hook_event_name"]],
        host=HOST,
        session_id=text(payload, "session_id") or text(extra, "task_id"),
        turn_id=text(extra, "turn_id"),
        folder=folder(payload),
        remote=bool(extra.get("remote")),
        origin=origin,
        parent_session_id=text(extra, "parent_session_id"),
        sender=_sender(extra),
        room=text(extra, "chat") if extra.get("is_shared") else "",
        message=_request(extra, said) or text(extra, "words") or text(extra, "final_response"),
        typed=_typed_part(said, text(extra, "raw_text")) if by_person else "",
        tool=tool,
        args=mapping(payload, "tool_input"),
        call_id=text(extra, "tool_call_id"),
        can_ask=extra.get("can_ask") is True and origin is Origin.PERSON and not extra.get("approvals_off"),
        failed=_failed(extra, result) or in_background,
        in_background=in_background,
        output=output_end(printed) if tool == "terminal" and isinstance(printed, str) else None,
    )


def _request(extra: Payload, said: str) -> str:
    """Returns the message for the gates. A cron job's loses its skills, its preamble and its input."""
    if text(extra, "platform") == "cron":
        return _CRON_INPUT.sub("", _CRON_PREAMBLE.split(said, maxsplit=1)[-1])
    return _request_part(said, text(extra, "raw_text")) or said


def _origin(extra: Payload, said: str) -> Origin:
    if text(extra, "origin") in list(Origin):
        return Origin(extra["origin"])
    if extra.get("background"):
        return Origin.HOST
    if origin := _PLATFORM_ORIGINS.get(text(extra, "platform")):
        return origin
    return Origin.SCHEDULED if extra.get("kanban") or said.startswith(_WAKE_UPS) else Origin.PERSON


def _sender(extra: Payload) -> str:
    platform = text(extra, "platform")
    if platform in _OWN_TERMINAL or platform in _PLATFORM_ORIGINS:
        return ""
    return f"{platform}:{extra.get('sender_id') or ''}"


def _failed(extra: Payload, result: Payload) -> bool:
    """Whether the call failed. Hermes gives the status "ok" even to a command with a bad exit code."""
    return bool(
        result.get("exit_code") or extra.get("interrupted") or extra.get("status") not in (None, "ok")
    )


def _goes_on(payload: Payload, result: Payload) -> bool:
    """Whether a command was started in the background, was moved there, or was typed into a process there."""
    tool, as_asked = text(payload, "tool_name"), str(mapping(payload, "tool_input").get("background")).lower()
    is_moved = tool == "terminal" and (as_asked == "true" or bool(result.get("session_id")))
    return event_name(payload) == "post_tool_call" and (is_moved or tool in ("process", "process_manage"))


def _typed_part(message: str, raw_text: str = "") -> str:
    return without_quoted_lines(_ADDITION.split(_request_part(message, raw_text), maxsplit=1)[0]).strip()


def _request_part(message: str, raw_text: str) -> str:
    """Returns the message for the gates, without what is surely Hermes's, such as a skill's body.

    `raw_text` is the latest chat message that a gateway saw, which may belong to an earlier turn.
    """
    if raw_text.startswith("/"):
        raw_text = raw_text.partition(" ")[2]
    if raw_text.strip() and raw_text.strip() in message:
        return raw_text
    return _beside_the_skill(message) if message.startswith(_SKILL) else message


def _beside_the_skill(message: str) -> str:
    """Returns the person's words, which stand before a bundle's skills, or after a single skill's body."""
    in_bundle = " skill bundle," in message.partition("\n")[0]
    if in_bundle:
        message = message.partition("\n[Loaded as part of the ")[0]
    markers = [m for m in _SKILL_INSTRUCTION.finditer(message) if m[0].startswith("User") == in_bundle]
    return message[markers[-1].end() :] if markers else ""
