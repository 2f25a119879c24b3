import pytest

from tests.support.backends import turn
from timonel.backends.health import check_backends


async def doctor(home):
    async with home.open(one_shot=True) as app:
        return {check.name: check for check in await check_backends(app.backends, app.core)}


async def test_working_back_ends_pass(home, configure, deck, child):
    configure({"1a": {"backend": "agentmemory", "command": child.command}, "1e": deck.settings})
    checks = await doctor(home)
    assert {name: check.ok for name, check in checks.items()} == {
        "Gate 1a (agentmemory)": True,
        "Gate 1e (nextcloud)": True,
    }
    assert deck.requests


@pytest.mark.parametrize(
    ("fault", "cause"), [(401, "bad login"), (503, "maintenance"), (None, 'unknown board "Tills"')]
)
async def test_each_cause_is_named_with_a_remedy(home, configure, deck, fault, cause):
    missing = {"backend": "agentcheckpoint", "command": ["no-such-server"]}
    configure({"1b": missing, "1e": deck.settings}, 'board = "Tills"')
    deck.fault = fault
    checkpoint, board = (await doctor(home)).values()
    assert "command not found: no-such-server" in checkpoint.detail and cause in board.detail
    assert checkpoint.remedy and board.remedy and not (checkpoint.ok or board.ok)
    assert len(deck.requests) == 1


async def test_a_missing_board_file_is_found_too(home, configure):
    configure({}, 'board = "Tills"')
    assert "Tills.md" in (await doctor(home))["Gate 1e (markdown)"].detail


async def test_it_lets_a_running_server_try_a_refused_login_again(home, app, configure, deck):
    configure({"1e": deck.settings})
    deck.fault = 401
    await turn(app)
    deck.fault = None
    assert (await turn(app))["degraded"] == ["1e"]
    assert (await doctor(home))["Gate 1e (nextcloud)"].ok
    assert not (await turn(app))["degraded"]
