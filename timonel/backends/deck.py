"""Gate 1e on Nextcloud Deck, over REST or through nextcloud-mcp-server."""

import asyncio
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TypeVar

import anyio
from pydantic import ConfigDict, TypeAdapter, ValidationError

from timonel.backends.endpoint import Endpoint, basic_login
from timonel.backends.external import Board, ExternalBackend, Shape, choose_board, load_off_loop
from timonel.backends.failures import (
    MAX_REPLY_BYTES,
    Busy,
    Failure,
    Forbidden,
    Mistake,
    ToolFailed,
    check_response,
    too_large,
    unreachable,
    unreadable,
)
from timonel.backends.mcp_backend import McpBackend
from timonel.backends.registry import Setup
from timonel.gates.board import BoardContent, board_called, judge_board
from timonel.gates.model import Card, GateAnswer, Query
from timonel.gates.states import GateState
from timonel.util.scrub import scrub
from timonel.util.text import one_line
from timonel.util.translatable import gettext

if TYPE_CHECKING:
    import httpx

T = TypeVar("T")
Answer = TypeVar("Answer", bound=Shape)

REMEMBERED_FOR = timedelta(minutes=10)  # only the list of boards shows that one was archived or renamed
_MAX_TITLE = 1000
_masked = lru_cache(maxsize=8192)(scrub)  # most turns see the titles that the last one saw


_API = "/index.php/apps/deck/api/v1.0"
# No If-Modified-Since: Deck filters cards by it, so an unchanged board would look empty.
_HEADERS = {"OCS-APIRequest": "true", "Accept": "application/json"}


_LOGIN_VARIABLES = ("NEXTCLOUD_HOST", "NEXTCLOUD_USERNAME", "NEXTCLOUD_PASSWORD")
# Nextcloud throttles at ten bad logins in this time, and each call of the server makes two.
_THROTTLE_SECONDS = 30 * 60
_PAUSES = (0, 30, 600, 1200)  # seconds to wait after the first, second... error of unknown cause in that time


class _Item(Shape):
    id: int
    title: str
    order: int | None = None
    archived: bool | None = None
    deleted_at: int | None = None

    @property
    def is_gone(self) -> bool:
        return bool(self.archived or self.deleted_at)


Item = TypeVar("Item", bound=_Item)


class DeckBoard(_Item):
    pass


class _Label(Shape):
    title: str | None = None


class _Card(_Item):
    duedate: str | None = None  # Deck's own `overdue` ignores `done`, so it is not read
    done: Any = None
    labels: list[_Label | str] | None = None


class DeckStack(_Item):
    cards: list[_Card] | None = None
    is_done_column: bool | None = None


_BOARDS = TypeAdapter(list[DeckBoard], config=ConfigDict(defer_build=True))
_STACKS = TypeAdapter(list[DeckStack], config=ConfigDict(defer_build=True))


class Deck(ExternalBackend):
    """Chooses the project's board and judges its cards. A subclass fetches them."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._chosen: dict[tuple[str, str, str | None], tuple[datetime, Board]] = {}

    @abstractmethod
    async def boards(self, endpoint: Endpoint) -> Sequence[DeckBoard]: ...

    @abstractmethod
    async def stacks(self, endpoint: Endpoint, board_id: int) -> Sequence[DeckStack]: ...

    async def fetch(self, query: Query, endpoint: Endpoint) -> GateAnswer:
        configured = self.setup.core.settings.project(query.project).board
        key = endpoint.identity, query.project, configured
        chosen_at, board = self._chosen.get(key, (query.now, None))
        if board and query.now - chosen_at < REMEMBERED_FOR:
            try:
                return await self._judge(board, query, endpoint)
            except Failure as failure:
                self._chosen.pop(key, None)
                if not isinstance(failure, Forbidden):  # which is also how Deck says "deleted"
                    raise
        listed = [Board(str(it.id), it.title) for it in await self.boards(endpoint) if not it.is_gone]
        found = (choose_board(listed, name, configured) for name in (query.project, *query.earlier_names))
        if not (board := next(filter(None, found), None)):
            return GateAnswer(GateState.SKIP, f"{query.project} has no board.")
        try:
            answer = await self._judge(board, query, endpoint)
        except Forbidden as failure:
            raise Mistake(f'{failure.cause} to the board "{board.title}"', failure.remedy) from None
        self._chosen[key] = query.now, board
        return answer

    async def _judge(self, board: Board, query: Query, endpoint: Endpoint) -> GateAnswer:
        cards, problems = [], []
        for stack in _live(await self.stacks(endpoint, int(board.id))):
            for card in _live(stack.cards or ()):
                if not (card.done or stack.is_done_column):
                    cards.append(read := _as_card(card, stack, endpoint))
                    if card.duedate and not read.due:
                        problem = gettext('"{title}" has an unreadable due date')
                        problems.append(problem.format(title=one_line(read.title, 60)))
        title = one_line(endpoint.mask(board.title), 80)
        content, settings = BoardContent(board_called(title), cards, problems), self.setup.settings
        return judge_board(content, query.now, settings.overdue or "block", settings.stale_days)


def _live(items: Sequence[Item]) -> list[Item]:
    return sorted((item for item in items if not item.is_gone), key=lambda item: item.order or 0)


def _as_card(card: _Card, stack: DeckStack, endpoint: Endpoint) -> Card:
    labels = (it if isinstance(it, str) else it.title or "" for it in card.labels or ())
    title, column, *names = (
        _masked(it[:_MAX_TITLE], endpoint.secrets) for it in (card.title, stack.title, *labels)
    )
    try:
        due = datetime.fromisoformat(card.duedate or "")
    except ValueError:
        due = None
    return Card(card.id, title, column, due, tuple(names))


class DeckRest:
    def __init__(self) -> None:
        self._opening: asyncio.Task[httpx.AsyncClient] | None = None

    async def client(self) -> "httpx.AsyncClient":
        self._opening = self._opening or asyncio.create_task(load_off_loop(_new_client))
        return self._opening.result() if self._opening.done() else await asyncio.shield(self._opening)

    async def boards(self, site: str, login: Mapping[str, str]) -> list[DeckBoard]:
        return await self._list(_BOARDS, site, "/boards", login)

    async def stacks(self, site: str, login: Mapping[str, str], board_id: int) -> list[DeckStack]:
        return await self._list(_STACKS, site, f"/boards/{board_id}/stacks", login)

    async def aclose(self) -> None:
        opening, self._opening = self._opening, None
        if opening and not opening.cancel() and not opening.exception():
            await opening.result().aclose()

    async def _list(
        self, shape: TypeAdapter[list[T]], site: str, path: str, login: Mapping[str, str]
    ) -> list[T]:
        # The address may have been copied from a browser.
        root = site.partition("/index.php")[0].partition("/apps/deck")[0].rstrip("/")
        body = await self._get(root + _API + path, login)
        try:
            return shape.validate_json(body)
        except ValidationError:
            raise unreadable("Deck's JSON") from None

    async def _get(self, url: str, login: Mapping[str, str]) -> bytearray:
        client, body = await self.client(), bytearray()
        import httpx

        client.cookies.clear()  # a session cookie would outlive a change of login
        try:
            async with client.stream("GET", url, headers=login) as response:
                check_response(response.status_code, response.headers)
                async for chunk in response.aiter_bytes():
                    body += chunk
                    if len(body) > MAX_REPLY_BYTES:
                        raise too_large()
        except httpx.TransportError as error:
            raise unreachable(url, error) from None
        return body


def _new_client() -> "httpx.AsyncClient":
    import httpx  # slow enough to hold up the other gates, so it is loaded off the loop

    from timonel.util.http import new_http_client

    _BOARDS.rebuild()
    _STACKS.rebuild()
    # Turns are minutes apart, and a new TLS connection would double a warm one.
    return new_http_client(headers=_HEADERS, limits=httpx.Limits(keepalive_expiry=60))


class Nextcloud(Deck):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._rest = DeckRest()

    async def connect(self, endpoint: Endpoint) -> object:
        return await self._rest.client()

    async def boards(self, endpoint: Endpoint) -> list[DeckBoard]:
        return await self._rest.boards(endpoint.url, endpoint.headers)

    async def stacks(self, endpoint: Endpoint, board_id: int) -> list[DeckStack]:
        return await self._rest.stacks(endpoint.url, endpoint.headers, board_id)

    async def disconnect(self) -> None:
        await self._rest.aclose()


class _Boards(Shape):
    boards: list[DeckBoard]


class _Stacks(Shape):
    stacks: list[DeckStack]


class NextcloudMcp(Deck, McpBackend):
    """Deck through nextcloud-mcp-server.

    That server gives the same vague error for everything, and a repeated bad login gets the user's whole
    subnet throttled. So when its login is in the gate's `env`, Nextcloud itself is asked what is wrong.
    """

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
        """On a 429 the server delays the call far past the deadline."""
        await anyio.sleep(self.setup.settings.timeout_ms / 2000)
        await self._ask_nextcloud(endpoint, board_id)

    async def _ask_nextcloud(self, endpoint: Endpoint, board_id: int | None) -> None:
        """Raises the failure that Nextcloud itself reports, if any."""
        if _has_login(endpoint):
            site, user, password = (endpoint.env[name] for name in _LOGIN_VARIABLES)
            login = basic_login(user, password)
            await (self._rest.stacks(site, login, board_id) if board_id else self._rest.boards(site, login))


def _has_login(endpoint: Endpoint) -> bool:
    return all(map(endpoint.env.get, _LOGIN_VARIABLES))
