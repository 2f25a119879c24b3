import ast
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from timonel.hosts.hermes.install import plugin_files
from timonel.hosts.hermes.plugin.relay import Deadlines, Outage, Relay

PATIENT = 60
SERVER = [sys.executable, str(Path(__file__).with_name("unruly_server.py"))]


@pytest.fixture
def start():
    relays = []

    def start(command=SERVER, **deadlines):
        relays.append(Relay(command, {}, Deadlines(**deadlines)))
        return relays[-1]

    yield start
    for relay in relays:
        relay.close()


def pid(relay):
    return relay.ask({}, PATIENT)["pid"]


def test_the_plugin_needs_only_the_standard_library():
    sources = [text for name, text in plugin_files().items() if name.endswith(".py")]
    nodes = [node for source in sources for node in ast.walk(ast.parse(source))]
    modules = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    modules += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    assert {module.partition(".")[0] for module in modules} <= sys.stdlib_module_names


def test_calls_neither_mix_nor_wait_for_a_slow_one(start):
    relay = start()
    with ThreadPoolExecutor(9) as threads:
        slow = threads.submit(relay.ask, {"do": "hold", "n": "slow"}, PATIENT)
        while not relay.ask({}, PATIENT)["held"]:
            pass
        replies = list(threads.map(lambda n: relay.ask({"n": n}, PATIENT), range(200)))
        assert not slow.done()
        relay.ask({"do": "release"}, PATIENT)
    assert slow.result()["n"] == "slow"
    assert [reply["n"] for reply in replies] == list(range(200))
    assert len({reply["pid"] for reply in replies}) == 1


def test_a_dead_child_is_replaced(start):
    relay = start()
    first = pid(relay)
    with pytest.raises(Outage, match="process ended"):
        relay.ask({"do": "die"}, PATIENT)
    assert pid(relay) != first


def test_a_slow_call_does_not_cost_the_others_their_child(start):
    relay = start(ping=PATIENT)
    first = pid(relay)
    with pytest.raises(Outage, match="no answer within"):
        relay.ask({"do": "hold"}, 0.05)
    assert relay.ask({"do": "release", "n": 1}, PATIENT)["n"] == 1
    assert pid(relay) == first


def test_a_hung_child_is_killed_even_with_its_pipe_full(start):
    relay = start(ping=0.05, rest=0)
    first = pid(relay)
    os.kill(first, signal.SIGSTOP)
    with pytest.raises(Outage, match="no answer within"):
        relay.ask({"text": "x" * 2_000_000}, 0.05)
    assert pid(relay) != first
    with pytest.raises(ProcessLookupError):
        os.kill(first, 0)


def test_after_a_hang_calls_fail_without_waiting(start):
    relay = start(ping=0.05, rest=3600)
    with pytest.raises(Outage, match="no answer within"):
        relay.ask({"do": "freeze"}, 0.05)
    with pytest.raises(Outage, match="stopped answering"):
        pid(relay)


def test_an_error_in_place_of_a_decision_is_an_outage(start):
    with pytest.raises(Outage, match="could not handle"):
        start().ask({"error": "It broke."}, PATIENT)


def test_a_missing_program_is_named(start, tmp_path):
    with pytest.raises(Outage, match=r"cannot start .*gone"):
        pid(start([str(tmp_path / "gone")]))


def test_half_a_surrogate_pair_does_not_lose_the_call(start):
    assert start().ask({"text": "a\ud83d"}, PATIENT)["text"] == "a?"
