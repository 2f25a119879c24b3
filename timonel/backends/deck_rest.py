"""Deck's REST API."""

import asyncio
from collections.abc import Mapping
from typing import TYPE_CHECKING, TypeVar

from pydantic import ConfigDict, TypeAdapter, ValidationError

from timonel.backends.deck import DeckBoard, DeckStack
from timonel.backends.failures import MAX_REPLY_BYTES, check_response, too_large, unreachable, unreadable
from timonel.backends.off_loop import load_off_loop

if TYPE_CHECKING:
    import httpx

T = TypeVar("T")

_API = "/index.php/apps/deck/api/v1.0"
# No If-Modified-Since: Deck filters cards by it, so an unchanged board would look empty.
_HEADERS = {"OCS-APIRequest": "true", "Accept": "application/json"}
_BOARDS = TypeAdapter(list[DeckBoard], config=ConfigDict(defer_build=True))
_STACKS = TypeAdapter(list[DeckStack], config=ConfigDict(defer_build=True))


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
        root = (
            site.partition("/index.php")[0].partition("/apps/deck")[0].rstrip("/")
        )  # as copied from a browser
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
