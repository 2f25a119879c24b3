"""Gate 1b's verdict and the checkpoint tools, over whichever back end keeps the checkpoints."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio

from timonel.core import Core
from timonel.gates.context import project_meant
from timonel.gates.model import BackendOf, Checkpoint, CheckpointKeeper, GateAnswer, Query, Reply, Settle
from timonel.gates.states import GateState
from timonel.settings.projects import GENERAL, Projects
from timonel.store import conversations
from timonel.store.conversations import Conversation
from timonel.store.events import AGENT, Event
from timonel.util.errors import BackendError, StoreError, TimonelError, describe
from timonel.util.scrub import scrub_value
from timonel.util.translatable import gettext

MAX_STATE_BYTES = 256 * 1024
MAX_STATE_DEPTH = 64
_TOOL_SECONDS = 10  # longer than a gate's deadline: the caller wants this answer, and a lock may take 5 s


class UnreadableCheckpoint(TimonelError):
    def __init__(self, project: str) -> None:
        super().__init__(
            gettext(
                "The checkpoint of {project} is not readable JSON. Replace it with set_checkpoint.",
                project=project,
            )
        )


async def consult_checkpoint(keeper: CheckpointKeeper, query: Query) -> GateAnswer:
    if query.project == GENERAL:
        return GateAnswer(GateState.SKIP, "No project.")
    try:
        checkpoint = await keeper.get(query.project)
    except UnreadableCheckpoint as error:
        return GateAnswer(GateState.WARN, describe(error))
    if checkpoint is None:
        return GateAnswer(GateState.PASS, f"{query.project} is a new project: it has no checkpoint yet.")
    return GateAnswer(GateState.PASS, f"Checkpoint version {checkpoint.version}.", checkpoint=checkpoint)


def decode_state(text: str, project: str) -> Any:
    try:
        state = json.loads(text)
        encode_state(state)
    except (ValueError, TypeError, RecursionError, TimonelError):
        raise UnreadableCheckpoint(project) from None
    return state


def encode_state(state: Any) -> str:
    level = [state]
    for _ in range(MAX_STATE_DEPTH + 1):
        if not (level := [item for value in level for item in _children(value)]):
            break
    if level:
        raise TimonelError(f"state is nested over {MAX_STATE_DEPTH} levels deep. Flatten it.")
    try:
        text = json.dumps(state, ensure_ascii=False, allow_nan=False)
        size = len(text.encode())
    except (TypeError, ValueError) as error:
        raise TimonelError(f"state must be a JSON value: {error}.") from None
    if size > MAX_STATE_BYTES:
        raise TimonelError(f"state is over {MAX_STATE_BYTES // 1024} KB. Keep only what is needed to resume.")
    return text


def _children(value: Any) -> Any:
    return value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else ()


class Checkpoints:
    def __init__(self, core: Core, backend_of: BackendOf, settle: Settle) -> None:
        self._core, self._backend_of, self._settle = core, backend_of, settle

    async def get(self, project: str, session_id: str = "") -> Reply:
        project = await self._project(project, session_id)
        async with self._keeper() as keeper:
            checkpoint = await keeper.get(project)
        return _as_reply("ok" if checkpoint else "not_found", checkpoint)

    async def set(
        self, project: str, state: Any, expected_version: int | None, session_id: str = ""
    ) -> Reply:
        project = await self._project(project, session_id)
        encode_state(state)
        state = scrub_value(state)
        if project == GENERAL:
            raise TimonelError("`general` means no project, and has no checkpoint. Name the project.")
        if expected_version is not None and not 0 <= expected_version < 2**62:
            raise TimonelError("expected_version is the version that you read, or 0 for a new checkpoint.")
        async with self._keeper() as keeper:
            saved, checkpoint = await keeper.set(project, state, expected_version)
        if saved and checkpoint:
            data = {"version": checkpoint.version}
            event = Event("checkpoint_saved", actor=AGENT, session_id=session_id, project=project, data=data)
            await self._core.store.record(event)
        return _as_reply("ok" if saved else "conflict" if checkpoint else "not_found", checkpoint)

    async def _project(self, typed: str, session_id: str) -> str:
        core, conversation = self._core, Conversation(session_id)
        projects = Projects(core.settings, core.places)
        if projects.has_unsettled_work(core.folder):
            await self._settle()
        with suppress(StoreError):
            conversation = await core.store.look_up(lambda db: conversations.get(db, session_id))
        return project_meant(projects, conversation, conversation.folder or core.folder, typed)

    @asynccontextmanager
    async def _keeper(self) -> AsyncIterator[CheckpointKeeper]:
        settings = self._core.settings.live_gates["1b"]
        backend = await self._backend_of("1b", settings)
        assert isinstance(backend, CheckpointKeeper)
        try:
            with anyio.fail_after(max(_TOOL_SECONDS, settings.timeout_ms / 1000)):
                yield backend
        except TimeoutError:
            raise BackendError(
                f"{settings.backend} did not answer in time. Read the checkpoint again."
            ) from None


def _as_reply(status: str, checkpoint: Checkpoint | None) -> Reply:
    state, version = (checkpoint.state, checkpoint.version) if checkpoint else (None, 0)
    return {"status": status, "state": state, "version": version}
