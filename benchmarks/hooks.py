"""What the Hermes plugin adds to the server's time, and what a process for one hook costs."""

import json
import subprocess
import sys
from collections.abc import Callable
from contextlib import closing
from itertools import cycle
from pathlib import Path

from benchmarks.audit import prepare
from benchmarks.harness import TIMONEL, Row, at_most, compare, figure, scratch_env, table
from testkit.conversations import load_conversations
from testkit.programs import node_tool
from testkit.stdio_server import StdioServer
from timonel.hosts.hermes.plugin.callbacks import Callbacks
from timonel.hosts.hermes.plugin.relay import Relay
from timonel.hosts.launch import launch

BARE_IMPORT = "import anyio, aiosqlite, transitions, structlog"
COMMAND = {"command": "ls -l"}
EVENTS = {
    "SessionStart": {},
    "UserPromptSubmit": {"prompt": "fix the login of the shop"},
    "PreToolUse": {"tool_name": "Bash", "tool_input": COMMAND},
    "Stop": {},
    "SessionEnd": {},
}


def measure() -> list[Row]:
    with scratch_env() as env:
        rows = [_relay(env), *_hook_processes(env)]
    with scratch_env() as env:
        return [*rows, *_against_peer(env)]


def _relay(env: dict[str, str]) -> Row:
    payload = {"hook_event_name": "pre_tool_call", "session_id": "s", "cwd": str(Path.cwd())}
    with StdioServer([TIMONEL, "serve"], env) as server, closing(Relay([TIMONEL, "serve"], env)) as relay:
        plugin = Callbacks(relay, None)
        direct, relayed = compare(
            lambda: server.call("hook", **payload, tool_name="terminal", tool_input=COMMAND),
            lambda: plugin.pre_tool_call("terminal", COMMAND, session_id="s", task_id="s"),
        )
        assert relay.running
    detail = f"{relayed}, against {direct} with no plugin"
    return at_most("Added by the Hermes plugin", relayed.median - direct.median, 1, " ms", detail)


def _hook_processes(env: dict[str, str]) -> list[Row]:
    def run(*command: str, stdin: str = "") -> None:
        done = subprocess.run(command, input=stdin, env=env, capture_output=True, text=True, check=True)
        assert "not working" not in done.stdout, done.stdout

    def hook(name: str) -> None:
        event = {"hook_event_name": name, "session_id": "p", "cwd": env["HOME"], **EVENTS[name]}
        run(TIMONEL, "hook", stdin=json.dumps(event))

    run(TIMONEL, "install", "claude-code")
    hooks = [lambda name=name: hook(name) for name in EVENTS]
    bare, *timings = compare(
        lambda: run(sys.executable, "-c", BARE_IMPORT), *hooks, rounds=10, each=1, warm_up=1
    )
    return [
        at_most(
            f"`timonel hook`, {name}, to a bare import", timing.median / bare.median, 2.5, detail=str(timing)
        )
        for name, timing in zip(EVENTS, timings, strict=True)
    ]


def _against_peer(env: dict[str, str]) -> list[Row]:
    """Real commands if there are any, under 200 rules, as an installer would start the hook."""
    commands = [line for conversation in load_conversations() for line in conversation.commands][::67]
    shop, peer = prepare(env), node_tool("cc-safety-net", "--ignore-scripts", "cc-safety-net@2.4.5")

    def running(*program: str | Path) -> Callable[[], None]:
        upcoming = cycle(commands or [COMMAND["command"]])

        def run() -> None:
            call = {"tool_name": "Bash", "tool_input": {"command": next(upcoming)}}
            event = json.dumps({"hook_event_name": "PreToolUse", "session_id": "p", "cwd": str(shop), **call})
            done = subprocess.run(program, input=event, env=env, capture_output=True, text=True)
            assert done.returncode in (0, 2) and "not working" not in done.stdout, done

        return run

    theirs = running(peer / "cc-safety-net", "hook", "--coding-cli")
    ours = running(sys.executable, *launch("hook")["args"])
    before, alone = compare(theirs, ours, rounds=10, each=1, warm_up=1)
    with StdioServer([TIMONEL, "serve"], env):
        beside, helped = compare(theirs, ours, rounds=20, each=3)
    name = "`timonel hook` on a shell call, to cc-safety-net's hook"
    return [
        at_most(name, helped.median / beside.median, 0.7, detail=f"{helped}, against {beside}"),
        figure("The same with no server running", alone.median / before.median, detail=str(alone)),
    ]


if __name__ == "__main__":
    print(table(measure()))
