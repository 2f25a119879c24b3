"""Sends a turn's events to Timonel, stays within Hermes's patience, and keeps the notices for the person."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from . import outage, surroundings
from .relay import Message, Outage, Relay
from .turns import Recent, Turn

_CAN_BE_REFUSED = ("pre_llm_call", "pre_tool_call")
_RUN_CHECKS = ("pre_verify", "on_session_end")
_SPARE_SECONDS = 5


class StillRunning(Exception):
    """The project's checks outlast the time that Hermes gives a callback. They go on."""

    def __init__(self, reply: Future[Message]) -> None:
        self.reply = reply


class Messenger:
    def __init__(self, relay: Relay) -> None:
        self._relay = relay
        self._notices: Recent[list[str]] = Recent()
        self._told_of_outage: Recent[bool] = Recent()

    def send(self, event: str, turn: Turn, tool: str = "", args: Any = None, **extra: Any) -> Message:
        """Sends the event in the form of a Hermes shell hook, with more facts under `extra`."""
        payload, limit = _payload(event, turn, tool, args, **extra), surroundings.callback_seconds()
        if limit <= 0:
            return self._ask(payload, turn)
        seconds = limit - min(_SPARE_SECONDS, limit / 4)
        reply = _in_background(lambda: self._ask(payload, turn))
        try:
            return reply.result(seconds)
        except TimeoutError:
            if event in _RUN_CHECKS:
                raise StillRunning(reply) from None
            return self.without_timonel(event, turn, f"no answer within {seconds:g} s")

    def command(self, turn: Turn, words: str) -> str:
        try:
            reply = self._relay.ask(
                _payload("timonel_command", turn, words=words), self._relay.deadlines.event
            )
        except Outage as error:
            return f"Timonel is not working ({error}). In a terminal, run `timonel doctor`."
        return str(reply.get("notice", ""))

    def tell(self, turn: Turn, notice: str) -> None:
        self._notices.put(turn.audience, [*(self._notices.get(turn.audience) or []), notice])

    def take_notices(self, turn: Turn) -> list[str] | None:
        return self._notices.pop(turn.audience)

    def _ask(self, payload: Message, turn: Turn) -> Message:
        event = payload["hook_event_name"]
        try:
            reply = self._relay.ask(payload, self._deadline(event))
        except (Outage, OSError) as error:
            return self.without_timonel(event, turn, str(error))
        if reply.get("notice"):
            self.tell(turn, reply["notice"])
        return reply

    def _deadline(self, event: str) -> float:
        limits = self._relay.deadlines
        if event == "on_session_finalize":
            return limits.farewell
        return limits.stop if event in _RUN_CHECKS else limits.event

    def without_timonel(self, event: str, turn: Turn, cause: str) -> Message:
        if outage.fails_closed(Path(self._relay.env["TIMONEL_HOME"])):
            return {"message": outage.refusal(cause)} if event in _CAN_BE_REFUSED else {}
        if not self._told_of_outage.get(turn.audience):
            self._told_of_outage.put(turn.audience, True)
            self.tell(turn, outage.warning(cause))
        return {}


def _payload(event: str, turn: Turn, tool: str = "", args: Any = None, **extra: Any) -> Message:
    return {
        "timonel_host": "hermes",
        "hook_event_name": event,
        "session_id": turn.session_id,
        "tool_name": tool,
        "tool_input": args,
        "cwd": surroundings.folder(turn.task_id, tool),
        "extra": {**turn.facts, "remote": surroundings.is_remote(), **extra},
    }


def _in_background(work: Callable[[], Message]) -> Future[Message]:
    """It uses no pool, whose threads would hold up Hermes's exit."""
    future: Future[Message] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, name="timonel-event", daemon=True).start()
    return future
