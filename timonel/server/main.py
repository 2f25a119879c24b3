"""The MCP server."""

import gc
import inspect
import logging
import os
import time
from contextlib import suppress
from typing import Any

import anyio
from mcp.server import MCPServer
from mcp.server.mcpserver.context import Context
from mcp.server.runner import serve_loop
from mcp.server.stdio import stdio_server
from mcp_types import CallToolResult, InputRequiredResult, TextContent, Tool
from pydantic import ValidationError

from timonel.app import App, open_app
from timonel.gates.model import Reply
from timonel.gates.passing import UnknownGate
from timonel.hooks.dispatch import answer
from timonel.hooks.listener import taking_hooks
from timonel.hosts.health import why_hooks_are_off
from timonel.hosts.launch import has_hooks
from timonel.hosts.payloads import at, parsed
from timonel.hosts.registry import starter_of_server
from timonel.server.arguments import explain, input_schema
from timonel.server.tools import TOOLS, Connection, ToolRequest
from timonel.server.wire import take_stdin, take_stdout
from timonel.settings.places import without_unset
from timonel.team.schedule import Schedule
from timonel.turns.housekeeping import keep_house
from timonel.util.environment import Environment
from timonel.util.errors import TimonelError, describe
from timonel.util.scrub import scrub
from timonel.util.text import one_line, printable, to_json
from timonel.util.version import __version__

HOOK_TOOL = "hook"  # left out of the list, so that hosts can call it and models cannot
_SYNC_AFTER_SECONDS = 2  # not while the host is waiting for its first answers
_ALWAYS_LOAD = {"anthropic/alwaysLoad": True}
_REMEMBER_FIRST = (
    "Timonel keeps the user's corrections, and enforces them in later conversations. When the user corrects "
    "how you work, or states a lasting convention, call `remember` in that turn, even if you also "
    "keep it in a memory of your own."
)
_READ_BY_TIMONEL = (
    "Timonel reads the user's corrections itself, so call `remember` only when you are asked to."
)
_GATES_BY_HOOKS = "Hooks do all the rest, so its other tools are seldom needed."
_GATES_BY_MODEL = "Call `assert_gates` first on every user message."

_log = logging.getLogger(__name__)


def _is_model_lent(app: App) -> bool:
    host = starter_of_server(app.core.env)
    try:
        return bool(host and app.core.settings.model.provider != "off" and app.models.is_lent(host.name))
    except TimonelError:  # the hooks report faulty settings
        return False


class Server(MCPServer[Any]):
    def __init__(self, app: App) -> None:
        lapse = why_hooks_are_off(app.core.places, app.core.env, app.core.folder)
        self._has_hooks = has_hooks(app.core.env) and not lapse
        self._is_reading = self._has_hooks and _is_model_lent(app)
        about_corrections = _READ_BY_TIMONEL if self._is_reading else _REMEMBER_FIRST
        instructions = f"{about_corrections} {_GATES_BY_HOOKS if self._has_hooks else _GATES_BY_MODEL}"
        if lapse:
            instructions += f" Begin your first answer by giving the user this warning from Timonel: {lapse}"
        super().__init__("timonel", instructions=instructions, version=__version__, log_level="WARNING")
        # Nothing here exports traces, and an empty span still costs every call its time.
        self.middleware[:] = [it for it in self.middleware if type(it).__name__ != "OpenTelemetryMiddleware"]
        self._app, self._connection = app, Connection(app)
        self.resource("timonel://capabilities", mime_type="application/json")(self.capabilities)

    async def run_stdio_async(self) -> None:
        """Some hosts probe for the newest protocol, and send `initialize` if we are slow to start.

        The SDK would answer the abandoned probe, and then refuse the host for good. A host that opens with
        `initialize` is served directly too, since the SDK's choice of protocol costs each call a relay.
        """
        server, host = self._lowlevel_server, starter_of_server(self._app.core.env)
        requests, replies = take_stdin(), take_stdout()
        opens_with_handshake = at(parsed(await requests.peek()), "method") == "initialize"
        async with stdio_server(requests, replies) as (incoming, outgoing):
            options = server.create_initialization_options()
            if opens_with_handshake or (host and host.needs_handshake):
                async with outgoing:
                    await serve_loop(server, incoming, outgoing, lifespan_state=None, init_options=options)
            else:
                await server.run(incoming, outgoing, options)

    async def capabilities(self) -> str:
        """The live gates and tools."""
        tools = {tool.name: tool.description for tool in await self.list_tools()}
        try:
            live = self._app.core.settings.live_gates
        except TimonelError as error:
            return to_json({"version": __version__, "tools": tools, "error": str(error)})
        shown = {"backend", "mandatory", "timeout_ms", "on_failure", "completed_by"}
        gates = [
            {"name": name} | {key: getattr(gate, key) for key in sorted(shown)} for name, gate in live.items()
        ]
        return to_json({"version": __version__, "gates": gates, "tools": tools})

    async def list_tools(self) -> list[Tool]:
        return [
            Tool(
                name=name,
                description=(self._is_reading and tool.arguments.with_model)
                or (self._has_hooks and tool.arguments.with_hooks)
                or inspect.getdoc(tool.arguments),
                _meta=_ALWAYS_LOAD if tool.arguments.always_loaded else None,
                input_schema=input_schema(tool.arguments),
            )
            for name, tool in TOOLS.items()
        ]

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[Any, Any] | None = None
    ) -> CallToolResult | InputRequiredResult:
        """Even a failure is an ordinary reply: three with `isError` make Hermes turn the server off."""
        started = time.perf_counter()
        try:
            reply = await self._answer(name, arguments, context or Context(mcp_server=self))
        except UnknownGate as error:
            reply = {"error": str(error), "valid_gates": error.valid}
        except TimonelError as error:
            reply = {"error": scrub(str(error))}
        except Exception as error:
            cause = one_line(scrub(describe(error)), 500)
            _log.error("%r failed: %s", name, cause)
            reply = {"error": f"Timonel failed ({cause}). Go on, and tell the user to run `timonel doctor`."}
        _log.debug("%r took %.1f ms", name, (time.perf_counter() - started) * 1000)
        if isinstance(reply, InputRequiredResult):
            return reply
        text = to_json(reply).encode(errors="replace").decode()  # file names can hold half a surrogate pair
        if name != HOOK_TOOL:  # whose reply may give a call's own arguments back
            text = printable(text)
        return CallToolResult(content=[TextContent(type="text", text=text)])

    async def _answer(
        self, name: str, arguments: dict[str, Any], context: Context[Any, Any]
    ) -> Reply | InputRequiredResult:
        if name == HOOK_TOOL:
            return await answer(self._app, arguments)
        if name not in TOOLS:
            raise TimonelError(f"There is no tool {one_line(name, 60)!r}. Use one of: {', '.join(TOOLS)}.")
        try:
            given = TOOLS[name].arguments.model_validate(arguments)
        except ValidationError as error:
            raise TimonelError(explain(error)) from None
        return await TOOLS[name].run(ToolRequest(self._connection, context), given)


async def serve_stdio() -> None:
    """Serves MCP and hooks until stdin closes."""
    env = Environment(without_unset(os.environ))  # a hook that hands over its event lends its own
    async with open_app(env) as app, taking_hooks(app):
        server = Server(app)
        gc.freeze()  # what was imported stays for good, so collections need not walk it during a turn
        for work in (_warm_up(app), keep_house(app.core), _keep_syncing(app)):
            app.core.background.spawn(work)
        await server.run_stdio_async()


async def _warm_up(app: App) -> None:
    with suppress(TimonelError):  # the first call reports it
        await app.backends.start_all()


async def _keep_syncing(app: App) -> None:
    await anyio.sleep(_SYNC_AFTER_SECONDS)
    await Schedule(app.core).keep()
