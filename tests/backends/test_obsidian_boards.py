from datetime import date, datetime

import pytest

from tests.support.gates import OVERDUE, ask, gate, parse_board
from tests.support.homes import write

FRONT = "---\n\nkanban-plugin: board\n{}\n---\n\n"
SETTINGS = '\n\n%% kanban:settings\n```\n{{"kanban-plugin":"board",{}}}\n```\n%%'


def titles(text):
    return [card.title for card in parse_board(text)[0]]


@pytest.mark.parametrize(
    ("complete", "archive"),
    [("Fertiggestellt", "Archiv"), ("Выполнено", "Архив"), ("완료됨", "보관됨"), ("Valmis", "Arkisto")],
)
def test_kanbans_markers_in_any_language(complete, archive):
    lanes = (
        f"## A\n\n- [ ] Open\n\n## B\n\n**{complete}**\n- [ ] Dragged\n\n***\n\n## {archive}\n\n- [ ] Old\n"
    )
    assert titles(FRONT.format("") + lanes) == ["Open"]


def test_a_rule_in_a_plain_page_archives_nothing():
    assert titles("- [ ] One\n\n***\n\n## Later\n\n**Soon**\n- [ ] Two\n\n## Archiv\n- [ ] Old") == [
        "One",
        "Two",
    ]


@pytest.mark.parametrize(
    ("form", "typed"),
    [
        ("DD/MM/YYYY", "@{01/02/2027}"),
        ("MM/DD/YYYY", "@[[02/01/2027]]"),
        ("DD.MM.YY", "@{01.02.27}"),
        ("ddd, MMM Do YYYY", "@{Mon, Feb 1st 2027}"),
        ("D [de] MMMM [de] YYYY", "@[1 de febrero de 2027](Diario/1%20de%20febrero.md)"),
        ("DD/MM/YYYY", "@{2027-02-01}"),
        ("YYYY-MM-DD", "@[2027-02-01](Diario/2027-02-01.md)"),
        ("YYYY-MM-DD", "@[[Diario/2027-02-01|2027-02-01]]"),
    ],
)
def test_the_boards_date_format(form, typed):
    lane = f"## A\n\n- [ ] Pay {typed} now"
    for text in (
        FRONT.format(f"date-format: {form}") + lane,
        lane + SETTINGS.format(f'"date-format":"{form}"'),
    ):
        [card], problems = parse_board(text)
        assert (card.title, card.due, problems) == ("Pay now", date(2027, 2, 1), [])


def test_other_triggers_and_a_link_that_is_no_date():
    text = "- [ ] Ask @[[Room 2]] !{2027-02-01} !!{09:30}" + SETTINGS.format(
        '"date-trigger":"!","time-trigger":"!!"'
    )
    [card], _ = parse_board(text)
    assert (card.title, card.due) == ("Ask @[[Room 2]]", datetime(2027, 2, 1, 9, 30))
    assert parse_board("- [ ] Ask @[[Room 2]]")[1] == []


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("plugins/obsidian-kanban/data.json", '{"date-format": "DD/MM/YYYY"}'),
        ("daily-notes.json", '{"format": "DD/MM/YYYY"}'),
    ],
)
async def test_the_vaults_date_format(app, home, name, text):
    home.board("- [ ] Pay @{02/01/2027}")
    assert "ambiguous" in gate(await ask(app), "1e")["message"]
    write(home.vault / ".obsidian" / name, text)
    assert "(due 2027-01-02)" in gate(await ask(app), "1e")["message"]


@pytest.mark.parametrize(
    "board",
    [
        "Proyectos/Tienda/Tablero.md",
        "proyectos/tienda/tablero",
        "[[Tablero]]",
        "Proyectos/",
        "{vault}/Proyectos",
        ".",
    ],
)
async def test_a_board_is_any_file_or_folder(app, home, board):
    write(home.vault / "Proyectos" / "Tienda" / "Tablero.md", OVERDUE)
    home.settings(shop=f"board = '{board.format(vault=home.vault)}'")
    assert gate(await ask(app), "1e")["state"] == "BLOCK"


async def test_a_name_that_two_pages_have_is_not_guessed(app, home):
    for folder in "ab":
        write(home.vault / folder / "Tablero.md", OVERDUE)
    home.settings(shop="board = 'Tablero'")
    assert "a/Tablero.md, b/Tablero.md" in gate(await ask(app), "1e")["message"]


async def test_a_folder_gives_its_dated_tasks(app, home):
    folder = home.user_home / "Notas"
    page = write(folder / "Diario" / "lunes.md", f"- [ ] Milk\n{OVERDUE}- [x] Done 📅 2020-01-01\n")
    for name in (".trash/old.md", "Templates/day.md", "a.sync-conflict-20270101-101010-X.md", "list.txt"):
        write(folder / name, OVERDUE)
    (folder / "latin.md").write_bytes("año".encode("latin-1"))
    home.settings(shop="board = '~/Notas'")
    reply = await ask(app)
    cards = [(card["stack"], card["title"]) for card in reply["context_envelope"]["deck_cards"]]
    assert cards == [("Diario/lunes", "Renew the certificate")]
    assert "latin.md is not UTF-8" in gate(reply, "1e")["message"]
    page.write_text("- [ ] Later 📅 2028-01-01\n", encoding="utf-8")
    (folder / "latin.md").unlink()
    assert gate(await ask(app), "1e")["state"] == "PASS"


def test_accents_as_a_mac_may_save_them():
    [card], _ = parse_board("- [ ] Cerrar #an\u0303o")
    assert (card.title, card.labels) == ("Cerrar", ("año",))
