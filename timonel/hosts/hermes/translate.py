"""Hermes's hook payloads as events, and decisions as its replies. Plugin and shell hooks share a form."""

from dataclasses import replace
from typing import Any

from timonel.hosts.events import Decision, HookEvent, Moment, Origin, output_end
from timonel.hosts.hermes.typed import job_part, request_part, typed_part
from timonel.hosts.marks import DAY, Marks
from timonel.hosts.payloads import Payload, folder, mapping, text, without_empty
from timonel.settings.places import Places
from timonel.util.text import paragraphs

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
_HALTED = "Timonel halted this one turn. If you are reading this in it, do no work, and tell the user:"


def to_events(payload: Payload, places: Places) -> list[HookEvent]:
    event, extra = to_event(payload), mapping(payload, "extra")
    if event.moment is Moment.TURN_START and event.sender and "is_shared" not in extra:
        from timonel.hosts.hermes.rooms import stored_room  # a hook that only forwards need not load SQLite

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
    seen = Marks(places, "summaries")
    if is_new := seen.get(event.session_id) != summary:
        seen.put(event.session_id, summary, 30 * DAY)
    return is_new


def remarks(event: HookEvent, extra: Payload) -> list[HookEvent]:
    remark = mapping(extra, "remark")
    writer = {**extra, **remark}  # in a shared chat, not always whoever started the turn
    words = typed_part(text(remark, "words"))
    if not words or writer.get("from_bot"):
        return []
    if not remark.get("refuses"):
        event = replace(event, tool="", args={}, call_id="")
    spoken = replace(event, moment=Moment.REMARK, origin=Origin.PERSON, sender=_sender(writer))
    return [replace(spoken, message=words, typed=words, failed=False)]


def to_event(payload: Payload) -> HookEvent:
    extra = mapping(payload, "extra")
    said = _user_message(extra)
    origin = _origin(extra, said)
    by_person = origin is Origin.PERSON and not extra.get("from_bot")
    tool, in_background = text(payload, "tool_name"), _goes_on(payload)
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
        typed=typed_part(said, text(extra, "raw_text")) if by_person else "",
        tool=tool,
        args=mapping(payload, "tool_input"),
        call_id=text(extra, "tool_call_id"),
        can_ask=extra.get("can_ask") is True and origin is Origin.PERSON and not extra.get("approvals_off"),
        failed=_failed(extra) or in_background,
        in_background=in_background,
        output=output_end(text(mapping(extra, "result"), "output")) if tool == "terminal" else "",
    )


def to_reply(event: HookEvent, decision: Decision) -> dict[str, Any]:
    reply = {"context": decision.context, "notice": decision.notice, "ask": decision.ask}
    if decision.block:
        reply |= {"action": "continue" if event.moment is Moment.STOP else "block", "message": decision.block}
    if event.moment is Moment.TURN_START:
        reply["origin"] = event.origin.value
        if decision.block:  # for shell hooks, and any API mode that the plugin cannot halt
            reply["context"] = paragraphs(decision.context, _HALTED, decision.block)
    return without_empty(reply)


def _user_message(extra: Payload) -> str:
    parts = extra.get("user_message")
    if isinstance(parts, list):  # it came with an image
        return paragraphs(*(text(part, "text") for part in parts if isinstance(part, dict)))
    return text(extra, "user_message")


def _request(extra: Payload, said: str) -> str:
    if text(extra, "platform") == "cron":
        return job_part(said)
    return request_part(said, text(extra, "raw_text")) or said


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


def _failed(extra: Payload) -> bool:
    # A command that exits 3 has the status "ok".
    exit_code = mapping(extra, "result").get("exit_code")
    return bool(exit_code or extra.get("interrupted") or extra.get("status") not in (None, "ok"))


def _goes_on(payload: Payload) -> bool:
    """A command that is started in the background, or typed into a process there, has not succeeded yet."""
    tool, in_background = text(payload, "tool_name"), mapping(payload, "tool_input").get("background")
    is_after = payload["hook_event_name"] == "post_tool_call"
    return is_after and (tool == "process" or (tool == "terminal" and str(in_background).lower() == "true"))
