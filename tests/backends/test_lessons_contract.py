"""Gate 1a on every adapter, and what AgentMemory adds."""

import pytest

from testkit.loopback import FullMemoryServer, Loopback
from tests.support.backends import (
    agentmemory,
    call_directly,
    gate_of,
    healthy_turn,
    is_running,
    turn,
    turn_until,
)
from tests.support.homes import write

PATIENT = {"timeout_ms": 60_000}


@pytest.fixture
def alone(tmp_path):
    with Loopback() as nothing:
        yield agentmemory(tmp_path, nothing) | PATIENT


@pytest.fixture
def full_server(tmp_path, configure):
    with FullMemoryServer() as server:
        configure({"1a": agentmemory(tmp_path, server) | PATIENT})
        yield server


@pytest.fixture(params=["vault", pytest.param("agentmemory", marks=pytest.mark.real)])
def adapter(request, configure):
    configure({"1a": request.getfixturevalue("alone")} if request.param == "agentmemory" else {})


def snippets(reply):
    return reply["context_envelope"]["memory_snippets"]


@pytest.mark.parametrize("message", ["fix the shop invoices", "ok", "   ", '"NOT (x'])
async def test_a_search_without_hits_passes(adapter, app, message):
    reply = await turn(app, message)
    assert (gate_of(reply, "1a")["state"], reply["degraded"], snippets(reply)) == ("PASS", [], [])


async def test_the_vaults_lessons_arrive_and_a_broken_note_is_named(adapter, home, app):
    home.note("vat", "Invoices need the buyer's country.", title="Invoices and VAT")
    write(home.vault / "torn.md", "---\ntype: lesson-error\ntitle: [\n---\n")
    reply = await turn(app)
    [lesson] = snippets(reply)
    assert lesson["id"] == "vat" and "unverified" not in lesson
    assert gate_of(reply, "1a")["state"] == "WARN" and "torn.md" in gate_of(reply, "1a")["message"]


@pytest.mark.real
async def test_alone_a_sentence_finds_memories_by_its_key_words(home, configure, alone, tmp_path):
    best = "A refund needs a new invoice, made with api_key=abc123def456."
    for content in ("Invoices are numbered by year.", best, "Basil likes the sun."):
        call_directly(alone, "memory_save", content=content)
    home.note("vat", "Invoices for refunds need the buyer's country.", title="Invoices, refunds and VAT")
    configure({"1a": alone})
    async with home.open() as app:
        note, first, second = snippets(await turn(app, "Could you look at why refunds get two invoices?"))
        call_directly(alone, "memory_save", content="Saved by another process meanwhile.")
    assert (note["id"], second["text"]) == ("vat", "Invoices are numbered by year.")
    assert first["text"].startswith("A refund needs") and "abc123def456" not in str(first)
    assert (first["source"], first["kind"], first["unverified"]) == ("agentmemory", "reminder", True)
    assert call_directly(alone, "memory_smart_search", query="meanwhile")["results"]


@pytest.mark.real
async def test_alone_a_memory_saved_by_another_process_is_in_the_next_turn(app, configure, alone):
    configure({"1a": alone})
    for saved in range(1, 3):
        await turn(app)
        call_directly(alone, "memory_save", content=f"Invoices, part {saved}.")
        assert len(snippets(await turn(app))) == saved


async def test_the_old_child_serves_while_its_successor_starts(home, app, configure, child):
    configure({"1a": {"backend": "agentmemory", "command": child.command, "timeout_ms": 1500}})
    await healthy_turn(app)
    (child.folder / "held").touch()
    write(home.user_home / ".agentmemory" / "standalone.json", "{}")
    assert snippets(await turn(app))
    (child.folder / "held").unlink()
    await turn_until(app, lambda reply: snippets(reply) and not is_running(child.pids[0]))
    assert len(child.pids) == 2


@pytest.mark.real
async def test_a_full_server_gives_whole_memories_and_lessons(full_server, app):
    for _ in range(2):
        assert [it["text"] for it in snippets(await turn(app))] == [full_server.memory, full_server.lesson]


@pytest.mark.real
async def test_the_empty_success_of_a_lost_full_server_is_a_failure(full_server, app):
    await turn(app)
    full_server.fault = 401
    reply = await turn(app)
    assert reply["degraded"] == ["1a"] and "full server is down" in gate_of(reply, "1a")["message"]
