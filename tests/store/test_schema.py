import sqlite3
import subprocess
from contextlib import closing

import pytest

from testkit.forking import WARM_PYTHON
from tests.support.gates import ask
from timonel import open_gates
from timonel.gates import passing
from timonel.store import history, schema
from timonel.turns.housekeeping import prune

# The shape of an Ultratimonel 1.0.1 database.
VERSION_1 = """
PRAGMA journal_mode = WAL;
CREATE TABLE schema_version (version INTEGER PRIMARY KEY, description TEXT NOT NULL,
    applied_at TEXT NOT NULL DEFAULT (datetime('now')));
CREATE TABLE sessions (id TEXT PRIMARY KEY, sender, topic, project, created_at);
CREATE TABLE gate_state (id INTEGER PRIMARY KEY, session_id, project, gate_name, state, mandatory,
    duration_ms, message, result_data, created_at, updated_at, UNIQUE (session_id, project, gate_name));
CREATE TABLE gate_logs (id INTEGER PRIMARY KEY, session_id, gate_name, from_state, to_state, reason,
    created_at);
CREATE TABLE checkpoints (id INTEGER PRIMARY KEY, session_id, gate_name, raw_result, extracted, created_at);
CREATE TABLE missions (id INTEGER PRIMARY KEY, session_id, project, status DEFAULT 'active', gates_passed,
    gates_total, started_at, completed_at, last_gate_run, UNIQUE (session_id, project));
INSERT INTO schema_version (version, description) VALUES (1, 'first');
INSERT INTO sessions VALUES ('old', 'user', 'migración', 'shop', '2026-03-01 10:00:00');
INSERT INTO gate_state VALUES (1, 'old', 'shop', '1e', 'BLOCK', 1, 80, 'late', NULL, '2026-03-01 10:00:00',
    '2026-03-01 10:00:00');
INSERT INTO gate_logs VALUES (1, 'old', '1b', 'WARN', 'PASS', 'by hand', '2026-03-01 10:00:00');
"""


def make(path, script):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)
    return path


async def test_an_ultratimonel_database_opens_whole_after_a_backup(app, home):
    make(home.path / "timonel.db", VERSION_1)
    assert (await passing.check_gate(app.core, "1e", "old"))["state"] == "BLOCK"
    await prune(app.core)
    assert home.rows("SELECT reason FROM gate_logs") == [("by hand",)]
    assert (await passing.complete_gate(app.core, "1e", "old", ""))["state"] == "PASS"
    assert (await ask(app, "go on", "old"))["context"] == {
        "sender": "user",
        "topic": "migración",
        "project": "shop",
    }
    [backup] = home.path.glob("timonel.db.*.bak")
    with closing(sqlite3.connect(backup)) as db:
        assert db.execute("SELECT version, state FROM schema_version, gate_state").fetchall() == [
            (1, "BLOCK")
        ]


async def test_with_no_database_it_starts_from_a_copy_of_ultratimonels(app, home):
    old = make(home.path.parent / "ultratimonel.db", VERSION_1)
    before = old.read_bytes()
    [entry] = await app.core.store.read(lambda db: history.latest(db, 10))
    assert (entry.event.cause, entry.event.project) == ("by hand", "shop")
    assert old.read_bytes() == before


@pytest.mark.parametrize(
    "script",
    [VERSION_1 + "INSERT INTO schema_version VALUES (3, 'later', '');", "CREATE TABLE x (y);"],
    ids=["version 3", "other"],
)
async def test_a_later_ultratimonel_database_is_not_adopted(app, home, script):
    make(home.path.parent / "ultratimonel.db", script)
    assert (await ask(app))["degraded"] == []
    assert home.rows("SELECT id FROM sessions") == [("s1",)]


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (VERSION_1 + "INSERT INTO schema_version VALUES (2, 'later', '');", "later Ultratimonel"),
        (
            VERSION_1 + f"INSERT INTO schema_version VALUES ({schema.CURRENT + 1}, 'next', '');",
            "newer Timonel",
        ),
        ("CREATE TABLE recipes (name);", "another program"),
    ],
    ids=["version 2", "newer", "other"],
)
async def test_a_database_that_is_not_ours_is_named_and_left_untouched(app, home, script, cause):
    path = make(home.path / "timonel.db", script)
    before = path.read_bytes()
    reply = await ask(app)
    assert "store" in reply["degraded"] and cause in reply["notices"][0]
    assert path.read_bytes() == before


async def test_a_new_home_is_private(user_home):
    async with open_gates(user_home / "new home") as gates:
        await gates.assert_gates("hello", "s1")
    for name in (".", "timonel.db", "audit.jsonl"):
        assert (user_home / "new home" / name).stat().st_mode & 0o077 == 0


WRITER = """
import asyncio, os, sys
from timonel import open_gates

async def main():
    async with open_gates() as gates:
        sys.stdin.readline()
        for number in range(50):
            reply = await gates.assert_gates("fix the shop login", f"{os.getpid()}-{number}")
            assert "store" not in reply["degraded"], reply

asyncio.run(main())
"""


def test_eight_processes_share_a_new_database(home):
    writers = [
        subprocess.Popen([WARM_PYTHON, "-c", WRITER], env=home.env, stdin=subprocess.PIPE) for _ in range(8)
    ]
    for writer in writers:
        writer.stdin.close()
    assert [writer.wait(120) for writer in writers] == [0] * 8
    assert home.rows("SELECT count(DISTINCT run_id), count(*) FROM gate_logs") == [(400, 1200)]
    assert len(home.log("preflight_ran")) == 400
    assert home.rows("PRAGMA journal_mode") == [("wal",)]
