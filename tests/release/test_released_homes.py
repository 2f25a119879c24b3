"""What users stored with a release opens whole in every later one. Never edit these homes: add another."""

import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.gates import ask, hook, states
from timonel.hosts.events import Moment
from timonel.store import history

RELEASES = sorted(Path(__file__).with_name("homes").iterdir())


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


async def test_the_settings_the_checkpoint_and_a_persons_pass_still_hold(released, app):
    reply = await ask(app, "fix the tienda's logging", "new")
    assert states(reply) == {"1a": "PASS", "1b": "PASS", "1e": "PASS", "greeting": "PASS"}
    assert reply["context_envelope"]["checkpoint_state"] == {"next": "card payments"}
    assert reply["context_envelope"]["deck_cards"][0]["overdue"]
    assert "always log and never print" in reply["context_envelope"]["memory_snippets"][0]["text"]
    assert app.core.settings.audit.judge.daily_limit == 10


async def test_the_notes_keep_their_status_and_witness(released, app):
    snapshot = await app.vault().refresh()
    notes = [(note.status, note.meta.get("witness", {}).get("kind", "")) for note in snapshot.notes.values()]
    assert sorted(notes) == [("active", "check"), ("active", "person"), ("active", "quote"), ("pending", "")]
    assert not snapshot.problems


async def test_the_rule_its_observation_and_a_waiver_still_hold(released, app):
    async def write(name, content):
        args = {"file_path": str(released.shop / name), "content": content}
        return (await hook(app, Moment.BEFORE_TOOL, "new", tool="Write", args=args)).block

    assert re.search(r"Use logger\.info.*logger\.info\(total\)", await write("new.py", "print(1)"), re.DOTALL)
    assert await write("cli.py", "print(usage)") == ""
