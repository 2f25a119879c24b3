"""One Hermes process, with the real AgentMemory and agentcheckpoint, through an outage of every back end."""

import os
import signal
import subprocess
import time
from contextlib import contextmanager

import pytest

from testkit.loopback import PASSWORD, Loopback
from tests.support.backends import agentcheckpoint, agentmemory, as_toml, call_directly, is_running
from tests.support.hermes import Hermes
from tests.support.scripted_model import ScriptedModel

MEMORY, STATE, CARD = "Invoices are numbered by the ledger.", "rotate the keys", "Print the receipts"
CONVERSATIONS = """
import sys
from run_agent import AIAgent
for message in sys.stdin:
    agent = AIAgent(base_url=sys.argv[1], api_key="none", provider="custom", model="scripted")
    print("\\nANSWER", agent.run_conversation(message)["final_response"], flush=True)
"""
# Notes each server's process id, and refuses to start one while the file `down` exists.
LAUNCHER = 'cd "$0"; test -e down && exit 1; echo $$ >> pids; exec "$@"'


@contextmanager
def chatting(hermes):
    """Gives a function that has one more conversation, and returns what the model was sent."""
    command = [hermes.bin / "python", "-c", CONVERSATIONS, f"{hermes.model.url}/v1"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=hermes.env, cwd=hermes.folder, encoding="utf-8", **pipes) as process:

        def chat():
            hermes.model.play("Here you are.")
            print("Why does the shop send two invoices?", file=process.stdin, flush=True)
            assert "Here you are." in next(line for line in process.stdout if line.startswith("ANSWER"))
            return hermes.model.requests[0].text

        yield chat
        process.communicate(timeout=60)


def chat_until_whole(chat):
    give_up = time.monotonic() + 90
    while "is unavailable" in (sent := chat()):
        assert time.monotonic() < give_up, sent
    return sent


def running(folder):
    return [pid for pid in map(int, (folder / "pids").read_text().split()) if is_running(pid)]


@pytest.mark.real
def test_hermes_gets_one_brief_survives_an_outage_and_recovers(tmp_path, deck):
    deck.card(deck.stack(deck.board("Shop"), "To do"), CARD)
    with ScriptedModel() as model, Loopback() as no_full_server:
        gates = {"1a": agentmemory(tmp_path, no_full_server), "1b": agentcheckpoint(tmp_path)}
        call_directly(gates["1a"], "memory_save", content=MEMORY)
        call_directly(gates["1b"], "set_state", key="shop", value=f'{{"next": "{STATE}"}}')
        for gate in gates.values():
            gate["command"] = ["sh", "-c", LAUNCHER, str(tmp_path), *gate["command"]]
        hermes = Hermes(tmp_path, model)
        settings = as_toml(gates | {"1e": deck.settings})
        hermes.write("config.toml", f'{settings}\n[lessons]\nembedding_model = ""\n[projects.shop]\n')
        (hermes.home / ".env").write_text(f"DECK_PASSWORD={PASSWORD}\n")
        hermes.install()
        with chatting(hermes) as chat:
            first = chat_until_whole(chat)

            (tmp_path / "down").touch()
            deck.refuse()
            for pid in running(tmp_path):
                os.kill(pid, signal.SIGKILL)
            during = [chat() for _ in range(4)]

            (tmp_path / "down").unlink()
            deck.resume()
            after = chat_until_whole(chat)
    for sent in (first, after):
        assert sent.count("Timonel brief") == 1 and all(fact in sent for fact in (MEMORY, STATE, CARD))
    for sent in during:
        assert all(
            f"{name} is unavailable" in sent for name in ("agentmemory", "agentcheckpoint", "nextcloud")
        )
    assert during[-1].count("skipped until it answers again") == 3 and "stale" in during[-1]
    assert PASSWORD not in "".join([first, *during, after])
