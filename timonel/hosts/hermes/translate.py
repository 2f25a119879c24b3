"""Hermes's hook payloads as events, and decisions as its replies. Plugin and shell hooks share a form."""

from typing import Any

from timonel.hosts.events import Decision, HookEvent, Moment, Origin
from timonel.hosts.hermes.typed import request_part, typed_part
from timonel.hosts.payloads import Payload, folder, mapping, text, without_empty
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
    "timonel_command": Moment.COMMAND,
}

_READ_ONLY_TOOLS = ("read_file", "search_files", "session_search", "skill_view", "skills_list", "web_search")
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


def to_events(payload: Payload) -> list[HookEvent]:
    return [] if text(payload, "tool_name") in _READ_ONLY_TOOLS else [_event(payload)]


def _event(payload: Payload) -> HookEvent:
    extra = mapping(payload, "extra")
    said = _user_message(extra)
    origin = _origin(extra, said)
    by_person = origin is Origin.PERSON and not extra.get("from_bot")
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
        message=request_part(said, text(extra, "raw_text"))
        or said
        or text(extra, "words")
        or text(extra, "final_response"),
        typed=typed_part(said, text(extra, "raw_text")) if by_person else "",
        tool=text(payload, "tool_name"),
        args=mapping(payload, "tool_input"),
        failed=_failed(extra),
    )


def to_reply(event: HookEvent, decision: Decision) -> dict[str, Any]:
    reply = {"context": decision.context, "notice": decision.notice}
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
