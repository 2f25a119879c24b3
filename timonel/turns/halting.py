"""A turn that a gate has stopped."""

from contextlib import suppress
from typing import Any

from timonel.core import Core
from timonel.core.pause import paused_until
from timonel.store import marks
from timonel.turns.senders import in_host
from timonel.util.errors import StoreError

_BLOCK = "BLOCK"  # as text, so that a tool call's hook need not load the gates


async def halted_turn(core: Core, session_id: str) -> dict[str, Any] | None:
    """The gates' reply, while the conversation's turn stands halted."""
    with suppress(StoreError):
        reply: dict[str, Any] | None = await core.store.read(
            lambda db: marks.get(db, session_id, marks.OPEN_TURN)
        )
        if reply and reply["status"] == _BLOCK and not paused_until(core):
            return reply
    return None


def halt_message(reply: dict[str, Any], host: str) -> str:
    halting = [gate for gate in reply["gates"] if gate["mandatory"] and gate["state"] == _BLOCK]
    lines = ["Timonel stopped this turn.", *(f"Gate {gate['name']}: {gate['message']}" for gate in halting)]
    return in_host("\n".join([*lines, "Send that here, and then your message again."]), host)
