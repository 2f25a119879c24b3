"""One MCP session on the official SDK. Importing this is slow, so it is done off the loop."""

import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

from mcp import ClientSession
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from mcp_types import PARSE_ERROR, Implementation, TextContent
from pydantic import ValidationError

from timonel.backends.endpoint import Endpoint
from timonel.backends.failures import Disconnected, Failure, SessionLost, ToolFailed, unreadable
from timonel.backends.mcp.http import HttpTransport
from timonel.backends.mcp.stdio import StdioTransport
from timonel.util.text import to_json
from timonel.util.version import __version__

# They log whole replies and addresses, which may hold a login. Each failure is reported by the gate.
for _logger in ("client", "mcp.client", "httpx2", "httpcore2"):
    logging.getLogger(_logger).setLevel(logging.CRITICAL)


class Session:
    _client: ClientSession

    def __init__(self, endpoint: Endpoint, folder: Path, close: Callable[[Failure], None]) -> None:
        """The transport calls `close` with the cause, which the SDK would not pass on to the callers."""
        self.transport = (
            HttpTransport(endpoint, close) if endpoint.url else StdioTransport(endpoint, folder, close)
        )

    @asynccontextmanager
    async def open(self) -> AsyncIterator[None]:
        name = Implementation(name="timonel", version=__version__)
        async with (
            self.transport.open() as streams,
            # Validating costs a `tools/list`, and the back ends check what they use.
            ClientSession(*streams, client_info=name, validate_tool_results=False) as self._client,
        ):
            yield

    async def initialize(self) -> None:
        try:
            await self._client.initialize()
        except (MCPError, ValidationError) as error:
            raise _as_failure(error, "initialize") from None

    async def call(self, tool: str, arguments: dict[str, Any]) -> str:
        try:
            result = await self._client.call_tool(tool, arguments)
        except (MCPError, ValidationError) as error:
            raise _as_failure(error, tool) from None
        text = "\n".join(block.text for block in result.content if isinstance(block, TextContent))
        if result.is_error:
            raise _tool_failed(tool, text)
        return text or (to_json(result.structured_content) if result.structured_content else "")

    async def ping(self) -> None:
        with suppress(MCPError):  # a refusal shows life too
            await self._client.send_ping()


def _as_failure(error: MCPError | ValidationError, asked: str) -> Failure:
    if isinstance(error, ValidationError) or error.code == PARSE_ERROR:
        return unreadable("valid MCP")
    if isinstance(error, SessionNotFoundError):
        return SessionLost("it does not know the session that it gave", "Check the server's log.")
    if isinstance(error, ConnectionClosedError):
        return Disconnected("the connection closed before its answer", "Check the server's log.")
    return _tool_failed(asked, error.message)


def _tool_failed(tool: str, text: str) -> Failure:
    return ToolFailed(
        f"{tool} gave an error: {text[:10_000]}", "Check the gate's settings and the server's log."
    )
