"""The SDK's streamable HTTP transport, made to name the HTTP status and to bound a reply."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

import httpx2
from mcp.client.streamable_http import streamable_http_client

from timonel.backends.endpoint import Endpoint
from timonel.backends.failures import MAX_REPLY_BYTES, Failure, check_response, too_large, unreachable

_GOODBYE_SECONDS = 0.3


class HttpTransport:
    garbled = False  # here a reply that cannot be read fails its own request

    def __init__(self, endpoint: Endpoint, close: Callable[[Failure], None]) -> None:
        self._url, self._close = endpoint.url, close
        self._client = httpx2.AsyncClient(
            # Uncompressed, so that the bytes counted are the bytes parsed.
            headers={"Accept-Encoding": "identity", **endpoint.headers},
            timeout=None,
            event_hooks={"request": [_hurry_goodbye], "response": [self._inspect]},
        )

    @asynccontextmanager
    async def open(self) -> AsyncIterator[tuple[Any, Any]]:
        try:
            async with (
                self._client as client,
                streamable_http_client(self._url, http_client=client, max_sse_event_size=None) as streams,
            ):
                yield streams
        except* httpx2.TransportError as errors:
            self._close(unreachable(self._url, errors))

    async def _inspect(self, response: httpx2.Response) -> None:
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        response.stream = _Bounded(response.stream, self._close)
        if response.request.method == "POST" and not _is_left_to_the_sdk(response):
            try:
                check_response(response.status_code, response.headers)
            except Failure as failure:
                self._close(failure)


def _is_left_to_the_sdk(response: httpx2.Response) -> bool:
    """An accepted notification, a redirect within the site, or a session that has ended."""
    in_session = "mcp-session-id" in response.request.headers
    return response.status_code in (202, 307, 308) or (in_session and response.status_code == 404)


async def _hurry_goodbye(request: httpx2.Request) -> None:
    """The SDK would wait 5 s for a hung server to end the session, and hold up Timonel's exit."""
    if request.method == "DELETE":
        request.extensions["timeout"] = httpx2.Timeout(_GOODBYE_SECONDS).as_dict()


class _Bounded(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream, close: Callable[[Failure], None]) -> None:
        self._stream, self._close = stream, close

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            size += len(chunk)
            if size > MAX_REPLY_BYTES:
                self._close(too_large())
                return
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()
