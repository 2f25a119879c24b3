"""The life of a connection."""

import asyncio
import json
import os
import signal
import subprocess
import sys

import pytest
import yaml

from testkit.programs import TIMONEL
from testkit.stdio_server import StdioServer
from tests.support.backends import eventually, gate_of, healthy_turn, is_running, turn, turn_until
from tests.support.homes import write


def checkpoint_on(child, **more):
    return {"1b": {"backend": "agentcheckpoint", "command": child.command, **more}}


async def test_a_slow_start_outlives_the_turns_that_wait_for_it(app, configure, child):
    (child.folder / "held").touch()
    configure(checkpoint_on(child, timeout_ms=300))
    for _ in range(5):
        assert "starting" in gate_of(await turn(app), "1b")["message"]
    (child.folder / "held").unlink()
    assert (await healthy_turn(app))["context_envelope"]["checkpoint_state"] == {"step": "billing"}
    assert len(child.pids) == 1


async def test_a_one_shot_command_waits_for_the_start(home, configure, child):
    (child.folder / "held").touch()
    configure(checkpoint_on(child, timeout_ms=500))
    async with home.open(one_shot=True) as app:
        running = asyncio.create_task(turn(app))
        await eventually(lambda: child.pids)
        await asyncio.sleep(0.6)
        (child.folder / "held").unlink()
        assert not (await running)["degraded"]


async def test_concurrent_runs_share_one_child(app, configure, child):
    configure(checkpoint_on(child, timeout_ms=20_000))
    replies = await asyncio.gather(*(turn(app, session=f"s{number}") for number in range(20)))
    assert not any(reply["degraded"] for reply in replies)
    assert len(child.pids) == 1


async def test_a_dead_child_is_restarted_before_the_next_turn(app, configure, child):
    configure(checkpoint_on(child, timeout_ms=20_000))
    await turn(app)
    os.kill(child.pids[0], signal.SIGKILL)
    await eventually(lambda: len(child.pids) == 2)
    assert not (await turn(app))["degraded"]


async def test_a_child_that_cannot_start_is_not_started_on_every_turn(app, configure, tmp_path):
    starts = tmp_path / "starts"
    code = f"open({str(starts)!r}, 'a').write('.'); raise SystemExit('no database')"
    configure(
        {"1b": {"backend": "agentcheckpoint", "command": [sys.executable, "-c", code], "timeout_ms": 9000}}
    )
    for _ in range(30):
        assert "exited with status 1: no database" in gate_of(await turn(app), "1b")["message"]
    assert len(starts.read_text()) < 8


async def test_a_hung_child_is_replaced(app, configure, child):
    configure(checkpoint_on(child, timeout_ms=300))
    await healthy_turn(app)
    child.behave("hung")
    await turn_until(app, lambda reply: "skipped" in gate_of(reply, "1b")["message"])
    child.behave("")
    await healthy_turn(app)
    await eventually(lambda: not is_running(child.pids[0]))


@pytest.mark.parametrize("state", ["idle", "hung", "starting"])
async def test_closing_leaves_no_process_and_sends_no_sigterm(home, configure, child, state):
    wrapped = ["sh", "-c", '"$@"; true', "sh", *child.command]  # a grandchild, as under npx
    configure(checkpoint_on(child, command=wrapped, timeout_ms=300))
    if state == "starting":
        (child.folder / "held").touch()
    async with home.open() as app:
        await (turn if state == "starting" else healthy_turn)(app)
        await eventually(lambda: child.pids)
        child.behave("hung" if state == "hung" else "")
        await turn(app)
    await eventually(lambda: not any(map(is_running, child.pids)))
    assert not (child.folder / "terminated").exists()


@pytest.mark.parametrize("after", [{}, {"finder": {"command": ["true"]}}], ids=["removed", "changed"])
async def test_a_gate_that_leaves_the_settings_loses_its_child(app, configure, child, after):
    configure({"finder": {"command": child.command, "tool": "echo"}})
    await healthy_turn(app)
    configure(after)
    await turn(app)
    await eventually(lambda: not is_running(child.pids[0]))
    assert len(child.pids) == 1


async def test_a_restarted_http_server_costs_no_turn(app, configure, web):
    configure({"1b": {"backend": "agentcheckpoint", "url": web.url}})
    await healthy_turn(app)
    web.session = "second"
    assert not (await turn(app))["degraded"]


@pytest.mark.parametrize("fault", ["hung", "cut"])
async def test_an_http_server_is_found_again_after_an_outage(app, configure, web, fault):
    configure({"1b": {"backend": "agentcheckpoint", "url": web.url, "timeout_ms": 300}})
    await healthy_turn(app)
    web.fault = fault
    await turn_until(app, lambda reply: "skipped" in gate_of(reply, "1b")["message"])
    web.fault = None
    assert gate_of(await healthy_turn(app), "1b")["state"] == "PASS"


async def test_an_entry_of_hermes_is_reused_with_only_its_own_variables(home, app, configure, child):
    env = {"PLACE": "${env:GARDEN}/shed", "PORT": 8, "OPTIONAL": "${UNSET}"}
    entry = {"command": child.command[0], "args": child.command[1:], "env": env, "timeout": 120}
    write(home.path.parent / "config.yaml", yaml.safe_dump({"mcp_servers": {"tools": entry}}))
    write(home.path.parent / ".env", "GARDEN=north\n")
    names = [*env, "DECK_PASSWORD"]
    configure({"env": {"server": "tools", "tool": "environment", "arguments": {"names": names}}})
    [output] = (await healthy_turn(app))["context_envelope"]["gate_output"]
    assert list(json.loads(output["text"]).values()) == ["north/shed", "8", None, None]


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ("mcp_servers: {other: {command: x}}", "no MCP server named tools (it has: other)"),
        ("mcp_servers: {tools: 7}", "not a server on stdio or streamable HTTP"),
        ("key: [a-secret-of-hermes", "not valid YAML. Mend it"),
    ],
)
async def test_an_unusable_entry_of_hermes_is_explained(home, app, configure, config, cause):
    write(home.path.parent / "config.yaml", config)
    configure({"1b": {"backend": "agentcheckpoint", "server": "tools"}})
    assert cause in gate_of(await turn(app), "1b")["message"]


async def test_the_server_leaves_no_hung_child_when_its_stdin_closes(home, configure, child):
    configure(checkpoint_on(child, timeout_ms=300))
    child.behave("hung")
    with StdioServer([TIMONEL, "serve"], home.env) as server:
        while "no answer" not in str(server.call("assert_gates", message="shop", session_id="s")):
            await asyncio.sleep(0.05)
    assert server.process.returncode == 0 and not any(map(is_running, child.pids))


def test_slow_libraries_are_not_imported_with_the_adapters(home):
    code = """
import pkgutil, sys
from timonel.backends.registry import BACKEND_CLASSES
for adapter in BACKEND_CLASSES.values():
    pkgutil.resolve_name(adapter)
print(sorted({"mcp", "httpx", "httpx2"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", code], env=home.env, text=True).strip() == "[]"
