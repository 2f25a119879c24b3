"""Gate 1e's reading of Nextcloud Deck, the same over REST and through nextcloud-mcp-server."""

from abc import abstractmethod
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any, TypeVar

from timonel.backends.board_choice import Board, choose_board
from timonel.backends.endpoint import Endpoint
from timonel.backends.external import ExternalBackend
from timonel.backends.failures import Failure, Forbidden, Mistake
from timonel.backends.setup import Setup
from timonel.backends.shapes import Shape
from timonel.gates.board import BoardContent, board_called, judge_board
from timonel.gates.model import Card, GateAnswer, Query
from timonel.gates.states import GateState
from timonel.util.scrub import scrub
from timonel.util.text import one_line
from timonel.util.translatable import gettext

REMEMBERED_FOR = timedelta(minutes=10)  # only the list of boards shows that one was archived or renamed
_MAX_TITLE = 1000
_masked = lru_cache(maxsize=8192)(scrub)  # most turns see the titles that the last one saw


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


class Deck(ExternalBackend):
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
        if not (board := choose_board(listed, query.project, configured)):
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
                        unreadable = gettext('"{title}" has an unreadable due date')
                        problems.append(unreadable.format(title=one_line(read.title, 60)))
        title = one_line(endpoint.mask(board.title), 80)
        content, settings = BoardContent(board_called(title), cards, problems), self.setup.settings
        return judge_board(content, query.now, settings.overdue or "block", settings.stale_days)


def _live(items: Sequence[Item]) -> list[Item]:
    return sorted((item for item in items if not item.is_gone), key=lambda item: item.order or 0)


def _as_card(card: _Card, stack: DeckStack, endpoint: Endpoint) -> Card:
    labels = tuple(it if isinstance(it, str) else it.title or "" for it in card.labels or ())
    try:
        due = datetime.fromisoformat(card.duedate or "")
    except ValueError:
        due = None
    return Card(card.id, _masked(card.title[:_MAX_TITLE], endpoint.secrets), stack.title, due, labels)
