"""Gate 1b and the checkpoint tools on agentcheckpoint, which keeps a state under the project's name."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, Literal

from timonel.backends.endpoint import Endpoint
from timonel.backends.external import Shape
from timonel.backends.failures import Failure
from timonel.backends.mcp_backend import McpBackend
from timonel.gates.checkpoints import consult_checkpoint, decode_state, encode_state
from timonel.gates.model import Checkpoint, GateAnswer, Query
from timonel.util.scrub import scrub_value

_OVERWRITE = -1
_TOOL_SECONDS = 9  # within the time that the checkpoint tools allow


class _Answer(Shape):
    """A conflict and an error both come as a successful call."""

    status: Literal["ok", "not_found", "conflict", "error"]
    value: str = ""
    version: int = 0
    message: str = ""


class _Keeper:
    """Reads and writes through `ask`, since the gate and the tools have different deadlines."""

    def __init__(self, ask: Callable[..., Awaitable[_Answer]]) -> None:
        self._ask = ask

    async def get(self, project: str) -> Checkpoint | None:
        answer = await self._ask("get_state", key=project)
        if answer.status != "ok":
            return None
        # Other programs write there too.
        return Checkpoint(scrub_value(decode_state(answer.value, project)), answer.version)

    async def set(
        self, project: str, state: Any, expected_version: int | None
    ) -> tuple[bool, Checkpoint | None]:
        expected = _OVERWRITE if expected_version is None else expected_version
        answer = await self._ask(
            "set_state", key=project, value=encode_state(state), expected_version=expected
        )
        if answer.status == "ok":
            return True, Checkpoint(state, answer.version)
        return False, await self.get(project)


class AgentCheckpoint(McpBackend):
    async def fetch(self, query: Query, endpoint: Endpoint) -> GateAnswer:
        return await consult_checkpoint(_Keeper(partial(self._answer, endpoint)), query)

    async def get(self, project: str) -> Checkpoint | None:
        return await _Keeper(self._for_tool).get(project)

    async def set(
        self, project: str, state: Any, expected_version: int | None
    ) -> tuple[bool, Checkpoint | None]:
        self.last_good.forget(project)
        return await _Keeper(self._for_tool).set(project, state, expected_version)

    async def _for_tool(self, tool: str, **arguments: Any) -> _Answer:
        seconds = max(_TOOL_SECONDS, self.setup.settings.timeout_ms / 1000 - 1)
        try:
            return await self.attempt(lambda endpoint: self._answer(endpoint, tool, **arguments), seconds)
        except Failure as failure:
            raise Failure(
                f"agentcheckpoint is unavailable: {failure.cause}",
                f"{failure.remedy} Read the checkpoint again before you write it.".strip(),
            ) from None

    async def _answer(self, endpoint: Endpoint, tool: str, **arguments: Any) -> _Answer:
        answer = await self.call_for(_Answer, endpoint, tool, **arguments)
        if answer.status == "error":
            raise Failure(
                f"{tool} gave an error: {answer.message}", "Check that the gate names agentcheckpoint."
            )
        return answer
