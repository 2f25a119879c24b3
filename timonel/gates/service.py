"""Runs the pre-flight: context, gates, record."""

import secrets
from dataclasses import replace
from datetime import datetime, timedelta

from timonel.core import Core
from timonel.core.pause import paused_until
from timonel.gates import ledger
from timonel.gates.context import Request, extract_context
from timonel.gates.envelope import as_reply
from timonel.gates.model import Reply, Run
from timonel.gates.runner import BackendOf, run_gates
from timonel.gates.states import GATE, GateState
from timonel.settings.projects import Projects
from timonel.settings.schema import Settings
from timonel.store import conversations, state
from timonel.store.conversations import Conversation
from timonel.store.database import Database
from timonel.util.errors import StoreError

_LONGEST_TURN = timedelta(minutes=15)  # an interrupted turn is never closed


class Preflight:
    def __init__(self, core: Core, backend_of: BackendOf) -> None:
        self._core, self._backend_of = core, backend_of

    async def assert_gates(self, request: Request) -> Reply:
        settings = self._core.settings
        conversation, answered = await self._recall(request.session_id)
        if answered and self._still_answers(request, answered, settings):
            return answered
        return as_reply(await self._run(request, conversation, settings), settings.preflight.envelope_chars)

    async def run(self, request: Request) -> Run:
        conversation, _ = await self._recall(request.session_id)
        return await self._run(request, conversation, self._core.settings)

    async def _run(self, request: Request, conversation: Conversation, settings: Settings) -> Run:
        core = self._core
        query = extract_context(request, conversation, Projects(settings, core.places), core)
        gates = await run_gates(settings.live_gates, self._backend_of, query)
        run = Run(secrets.token_hex(6), query, gates, conversation.turns + 1)
        conversation = replace(
            conversation,
            sender=query.sender,
            topic=query.topic,
            project=query.project,
            host=request.host or conversation.host,
            folder=request.folder or conversation.folder,
        )
        paused = run.status is GateState.BLOCK and paused_until(core)
        only_warn = "Timonel is paused" if paused else request.only_warn
        try:
            run = await core.store.write(lambda tx: ledger.record_run(tx, run, conversation, only_warn))
        except StoreError as error:
            run = self._unrecorded(run, error)
        if not request.host and (
            problems := core.settings_source.load().problems
        ):  # a host's turn tells them
            run = replace(run, faults={**run.faults, "settings": " ".join(problems)})
        if problem := core.store.journal.problem:
            run = replace(run, faults={**run.faults, "log": problem})
        return run

    def _unrecorded(self, run: Run, error: StoreError) -> Run:
        """A block that cannot be passed would lock the user out, so it only warns."""
        gates = [ledger.soften(gate, "no pass could be recorded") for gate in run.gates]
        run = replace(run, gates=gates, faults={"store": f"This run is not on record. {error}"})
        decisions = [ledger.decision(run, gate, GATE.initial) for gate in gates]
        self._core.store.log_only([*decisions, *ledger.closing_events(run)])
        return run

    async def _recall(self, session_id: str) -> tuple[Conversation, Reply | None]:
        def read(db: Database) -> tuple[Conversation, Reply | None]:
            conversation = conversations.get(db, session_id)
            return conversation, state.OPEN_TURN.get(db, session_id) if conversation.host else None

        try:
            return await self._core.store.read(read)
        except StoreError:
            return Conversation(session_id), None

    def _still_answers(self, request: Request, answered: Reply, settings: Settings) -> bool:
        if self._core.clock() - datetime.fromisoformat(answered["timestamp"]) > _LONGEST_TURN:
            return False
        if not request.project or not request.project.strip():
            return True
        asked = Projects(settings, self._core.places).canonical(request.project)
        return bool(asked == answered["context"]["project"])
