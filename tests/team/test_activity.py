import json
from datetime import date

import pytest

from tests.team.teams import sync
from timonel.audit import observations
from timonel.store.events import Event
from timonel.team.repository import ACTIVITY_BRANCH
from timonel.team.service import TeamCount

TODAY = date(2027, 1, 15)


async def observe(mate, standard, bad):
    def write(tx):
        row = (f"{standard} {bad}", standard, bad, tx.stamp)
        tx.db.execute(
            "INSERT INTO observations VALUES (?, ?, 'pair', 'shop', 'a.py', ?, 'mended', '', ?)", row
        )
        tx.emit(Event("finding_raised", standard, to_state="BLOCK"), Event("finding_waived", standard))

    await mate.app.core.store.write(write)


async def learnt(mate, standard):
    return [
        each.bad for each in await mate.app.core.store.read(lambda db: observations.recent(db, standard, 9))
    ]


async def test_observations_and_counts_travel_apart_from_the_notes(pair, remote):
    one, two = pair
    notes_tip, member = remote.git("rev-parse", "main"), (await one.status())["member"]
    await observe(one, "uv", "pip install a")
    await observe(two, "uv", "pip install b")
    await sync(one, two, one)
    assert (
        sorted(await learnt(one, "uv"))
        == sorted(await learnt(two, "uv"))
        == ["pip install a", "pip install b"]
    )
    assert await two.app.team.counts(TODAY) == [
        TeamCount(member, TODAY, "uv", "BLOCK", 1),
        TeamCount(member, TODAY, "uv", "waived", 1),
    ]
    assert await two.app.team.counts(date(2027, 1, 16)) == []
    assert remote.git("rev-parse", "main") == notes_tip
    assert "pip install b" not in remote.text(f"{member}.json", ACTIVITY_BRANCH)
    before = remote.tips()
    await sync(one, two)
    assert remote.tips() == before


async def test_nothing_leaves_of_standards_that_are_not_shared(pair, remote, clock):
    one, two = pair
    two.note("deploy", private=True)
    two.note("UNSEEN-pending", status="pending")
    token = "ghp_" + "a1B2" * 9
    for standard in ("deploy", "UNSEEN-pending", "UNSEEN-deleted"):
        await observe(two, standard, "UNSEEN")
    await observe(two, "uv", f"pip install {token}")
    one.note("deploy", "The team's note takes that id.")
    await sync(one, two)
    clock.advance(minutes=1)
    await sync(two, one)
    assert "UNSEEN" not in remote.everything() and token not in remote.everything()
    assert {each.standard for each in await one.app.team.counts(TODAY)} == {"uv"}


async def test_the_setting_turns_both_directions_off(pair, remote):
    one, two = pair
    await observe(one, "uv", "pip install a")
    await observe(two, "uv", "pip install b")
    await sync(one, two, one)
    two.settings("[team]\nshare_observations = false")
    await observe(two, "logs", "UNSEEN")
    await sync(two, one)
    assert (await learnt(one, "uv"), await learnt(two, "uv")) == (["pip install a"], ["pip install b"])
    assert await one.app.team.counts(TODAY) == await two.app.team.counts(TODAY) == []
    assert "UNSEEN" not in remote.everything()


async def test_a_removed_members_activity_goes(pair, remote):
    one, two = pair
    await observe(two, "uv", "pip install b")
    await sync(two, one)
    await one.app.team.remove("two")
    assert await learnt(one, "uv") == [] and remote.files(ACTIVITY_BRANCH) == set()


@pytest.mark.parametrize(
    "content",
    [
        "[" * 5000,
        '{"counts": [{"day": "2027-01-15", "standard": "uv", "outcome": "BLOCK", "total": 1e30}]}',
        json.dumps({"counts": [{"day": "soon", "standard": "uv", "outcome": "BLOCK", "total": 1}]}),
    ],
)
async def test_a_teammates_broken_file_stops_no_sync(pair, remote, content):
    one, two = pair
    remote.put({f"{(await two.status())['member']}.json": content}, branch=ACTIVITY_BRANCH)
    await sync(one)
    assert await one.app.team.counts(TODAY) == []
