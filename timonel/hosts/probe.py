"""Starts the server as a host would, and talks to it."""

import tempfile
from collections.abc import Mapping, Sequence
from typing import TextIO

import anyio
from mcp import Client, StdioServerParameters, stdio_client
from mcp_types import CallToolRequest, CallToolRequestParams, CallToolResult

from timonel.settings.places import Places, is_disabled
from timonel.util.diagnosis import Diagnosis
from timonel.util.errors import TimonelError, describe
from timonel.util.text import count

_SECONDS = 30


async def probe(
    name: str, places: Places, command: Sequence[str], env: Mapping[str, str], remedy: str
) -> Diagnosis:
    if is_disabled(env):
        return Diagnosis(name, False, "TIMONEL_DISABLE is set, so every hook allows everything.", "Unset it.")
    theirs = Places.from_environment(env)
    for mine, other in ((places.home, theirs.home), (places.database, theirs.database)):
        if mine.resolve() != other.resolve():
            return Diagnosis(name, False, f"It uses {other}, but this command uses {mine}.", remedy)
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as stderr:
        try:
            tools = await count_tools(command, env, stderr)
        except Exception as error:  # the client wraps each cause in a kind of its own
            stderr.seek(0)
            said = "".join(f" It said: {line}" for line in stderr.read().strip().splitlines()[-1:])
            return Diagnosis(name, False, f"It does not start: {describe(error)}.{said}", remedy)
    return Diagnosis(name, True, f"It starts, answers hooks and offers {count(tools, 'tool')}.")


async def count_tools(command: Sequence[str], env: Mapping[str, str], stderr: TextIO) -> int:
    server = StdioServerParameters(command=command[0], args=list(command[1:]), env=dict(env))
    with anyio.fail_after(_SECONDS):
        async with Client(stdio_client(server, stderr), mode="legacy") as client:
            # Not `call_tool`, which would print a warning that the tool is not listed.
            call = CallToolRequestParams(name="hook", arguments={"hook_event_name": "doctor"})
            reply = await client.session.send_request(CallToolRequest(params=call), CallToolResult)
            if getattr(reply.content[0], "text", "") != "{}":
                raise TimonelError("it could not handle an event")
            return len((await client.list_tools()).tools)
