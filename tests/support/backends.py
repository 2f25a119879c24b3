"""The real back ends, and ways to put any back end behind a gate."""

import json
import os
import subprocess
import time

import anyio
import tomlkit

from tests.support.tools import node_tool, python_tool
from timonel.gates.context import Request


def agentcheckpoint(folder):
    program = python_tool("agentcheckpoint", "agentcheckpoint==1.0.0", "mcp<2") / "agentcheckpoint"
    env = {"CHECKPOINT_DB_PATH": str(folder / "checkpoints.db")}
    return {"backend": "agentcheckpoint", "command": [str(program)], "env": env}


def agentmemory(folder, server):
    """`server` is a Loopback. One that answers 404 leaves AgentMemory working alone."""
    packages = "@agentmemory/mcp@0.9.29", "@agentmemory/agentmemory@0.9.29"
    program = node_tool("agentmemory", "--ignore-scripts", "--omit=optional", *packages) / "agentmemory-mcp"
    env = {"HOME": str(folder), "AGENTMEMORY_URL": server.url}
    return {"backend": "agentmemory", "command": [str(program)], "env": env}


def nextcloud_mcp(*arguments):
    program = python_tool("nextcloud-mcp", "nextcloud-mcp-server==0.202.1") / "nextcloud-mcp-server"
    return [str(program), "run", *arguments, "--enable-app", "deck"]


def call_directly(gate, tool, /, **arguments):
    """Call a stdio back end as its own users do, with no Timonel between."""
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    env = {"PATH": os.environ["PATH"], **gate["env"]}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(gate["command"], env=env, text=True, **pipes) as child:
        for message in (
            {"id": 1, "method": "initialize", "params": hello},
            {"method": "notifications/initialized"},
            {"id": 2, "method": "tools/call", "params": {"name": tool, "arguments": arguments}},
        ):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=child.stdin, flush=True)
        reply = next(it for it in map(json.loads, child.stdout) if it.get("id") == 2)
        child.communicate()
    return json.loads(reply["result"]["content"][0]["text"])


def as_toml(gates):
    return tomlkit.dumps({"gates": gates})


async def turn(app, message="fix the shop invoices", session="s", **options):
    return await app.preflight.assert_gates(Request(message, session, **options))


def gate_of(reply, name):
    return next(gate for gate in reply["gates"] if gate["name"] == name)


async def turn_until(app, wanted, *arguments):
    """The first reply of which `wanted` is true."""
    give_up = time.monotonic() + 90
    while not wanted(reply := await turn(app, *arguments)):
        assert time.monotonic() < give_up, reply
        await anyio.sleep(0.05)
    return reply


async def healthy_turn(app, *arguments):
    return await turn_until(app, lambda reply: not reply["degraded"], *arguments)


async def eventually(condition):
    with anyio.fail_after(60):
        while not condition():
            await anyio.sleep(0.01)


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return state.strip()[:1] not in ("", "Z")
