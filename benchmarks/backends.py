"""A pre-flight over three outside back ends on loopback stand-ins, beside Ultratimonel 1.0.1."""

import os
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import tomlkit

from benchmarks.harness import TIMONEL, Row, Timing, at_most, compare, scratch_env, table
from testkit.deck_server import DeckServer
from testkit.loopback import PASSWORD, Loopback
from testkit.programs import python_tool
from testkit.stand_in_mcp import MEMORY, StandIn
from testkit.stdio_server import StdioServer
from timonel.backends.outages import THRESHOLD

PROJECT = "nocturno"  # Ultratimonel knows only five names
MESSAGE = f"Why does {PROJECT} send two invoices for a refund?"
DELAY_MS = 100
DEADLINE_MS = 2000

Preflight = Callable[[], Any]
Behave = Callable[[float | str], None]  # takes a delay in seconds, or "hung"


class UltratimonelBackends(Loopback):
    """Ultratimonel speaks a JSON-RPC of its own, with the tool's name as the method."""

    def answer(self, method: str, path: str, headers: Any, body: Any) -> Any:
        results = {
            "mcp_agentmemory_memory_smart_search": {"results": [MEMORY]},
            "mcp_checkpoint_get_state": {"step": "billing"},
            "mcp_nextcloud_deck_get_boards": [{"id": 1, "title": PROJECT}],
            "mcp_nextcloud_deck_get_stacks": [{"title": "To do", "cards": [{"id": 2, "title": "Ship it"}]}],
        }
        return 200, {"jsonrpc": "2.0", "id": body["id"], "result": results[body["method"]]}, {}


def measure() -> list[Row]:
    with _timonel() as (preflight, behave):
        instant, slow = _warm(preflight, behave)
        behave("hung")
        [hung] = compare(partial(_expect, preflight, "SKIP"), rounds=1, each=THRESHOLD, warm_up=0)
        [opened] = compare(partial(_expect, preflight, "SKIP"), rounds=1, each=50, warm_up=0)
        closing = time.perf_counter()
    exit_seconds = time.perf_counter() - closing
    return [
        Row("Pre-flight, three instant back ends", str(instant)),
        at_most(f"Pre-flight, three back ends at {DELAY_MS} ms a call", slow.median, 125, " ms"),
        at_most(
            "Pre-flight, all three hung, over the deadline", hung.median / DEADLINE_MS, 1.1, detail=str(hung)
        ),
        at_most("Pre-flight, all three hung, breakers open", opened.median, 50, " ms"),
        at_most("Exit after stdin closes, with hung children", exit_seconds, 2, " s"),
        *_comparison(instant, slow, hung),
    ]


def _comparison(*ours: Timing) -> list[Row]:
    names = [f"Ultratimonel 1.0.1, {case} back ends" for case in ("instant", f"{DELAY_MS} ms", "hung")]
    python = os.environ.get("PYTHON313") or shutil.which("python3.13")
    if not python or subprocess.run([python, "-V"], capture_output=True).returncode:
        return [Row(name, "not measured: set PYTHON313 to a Python 3.13") for name in names]
    with _ultratimonel(python) as (preflight, behave):
        theirs = _warm(preflight, behave)
        behave("hung")
        theirs += compare(partial(_expect, preflight, "WARN"), rounds=1, each=2, warm_up=0)
    return [
        Row(name, f"{their} ({their.median / our.median:.1f}× Timonel's)")
        for name, our, their in zip(names, ours, theirs, strict=True)
    ]


def _warm(preflight: Preflight, behave: Behave) -> list[Timing]:
    timings = []
    for delay_ms, calls in ((0, 50), (DELAY_MS, 20)):
        behave(delay_ms / 1000)
        timings += compare(partial(_expect, preflight, "PASS"), rounds=1, each=calls)
    return timings


def _expect(preflight: Preflight, state: str) -> None:
    reply = preflight()
    assert [gate["state"] for gate in reply["gates"]] == [state] * 3, reply
    assert state != "PASS" or all(reply["context_envelope"].values()), reply


@contextmanager
def _timonel() -> Iterator[tuple[Preflight, Behave]]:
    with ExitStack() as stack:
        env, deck = stack.enter_context(scratch_env()), stack.enter_context(DeckServer())
        deck.card(deck.stack(deck.board(PROJECT), "To do"), "Ship it")
        memory, checkpoint = StandIn(Path(env["HOME"], "memory")), StandIn(Path(env["HOME"], "checkpoint"))
        gates = {
            "1a": {"backend": "agentmemory", "command": memory.command},
            "1b": {"backend": "agentcheckpoint", "command": checkpoint.command},
            "1e": deck.settings,
        }
        settings = tomlkit.dumps(
            {"gates": gates, "lessons": {"embedding_model": ""}, "projects": {PROJECT: {}}}
        )
        Path(env["TIMONEL_HOME"], "config.toml").write_text(settings)
        server = stack.enter_context(StdioServer([TIMONEL, "serve"], env | {"DECK_PASSWORD": PASSWORD}))
        preflight = partial(server.call, "assert_gates", message=MESSAGE, session_id="benchmark")
        give_up = time.monotonic() + 60
        while (reply := preflight())["degraded"]:
            assert time.monotonic() < give_up, reply

        def behave(mode: float | str) -> None:
            memory.behave(mode)
            checkpoint.behave(mode)
            _set_behaviour(deck, mode)

        yield preflight, behave


@contextmanager
def _ultratimonel(python: str) -> Iterator[tuple[Preflight, Behave]]:
    program = python_tool("ultratimonel", "ultratimonel==1.0.1", python=python) / "python"
    with scratch_env() as env, UltratimonelBackends() as backends:
        # Without each of these it would call a fixed port of this machine.
        env |= {f"ULTRATIMONEL_{name}_URL": backends.url for name in ("MEMORY", "CHECKPOINT", "DECK")}
        env |= {"ULTRATIMONEL_DB_PATH": str(Path(env["HOME"], "ultratimonel.db"))}
        # FastMCP's banner would ask the package index for a newer release.
        code = "from ultratimonel.server import app; app.run(show_banner=False)"
        with StdioServer([str(program), "-c", code], env | {"FASTMCP_CHECK_FOR_UPDATES": "off"}) as server:
            preflight = partial(server.call, "assert_gates", message=MESSAGE, session_id="benchmark")
            yield preflight, partial(_set_behaviour, backends)


def _set_behaviour(server: Loopback, mode: float | str) -> None:
    server.fault, server.delay = (mode, 0) if mode == "hung" else (None, mode)


if __name__ == "__main__":
    print(table(measure()))
