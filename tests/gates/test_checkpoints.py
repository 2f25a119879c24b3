import asyncio
from functools import reduce

import pytest

from tests.support.gates import ask, gate
from timonel.util.errors import TimonelError


@pytest.mark.parametrize("state", [None, 0, "", "text", [1, "ñ"], {"a": {"b": False}}])
async def test_any_json_value_round_trips(app, state):
    assert (await app.checkpoints.get("shop"))["status"] == "not_found"
    await app.checkpoints.set("shop", state, 0)
    assert await app.checkpoints.get("SHOP") == {"status": "ok", "state": state, "version": 1}


async def test_of_two_racing_writers_one_gets_a_conflict(app, home):
    await app.checkpoints.set("shop", "first", None)
    async with home.open() as other:
        replies = await asyncio.gather(
            app.checkpoints.set("shop", "a", 1), other.checkpoints.set("shop", "b", 1)
        )
    assert sorted(reply["status"] for reply in replies) == ["conflict", "ok"]
    assert replies[0]["state"] == replies[1]["state"] == (await app.checkpoints.get("shop"))["state"]


@pytest.mark.parametrize(
    ("state", "cause"),
    [
        ("x" * 300_000, "256 KB"),
        (float("nan"), "JSON"),
        (reduce(lambda inner, _: [inner], range(5000), []), "nested"),
    ],
    ids=["large", "nan", "deep"],
)
async def test_a_bad_state_is_refused_and_the_old_one_kept(app, state, cause):
    await app.checkpoints.set("shop", "good", None)
    with pytest.raises(TimonelError, match=cause):
        await app.checkpoints.set("shop", state, None)
    assert (await app.checkpoints.get("shop"))["state"] == "good"


async def test_an_unreadable_checkpoint_warns_and_can_be_replaced(app, home):
    assert "new project" in gate(await ask(app), "1b")["message"]
    await app.checkpoints.set("shop", 1, None)
    home.rows("UPDATE project_checkpoints SET state = '{oops'")
    assert gate(await ask(app), "1b")["state"] == "WARN"
    await app.checkpoints.set("shop", 2, None)
    assert gate(await ask(app), "1b")["state"] == "PASS"


async def test_a_pass_of_work_is_kept_and_a_password_is_not(app):
    kept = {"tests_pass": "41/42", "first_pass": "rename the handlers", "api_pass": "9 of 12"}
    kept["note"] = 'second_pass = "handlers"'
    secret = {"db_pass": "purple horse", "smtp_pass": "swordfish", "test_pass": "hunter22"}
    await app.checkpoints.set("shop", kept | secret, None)
    assert (await app.checkpoints.get("shop"))["state"] == kept | dict.fromkeys(secret, "[secret]")
    assert "rename the handlers" in str((await ask(app, "the shop"))["context_envelope"])
