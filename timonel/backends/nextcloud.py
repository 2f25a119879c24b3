"""Gate 1e on Nextcloud Deck, over REST."""

from timonel.backends.deck import Deck, DeckBoard, DeckStack
from timonel.backends.deck_rest import DeckRest
from timonel.backends.endpoint import Endpoint
from timonel.backends.setup import Setup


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
