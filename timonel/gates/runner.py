"""Consults every gate at once, each under its own deadline."""

import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace

import anyio

from timonel.gates.model import GateResult, Outcome, Query, Source
from timonel.gates.states import GateState
from timonel.settings.gates import GateSettings
from timonel.util.errors import describe
from timonel.util.scrub import scrub
from timonel.util.text import one_line

MAX_MESSAGE = 500
FAILURE = "back end failed"

SourceOf = Callable[[str, GateSettings], Awaitable[Source]]


async def run_gates(gates: Mapping[str, GateSettings], source_of: SourceOf, query: Query) -> list[GateResult]:
    results: dict[str, GateResult] = {}

    async def run_gate(name: str, settings: GateSettings) -> None:
        started = time.perf_counter()
        outcome = await _consult(name, settings, source_of, query)
        if outcome.failure:
            outcome = _after_failure(outcome, settings)
        duration_ms = round((time.perf_counter() - started) * 1000, 2)
        message = one_line(scrub(outcome.message), MAX_MESSAGE)
        results[name] = GateResult(name, outcome.state, settings.mandatory, duration_ms, message, outcome)

    async with anyio.create_task_group() as tasks:
        for name, settings in gates.items():
            tasks.start_soon(run_gate, name, settings)
    return [results[name] for name in gates]


async def _consult(name: str, settings: GateSettings, source_of: SourceOf, query: Query) -> Outcome:
    failure = f"no answer within {settings.timeout_ms} ms"
    try:
        source = await source_of(name, settings)
        with anyio.move_on_after(settings.timeout_ms / 1000):
            return await source.consult(query)
    except Exception as error:
        failure = describe(error)
    return Outcome(GateState.SKIP, "", failure=failure)


def _after_failure(outcome: Outcome, settings: GateSettings) -> Outcome:
    """What did arrive may still warn, but only the user's `on_failure` can make an outage block."""
    state = GateState(settings.on_failure.upper())
    if state is GateState.SKIP and outcome.state in (GateState.WARN, GateState.BLOCK):
        state = GateState.WARN
    message = f"{settings.backend} is unavailable: {outcome.failure.rstrip('.')}. {outcome.message}"
    return replace(outcome, state=state, message=message, causes=outcome.causes | {FAILURE})
