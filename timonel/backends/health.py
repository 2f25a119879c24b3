"""`timonel doctor`'s checks of the gates' back ends."""

import asyncio

import anyio

from timonel.backends.external import ExternalBackend
from timonel.backends.failures import Failure, Mistake, as_failure
from timonel.backends.registry import START_SECONDS, Backends
from timonel.core import Core
from timonel.gates.model import Backend, GateAnswer, Query
from timonel.settings.gates import GateSettings
from timonel.settings.projects import Projects
from timonel.util.diagnosis import Diagnosis

_MESSAGE = "timonel doctor"
_ANY_PROJECT = "timonel-doctor"  # with none configured, this still tries the address and the login
_OWN_STORES = ("vault", "builtin")


async def check_backends(backends: Backends, core: Core) -> list[Diagnosis]:
    """Asks each back end for real, whatever its breaker, a refused login or a Retry-After says."""
    gates = {name: gate for name, gate in core.settings.live_gates.items() if gate.backend not in _OWN_STORES}
    checks = await asyncio.gather(*(_check_gate(name, gate, backends, core) for name, gate in gates.items()))
    return [check for found in checks for check in found]


async def _check_gate(name: str, gate: GateSettings, backends: Backends, core: Core) -> list[Diagnosis]:
    label = f"Gate {name} ({gate.backend})"
    backend = await backends.get(name, gate)
    if isinstance(backend, ExternalBackend) and (await backend.end_backoff() or not core.one_shot):
        with anyio.move_on_after(START_SECONDS):
            await backend.start()
    failed = []
    for query in _queries(name, core):
        try:
            await _ask(backend, query, gate)
        except Failure as failure:
            failed.append(Diagnosis(label, False, f"{failure.cause}.", failure.remedy))
            if not isinstance(failure, Mistake):
                break
    return list(dict.fromkeys(failed)) or [Diagnosis(label, True, "It answers.")]


async def _ask(backend: Backend, query: Query, gate: GateSettings) -> GateAnswer:
    if isinstance(backend, ExternalBackend):
        return backend.answer_without_asking(query) or await backend.ask(query)
    try:
        with anyio.fail_after(gate.timeout_ms / 1000):
            return await backend.consult(query)
    except Exception as error:
        raise Mistake(as_failure(error).cause) from None


def _queries(gate: str, core: Core) -> list[Query]:
    """Returns a query for each project, or just one for the gates whose back end all projects share."""
    projects = Projects(core.settings, core.places)
    names = list(core.settings.projects) or [_ANY_PROJECT]
    return [
        Query(_MESSAGE, "doctor", "user", _MESSAGE, name, projects.named(name).folder, core.clock())
        for name in (names[:1] if gate in ("1a", "1b") else names)
    ]
