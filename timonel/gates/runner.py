"""Consults every gate at once, each under its own deadline."""

import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace

import anyio

from timonel.gates.model import Backend, GateAnswer, GateResult, Query
from timonel.gates.states import GateState
from timonel.settings.gates import GateSettings
from timonel.util.errors import describe
from timonel.util.scrub import scrub
from timonel.util.text import one_line
from timonel.util.translatable import gettext

MAX_MESSAGE = 500
FAILURE = "back end failed"

BackendOf = Callable[[str, GateSettings], Awaitable[Backend]]


async def run_gates(
    gates: Mapping[str, GateSettings], backend_of: BackendOf, query: Query
) -> list[GateResult]:
    results: dict[str, GateResult] = {}

    async def run_gate(name: str, settings: GateSettings) -> None:
        started = time.perf_counter()
        answer = await _consult(name, settings, backend_of, query)
        if answer.failure:
            answer = _after_failure(answer, settings)
        duration_ms = round((time.perf_counter() - started) * 1000, 2)
        message = as_shown(answer.message)
        results[name] = GateResult(name, answer.state, settings.mandatory, duration_ms, message, answer)

    async with anyio.create_task_group() as tasks:
        for name, settings in gates.items():
            tasks.start_soon(run_gate, name, settings)
    return [results[name] for name in gates]


def as_shown(message: str) -> str:
    return one_line(scrub(message), MAX_MESSAGE)


async def _consult(name: str, settings: GateSettings, backend_of: BackendOf, query: Query) -> GateAnswer:
    failure = gettext("no answer within {ms} ms", ms=settings.timeout_ms)
    try:
        backend = await backend_of(name, settings)
        with anyio.move_on_after(settings.timeout_ms / 1000):
            return await backend.consult(query)
    except Exception as error:
        failure = describe(error)
    return GateAnswer(GateState.SKIP, "", failure=failure)


def _after_failure(answer: GateAnswer, settings: GateSettings) -> GateAnswer:
    """What did arrive may still warn, but only the user's `on_failure` can make an outage block."""
    state = GateState(settings.on_failure.upper())
    if state is GateState.SKIP and answer.state in (GateState.WARN, GateState.BLOCK):
        state = GateState.WARN
    message = gettext(
        "{backend} is unavailable: {cause}. {remedy}",
        backend=settings.backend,
        cause=answer.failure.removesuffix("."),
        remedy=answer.message,
    )
    return replace(answer, state=state, message=message, causes=answer.causes | {FAILURE})
