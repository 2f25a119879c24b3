"""100,000 turns through one server's hooks. Memory, open files and latency must stay flat. Linux only."""

import os
from itertools import count, cycle
from pathlib import Path

from benchmarks.harness import TIMONEL, Row, at_most, compare, scratch_env
from benchmarks.preflight import BARE, MESSAGES, stock
from testkit.crashes import lend_failing_model
from testkit.stdio_server import StdioServer

TURNS = 100_000
SAMPLE = 2000
TURNS_A_CONVERSATION = 50


def measure() -> list[Row]:
    with scratch_env() as env:
        home = Path(env["TIMONEL_HOME"])
        stock(home, 1000)
        calls = lend_failing_model(home)
        with StdioServer(BARE, env) as bare, StdioServer([TIMONEL, "serve"], env) as server:
            turn = _turns(server, env["HOME"])

            def sample() -> tuple[float, float, int]:
                # Relative to the no-op, since the machine's own speed drifts over so long a run.
                floor, ours = compare(lambda: bare.call("nothing"), turn, rounds=SAMPLE // 20, warm_up=0)
                return (
                    ours.median / floor.median,
                    server.megabytes(),
                    len(os.listdir(f"/proc/{server.process.pid}/fd")),
                )

            sample()
            early = sample()
            for _ in range(TURNS - 3 * SAMPLE):
                turn()
            late = sample()
        stored = (home / "timonel.db").stat().st_size / TURNS / 1024
        asked = len(calls.read_bytes())
        logs = sum(path.stat().st_size for path in home.glob("audit.jsonl*")) / 2**20
    name = f"After {TURNS:,} turns, to the start"
    return [
        at_most(f"{name}: latency", late[0] / early[0], 1.2),
        at_most(f"{name}: memory", late[1] / early[1], 1.1, detail=f"{early[1]:.0f} to {late[1]:.0f} MB"),
        at_most(f"{name}: open files", late[2] / early[2], 1, detail=f"{early[2]} to {late[2]}"),
        Row("Calls to the failing model meanwhile", f"{asked:,}"),
        Row("Disk used", f"{stored:.1f} KB a turn in the database; {logs:.0f} MB of rotated logs"),
    ]


def _turns(server: StdioServer, folder: str):
    messages, numbers = cycle(MESSAGES), count()

    def turn() -> None:
        number = next(numbers)
        where = {"session_id": f"s{number // TURNS_A_CONVERSATION}", "cwd": folder}
        reply = server.call(
            "hook", hook_event_name="UserPromptSubmit", prompt=f"{next(messages)} #{number}", **where
        )
        assert number % TURNS_A_CONVERSATION or "Open cards" in str(reply), reply
        server.call("hook", hook_event_name="Stop", last_assistant_message="Done.", **where)
        if (number + 1) % TURNS_A_CONVERSATION == 0:
            server.call("hook", hook_event_name="SessionEnd", **where)

    return turn
