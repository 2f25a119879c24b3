"""Breakers, holds and stale data."""

import asyncio
from email.utils import format_datetime

import pytest

from testkit.loopback import PASSWORD
from tests.support.backends import eventually, gate_of, healthy_turn, turn
from tests.support.homes import write
from timonel.backends import outages


@pytest.fixture(autouse=True)
def shop_board(deck, configure):
    deck.card(deck.stack(deck.board("Shop"), "To do"), "Pay the VAT", duedate="2026-03-01T10:00:00+00:00")
    configure({"1e": deck.settings | {"timeout_ms": 20_000}})


async def message(app):
    return gate_of(await turn(app), "1e")["message"]


async def test_three_failures_in_a_row_open_the_breaker(app, deck, monkeypatch):
    monkeypatch.setattr(outages, "MIN_PAUSE_SECONDS", 600)
    for fault in (500, 500, None, 500, 500, 500):
        deck.fault = fault
        assert "skipped" not in await message(app)
    deck.requests.clear()
    assert "HTTP 500 (skipped until it answers again)" in await message(app)
    assert not deck.requests


async def test_the_probe_closes_the_breaker_without_any_turn(app, deck):
    deck.fault = 500
    for _ in range(3):
        await turn(app)
    deck.fault = None
    await eventually(lambda: deck.requests[-1].endswith("/stacks"))
    assert (await healthy_turn(app))["status"] == "BLOCK"


async def test_one_projects_unknown_board_does_not_cut_off_another(app, deck, configure):
    deck.card(deck.stack(deck.board("Blog"), "Ideas"), "Write")
    configure({"1e": deck.settings}, 'board = "Gone"')
    for _ in range(4):
        await turn(app)
    assert gate_of(await turn(app, project="blog"), "1e")["state"] == "PASS"


async def test_a_bad_login_is_tried_once_by_all_turns_and_processes(home, app, deck):
    home.env["DECK_PASSWORD"] = "an-old-password"
    replies = await asyncio.gather(*(turn(app, session=f"s{number}") for number in range(12)))
    async with home.open(one_shot=True) as other:
        replies.append(await turn(other))
    assert all("bad login" in gate_of(reply, "1e")["message"] for reply in replies)
    assert len(deck.requests) == 1
    assert "an-old-password" not in str(home.rows("SELECT * FROM marks"))


async def test_new_credentials_are_tried_without_a_restart(home, app):
    home.env["DECK_PASSWORD"] = "an-old-password"  # as Hermes passed it at its start
    secrets = write(home.path.parent / ".env", "DECK_PASSWORD=an-old-password\n")
    assert "bad login" in await message(app)
    write(secrets, f'export DECK_PASSWORD="{PASSWORD}"  # renewed\n')
    assert "Pay the VAT" in await message(app)


async def test_a_bad_login_to_an_mcp_server_is_tried_once(home, configure, web):
    configure(
        {"1b": {"backend": "agentcheckpoint", "url": web.url, "headers": {"Authorization": "Bearer x1y2"}}}
    )
    web.fault = 401
    for _ in range(3):
        async with home.open(one_shot=True) as app:
            assert "bad login" in gate_of(await turn(app), "1b")["message"]
    assert len(web.requests) == 1


@pytest.mark.parametrize("as_date", [False, True])
@pytest.mark.parametrize("status", [429, 503])
async def test_retry_after_is_honoured_by_every_process(home, app, clock, deck, status, as_date):
    deck.fault = status
    deck.retry_after = format_datetime(clock.now.replace(minute=2)) if as_date else "120"
    await turn(app)
    deck.fault = None
    clock.advance(seconds=100)
    async with home.open(clock=clock) as other:
        assert "asked again in 20 s" in await message(other)
    assert len(deck.requests) == 1
    clock.advance(seconds=21)
    assert "Pay the VAT" in await message(app)


async def test_stale_cards_show_their_age_and_neither_block_nor_warn(app, clock, deck):
    assert (await turn(app))["status"] == "BLOCK"
    deck.fault = 500
    clock.advance(minutes=7)
    reply = await turn(app)
    [card] = reply["context_envelope"]["deck_cards"]
    assert (reply["status"], reply["degraded"]) == ("PASS", ["1e"])
    assert card["stale"] == "7 minutes" and "overdue" not in card
    assert "read 7 minutes ago" in gate_of(reply, "1e")["message"]
    assert not (await turn(app, project="blog"))["context_envelope"]["deck_cards"]
    clock.advance(days=1)
    assert not (await turn(app))["context_envelope"]["deck_cards"]
