import pytest

from tests.support.backends import gate_of, turn
from tests.support.homes import write
from tests.support.kanban import Kanban
from timonel.gates.passing import complete_gate


@pytest.fixture(autouse=True)
def on_kanban(configure):
    configure({"1e": {"backend": "hermes-kanban", "timeout_ms": 20_000}})


@pytest.mark.real
async def test_blocked_tasks_warn_and_the_board_is_only_read(home, app):
    kanban = Kanban(home.env)
    kanban.add("default", {"Sow": None, "Paint the fence": "block"})
    database = home.path.parent / "kanban.db"
    before = database.read_bytes()
    reply = await turn(app)
    assert (
        reply["status"] == "WARN" and '1 blocked task: "Paint the fence"' in gate_of(reply, "1e")["message"]
    )
    assert [card["stack"] for card in reply["context_envelope"]["deck_cards"]] == ["blocked", "ready"]
    assert database.read_bytes() == before
    await complete_gate(app.core, "1e", "s", "known")
    assert (await turn(app))["status"] == "PASS"

    home.env["HERMES_HOME"] = str(home.path.parent / "profiles" / "coder")
    home.env["TIMONEL_HOME"] = str(home.path)
    async with home.open() as in_profile:
        assert (await turn(in_profile, session="other"))["status"] == "WARN"


async def test_no_kanban_is_no_board_and_none_is_made(home, app):
    reply = await turn(app)
    assert (gate_of(reply, "1e")["state"], reply["degraded"]) == ("SKIP", [])
    assert not (home.path.parent / "kanban.db").exists()


async def test_the_file_that_the_variable_names_must_be_a_kanban(home, app):
    home.env["HERMES_KANBAN_DB"] = str(write(home.user_home / "odd #1?.db", "no database"))
    reply = await turn(app)
    assert reply["degraded"] == ["1e"] and "not a database" in gate_of(reply, "1e")["message"]
