"""`timonel hook`: one event on stdin. Exit status 2 blocks the agent, so nothing but a block may cause it."""

import json
import os
import sys
import threading
from typing import Any, TextIO

from timonel.hosts.payloads import mapping, text
from timonel.settings.places import Places, is_disabled
from timonel.util.errors import describe
from timonel.util.text import paragraphs

USAGE = """\
Usage: timonel hook < EVENT.json

  Answer one Claude Code or Hermes hook event. The reply goes to stdout as JSON.
  A block exits 2, with its reason on stderr."""

BLOCK = 2
MAX_EVENT_BYTES = 64 * 2**20
# Both are shorter than the time that the installed hooks are given, after which a host goes on regardless.
EVENT_SECONDS = 30
STOP_SECONDS = 90
_STOPS = ("Stop", "pre_verify", "on_session_end")
_CAN_BE_REFUSED = ("UserPromptSubmit", "PreToolUse", "pre_llm_call", "pre_tool_call")


def main(argv: list[str]) -> int:
    if argv in (["--help"], ["-h"]):
        _write(sys.stdout, USAGE)
        return 0
    if is_disabled(os.environ):
        return 0
    if argv or sys.stdin.isatty():
        _write(sys.stderr, USAGE)
        return 1
    payload = _read_payload()
    if not text(payload, "hook_event_name"):
        _write(
            sys.stderr,
            "timonel hook: stdin should hold one JSON event of up to 64 MB, with a hook_event_name.",
        )
        return 1
    return _answer_in_time(payload)


def _read_payload() -> dict[str, Any]:
    try:
        payload = json.loads(sys.stdin.buffer.read(MAX_EVENT_BYTES).decode("utf-8-sig", errors="replace"))
    except (ValueError, RecursionError):
        return {}
    return payload if isinstance(payload, dict) else {}


def _answer_in_time(payload: dict[str, Any]) -> int:
    seconds = STOP_SECONDS if payload["hook_event_name"] in _STOPS else EVENT_SECONDS
    # A thread, because a hang may be one that no cancellation reaches.
    watchdog = threading.Timer(seconds, lambda: os._exit(_fail(payload, f"no answer within {seconds} s")))
    watchdog.daemon = True
    watchdog.start()
    try:
        reply = _answer(payload)
    except Exception as error:
        return _fail(payload, describe(error))
    finally:
        watchdog.cancel()
    return _emit(reply)


def _answer(payload: dict[str, Any]) -> dict[str, Any]:
    # Imported here, so that a broken dependency is an outage like any other.
    import anyio

    from timonel.app import open_app
    from timonel.hooks.dispatch import answer

    async def run() -> dict[str, Any]:
        async with open_app(one_shot=True) as app:
            return await answer(app, payload)

    reply = anyio.run(run)
    if payload["hook_event_name"] == "SessionStart":
        from timonel.hosts.claude_code.health import startup_warning

        warning = startup_warning(Places.from_environment(os.environ), os.environ, text(payload, "cwd"))
        if notice := paragraphs(warning, text(reply, "systemMessage")):
            reply["systemMessage"] = notice
    return reply


def _fail(payload: dict[str, Any], cause: str) -> int:
    from timonel.hosts.hermes.plugin import outage
    from timonel.util.scrub import scrub

    home = Places.from_environment(os.environ).home
    if not outage.fails_closed(home):
        return _emit({"systemMessage": outage.warning(scrub(cause))})
    if payload["hook_event_name"] in _CAN_BE_REFUSED:
        return _emit({"decision": "block", "reason": outage.refusal(scrub(cause))})
    return _emit({"systemMessage": outage.refusal(scrub(cause))})


def _emit(reply: dict[str, Any]) -> int:
    """Hermes reads stdout whatever the status. Claude Code reads stderr when it is 2."""
    if reply:
        _write(sys.stdout, json.dumps(reply))
    denial = text(mapping(reply, "hookSpecificOutput"), "permissionDecisionReason")
    reason = denial or text(reply, "reason") or text(reply, "message")
    if not reason:
        return 0
    _write(sys.stderr, paragraphs(reason, text(reply, "systemMessage")))
    return BLOCK


def _write(stream: TextIO, line: str) -> None:
    """UTF-8 whatever the locale, because that is what hosts read."""
    stream.buffer.write(f"{line}\n".encode(errors="replace"))
    stream.buffer.flush()
