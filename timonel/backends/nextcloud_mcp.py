"""Gate 1e on Nextcloud Deck, through nextcloud-mcp-server.

That server gives the same vague error for everything, and a repeated bad login gets the user's whole
subnet throttled. So when its login is in the gate's `env`, Nextcloud itself is asked what is wrong.
"""

from typing import Any, TypeVar

import anyio

from timonel.backends.deck import Deck, DeckBoard, DeckStack
from timonel.backends.deck_rest import DeckRest
from timonel.backends.endpoint import Endpoint, basic_login
from timonel.backends.failures import Busy, ToolFailed
from timonel.backends.mcp.backend import McpBackend
from timonel.backends.setup import Setup
from timonel.backends.shapes import Shape
from timonel.gates.model import GateAnswer, Query

Answer = TypeVar("Answer", bound=Shape)

_LOGIN_VARIABLES = ("NEXTCLOUD_HOST", "NEXTCLOUD_USERNAME", "NEXTCLOUD_PASSWORD")
# Nextcloud throttles at ten bad logins in this time, and each call of the server makes two.
_THROTTLE_SECONDS = 30 * 60
_PAUSES = (0, 30, 600, 1200)  # seconds to wait after the first, second... error of unknown cause in that time


class _Boards(Shape):
    boards: list[DeckBoard]


class _Stacks(Shape):
    stacks: list[DeckStack]


class NextcloudMcp(Deck, McpBackend):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._rest = DeckRest()

    async def fetch(self, query: Query, endpoint: Endpoint) -> GateAnswer:
        try:
            return await super().fetch(query, endpoint)
        except ToolFailed as failure:
            if _has_login(endpoint):  # which Nextcloud has just accepted
                raise
            strikes = await self.backoff.strike(endpoint.identity, _THROTTLE_SECONDS)
            remedy = "See its log: it does not say whether the login, the board or Nextcloud failed."
            raise Busy(failure.cause, remedy, str(_PAUSES[min(strikes, len(_PAUSES)) - 1])) from None

    async def boards(self, endpoint: Endpoint) -> list[DeckBoard]:
        return (await self._explained(_Boards, endpoint, "deck_get_boards")).boards

    async def stacks(self, endpoint: Endpoint, board_id: int) -> list[DeckStack]:
        return (await self._explained(_Stacks, endpoint, "deck_get_stacks", board_id=board_id)).stacks

    async def disconnect(self) -> None:
        await super().disconnect()
        await self._rest.aclose()

    async def _explained(
        self, shape: type[Answer], endpoint: Endpoint, tool: str, **arguments: Any
    ) -> Answer:
        await self.connect(endpoint)
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._ask_if_slow, endpoint, arguments.get("board_id"))
                answer = await self.call_for(shape, endpoint, tool, **arguments)
                tasks.cancel_scope.cancel()
        except ExceptionGroup as errors:
            if isinstance(errors.exceptions[0], ToolFailed):
                await self._ask_nextcloud(endpoint, arguments.get("board_id"))
            raise errors.exceptions[0] from None
        return answer

    async def _ask_if_slow(self, endpoint: Endpoint, board_id: int | None) -> None:
        """On a 429 the server holds the call far past the deadline."""
        await anyio.sleep(self.setup.settings.timeout_ms / 2000)
        await self._ask_nextcloud(endpoint, board_id)

    async def _ask_nextcloud(self, endpoint: Endpoint, board_id: int | None) -> None:
        """Raises the real cause, if there is one to be had."""
        if _has_login(endpoint):
            site, user, password = (endpoint.env[name] for name in _LOGIN_VARIABLES)
            login = basic_login(user, password)
            await (self._rest.stacks(site, login, board_id) if board_id else self._rest.boards(site, login))


def _has_login(endpoint: Endpoint) -> bool:
    return all(map(endpoint.env.get, _LOGIN_VARIABLES))
