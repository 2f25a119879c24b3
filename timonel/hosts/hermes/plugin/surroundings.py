"""Facts that Hermes's hooks do not carry: the folder, the machine, who wrote, and who could answer."""

import os
import sys
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

_FILE_TOOLS = ("write_file", "patch", "read_file", "search_files")
_APPROVAL = ("tools.approval_context", "tools.approval")  # later versions split the second in two


@dataclass(frozen=True)
class Incoming:
    """A chat message as it reached the gateway, before Hermes added anything to it."""

    event: Any
    session_store: Any

    def facts(self) -> dict[str, Any]:
        source = self.event.source
        return {
            "platform": source.platform.value,
            "sender_id": source.user_id or "",
            "chat": f"{source.platform.value} chat {source.chat_id} {source.thread_id or ''}".strip(),
            "is_shared": source.chat_type != "dm",
            "raw_text": self.event.text,
            "from_bot": getattr(source, "is_bot", False),
        }

    def session_id(self) -> str:
        return str(self.session_store.get_or_create_session(self.event.source).session_id)


# A gateway handles each message in a task of its own, whose context follows it to the agent's thread.
incoming: ContextVar[Incoming | None] = ContextVar("timonel_incoming", default=None)


def turn_facts() -> dict[str, Any]:
    message = incoming.get()
    return {
        **(message.facts() if message else {}),
        "background": is_background(),
        # Once for a turn, because it reads Hermes's settings.
        "approvals_off": _ask_hermes(_APPROVAL, "_get_approval_mode") == "off",
        "kanban": bool(os.environ.get("HERMES_KANBAN_TASK")),
    }


def is_background() -> bool:
    """A background review borrows its conversation's id. This follows it from thread to thread."""
    return bool(_ask_hermes(("tools.skill_provenance",), "is_background_review"))


def callback_seconds() -> float:
    """After how long Hermes abandons a callback, or 0 if it never does."""
    return float(_ask_hermes(("hermes_cli.plugins",), "_resolve_hook_callback_timeout") or 0)


def can_ask(ctx: Any) -> bool:
    """Whether an approval would be put to a person. If this Hermes is not understood, it would not."""
    if (
        _in_hermes(_APPROVAL, "_YOLO_MODE_FROZEN") is not False
        or _ask_hermes(_APPROVAL, "is_current_session_yolo_enabled") is not False
        or _ask_hermes(_APPROVAL, "_no_user_can_answer")
    ):
        return False
    is_cli = _ask_hermes(_APPROVAL, "_is_interactive_cli")
    if _chat_key() in (_in_hermes(_APPROVAL, "_gateway_notify_cbs") or ()):
        return bool(is_cli or _ask_hermes(_APPROVAL, "_is_gateway_approval_context"))
    return bool(is_cli and cli_session_id(ctx))


def is_remote() -> bool:
    return os.environ.get("TERMINAL_ENV", "").lower() not in ("", "local")


def folder(task_id: str, tool: str) -> str:
    """Where Hermes resolves a relative path. Its terminal and its file tools look that up differently."""
    chat_key = "" if tool in _FILE_TOOLS else _chat_key()
    for key in filter(None, (chat_key, task_id)):
        if last_cd := _ask_hermes(("tools.terminal_tool",), "get_session_cwd", key):
            return str(last_cd)
    configured = os.path.expanduser(os.environ.get("TERMINAL_CWD", ""))
    return configured if os.path.isabs(configured) else os.getcwd()


def cli_session_id(ctx: Any) -> str:
    """The interactive CLI's conversation, which no hook names before its first turn."""
    cli = getattr(getattr(ctx, "_manager", None), "_cli_ref", None)
    return getattr(cli, "session_id", "")


def _chat_key() -> str:
    return str(_ask_hermes(_APPROVAL, "get_current_session_key", "") or "")


def _ask_hermes(modules: tuple[str, ...], function: str, *arguments: str) -> Any:
    lookup = _in_hermes(modules, function)
    return lookup(*arguments) if lookup else None


def _in_hermes(modules: tuple[str, ...], name: str) -> Any:
    """A module that Hermes has not loaded yet has recorded nothing."""
    found = (getattr(sys.modules.get(module), name, None) for module in modules)
    return next((each for each in found if each is not None), None)
