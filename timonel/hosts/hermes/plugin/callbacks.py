"""Hermes's callbacks. Each is sent on in the form of a Hermes shell hook, with more facts under `extra`."""

import asyncio
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import halt, outage, surroundings
from .child import Message, Outage
from .relay import Relay
from .turns import Recent, Turn, Turns

HOOKS = (
    "pre_gateway_dispatch",
    "subagent_start",
    "on_session_start",
    "pre_llm_call",
    "pre_tool_call",
    "transform_tool_result",
    "pre_verify",
    "transform_llm_output",
    "on_session_end",
    "on_session_finalize",
)
OWN_TOOLS = "mcp__timonel__"
_ONE_TURN_PLATFORMS = ("cron", "subagent")  # Hermes never says that their conversations have ended
_CAN_BE_REFUSED = ("pre_llm_call", "pre_tool_call")


class Callbacks:
    def __init__(self, relay: Relay, ctx: Any) -> None:
        self._relay = relay
        self._ctx = ctx
        self._turns = Turns()
        self._parents: Recent[str] = Recent()
        self._notices: Recent[list[str]] = Recent()
        self._told_of_outage: Recent[bool] = Recent()
        self._interrupted: Recent[bool] = Recent()
        self._last_seen = Turn("")

    def register(self) -> None:
        summary = "Timonel: status, pass, why, pause, project"
        self._ctx.register_command("timonel", self.command, description=summary, args_hint="<command>")
        if outage.is_switched_off(self._relay.env):
            return
        for name in HOOKS:
            self._ctx.register_hook(name, getattr(self, name))
        self._ctx.register_middleware("llm_execution", self.llm_execution)
        self._ctx.register_middleware("tool_request", self.tool_request)

    def pre_gateway_dispatch(self, event: Any, session_store: Any, **_: Any) -> None:
        # This runs before authorisation, so nothing is sent until Hermes starts a turn or a command.
        surroundings.incoming.set(surroundings.Incoming(event, session_store))

    def subagent_start(self, parent_session_id: str, child_session_id: str, **_: Any) -> None:
        self._parents.put(child_session_id, parent_session_id)

    def on_session_start(self, session_id: str, platform: str = "", **_: Any) -> None:
        self._send("on_session_start", self._new_turn(session_id, platform=platform))

    def pre_llm_call(self, session_id: str, task_id: str, user_message: Any, **given: Any) -> Message | None:
        facts = {name: given.get(name, "") for name in ("turn_id", "platform", "sender_id")}
        turn = self._new_turn(session_id, task_id, **facts)
        self._turns.put(task_id, turn)
        if turn.is_seen:
            self._last_seen = turn
        reply = self._send("pre_llm_call", turn, user_message=_without_media(user_message))
        turn.halt = reply.get("message", "")
        turn.facts["origin"] = reply.get("origin")  # it can depend on the message, which is sent only once
        return {"context": reply["context"]} if reply.get("context") else None

    def llm_execution(
        self, next_call: Callable[[], Any], session_id: str, task_id: str, api_mode: str, **_: Any
    ) -> Any:
        reason = self._turns.find(session_id, task_id).halt
        return halt.ANSWERS[api_mode](reason) if reason and api_mode in halt.ANSWERS else next_call()

    def tool_request(
        self, tool_name: str, args: Message, session_id: str, task_id: str, **_: Any
    ) -> Message | None:
        if not tool_name.startswith(OWN_TOOLS):
            return None
        return {"args": {**args, "session_id": self._turns.find(session_id, task_id).session_id}}

    def pre_tool_call(
        self, tool_name: str, args: Message, session_id: str, task_id: str, tool_call_id: str = "", **_: Any
    ) -> Message | None:
        turn = self._turns.find(session_id, task_id)
        reply = {"message": turn.halt} if turn.halt else self._send("pre_tool_call", turn, tool_name, args)
        if reply.get("message"):
            return {"action": "block", "message": reply["message"]}
        if reply.get("context"):
            turn.warnings.setdefault(tool_call_id, []).append(reply["context"])
        return None

    def transform_tool_result(
        self, tool_name: str, args: Message, result: Any, session_id: str, task_id: str, **given: Any
    ) -> str | None:
        turn = self._turns.find(session_id, task_id)
        outcome = {"status": given.get("status"), "result": result if tool_name == "terminal" else ""}
        reply = self._send("post_tool_call", turn, tool_name, args, **outcome)
        call_id = given.get("tool_call_id", "")
        if reply.get("context"):
            turn.warnings.setdefault(call_id, []).append(reply["context"])
        # A result with no session goes to a script in execute_code. Its warnings wait for the script's own.
        if not session_id or not isinstance(result, str):
            return None
        warnings = turn.warnings.pop(call_id, []) + turn.warnings.pop("", [])
        return _with_warning(result, "\n".join(warnings)) if warnings else None

    def pre_verify(self, session_id: str, final_response: str = "", **_: Any) -> Message | None:
        turn = self._turns.find(session_id)
        reply = self._send("pre_verify", turn, final_response=final_response)
        return {"action": "continue", "message": reply["message"]} if reply.get("message") else None

    def transform_llm_output(self, response_text: str, session_id: str, **_: Any) -> str | None:
        turn = self._turns.find(session_id)
        self._end(turn, final_response=response_text)
        if turn.halt and turn.halt not in response_text:  # this API mode could not be halted
            self._tell(turn, turn.halt)
        notices = self._notices.pop(turn.audience) if turn.is_seen else None
        if not notices:
            return None
        if turn.facts.get("platform") == "cli" and sys.stdout.isatty():
            # The CLI has streamed the answer by now, and would not show a changed one.
            print("", *notices, sep="\n")
            return None
        return "\n\n".join([response_text, *notices])

    def on_session_end(self, session_id: str, task_id: str = "", interrupted: bool = False, **_: Any) -> None:
        """Despite its name, this ends a turn. For an interrupted turn it is the only sign."""
        if turn := self._turns.pop(task_id):
            self._end(turn, interrupted=interrupted)
            self._interrupted.put(session_id, interrupted)
            if turn.facts.get("platform") in _ONE_TURN_PLATFORMS:
                self.on_session_finalize(session_id)

    def on_session_finalize(self, session_id: str | None, reason: str = "", **given: Any) -> None:
        survives = (given.get("platform"), reason) == ("gateway", "shutdown")  # chats outlive a restart
        if session_id and self._relay.running and not survives:
            self._send("on_session_finalize", Turn(session_id), interrupted=self._interrupted.pop(session_id))
        if session_id == self._last_seen.session_id:
            self._last_seen = Turn("")

    async def command(self, words: str) -> str:
        """On a thread, so that a gateway's other chats do not wait for it."""
        return await asyncio.to_thread(self._command, words)

    def _command(self, words: str) -> str:
        if message := surroundings.incoming.get():
            session_id, facts = message.session_id(), message.facts()
        else:
            session_id, facts = surroundings.cli_session_id(self._ctx) or self._last_seen.session_id, {}
        payload = _payload("timonel_command", Turn(session_id, session_id, facts), words=words)
        try:
            return str(self._relay.ask(payload, self._relay.deadlines.event).get("notice", ""))
        except Outage as error:
            return f"Timonel is not working ({error}). In a terminal, run `timonel doctor`."

    def _new_turn(self, session_id: str, task_id: str = "", **given: Any) -> Turn:
        parent = {"parent_session_id": self._parents.get(session_id) or ""}
        return Turn(session_id, task_id, surroundings.turn_facts() | parent | given)

    def _end(self, turn: Turn, **extra: Any) -> None:
        if not turn.ended:
            turn.ended = True
            self._send("on_session_end", turn, **extra)

    def _send(self, event: str, turn: Turn, tool: str = "", args: Any = None, **extra: Any) -> Message:
        try:
            reply = self._relay.ask(_payload(event, turn, tool, args, **extra), self._deadline(event))
        except (Outage, OSError) as error:
            reply = self._without_timonel(event, turn, str(error))
        if reply.get("notice"):
            self._tell(turn, reply["notice"])
        return reply

    def _deadline(self, event: str) -> float:
        limits = self._relay.deadlines
        special = {"pre_verify": limits.stop, "on_session_end": limits.stop}
        return limits.farewell if event == "on_session_finalize" else special.get(event, limits.event)

    def _without_timonel(self, event: str, turn: Turn, cause: str) -> Message:
        if outage.fails_closed(Path(self._relay.env["TIMONEL_HOME"])):
            return {"message": outage.refusal(cause)} if event in _CAN_BE_REFUSED else {}
        if self._told_of_outage.get(turn.audience):
            return {}
        self._told_of_outage.put(turn.audience, True)
        return {"notice": outage.warning(cause)}

    def _tell(self, turn: Turn, notice: str) -> None:
        self._notices.put(turn.audience, [*(self._notices.get(turn.audience) or []), notice])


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


def _without_media(message: Any) -> Any:
    if isinstance(message, list):
        return [part for part in message if isinstance(part, dict) and "text" in part]
    return message


def _with_warning(result: str, warning: str) -> str:
    """A JSON result stays JSON, because Hermes reads it to learn which files changed."""
    try:
        return json.dumps({"timonel_warning": warning, **json.loads(result)}, ensure_ascii=False)
    except (TypeError, ValueError):
        return f"{warning}\n\n{result}"
