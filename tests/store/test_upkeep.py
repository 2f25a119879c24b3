import json
import subprocess
import sys

import pytest

from tests.support.gates import OVERDUE, ask, hook, turn
from timonel.hosts.events import Moment
from timonel.learning.intake import new_lesson
from timonel.learning.review import Person
from timonel.turns.housekeeping import prune, tidy

LOGGER = """
import sys

import pytest
from pathlib import Path
from timonel.util.clock import local_now
from timonel.store.events import Event
from timonel.store.journal import Journal

journal = Journal(Path(sys.argv[1]), max_bytes=100_000)
for number in range(500):
    journal.append([Event("paused", cause=f"{sys.argv[2]}-{number}")], local_now())
"""


def test_the_log_rotates_under_several_writers_and_loses_no_line(tmp_path):
    path = tmp_path / "audit.jsonl"
    writers = [subprocess.Popen([sys.executable, "-c", LOGGER, path, str(number)]) for number in range(4)]
    assert [writer.wait(60) for writer in writers] == [0] * 4
    files = [file for file in tmp_path.glob("audit.jsonl*") if file.suffix != ".lock"]
    causes = [json.loads(line)["cause"] for file in files for line in file.read_text().splitlines()]
    assert len(files) >= 3
    assert len(causes) == len(set(causes)) == 2000


async def test_missions_end_with_their_conversation(app, home):
    for session in ("ended", "interrupted"):
        await turn(app, session=session)
    home.board(OVERDUE)
    await turn(app, session="blocked")
    for session in ("ended", "interrupted", "blocked"):
        await hook(app, Moment.CONVERSATION_END, session, failed=session == "interrupted")
    assert dict(home.rows("SELECT session_id, status FROM missions WHERE completed_at NOT NULL")) == {
        "ended": "completed",
        "interrupted": "aborted",
        "blocked": "failed",
    }


async def test_a_day_of_silence_ends_a_mission_and_a_new_turn_resumes_it(app, home, clock):
    await turn(app)
    clock.advance(hours=23)
    await app.core.store.write(tidy)
    assert home.rows("SELECT status FROM missions") == [("active",)]
    clock.advance(hours=2)
    await app.core.store.write(tidy)
    assert home.rows("SELECT * FROM user_messages") == []
    await turn(app)
    assert [it["to"] for it in home.log("mission_changed")] == ["active", "aborted", "active"]


async def test_retention_removes_old_runs_but_no_lesson_or_evidence(app, home, clock):
    note = (await app.review.add(new_lesson("Install packages with uv."), Person("cli"))).lesson
    await app.checkpoints.set("shop", "kept", None)
    await ask(app, session="old")
    clock.advance(days=91)
    await ask(app, session="new")
    await prune(app.core)
    for table in ("gate_logs", "gate_state", "checkpoints"):
        assert home.rows(f"SELECT DISTINCT session_id FROM {table}") == [("new",)]
    assert home.rows("SELECT DISTINCT kind FROM events WHERE session_id != 'new'") == [("note_changed",)]
    assert home.rows("SELECT id, topic != '' FROM sessions ORDER BY id") == [("new", 1), ("old", 0)]
    assert "witness" in note.path.read_text()
    assert (await app.checkpoints.get("shop"))["state"] == "kept"


@pytest.mark.parametrize(("was_pruned", "leap"), [(True, 400), (True, 95), (False, 400)])
@pytest.mark.parametrize("lasts", [False, True])
async def test_a_clock_that_leaps_ahead_prunes_only_if_it_stays_there(
    app, home, clock, was_pruned, leap, lasts
):
    await ask(app, session="old")
    if was_pruned:
        await prune(app.core)
    clock.advance(days=leap)
    await ask(app, session="new")
    await prune(app.core)
    clock.advance(days=1 if lasts else -leap)
    await prune(app.core)
    assert (("old",) in home.rows("SELECT DISTINCT session_id FROM gate_logs")) != lasts
