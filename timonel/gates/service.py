"""Runs the pre-flight: context, gates, record."""

import secrets
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

import anyio

from timonel.core import Core
from timonel.core.pause import paused_until
from timonel.gates import ledger
from timonel.gates.context import Request, extract_context
from timonel.gates.envelope import as_reply
from timonel.gates.handover import TERMINAL, asks_where_we_were, with_handover
from timonel.gates.model import (
    BackendOf,
    BoardLister,
    GateAnswer,
    GateResult,
    OtherBoard,
    Query,
    Reply,
    Run,
    Settle,
    as_shown,
)
from timonel.gates.other_boards import other_boards
from timonel.gates.states import GATE, GateState
from timonel.settings.gates import GateSettings
from timonel.settings.one_reading import one_reading
from timonel.settings.projects import GENERAL, Projects
from timonel.settings.schema import Settings
from timonel.store import conversations, handovers, notices, state
from timonel.store.conversations import Conversation
from timonel.store.database import Database
from timonel.util.errors import StoreError, describe
from timonel.util.translatable import gettext

_LONGEST_TURN = timedelta(minutes=15)  # an interrupted turn is never closed
_FAILURE = "back end failed"  # the cause that an outage adds


class Preflight:
    def __init__(self, core: Core, backend_of: BackendOf, settle: Settle) -> None:
        self._core, self._backend_of, self._settle = core, backend_of, settle

    async def assert_gates(self, request: Request) -> Reply:
        with one_reading():
            settings = self._core.settings
            conversation, answered = await self._recall(request.session_id)
            if answered and self._still_answers(request, answered, settings):
                return answered
            run = await self._run(request, conversation, settings)
        return as_reply(run, settings.preflight.envelope_chars)

    async def run(self, request: Request) -> Run:
        conversation, _ = await self._recall(request.session_id)
        return await self._run(request, conversation, self._core.settings)

    async def _run(self, request: Request, conversation: Conversation, settings: Settings) -> Run:
        core = self._core
        folder = request.folder or conversation.folder or core.folder
        if (projects := Projects(settings, core.places)).has_unsettled_work(folder):
            await self._settle()
            projects, (conversation, _) = (
                Projects(settings, core.places),
                await self._recall(request.session_id),
            )
        # In a repository a board's name is only a word, and a tool's own argument leaves none to look for.
        is_chosen = not request.host and (request.project or "").strip()
        if not is_chosen and projects.holding(folder).name == GENERAL:
            projects.add_boards(await self._projects_with_boards(settings))
        audiences = _audiences(request, conversation)
        query = extract_context(request, conversation, projects, core)
        left = conversation.project
        if query.project == GENERAL and (resumed := await self._resumed(request, audiences)):
            query, left = (
                extract_context(replace(request, project=resumed), conversation, projects, core),
                GENERAL,
            )
        elif left in ("", GENERAL):
            here = (
                projects.holding(request.folder or core.folder).name if query.project != GENERAL else GENERAL
            )
            left = "" if here == GENERAL else here
        run_gates = _run_guests_gates if request.is_guest else _run_gates
        gates = await run_gates(settings, self._backend_of, query)
        run = Run(
            secrets.token_hex(6),
            query,
            gates,
            conversation.turns + 1,
            moved_from="" if left == query.project else left,
            other_boards=await self._other_boards(request, query, projects, settings, gates),
        )
        conversation = replace(
            conversation,
            sender=query.sender,
            topic=query.topic,
            project=query.project,
            host=request.host or conversation.host,
            folder=request.folder or conversation.folder,
        )
        paused = run.status is GateState.BLOCK and paused_until(core, request.session_id)
        only_warn = gettext("Timonel is paused") if paused else request.only_warn
        try:
            run = await core.store.write_briefly(
                lambda tx: ledger.record_run(
                    tx, with_handover(tx.db, run, audiences), conversation, only_warn
                )
            )
        except StoreError as error:
            run = self._unrecorded(run, error)
        # A host's turn reports these itself.
        if not request.host and (problems := core.settings_source.load().problems):
            run = replace(run, faults={**run.faults, "settings": " ".join(problems)})
        if problem := core.store.journal.problem:
            run = replace(run, faults={**run.faults, "log": problem})
        return run if request.is_guest else await self._with_question(run, request, projects)

    async def _projects_with_boards(self, settings: Settings) -> Sequence[str]:
        gate = settings.live_gates["1e"]
        with suppress(Exception), anyio.move_on_after(gate.timeout_ms / 1000):  # the gate reports a failure
            if isinstance(backend := await self._backend_of("1e", gate), BoardLister):
                return await backend.projects()
        return ()

    async def _other_boards(
        self,
        request: Request,
        query: Query,
        projects: Projects,
        settings: Settings,
        gates: Sequence[GateResult],
    ) -> Sequence[OtherBoard]:
        """Only a brief shows them. A back end that has just failed is not worth a second wait."""
        if not request.host or any(gate.name == "1e" and gate.answer.failure for gate in gates):
            return ()
        consult = partial(_consult, "1e", settings.live_gates["1e"], self._backend_of)
        return await other_boards(request, query, projects, settings, consult)

    async def _with_question(self, run: Run, request: Request, projects: Projects) -> Run:
        """Puts a question about the folder's project to the person, once."""
        folder, prefix = run.query.folder, notices.PREFIX if request.host else "timonel"
        if request.only_warn or not folder:  # nobody reads a subagent's turn, or a scheduled job's
            return run
        if not (question := projects.question_at(folder, prefix, only_new=True)):
            return run
        with suppress(StoreError):
            if request.host:
                await self._core.store.write(
                    lambda tx: notices.post(tx, request.session_id, "Timonel: " + question)
                )
            projects.note_asked(folder)
        return run if request.host else replace(run, question=question)

    async def _resumed(self, request: Request, audiences: tuple[str, ...]) -> str:
        """The project that "where were we?" means, in a conversation that has none."""
        if not request.project and asks_where_we_were(request.message):
            with suppress(StoreError):
                last = await self._core.store.read(
                    lambda db: handovers.latest(db, audiences, None, request.session_id)
                )
                return last.project if last and last.project != GENERAL else ""
        return ""

    def _unrecorded(self, run: Run, error: StoreError) -> Run:
        """A block that cannot be passed would lock the user out, so it only warns."""
        gates = [ledger.soften(gate, gettext("no pass could be recorded")) for gate in run.gates]
        run = replace(
            run,
            gates=gates,
            faults={"store": gettext("This run is not on record. {cause}", cause=describe(error))},
        )
        decisions = [ledger.decision(run, gate, GATE.initial) for gate in gates]
        self._core.store.log_only([*decisions, *ledger.closing_events(run)])
        return run

    async def _recall(self, session_id: str) -> tuple[Conversation, Reply | None]:
        def read(db: Database) -> tuple[Conversation, Reply | None]:
            conversation = conversations.get(db, session_id)
            return conversation, state.OPEN_TURN.get(db, session_id) if conversation.host else None

        try:
            return await self._core.store.look_up(read)
        except StoreError:
            return Conversation(session_id), None

    def _still_answers(self, request: Request, answered: Reply, settings: Settings) -> bool:
        if self._core.clock() - datetime.fromisoformat(answered["timestamp"]) > _LONGEST_TURN:
            return False
        if not request.project or not request.project.strip():
            return True
        asked = Projects(settings, self._core.places).canonical(request.project)
        return bool(asked == answered["context"]["project"])


def _audiences(request: Request, conversation: Conversation) -> tuple[str, ...]:
    """Only a hook knows who is speaking, so a model's own call gets no chat member's handover."""
    return request.audiences if request.host or conversation.host else (TERMINAL,)


async def _run_guests_gates(settings: Settings, backend_of: BackendOf, query: Query) -> list[GateResult]:
    """Without an unshared project's checkpoint and board, and without what gate 1a says of the vault.

    The board is left out, not skipped: an owner's halt in the same conversation must stay on record.
    """
    is_shared, gates = settings.project(query.project).shared, []
    for gate in await _run_gates(settings, backend_of, query, () if is_shared else ("1e",)):
        silent = GateAnswer(GateState.SKIP, "", lessons=gate.answer.lessons)  # the brief chooses among them
        is_private = gate.name == "1a" or (gate.name == "1b" and not is_shared)
        gates.append(replace(gate, state=silent.state, message="", answer=silent) if is_private else gate)
    return gates


async def _run_gates(
    all_settings: Settings, backend_of: BackendOf, query: Query, left_out: tuple[str, ...] = ()
) -> list[GateResult]:
    """Consults every gate at once, each under its own deadline."""
    gates = {name: gate for name, gate in all_settings.live_gates.items() if name not in left_out}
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
    return replace(answer, state=state, message=message, causes=answer.causes | {_FAILURE})
