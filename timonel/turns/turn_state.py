"""How a conversation stands before a tool call, in one look-up."""

from collections.abc import Mapping, Sequence
from dataclasses import field
from pathlib import Path
from typing import Any

from timonel.core import Core
from timonel.core.pause import paused_until
from timonel.store import baselines, conversations, state
from timonel.store.database import Database
from timonel.util.errors import StoreError
from timonel.util.immutable import immutable
from timonel.util.translatable import gettext, joined

_BLOCK = "BLOCK"  # as text, so that a tool call's hook need not load the gates


@immutable
class TurnState:
    halt: str = ""  # why a gate has stopped the turn, and the way out
    project: str = ""
    ready: Mapping[Path, bool] = field(default_factory=dict)  # the stop gate's baselines
    board: str | None = None  # in a reply to a halt: the board's file or folder, or "" if it has none
    only: Sequence[str] = ()  # globs of the files that the agent may change, if there is such a limit

    def refuses(self, args: Mapping[str, Any]) -> bool:
        is_on_board = self.board is not None and Path(self.board).name in str([*args.values()])
        return bool(self.halt) and not is_on_board


async def read_turn_state(core: Core, session_id: str, owner_id: str = "") -> TurnState:
    """A subagent's `owner_id` is its parent's. With the store down, nothing stands in a call's way."""

    def read(db: Database) -> TurnState:
        reply = state.OPEN_TURN.get(db, session_id)
        is_halted = reply and reply["status"] == _BLOCK and not paused_until(core, owner_id or session_id)
        return TurnState(
            halt=halt_message(reply) if reply and is_halted else "",
            project=conversations.project_of(db, owner_id or session_id),
            ready=baselines.readiness(db, owner_id or session_id),
            board=reply.get("board") if reply else None,
            only=state.ONLY.get(db, owner_id or session_id),
        )

    try:
        return await core.store.look_up(read)
    except StoreError:
        return TurnState()


def halt_message(reply: Mapping[str, Any]) -> str:
    return joined("\n", [*halt_lines(reply), gettext("Send that here, and then your message again.")])


def halt_lines(reply: Mapping[str, Any]) -> list[str]:
    line = gettext("Gate {gate}: {message}")
    causes = (line.format(gate=gate["name"], message=gate["message"]) for gate in halting_gates(reply))
    return [gettext("Timonel stopped this turn."), *causes]


def halting_gates(reply: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    return [gate for gate in reply["gates"] if gate["mandatory"] and gate["state"] == _BLOCK]
