"""HTTP requests to an endpoint."""

import json
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

import httpx

from timonel.models.base import MAX_REPLY_BYTES, Unanswered, Unavailable
from timonel.models.dialects import OPTIONAL
from timonel.util.errors import describe
from timonel.util.http import new_http_client
from timonel.util.immutable import immutable
from timonel.util.scrub import scrub
from timonel.util.text import to_json


@immutable
class Reply:
    status: int
    body: str
    retry_after: str


class Client:
    def __init__(self) -> None:
        self._http: httpx.AsyncClient | None = None
        self._refused: set[tuple[str, ...]] = set()  # an address, a model, a parameter and its value

    async def send(self, url: str, key: str, request: Mapping[str, Any] | None = None) -> Reply:
        """With no request, it is a GET. Raises Unavailable."""
        self._http = self._http or new_http_client()
        headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {key}"} if key else {})
        method, content = ("POST", json.dumps(request)) if request else ("GET", None)
        body = bytearray()
        try:
            _ = urlsplit(url).port  # httpx leaves one that is out of range to crash the socket
            async with self._http.stream(method, url, content=content, headers=headers) as response:
                async for chunk in response.aiter_bytes():
                    body += chunk
                    if len(body) > MAX_REPLY_BYTES:
                        raise Unavailable(f"its reply is larger than {MAX_REPLY_BYTES:,} bytes")
        except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError) as error:
            kind = Unavailable if isinstance(error, httpx.ReadError | httpx.ProtocolError) else Unanswered
            raise kind(f"it cannot be reached ({scrub(describe(error), [key])})") from None
        return Reply(response.status_code, body.decode(errors="replace"), _retry_after(response.headers))

    async def send_adapting(self, url: str, key: str, whole: Mapping[str, Any]) -> Reply:
        """Leaves out each parameter that the model refuses by name, as reasoning models do a temperature."""
        uses = {
            name: (url, whole["model"], name, _kind_of(value))
            for name, value in whole.items()
            if name in OPTIONAL
        }
        while True:
            request = {name: value for name, value in whole.items() if uses.get(name) not in self._refused}
            reply = await self.send(url, key, request)
            named = {use for name, use in uses.items() if name in request and OPTIONAL[name] in reply.body}
            if reply.status not in (httpx.codes.BAD_REQUEST, httpx.codes.UNPROCESSABLE_ENTITY) or not named:
                return reply
            self._refused |= named

    async def aclose(self) -> None:
        if self._http:
            await self._http.aclose()
            self._http = None


def _kind_of(value: Any) -> str:
    """A server that refuses one type of reply format may take the other."""
    return to_json(value.get("format", value).get("type") if isinstance(value, dict) else value)


def _retry_after(headers: httpx.Headers) -> str:
    """OpenAI and Azure also give it in milliseconds."""
    exact = headers.get("retry-after-ms", "")
    return f"{float(exact) / 1000:f}" if exact.isdecimal() else str(headers.get("retry-after", ""))
