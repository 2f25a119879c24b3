"""`timonel hook`: one event on stdin. Exit status 2 blocks the agent, so nothing but a block may cause it."""

import json
import os
import sys
import threading
from typing import Any, TextIO

from timonel.hosts import outage
from timonel.hosts.base import Host, Output, Reply
from timonel.hosts.events import Decision, Moment
from timonel.hosts.launch import EVENT_SECONDS, HOST_FIELD, STOP_SECONDS
from timonel.hosts.payloads import Payload, text
from timonel.hosts.registry import HOSTS, host_of
from timonel.settings.places import Places, is_disabled
from timonel.util.errors import describe
from timonel.util.imports import hidden
from timonel.util.text import without_half_pairs

USAGE = f"""\
Usage: timonel hook [--host HOST] < EVENT.json

  Answer one hook event, in the form that its host expects. HOST is one of: {", ".join(HOSTS)}."""

MAX_EVENT_BYTES = 64 * 2**20
_STOPS = (Moment.STOP, Moment.TURN_END)
_CAN_BE_REFUSED = (Moment.TURN_START, Moment.BEFORE_TOOL)
_BAD_INPUT = "timonel hook: stdin should hold one JSON event of up to 64 MB, with a hook_event_name."


def main(argv: list[str]) -> int:
    if argv in (["--help"], ["-h"]):
        return _emit(Output(USAGE))
    if is_disabled(os.environ):
        return 0
    flag, _, name = "=".join(argv).lower().partition("=")
    if (argv and (flag != "--host" or name not in HOSTS)) or sys.stdin.isatty():
        return _emit(Output(stderr=USAGE, status=1))
    payload = _read_payload()
    if not (payload if name else text(payload, "hook_event_name")):
        return _emit(Output(stderr=_BAD_INPUT, status=1))
    if name:
        payload[HOST_FIELD] = name
    host = host_of(payload)
    return _answer_in_time(host, payload) if host else 0


def _read_payload() -> dict[str, Any]:
    try:
        given = sys.stdin.buffer.read(MAX_EVENT_BYTES).decode("utf-8-sig", errors="replace")
        payload = json.loads(without_half_pairs(given))
    except (ValueError, RecursionError):
        return {}
    return payload if isinstance(payload, dict) else {}


def _answer_in_time(host: Host, payload: Payload) -> int:
    seconds = STOP_SECONDS if host.moment(payload) in _STOPS else EVENT_SECONDS
    late = f"no answer within {seconds} s"
    # A thread, because a hang may be one that no cancellation reaches.
    watchdog = threading.Timer(seconds, lambda: os._exit(_emit(host.output(_failure(host, payload, late)))))
    watchdog.daemon = True
    watchdog.start()
    try:
        reply = _answer(payload)
    except Exception as error:
        reply = _failure(host, payload, describe(error))
    finally:
        watchdog.cancel()
    return _emit(host.output(reply))


def _answer(payload: Payload) -> Reply:
    # Imported here, so that a broken dependency is an outage like any other.
    import anyio

    with hidden("rich"):  # structlog loads it if it is installed, which more than doubles structlog's cost
        from timonel.app import open_app
        from timonel.hooks.dispatch import answer

    async def run() -> Reply:
        async with open_app(one_shot=True) as app:
            return await answer(app, payload)

    return anyio.run(run)


def _failure(host: Host, payload: Payload, cause: str) -> Reply:
    from timonel.util.scrub import scrub

    cause = scrub(cause)
    if not outage.fails_closed(Places.from_environment(os.environ).home):
        decision = Decision(notice=outage.warning(cause))
    elif host.moment(payload) in _CAN_BE_REFUSED:
        decision = Decision(block=outage.refusal(cause))
    else:
        decision = Decision(notice=outage.refusal(cause))
    return host.failure_reply(payload, decision)


def _emit(output: Output) -> int:
    _write(sys.stdout, output.stdout)
    _write(sys.stderr, output.stderr)
    return output.status


def _write(stream: TextIO, line: str) -> None:
    """UTF-8 whatever the locale, because that is what hosts read."""
    if line:
        stream.buffer.write(f"{line}\n".encode(errors="replace"))
        stream.buffer.flush()
