"""Gate 1e on every adapter.

nextcloud-mcp-server takes seconds to start, so one copy serves these tests over HTTP.
"""

import socket
import subprocess
import time

import pytest

from testkit.deck_server import DeckServer
from tests.support.backends import gate_of, healthy_turn, nextcloud_mcp, turn, turn_until
from tests.support.kanban import Kanban
from tests.support.tools import bare_env

PATIENT = {"timeout_ms": 60_000}
PAST, FUTURE = "2026-03-01T10:00:00+00:00", "2027-06-01T10:00:00+00:00"
real = pytest.mark.real


@pytest.fixture(scope="module")
def served_deck(tmp_path_factory):
    with DeckServer() as deck:
        with socket.create_server(("127.0.0.1", 0)) as spare:
            port = spare.getsockname()[1]
        env = bare_env(tmp_path_factory.mktemp("nextcloud-mcp"), **deck.mcp_env)
        command = nextcloud_mcp("--host", "127.0.0.1", "--port", str(port))
        log = tmp_path_factory.mktemp("log") / "server.log"
        with (
            log.open("w") as output,
            subprocess.Popen(command, env=env, cwd=env["HOME"], stdout=output, stderr=output) as server,
        ):
            try:
                give_up = time.monotonic() + 120
                while "Uvicorn running" not in log.read_text():
                    assert server.poll() is None and time.monotonic() < give_up, log.read_text()
                    time.sleep(0.1)
                yield deck, {"backend": "nextcloud-mcp", "url": f"http://127.0.0.1:{port}/mcp"}
            finally:
                server.kill()


@pytest.fixture
def boards(request, home, configure):
    """Makes the board `title` from cards of (title, due date, done), and points the gate at the back end."""
    settings = {"backend": request.param}
    if request.param == "nextcloud":
        deck = request.getfixturevalue("deck")
        settings = deck.settings
    elif request.param == "nextcloud-mcp":
        deck, settings = request.getfixturevalue("served_deck")
        deck.boards.clear()

    def in_markdown(title, cards):
        items = [
            f"- [{'x' if done else ' '}] {name} {f'due:{due}' if due else ''}" for name, due, done in cards
        ]
        home.board("\n".join(["## To do", *items]), title)

    def in_deck(title, cards):
        stack = deck.stack(deck.board(title), "To do")
        for name, due, done in cards:
            deck.card(stack, name, duedate=due, done=PAST if done else None)

    def in_kanban(title, cards):
        kanban = Kanban(home.env)
        kanban.run(["boards", "create", title.lower()])
        kanban.add(title.lower(), {name: "complete" if done else None for name, _, done in cards})

    def make(title, cards, shop="", **more):
        {"markdown": in_markdown, "hermes-kanban": in_kanban}.get(request.param, in_deck)(title, cards)
        configure({"1e": settings | PATIENT | more}, shop)

    return make


DATED = ["markdown", "nextcloud", pytest.param("nextcloud-mcp", marks=real)]
every_adapter = pytest.mark.parametrize(
    "boards", [*DATED, pytest.param("hermes-kanban", marks=real)], indirect=True
)
adapters_with_due_dates = pytest.mark.parametrize("boards", DATED, indirect=True)


@every_adapter
async def test_open_cards_pass_and_finished_ones_are_left_out(boards, app):
    boards("Shop", [("Diseñar the till", FUTURE, False), ("Old news", PAST, True)])
    reply = await turn(app)
    [card] = reply["context_envelope"]["deck_cards"]
    assert (reply["status"], reply["degraded"], card["title"]) == ("PASS", [], "Diseñar the till")
    assert card.keys() >= {"id", "title", "stack", "duedate", "labels"}
    for other in (await turn(app, project="blog"), await turn(app, "hello", "other")):
        assert (gate_of(other, "1e")["state"], other["degraded"]) == ("SKIP", [])


@every_adapter
async def test_a_configured_board_without_open_cards_warns(boards, app):
    boards("Tills", [], 'board = "Tills"')
    gate = gate_of(await turn(app), "1e")
    assert gate["state"] == "WARN" and "no open cards" in gate["message"]


@every_adapter
async def test_a_configured_board_that_is_missing_is_a_failure(boards, app):
    boards("Shop", [], 'board = "Tills"')
    reply = await turn(app)
    assert reply["degraded"] == ["1e"] and "Tills" in gate_of(reply, "1e")["message"]


@adapters_with_due_dates
@pytest.mark.parametrize("overdue", ["block", "warn"])
async def test_an_overdue_card_comes_first_and_gives_the_configured_state(boards, app, overdue):
    boards("Shop", [("Some day", None, False), ("Pay the VAT", PAST, False)], overdue=overdue)
    reply = await turn(app)
    assert reply["status"] == overdue.upper() and "Pay the VAT" in gate_of(reply, "1e")["message"]
    assert reply["context_envelope"]["deck_cards"][0]["overdue"]


@real
async def test_an_error_that_nextcloud_mcp_does_not_explain_is_retried_sparingly(
    served_deck, app, clock, configure, monkeypatch
):
    deck, settings = served_deck
    configure({"1e": settings | PATIENT})
    deck.requests.clear()
    monkeypatch.setattr(deck, "fault", 401)
    for _ in range(60):
        assert (await turn(app))["degraded"] == ["1e"]
        clock.advance(seconds=30)
    assert 3 <= len(deck.requests) < 10


@real
async def test_nextcloud_mcp_on_stdio_has_its_failures_explained(home, app, clock, configure, deck):
    deck.card(
        deck.stack(deck.board("Shop"), "To do"),
        "Ship it",
        labels=[{"id": 1, "title": "Urgent", "color": "f00"}],
    )
    command = nextcloud_mcp("--transport", "stdio")
    configure({"1e": {"backend": "nextcloud-mcp", "command": command, "env": deck.mcp_env}})
    await app.backends.start_all()
    [card] = (await healthy_turn(app))["context_envelope"]["deck_cards"]
    assert (card["title"], card["labels"]) == ("Ship it", ["Urgent"])
    deck.retry_after = "60"
    for deck.fault, cause in ((503, "maintenance"), (429, "too many requests"), (401, "bad login")):
        clock.advance(seconds=61)
        await turn_until(app, lambda reply, cause=cause: cause in gate_of(reply, "1e")["message"])
