import time

import pytest

from tests.support.gates import OVERDUE, ask, gate
from tests.support.homes import write
from timonel.backends.markdown_board import MarkdownBoard
from timonel.vault import spot_check


async def board_gate(app, **options):
    return gate(await ask(app, **options), "1e")


@pytest.mark.parametrize(
    ("board", "state"),
    [
        ("- [ ] Open\n- [x] Finished 📅 2026-01-01\n", "PASS"),
        ("- [x] Finished 📅 2026-01-01\n", "WARN"),
        ("", "WARN"),
        ("- [ ] Odd 📅 soon\n", "WARN"),
        ("- [ ] Odd 📅 soon\n" + OVERDUE, "BLOCK"),
        ("- [ ] This morning due:2027-01-15T11:59\n", "BLOCK"),
        ("- [ ] In a minute, locally due:2027-01-15T15:01Z\n", "PASS"),
    ],
)
async def test_the_state_follows_the_cards(app, home, board, state):
    home.board(board)
    assert (await board_gate(app))["state"] == state


async def test_a_date_lasts_to_the_end_of_the_local_day(app, home, clock):
    home.board("- [ ] Today 📅 2027-01-15\n")
    clock.advance(hours=11, minutes=59)
    assert (await board_gate(app))["state"] == "PASS"
    clock.advance(minutes=1)
    assert (await board_gate(app))["state"] == "BLOCK"


async def test_a_board_saved_on_windows(app, home):
    path = write(home.vault / "Boards" / "Shop.MD", "")
    path.write_bytes(f"\ufeff## Doing\n\n{OVERDUE}".replace("\n", "\r\n").encode())
    [card] = (await ask(app))["context_envelope"]["deck_cards"]
    assert (card["stack"], card["title"], card["overdue"]) == ("Doing", "Renew the certificate", True)
    path.write_text(OVERDUE, encoding="utf-16")
    assert "Save it as UTF-8" in (await board_gate(app))["message"]


async def test_a_found_todo_file_only_warns_unless_told_otherwise(app, home):
    assert (await board_gate(app))["state"] == "SKIP"
    write(home.shop / "TODO.md", OVERDUE)
    assert (await board_gate(app))["state"] == "WARN"
    home.settings('[gates.1e]\noverdue = "block"')
    assert (await board_gate(app))["state"] == "BLOCK"


async def test_a_configured_board_that_is_missing_is_a_failure(app, home):
    home.settings(shop='board = "Sales"')
    assert (await ask(app))["degraded"] == ["1e"]
    home.board(OVERDUE, "sales")
    assert (await board_gate(app))["state"] == "BLOCK"


async def test_a_projects_name_cannot_leave_the_boards_folder(app, home):
    home.board("")
    write(home.vault / "private.md", OVERDUE)
    assert (await board_gate(app, project="../private"))["state"] == "SKIP"


async def test_a_huge_board_is_refused(app, home):
    home.board("- [ ] Card\n" * 100_000)
    assert "larger than 1,000,000 bytes" in (await board_gate(app))["message"]


async def test_an_unchanged_board_is_judged_again_when_a_card_falls_due(app, home, clock):
    home.board("- [ ] At one due:2027-01-15T13:00\n")
    states = []
    for hours in (0, 0.5, 1, -1):
        clock.advance(hours=hours)
        states.append((await board_gate(app))["state"])
    assert states == ["PASS", "PASS", "BLOCK", "PASS"]


async def test_old_files_are_not_read_again_and_any_change_counts_at_once(app, home, clock, monkeypatch):
    monkeypatch.setattr(spot_check, "_CLOCK_TICK_NS", 20_000_000)
    judge, readings = MarkdownBoard._judge, []
    monkeypatch.setattr(MarkdownBoard, "_judge", lambda *given: readings.append(1) or judge(*given))
    kanban = home.vault / ".obsidian" / "plugins" / "obsidian-kanban" / "data.json"
    for change, state in [
        (lambda: home.note("any"), "SKIP"),
        (lambda: write(home.shop / "TODO.md", OVERDUE), "WARN"),
        (lambda: home.board("- [ ] At one due:2027-01-15T13:00\n"), "PASS"),
        (lambda: clock.advance(hours=2), "BLOCK"),
        (lambda: home.board("- [ ] Soon @{01/02/2027}\n"), "WARN"),
        (lambda: write(kanban, '{"date-format": "DD/MM/YYYY"}'), "PASS"),
        (lambda: write(kanban, '{"date-format": "MM/DD/YYYY"}'), "BLOCK"),
        (lambda: (home.vault / "boards" / "shop.md").unlink(), "WARN"),
    ]:
        change()
        assert (await board_gate(app))["state"] == state
        time.sleep(0.05)
        await board_gate(app)
        readings.clear()
        assert (await board_gate(app))["state"] == state and not readings
