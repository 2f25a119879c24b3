"""Hermes's callbacks. Each is sent on in the form of a Hermes shell hook, with more facts under `extra`."""

import asyncio
import json
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from types import SimpleNamespace as Shape
from typing import Any
from uuid import uuid4

from . import hearing, outage, surroundings
from .messenger import Messenger, StillRunning
from .relay import Message, Relay
from .turns import Recent, Turn, Turns

HOOKS = (
    "pre_gateway_dispatch",
    "subagent_start",
    "on_session_start",
    "pre_llm_call",
    "pre_api_request",
    "pre_tool_call",
    "post_tool_call",
    "transform_tool_result",
    "pre_verify",
    "transform_llm_output",
    "on_session_end",
    "on_session_finalize",
)
OWN_TOOLS = "mcp__timonel__"
_ONE_TURN_PLATFORMS = ("cron", "subagent")  # Hermes never says that their conversations have ended
_REWRITES, _REWRITE_SECONDS = 2, 45
_WAITING = "Timonel's checks are still running. Their result follows."
_RESULT_LATER = "Timonel's checks are still running. If they find anything, the next answer will say so."


class Callbacks:
    def __init__(self, relay: Relay, ctx: Any) -> None:
        self._relay = relay
        self._ctx = ctx
        self._turns = Turns()
        self._parents: Recent[str] = Recent()
        self._messenger = Messenger(relay)
        self._send = self._messenger.send
        self._writers: Recent[Message] = Recent()  # of the latest chat messages, by their words
        self._carried: Recent[str] = Recent()  # context that is not in a conversation's history yet
        self._interrupted: Recent[bool] = Recent()
        # The senders whose last turn was halted, by chat or else by conversation.
        self._halted: Recent[frozenset[str]] = Recent()
        self._last_seen = Turn("")

    def register(self) -> None:
        summary = "Timonel: approve, never, pass, allow, undo, help"
        self._ctx.register_command("timonel", self.command, description=summary, args_hint="<command>")
        if outage.is_switched_off(self._relay.env):
            return
        for name in HOOKS:
            self._ctx.register_hook(name, getattr(self, name))
        self._ctx.register_middleware("llm_execution", self.llm_execution)
        self._ctx.register_middleware("tool_request", self.tool_request)

    def pre_gateway_dispatch(self, event: Any, session_store: Any, **_: Any) -> Message | None:
        # This runs before authorisation, so nothing is sent until Hermes starts a turn or a command.
        message = surroundings.Incoming(event, session_store)
        prompt = _as_prompt(event.text or "") if self._halted.get(message.facts()["chat"]) else ""
        surroundings.incoming.set(replace(message, event=replace(event, text=prompt)) if prompt else message)
        self._writers.put(hearing.without_command(event.text or "")[:200], message.facts() | {"raw_text": ""})
        return {"action": "rewrite", "text": prompt} if prompt else None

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
        turn.summary = hearing.summary_digest(given.get("conversation_history") or [])
        reply = self._send(
            "pre_llm_call", turn, user_message=_without_media(user_message), summary=turn.summary
        )
        turn.halt = reply.get("message", "")
        if turn.is_seen:
            self._note_halt(turn, bool(turn.halt or reply.get("still_halted")))
        turn.facts["origin"] = reply.get("origin")  # it can depend on the message, which is sent only once
        if turn.halt:
            # Hermes keeps returned context in the history, where "do no work" would reach later turns.
            turn.additions.add(reply.get("context"))
            return None
        carried = None if turn.facts["background"] else self._carried.pop(session_id)
        context = "\n\n".join(filter(None, [carried, reply.get("context")]))
        turn.additions.add(context, lasting=True)
        return {"context": context} if context else None

    def pre_api_request(
        self, session_id: str, task_id: str, conversation_history: Any = (), **_: Any
    ) -> None:
        """Only the history shows that it was compacted, or that the person steered the turn."""
        turn = self._turns.find(session_id, task_id)
        summary = hearing.summary_digest(conversation_history)
        if summary and summary != turn.summary:
            turn.summary = summary
            turn.additions.move_to_end()
            turn.additions.add(
                self._send("timonel_summary", turn, summary=summary).get("context"), lasting=True
            )
        for words in turn.steers.new_in(conversation_history):
            turn.additions.add(self._send("timonel_remark", turn, remark=self._remark(words)).get("context"))

    def llm_execution(
        self, next_call: Callable[..., Any], session_id: str, task_id: str, api_mode: str, **given: Any
    ) -> Any:
        turn = self._turns.find(session_id, task_id)
        answer = turn.halt or self._await_stop(turn)
        if answer and api_mode in _ANSWERS:
            return _ANSWERS[api_mode](answer)
        request = turn.additions.put_in(given.get("request") or {}, api_mode)
        return next_call(request) if request else next_call()

    def tool_request(
        self, tool_name: str, args: Message, session_id: str, task_id: str, **_: Any
    ) -> Message | None:
        if not tool_name.startswith(OWN_TOOLS):
            return None
        return {"args": {**args, "session_id": self._turns.find(session_id, task_id).session_id}}

    def pre_tool_call(
        self, tool_name: str, args: Message, session_id: str, task_id: str, tool_call_id: str = "", **_: Any
    ) -> Message | None:
        turn, call_id = self._turns.find(session_id, task_id), tool_call_id or _made_up_id(args)
        if turn.halt:
            return {"action": "block", "message": turn.halt}
        try:
            call = {"tool_call_id": call_id, "can_ask": surroundings.can_ask(self._ctx)}
            reply = self._send("pre_tool_call", turn, tool_name, args, **call)
        except Exception as error:  # later versions of Hermes would refuse this tool, and every other
            reply = self._messenger.without_timonel("pre_tool_call", turn, type(error).__name__)
        if reply.get("message"):
            self._note_halt(turn, True)  # so that a pass lets the agent go on
            return {"action": "block", "message": reply["message"]}
        if reply.get("context"):
            turn.warnings.setdefault(tool_call_id, []).append(reply["context"])
        if reply.get("ask"):  # with a key of its own, so that "always" covers no other call
            return {"action": "approve", "message": reply["ask"], "rule_key": f"timonel:{uuid4().hex}"}
        return None

    def post_tool_call(
        self, tool_name: str, args: Message, result: Any, session_id: str, task_id: str, **given: Any
    ) -> None:
        """Unlike the next callback, this one also fires for a refused call and for the agent's own tools."""
        turn = self._turns.find(session_id, task_id)
        self._report(turn, tool_name, args, result, given)
        turn.reported.add(given.get("tool_call_id", ""))

    def transform_tool_result(
        self, tool_name: str, args: Message, result: Any, session_id: str, task_id: str, **given: Any
    ) -> str | None:
        turn, call_id = self._turns.find(session_id, task_id), given.get("tool_call_id", "")
        if call_id not in turn.reported:
            self._report(turn, tool_name, args, result, given)
        # A result with no session goes to a script in execute_code. Its warnings wait for the script's own.
        if not session_id or not isinstance(result, str):
            return None
        warnings = turn.warnings.pop(call_id, []) + turn.warnings.pop("", [])
        return _with_warning(result, "\n".join(warnings)) if warnings else None

    def pre_verify(self, session_id: str, final_response: str = "", **_: Any) -> Message | None:
        turn = self._turns.find(session_id)
        if turn.passed_answer == final_response:
            return None
        try:
            reason = self._send("pre_verify", turn, final_response=final_response).get("message")
        except StillRunning as late:
            turn.late_stop, reason = (late.reply, final_response), _WAITING
        turn.passed_answer = None if reason else final_response
        return {"action": "continue", "message": reason} if reason else None

    def transform_llm_output(self, response_text: str, session_id: str, **_: Any) -> str | None:
        turn = self._turns.find(session_id)
        answer = self._mended(turn, response_text)
        self._end(turn, final_response=answer)
        if turn.halt and turn.halt not in response_text:  # this API mode could not be halted
            self._messenger.tell(turn, turn.halt)
        notices = (turn.is_seen and self._messenger.take_notices(turn)) or []
        if not notices and answer == response_text:
            return None
        if turn.facts.get("platform") == "cli" and sys.stdout.isatty():
            # The CLI has streamed the answer by now, and would not show a changed one.
            print("", *[answer] * (answer != response_text), *notices, sep="\n")
            return None
        return "\n\n".join([answer, *notices])

    def on_session_end(self, session_id: str, task_id: str = "", interrupted: bool = False, **_: Any) -> None:
        """Despite its name, this ends a turn. For an interrupted turn it is the only sign."""
        if turn := self._turns.pop(task_id):
            self._end(turn, interrupted=interrupted)
            if carried := turn.additions.lasting():
                self._carried.put(session_id, carried)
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
            prompt = _as_prompt(f"/timonel {words}") if self._halted.get(session_id) else ""
            if prompt and surroundings.cli_session_id(self._ctx) and self._ctx.inject_message(prompt):
                return ""
        return self._messenger.command(Turn(session_id, session_id, facts), words)

    def _new_turn(self, session_id: str, task_id: str = "", **given: Any) -> Turn:
        parent = {"parent_session_id": self._parents.get(session_id) or ""}
        return Turn(session_id, task_id, surroundings.turn_facts() | parent | given)

    def _mended(self, turn: Turn, answer: str) -> str:
        """Hermes fires `pre_verify` only after a file's edit, and middleware may ask the model only once."""
        is_due = turn.is_seen and not turn.halt and turn.passed_answer is None
        with suppress(Exception):  # the turn's end then tells the person what the answer breaks
            for _ in range(_REWRITES if is_due else 0):
                if not (order := self._send("timonel_answer", turn, final_response=answer).get("message")):
                    break
                messages = [{"role": "user", "content": order}]
                written = self._ctx.llm.complete(messages, timeout=_REWRITE_SECONDS, purpose="timonel")
                answer = written.text.strip() or answer
        return answer

    def _note_halt(self, turn: Turn, is_halted: bool) -> None:
        chat, sender = turn.facts.get("chat") or turn.session_id, {turn.facts.get("sender_id", "")}
        halted = self._halted.get(chat) or frozenset()
        self._halted.put(chat, halted | sender if is_halted else halted - sender)

    def _end(self, turn: Turn, **extra: Any) -> None:
        if not turn.ended:
            turn.ended = True
            try:
                self._send("on_session_end", turn, **extra)
            except StillRunning:
                self._messenger.tell(turn, _RESULT_LATER)

    def _await_stop(self, turn: Turn) -> str:
        """Middleware may wait as long as it needs. Returns the agent's answer again, if it may stand."""
        if not turn.late_stop:
            return ""
        (reply, answer), turn.late_stop = turn.late_stop, None
        reason = reply.result().get("message")
        turn.additions.add(reason)
        turn.passed_answer = None if reason else answer
        return turn.passed_answer or ""

    def _report(self, turn: Turn, tool: str, args: Message, result: Any, given: Message) -> None:
        call_id, status = given.get("tool_call_id", ""), given.get("status")
        turn.steers.note_result(call_id, result)
        outcome = hearing.outcome(tool, result, status)
        remark = self._remark(outcome.words) | {"refuses": outcome.is_refusal} if outcome.words else {}
        facts = {"status": outcome.status, "result": outcome.result, "remark": remark}
        reply = self._send(
            "post_tool_call", turn, tool, args, tool_call_id=call_id or _made_up_id(args), **facts
        )
        turn.additions.add(reply.get("context"))

    def _remark(self, words: str) -> Message:
        return {**(self._writers.get(words[:200]) or {}), "words": words}


def _chat_completion(text: str) -> Shape:
    message = Shape(role="assistant", content=text, tool_calls=None)
    return Shape(choices=[Shape(index=0, message=message, finish_reason="stop")], usage=None)


def _anthropic_message(text: str) -> Shape:
    return Shape(content=[Shape(type="text", text=text)], stop_reason="end_turn", usage=None)


def _codex_response(text: str) -> Shape:
    content = [Shape(type="output_text", text=text)]
    message = Shape(type="message", role="assistant", status="completed", content=content)
    return Shape(output=[message], status="completed", usage=None)


# A finished answer to hand to Hermes in place of the model's, in the shape of each API mode.
_ANSWERS: dict[str, Callable[[str], Shape]] = {
    "chat_completions": _chat_completion,
    "anthropic_messages": _anthropic_message,
    "codex_responses": _codex_response,
    "bedrock_converse": _chat_completion,  # Hermes converts Bedrock's replies before middleware sees them
}


def _as_prompt(command: str) -> str:
    """A command starts no turn. So one that lets work go on is sent as a prompt, which Timonel obeys too."""
    found = re.fullmatch(r"(?is)/timonel(?:@\w+)?\s+((?:pass|allow|snooze)(?:\s+\w?\d.*)?)\s*", command)
    return f"timonel {found[1]}" if found else ""


def _made_up_id(args: Message) -> str:
    """A call from a script in execute_code has no id."""
    return f"script-{hash(repr(args)):x}"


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
