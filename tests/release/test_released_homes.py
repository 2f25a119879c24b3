"""What releases 1.0 and 1.1 stored opens whole in every later one. Never edit these homes: add another."""

import json
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.gates import ask, hook, states, turn
from timonel.hosts.events import Moment
from timonel.store import findings, history

RELEASES = [Path(__file__).with_name("homes") / release for release in ("1.0.0", "1.1.0")]


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def released(request, home):
    shutil.copytree(request.param, home.path, dirs_exist_ok=True)
    return home


def sizes(path):
    with closing(sqlite3.connect(path)) as db:
        tables = [name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        return {table: db.execute(f"SELECT count(*) FROM {table}").fetchone()[0] for table in tables}


async def test_no_row_is_lost(released, app):
    before = sizes(released.path / "timonel.db")
    entries = await app.core.store.read(lambda db: history.latest(db, 1000))
    after = sizes(released.path / "timonel.db")
    assert len(entries) == before["events"] > 0
    assert [table for table, rows in before.items() if after[table] < rows] == []


async def test_the_findings_keep_their_fix_and_their_outcome(released, app):
    found = await app.core.store.read(lambda db: findings.latest(db, findings.Filter(), 10))
    assert [(each.excerpt, each.fix, each.outcome) for each in found] == [
        ("print(usage)", "Use logger.info.", "waived"),
        ("print(total)", "Use logger.info.", "stopped"),
    ]


async def test_the_settings_the_checkpoint_and_a_persons_pass_still_hold(released, app):
    reply = await ask(app, "fix the tienda's logger", "new")
    assert states(reply) == {"1a": "PASS", "1b": "PASS", "1e": "PASS", "greeting": "PASS"}
    assert reply["context_envelope"]["checkpoint_state"] == {"next": "card payments"}
    assert reply["context_envelope"]["deck_cards"][0]["overdue"]
    assert "Use the logger, never print" in reply["context_envelope"]["memory_snippets"][0]["text"]
    assert app.core.settings.audit.judge.daily_limit == 10


async def test_a_secret_in_a_stored_checkpoint_is_masked_for_good(released, app):
    token = "ghp_" + "Zx9" * 12
    state = json.dumps({"notes": "x" * 9000, "next": f"push with {token}"})
    released.rows("UPDATE project_checkpoints SET state = ?", state)
    assert (await app.checkpoints.get("shop"))["state"] == {"notes": "x" * 9000, "next": "push with [secret]"}
    await app.core.store.aclose()
    assert token.encode() not in (released.path / "timonel.db").read_bytes()


async def test_the_notes_keep_their_status_and_witness(released, app):
    stored = [path.stem for path in (released.vault / "lessons").iterdir()]
    library = await app.lessons.current()
    kinds = {(lesson.status, lesson.witness and lesson.witness.kind) for lesson in library.all()}
    assert kinds >= {("active", "check"), ("active", "quote"), ("pending", None)}
    assert sorted(library.ids) == sorted(stored)
    assert len(library.all()) == len(list((released.vault / "lessons").iterdir())) < len(stored)
    assert library.get("rule-use-the-logger-never-print").quote == "In the shop, always log and never print."
    assert not library.snapshot.problems


async def test_the_rule_its_observation_and_a_waiver_still_hold(released, app):
    async def write(name, content):
        args = {"file_path": str(released.shop / name), "content": content}
        return (await hook(app, Moment.BEFORE_TOOL, "new", tool="Write", args=args)).block

    assert re.search(r"Use logger\.info.*logger\.info\(total\)", await write("new.py", "print(1)"), re.DOTALL)
    assert await write("cli.py", "print(usage)") == ""


@pytest.mark.parametrize("released", RELEASES[1:], ids=lambda path: path.name, indirect=True)
async def test_a_rule_with_a_condition_a_standing_lesson_and_the_handover_still_hold(released, app):
    there = {"session": "new", "folder": released.shop}
    brief = (await turn(app, "where were we?", **there)).context
    assert "Answer in short sentences." in brief
    assert "show the total in the shop" in brief
    commit = await hook(app, Moment.BEFORE_TOOL, tool="Bash", args={"command": "git commit"}, **there)
    assert "Run make lint." in commit.block
