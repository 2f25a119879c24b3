"""The agent goes on, the cause is named, and no file of the user's is overwritten."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.support.gates import OVERDUE, ask, hook, states, turn
from tests.support.homes import write
from tests.support.tools import require
from timonel.hosts.events import Moment
from timonel.store import schema

PIP = {"tool": "Bash", "args": {"command": "pip install httpx"}}


@pytest.fixture
def stocked(home):
    home.note("login", "Rotate the id.", title="Login must rotate sessions")
    home.note("uv", title="Use uv", rule={"command": "^pip install", "fix": "Run uv add."})
    home.board(OVERDUE.replace("2027", "2020"))
    return home


async def test_a_locked_database_degrades_the_reply_until_it_is_free(app, stocked, monkeypatch):
    monkeypatch.setattr(schema, "BUSY_MS", 100)
    await ask(app)
    with closing(sqlite3.connect(stocked.path / "timonel.db", isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        reply = await ask(app)
        assert (reply["status"], reply["degraded"]) == ("WARN", ["store"])
        assert "locked" in reply["notices"][0]
        assert reply["context_envelope"]["memory_snippets"]
    assert len(stocked.log("preflight_ran")) == 2
    assert (await ask(app))["status"] == "BLOCK"


async def test_a_damaged_database_is_left_alone_and_rules_still_block(app, stocked):
    damaged = write(stocked.path / "timonel.db", "not a database " * 500)
    first, second = await turn(app), await turn(app)
    assert (first.block, "Rotate the id" in first.context, "Move it aside" in first.notice) == (
        "",
        True,
        True,
    )
    assert second.notice == ""
    assert "Run uv add" in (await hook(app, Moment.BEFORE_TOOL, folder=stocked.shop, **PIP)).block
    assert damaged.read_text() == "not a database " * 500
    damaged.rename(stocked.path / "aside")
    assert (await ask(app))["degraded"] == []


async def test_a_running_server_follows_a_database_that_is_moved_aside(app, stocked):
    await ask(app, session="old")
    (stocked.path / "timonel.db").rename(stocked.path / "aside")
    assert (await ask(app, session="new"))["degraded"] == []
    assert (await ask(app, "go on", "new"))["context"]["project"] == "shop"
    assert stocked.rows("SELECT id FROM sessions") == [("new",)]


async def test_damage_in_the_middle_of_the_database_is_named(stocked):
    async with stocked.open() as app:
        await ask(app)
    with open(stocked.path / "timonel.db", "r+b") as file:
        file.seek(4096)
        file.write(b"\xff" * 60_000)
    async with stocked.open() as app:
        reply = await ask(app)
    assert (states(reply)["1a"], "damaged" in reply["notices"][0]) == ("PASS", True)


async def test_a_deleted_or_damaged_index_is_rebuilt(stocked):
    for spoil in (
        shutil.rmtree,
        lambda cache: [file.write_text("x") for file in cache.rglob("*") if file.is_file()],
    ):
        async with stocked.open() as app:
            await ask(app)
        spoil(stocked.path / "cache")
        async with stocked.open() as app:
            reply = await ask(app)
        assert (reply["degraded"], reply["context_envelope"]["memory_snippets"][0]["id"]) == ([], "login")


# Runs in a mount namespace of its own, where the home is a small real file system.
ON_A_BAD_DISK = """
import asyncio, json, os, shutil, subprocess, sys
from pathlib import Path
from timonel.app import open_app
from timonel.util.errors import TimonelError
from timonel.learning.review import Person
from timonel.gates.context import Request

source, home, fault = Path(sys.argv[1]), Path(os.environ["TIMONEL_HOME"]), sys.argv[2]
subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", home], check=True)
shutil.copytree(source, home, dirs_exist_ok=True)
if fault == "full":
    subprocess.run(["dd", "if=/dev/zero", f"of={home}/filler"], capture_output=True)
else:
    subprocess.run(["mount", "-o", "remount,ro", home], check=True)

async def main():
    async with open_app(one_shot=True) as app:
        result = {"reply": await app.preflight.assert_gates(Request("fix the shop login", "s1"))}
        try:
            await app.review.retire("login", Person("cli"))
        except TimonelError as error:
            result["error"] = str(error)
        result["note"] = (home / "vault" / "login.md").read_text()
        if fault == "full":
            (home / "filler").unlink()
            result["later"] = await app.preflight.assert_gates(Request("fix the shop login", "s1"))
            result["log"] = [json.loads(line) for line in (home / "audit.jsonl").open()]
    print(json.dumps(result))

asyncio.run(main())
"""


def on_a_bad_disk(home, fault):
    unshare = [require("unshare"), "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    if subprocess.run([*unshare, "true"], capture_output=True).returncode:
        pytest.skip("this system allows no mount namespace")
    home.run("preflight", "hello")
    (disk := home.user_home / "disk").mkdir()
    command = [*unshare, sys.executable, "-c", ON_A_BAD_DISK, home.path, fault]
    done = subprocess.run(command, env=home.env | {"TIMONEL_HOME": str(disk)}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize(
    ("fault", "cause", "error"), [("full", "full", "No space"), ("read-only", "writable", "Read-only")]
)
def test_a_full_disk_or_a_read_only_home(stocked, fault, cause, error):
    result = on_a_bad_disk(stocked, fault)
    reply = result["reply"]
    assert (reply["status"], "store" in reply["degraded"]) == ("WARN", True)
    assert cause in reply["notices"][0]
    assert reply["context_envelope"]["memory_snippets"][0]["id"] == "login"
    assert error in result["error"]
    assert result["note"] == (stocked.vault / "login.md").read_text()
    if fault == "full":
        assert (result["later"]["status"], result["later"]["degraded"]) == ("BLOCK", [])
        assert result["log"][-1]["to"] == "BLOCK"
