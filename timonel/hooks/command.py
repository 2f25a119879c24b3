"""One run of `timonel hook`. Exit status 2 blocks the agent, so nothing but a block may cause it."""

import os
import threading
from collections.abc import Callable, Mapping

from timonel.hosts import outage
from timonel.hosts.base import Host
from timonel.hosts.events import Decision, HookEvent, Moment
from timonel.hosts.launch import EVENT_SECONDS, HOST_FIELD, STOP_SECONDS
from timonel.hosts.payloads import Payload, as_mapping, event_name, parsed
from timonel.hosts.registry import HOSTS, host_of
from timonel.hosts.replies import Output, Reply
from timonel.settings.places import Places, is_disabled
from timonel.util.errors import describe
from timonel.util.immutable import immutable
from timonel.util.imports import hidden
from timonel.util.scrub import scrub

USAGE = f"""\
Usage: timonel hook [--host HOST] < EVENT.json

  Answer one hook event, in the form that its host expects. HOST is one of: {", ".join(HOSTS)}."""

Emit = Callable[[str, str, int], int]
"""Prints stdout and stderr, and returns the exit status."""

_STOPS = (Moment.STOP, Moment.TURN_END)
_CAN_BE_REFUSED = (Moment.TURN_START, Moment.BEFORE_TOOL)
_BAD_INPUT = "timonel hook: stdin should hold one JSON event of up to 64 MB, with a hook_event_name."


@immutable
class HookRun:
    host: Host
    payload: Payload
    env: Mapping[str, str]

    @property
    def moment(self) -> Moment:
        return self.host.moments[event_name(self.payload)]

    @property
    def seconds(self) -> float:
        return STOP_SECONDS if self.moment in _STOPS else EVENT_SECONDS

    def failure(self, cause: str) -> Output:
        fails_closed = outage.fails_closed(Places.from_environment(self.env).home)
        said = (outage.refusal if fails_closed else outage.warning)(scrub(cause))
        decision = Decision(notice=said)
        if fails_closed and self.moment in _CAN_BE_REFUSED:
            is_hidden = self.moment is Moment.BEFORE_TOOL and not self.host.shows_refusals
            decision = Decision(block=said, notice=said if is_hidden else "")
        event = HookEvent(self.moment, self.host.name)
        return self.host.output(self.host.reply(self.payload, event, decision))

    def lateness(self) -> Output:
        return self.failure(f"no answer within {self.seconds} s")


def read_run(argv: list[str], event: bytes | None, env: Mapping[str, str]) -> HookRun | Output:
    """Returns the run to make, or its output at once if there is no work to do."""
    if argv in (["--help"], ["-h"]):
        return Output(USAGE)
    if is_disabled(env):
        return Output()
    flag, _, name = "=".join(argv).lower().partition("=")
    if (argv and (flag != "--host" or name not in HOSTS)) or event is None:
        return Output(stderr=USAGE, status=1)
    payload = as_mapping(parsed(event.decode("utf-8-sig", errors="replace")))
    if not (payload if name else event_name(payload)):
        return Output(stderr=_BAD_INPUT, status=1)
    if name:
        payload[HOST_FIELD] = name
    host = host_of(payload)
    return HookRun(host, payload, env) if host else Output()


def answer_here(argv: list[str], event: bytes | None, emit: Emit, *, server_has_hung: bool = False) -> int:
    """Returns the exit status. A server that took the event and hung has used up the host's patience."""
    run = read_run(argv, event, os.environ)
    if isinstance(run, Output):
        return emit(*run)
    return emit(*(run.lateness() if server_has_hung else _answer_in_time(run, emit)))


def _answer_in_time(run: HookRun, emit: Emit) -> Output:
    # A thread, because a hang may be one that no cancellation reaches.
    watchdog = threading.Timer(run.seconds, lambda: os._exit(emit(*run.lateness())))
    watchdog.daemon = True
    watchdog.start()
    try:
        return run.host.output(_answer(run.payload))
    except Exception as error:
        return run.failure(describe(error))
    finally:
        watchdog.cancel()


def _answer(payload: Payload) -> Reply:
    # Imported here, so that a broken dependency is an outage like any other.
    import anyio

    with hidden("rich"):  # structlog loads it if it is installed, which more than doubles structlog's cost
        from timonel.app import open_app
        from timonel.hooks.dispatch import answer

    async def answered() -> Reply:
        async with open_app(one_shot=True) as app:
            return await answer(app, payload)

    return anyio.run(answered)
