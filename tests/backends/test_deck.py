"""What is particular to Deck: choosing the board, and its cards' quirks."""

import pytest

from testkit.deck_server import API
from tests.support.backends import gate_of, turn

PAST = "2026-03-01T10:00:00+00:00"


@pytest.fixture(autouse=True)
def on_deck(configure, deck):
    configure({"1e": deck.settings | {"timeout_ms": 20_000}})


def with_card(deck, title, **fields):
    board = deck.board(title, **fields)
    deck.card(deck.stack(board, "To do"), f"A card of {title}")
    return board


async def message(app):
    return gate_of(await turn(app), "1e")["message"]


@pytest.mark.parametrize(
    ("titles", "expected"),
    [
        (["Shop 2026", "SHOP", "Old shop"], "Board SHOP has"),
        (["Shop", "shop"], "Board shop has"),
        (["Workshop", "🛒 Shop (web)"], "Board 🛒 Shop (web) has"),
        (["Workshop"], "shop has no board"),
        (["Shop 2026", "Shop 2027"], 'ambiguous: "Shop 2026" with id 1, "Shop 2027" with id 5'),
        (["Shop", "Shop"], 'ambiguous: "Shop" with id 1, "Shop" with id 5'),
    ],
)
async def test_the_board_is_chosen_by_title(app, deck, titles, expected):
    for title in titles:
        with_card(deck, title)
    assert expected in await message(app)


async def test_a_board_may_be_named_by_id_and_the_site_by_a_browsers_address(app, deck, configure):
    with_card(deck, "Shop")
    board = with_card(deck, "Tills")
    address = f"{deck.url}/index.php/apps/deck/#/board/5"
    configure({"1e": deck.settings | {"url": address, "timeout_ms": 20_000}}, f"board = {board['id']}")
    assert "Board Tills has" in await message(app)


async def test_a_warm_turn_makes_one_request_and_sees_new_cards(app, deck):
    board = with_card(deck, "Shop")
    await turn(app)
    deck.requests.clear()
    deck.card(deck.stack(board, "Doing"), "New")
    assert "2 open cards" in await message(app)
    assert deck.requests == [f"GET {API}/boards/{board['id']}/stacks"]


async def test_a_deleted_board_gives_way_at_once_and_an_archived_one_soon(app, clock, deck):
    first = with_card(deck, "Shop")
    await turn(app)
    first["deletedAt"] = 1_790_000_000
    second = with_card(deck, "The shop")
    assert "Board The shop has" in await message(app)
    second["archived"] = True
    clock.advance(minutes=11)
    assert "no board" in await message(app)


async def test_only_open_cards_count_and_they_come_in_the_boards_order(app, deck):
    board = deck.board("Shop")
    last, first = deck.stack(board, "Done", order=9), deck.stack(board, "To do", order=1)
    deck.card(last, "Merely in a stack named Done")
    deck.card(first, "Second", order=2, labels=[{"id": 1, "title": "Urgent"}], owner={"uid": "ana"})
    deck.card(first, "First", order=1)
    for finished in ({"done": PAST}, {"archived": True}, {"deletedAt": 5}):
        deck.card(first, "Finished", duedate=PAST, **finished)
    for finished in ({"isDoneColumn": True}, {"deletedAt": 5}):
        deck.card(deck.stack(board, "Shipped", **finished), "Finished", duedate=PAST)
    reply = await turn(app)
    cards = [(card["title"], card["labels"]) for card in reply["context_envelope"]["deck_cards"]]
    assert cards == [("First", []), ("Second", ["Urgent"]), ("Merely in a stack named Done", [])]
    assert reply["status"] == "PASS"


@pytest.mark.parametrize(
    ("due", "state"),
    [("2027-01-15T14:59:00+00:00", "BLOCK"), ("2027-01-15T15:01:00+00:00", "PASS"), ("soon", "WARN")],
)
async def test_overdue_is_worked_out_from_the_date(app, deck, due, state):
    deck.card(deck.stack(deck.board("Shop"), "To do"), "Pay", duedate=due)
    assert gate_of(await turn(app), "1e")["state"] == state
