"""Gate 1b and the checkpoint tools on every adapter."""

import asyncio
import sqlite3
from contextlib import closing

import pytest

from tests.support.backends import agentcheckpoint, call_directly, gate_of, turn
from timonel.util.errors import BackendError

PATIENT = {"timeout_ms": 60_000}


@pytest.fixture(params=["builtin", pytest.param("agentcheckpoint", marks=pytest.mark.real)])
def sql(request, home, configure, tmp_path):
    """Runs a statement on the table behind the adapter."""
    path, table, column = home.path / "timonel.db", "project_checkpoints", "state"
    if request.param == "agentcheckpoint":
        configure({"1b": agentcheckpoint(tmp_path) | PATIENT})
        path, table, column = tmp_path / "checkpoints.db", "checkpoints", "value"

    def run(statement):
        with closing(sqlite3.connect(path)) as db, db:
            return db.execute(statement.format(table=table, column=column)).fetchall()

    return run


async def test_reading_never_writes(sql, app):
    assert gate_of(await turn(app, "hello", "other"), "1b")["state"] == "SKIP"
    gate = gate_of(await turn(app), "1b")
    assert gate["state"] == "PASS" and "new project" in gate["message"]
    assert await app.checkpoints.get("shop") == {"status": "not_found", "state": None, "version": 0}
    assert sql("SELECT * FROM {table}") == []


async def test_any_json_value_comes_back(sql, app):
    await turn(app)
    for version, state in enumerate(
        [{"fase": "diseño"}, [1, 2.5], "plain words", None, 0, '{"a": 1}'], start=1
    ):
        expected = {"status": "ok", "state": state, "version": version}
        assert await app.checkpoints.set("tienda", state, None) == expected
        assert await app.checkpoints.get("shop") == expected
        assert (await turn(app))["context_envelope"]["checkpoint_state"] == state


async def test_versions_guard_against_lost_updates(sql, app):
    await turn(app)
    assert (await app.checkpoints.set("shop", "a", 4))["status"] == "not_found"
    assert (await app.checkpoints.set("shop", "a", 0))["status"] == "ok"
    assert await app.checkpoints.set("shop", "b", 0) == {"status": "conflict", "state": "a", "version": 1}
    racing = await asyncio.gather(*(app.checkpoints.set("shop", number, 1) for number in range(5)))
    assert sorted(reply["status"] for reply in racing) == ["conflict"] * 4 + ["ok"]


async def test_an_unreadable_value_warns_and_can_be_replaced(sql, app):
    await turn(app)
    await app.checkpoints.set("shop", 1, None)
    sql("UPDATE {table} SET {column} = 'no JSON'")
    reply = await turn(app)
    assert (gate_of(reply, "1b")["state"], reply["degraded"]) == ("WARN", [])
    assert (await app.checkpoints.set("shop", 2, None))["status"] == "ok"


@pytest.mark.real
async def test_a_state_saved_by_agentcheckpoints_own_users_is_found(app, configure, tmp_path):
    settings = agentcheckpoint(tmp_path)
    call_directly(settings, "set_state", key="shop", value='{"next": "tills"}')
    configure({"1b": settings | PATIENT})
    assert (await turn(app))["context_envelope"]["checkpoint_state"] == {"next": "tills"}


@pytest.mark.real
async def test_a_database_that_cannot_open_is_no_new_project(app, configure, tmp_path):
    configure({"1b": agentcheckpoint(tmp_path / "missing") | PATIENT})
    reply = await turn(app)
    assert reply["degraded"] == ["1b"] and "unable to open database" in gate_of(reply, "1b")["message"]
    with pytest.raises(BackendError, match="unable to open database"):
        await app.checkpoints.set("shop", 1, None)
