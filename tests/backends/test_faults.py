"""Each fault gives the configured state with its cause, and shows no credential."""

import logging
import sys

import pytest

from testkit.loopback import LOGIN, PASSWORD
from tests.support.backends import gate_of, healthy_turn, turn

HTTP_FAULTS = [
    pytest.param(
        "refused",
        "connection refused",
        marks=pytest.mark.skipif(sys.platform == "darwin", reason="macOS ignores a port that is only bound"),
    ),
    ("hung", "no answer within 700 ms"),
    ("cut", "the connection to 127.0.0.1"),
    ("garbage", "its reply is not"),
    ("html", "HTML page"),
    ("huge", "over 8 MB"),
    (401, "bad login"),
    (403, "forbidden"),
    (429, "too many requests"),
    (503, "maintenance"),
]
CHILD_FAULTS = [
    ("hung", "no answer within 700 ms"),
    ("killed", "killed by signal 9"),
    ("crash", "exited with status 3: ValueError: bad token [secret]"),
    ("garbage", "not valid MCP"),
    ("html", "its reply is not"),
    ("huge", "over 8 MB"),
]


@pytest.fixture
def suffer(home, app, configure, caplog, capfd):
    """Warm a gate up, break its back end, and check the next turn."""
    caplog.set_level(logging.DEBUG)

    async def suffer(name, settings, break_it, cause, on_failure):
        deadline = 700 if "700" in cause or "valid MCP" in cause else 20_000
        configure({name: settings | {"timeout_ms": deadline, "on_failure": on_failure}})
        await healthy_turn(app)
        break_it()
        reply = await turn(app)
        gate = gate_of(reply, name)
        assert cause in gate["message"]
        assert (gate["state"], reply["degraded"]) == (on_failure.upper(), [name])
        stored = b"".join(path.read_bytes() for path in home.path.glob("timonel.db*")).decode("latin-1")
        shown = f"{reply}{home.log()}{caplog.text}{capfd.readouterr()}{stored}"
        assert PASSWORD not in shown and LOGIN not in shown

    return suffer


def breaking(server, fault):
    return server.refuse if fault == "refused" else lambda: setattr(server, "fault", fault)


@pytest.mark.parametrize(("fault", "cause"), HTTP_FAULTS)
async def test_deck_over_rest(suffer, deck, fault, cause):
    deck.card(deck.stack(deck.board("Shop"), "To do"), "Ship it")
    await suffer("1e", deck.settings, breaking(deck, fault), cause, "skip")


@pytest.mark.parametrize(("fault", "cause"), HTTP_FAULTS)
async def test_mcp_over_http(suffer, web, fault, cause):
    login = {"Authorization": "Bearer ${DECK_PASSWORD}"}
    settings = {"backend": "agentcheckpoint", "url": f"{web.url}/mcp", "headers": login}
    await suffer("1b", settings, breaking(web, fault), cause, "warn")


@pytest.mark.parametrize(("fault", "cause"), CHILD_FAULTS)
@pytest.mark.parametrize(("name", "backend"), [("1a", "agentmemory"), ("1b", "agentcheckpoint")])
async def test_mcp_on_stdio(suffer, child, name, backend, fault, cause):
    settings = {"backend": backend, "command": child.command, "env": {"STAND_IN_TOKEN": PASSWORD}}
    await suffer(name, settings, lambda: child.behave(fault), cause, "block")


async def test_a_missing_command_is_named(app, configure):
    configure({"1b": {"backend": "agentcheckpoint", "command": ["no-such-server"], "timeout_ms": 20_000}})
    assert "command not found: no-such-server" in gate_of(await turn(app), "1b")["message"]


async def test_an_unset_variable_is_named_and_nothing_is_sent(home, app, configure, deck):
    configure({"1e": deck.settings})
    home.env["DECK_PASSWORD"] = "${DECK_PASSWORD}"  # as Hermes passes it
    assert "DECK_PASSWORD is not set" in gate_of(await turn(app), "1e")["message"]
    assert not deck.requests


async def test_a_line_break_cannot_add_a_header(home, app, configure, web):
    configure({"1b": {"backend": "agentcheckpoint", "url": web.url, "headers": {"X-Id": "${ID}"}}})
    home.env["ID"] = "a\r\nX-Admin: yes"
    assert "header X-Id holds a line break" in gate_of(await turn(app), "1b")["message"]
    assert not web.requests


async def test_the_vault_still_answers_when_agentmemory_hangs(home, app, configure, child):
    home.note("vat", "Invoices need the buyer's country.", title="Invoices and VAT")
    configure({"1a": {"backend": "agentmemory", "command": child.command, "timeout_ms": 700}})
    await healthy_turn(app)
    child.behave("hung")
    reply = await turn(app)
    assert reply["degraded"] == ["1a"]
    assert [it["id"] for it in reply["context_envelope"]["memory_snippets"]] == ["vat"]
