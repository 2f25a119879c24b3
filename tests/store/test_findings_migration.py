"""The files in released/ are dumps of databases that those releases wrote, through their hooks."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from timonel.store import findings
from timonel.store.findings import Filter

RELEASES = ["1.0.0", "1.1.0"]


def restore(home, release, then=""):
    with closing(sqlite3.connect(home.path / "timonel.db")) as db:
        db.executescript((Path(__file__).with_name("released") / f"{release}.sql").read_text() + then)


async def migrated(app, *lessons):
    return (await app.core.store.read(lambda db: findings.latest(db, Filter(lessons=lessons), 100)))[::-1]


@pytest.mark.parametrize("release", RELEASES)
async def test_each_old_finding_gets_its_own_words_and_outcome(home, app, release):
    restore(home, release)
    rows = await migrated(app, "no-pip", "no-print", "mind-make")
    assert sorted(
        (each.excerpt, each.path, each.title, each.reason, each.fix, each.outcome) for each in rows
    ) == [
        ("make all", "", "Mind make", "", "Mind make", "warned"),
        ("pip install a", "", "Install with uv", "", "Run `uv add`.", "waived"),
        ("pip install b", "", "Install with uv", "", "Run `uv add`.", "stopped"),
        ("pip install c", "", "Install with uv", "", "Run `uv add`.", "stopped"),
        ("print(1)", "a.py", "Use the logger", "", "Use logger.info.", "stopped"),
        ("print(2)", "b.py", "Use the logger", "", "Use logger.info.", "stopped"),
    ]
    assert {each.tool for each in rows} == {"Bash"}
    assert len({each.fingerprint for each in rows} - {""}) == 6
    [record] = await app.core.store.read(lambda db: findings.track_records(db, [["no-pip"]]))
    assert (record.stopped, record.overridden) == (2, 1)


async def test_a_check_that_failed_twice_in_a_turn_is_a_repeat(home, app):
    restore(home, "1.1.0")  # 1.0 logged no finding for a check
    first, second = await migrated(app, "check:lint")
    assert (first.title, first.excerpt, first.tool) == ("The check `lint` fails", "", "stop")
    assert first.reason.endswith("Now it exits 1:\na TODO is left")
    assert first.fix == "Make it pass without weakening it."
    assert (first.repeat_of, second.repeat_of) == (None, first.id)


async def test_each_old_question_gets_the_answer_that_it_had(home, app):
    restore(home, "1.1.0")
    assert {each.excerpt: each.outcome for each in await migrated(app, "push", "tags")} == {
        "git tag v1": "reminded",
        "git push origin docs": "allowed",
        "git push origin main": "stopped",
        "git push yes": "allowed",
        "git push open": "asked",
        "git push no": "refused",
    }


async def test_findings_outlast_their_tickets_and_calls(home, app):
    restore(home, "1.1.0", "DELETE FROM tickets; DELETE FROM calls;")
    rows = await migrated(app)
    assert len(rows) == 14 and not any(each.fingerprint or each.call_id for each in rows)


async def test_days_that_were_past_the_retention_keep_their_counts(home, app):
    restore(home, "1.1.0", "DELETE FROM events;")
    wanted = findings.Filter(lessons=["no-print", "mind-make"], without_repeats=True)
    counts = await app.core.store.read(lambda db: findings.by_day(db, wanted))
    assert sum(each.total for each in counts if each.outcome in findings.STOPPING) == 2
    assert sum(each.total for each in counts if each.outcome == "warned") == 1
