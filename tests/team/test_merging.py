"""Both sides changed."""

import asyncio
import shutil
from pathlib import Path

import pytest

from tests.support.homes import write
from tests.team.teams import Remote, note, sync
from timonel.learning.review import Person
from timonel.rules import packs
from timonel.team import vault_writes
from timonel.team.repository import Repository
from timonel.team.versions import merge_settings
from timonel.util.errors import TimonelError

PERSON = Person("cli")
BOTH = {"uv": "Use uv.", "logs": "Log to stderr."}


async def clash(one, two):
    one.note("uv", "First.", id="installs")
    two.note("uv", "Second.", id="installs")
    await sync(one, two)
    [rival] = (await two.snapshot()).pending
    return rival


@pytest.mark.parametrize("texts", ["old new", "new old", "edited new", "new edited"])
async def test_a_newcomers_pack_note_gives_way_unless_it_was_edited(new_mate, remote, texts):
    path = "packs/destructive-commands/no-resetting-databases.md"
    new = (packs.SHIPPED.parent / path).read_text()
    old = (Path(__file__).parents[1] / "audit" / "packs-1.1" / Path(path).name).read_text()
    teams, mine = ({"old": old, "new": new, "edited": f"{new}Ours.\n"}[name] for name in texts.split())
    remote.put({path: teams})
    newcomer = await new_mate("newcomer")
    write(newcomer.vault / path, mine)
    result = await newcomer.app.team.join(remote.url)
    assert (newcomer.vault / path).read_text() == remote.text(path) == teams
    assert len(result.conflicts) == len((await newcomer.snapshot()).pending) == texts.endswith("edited")


async def test_two_edits_both_survive_and_a_person_is_asked(pair, remote):
    one, two = pair
    rival = await clash(one, two)
    assert (await two.bodies())["installs"] == "First."
    assert (rival.body, rival.meta["replaces"], rival.path.parent) == ("Second.", "installs", two.vault)
    assert "id" not in rival.meta
    assert f"timonel lessons approve {rival.id}" in await two.told()
    assert (await two.status())["conflicts"] == [rival.id]
    assert "Second." not in remote.everything()


@pytest.mark.parametrize(("choice", "winner"), [("approve", "Second."), ("retire", "First.")])
async def test_the_choice_reaches_everyone(pair, choice, winner):
    one, two = pair
    rival = await clash(one, two)
    await getattr(two.app.review, choice)(rival.id, PERSON)
    await sync(two, one)
    assert await one.bodies() == await two.bodies()
    assert set((await one.bodies()).values()) == {winner, "Log to stderr."}


async def test_repeats_add_up_and_are_no_conflict(pair):
    one, two = pair
    one.note("uv", "Use uv.", repeats=2)
    await sync(one, two)
    one.note("uv", "Use uv.", repeats=5)
    two.note("uv", "Use uv add.", repeats=3)
    await sync(one, two, one)
    for mate in pair:
        snapshot = await mate.snapshot()
        merged = snapshot.notes["uv"]
        assert (merged.body, merged.meta["repeats"], snapshot.pending) == ("Use uv add.", 6, ())


async def test_retiring_on_both_sides_is_no_conflict(pair, clock):
    for mate in pair:
        await mate.app.review.retire("uv", PERSON)
        clock.advance(minutes=1)
    await sync(*pair)
    assert (await pair[1].snapshot()).pending == ()


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("change", "survives"), [(note("Edited."), True), (note("Use uv.", repeats=1), False)]
)
async def test_an_edit_outlives_a_deletion_but_a_repeat_does_not(pair, order, change, survives):
    one, two = pair
    (one.vault / "uv.md").unlink()
    write(two.vault / "uv.md", change)
    await sync(*pair[::order], *pair[::order])
    assert await one.bodies() == await two.bodies()
    assert ("uv" in await one.bodies()) == survives


@pytest.mark.parametrize("order", [1, -1])
async def test_an_edit_follows_a_rename(pair, remote, order):
    one, two = pair
    (one.vault / "uv.md").rename(one.vault / "installs.md")
    two.note("uv", "Edited.")
    await sync(*pair[::order], *pair[::order])
    assert await one.bodies() == await two.bodies() == {"installs": "Edited.", "logs": "Log to stderr."}
    assert remote.notes() == {"installs.md", "logs.md"}


async def test_moving_every_note_is_no_accident(pair, remote):
    one, _ = pair
    (one.vault / "all").mkdir()
    for name in ("uv.md", "logs.md"):
        (one.vault / name).rename(one.vault / "all" / name)
    await sync(one)
    assert remote.notes() == {"all/uv.md", "all/logs.md"}


async def test_names_that_differ_in_case_are_one_note(pair, remote):
    one, two = pair
    one.note("Deploy", "First.")
    two.note("deploy", "Second.")
    await sync(one, two)
    assert remote.notes() == {"uv.md", "logs.md", "Deploy.md"}
    assert list((await two.bodies("pending")).values()) == ["Second."]


async def test_a_private_note_makes_room_for_the_teams(pair, remote):
    one, two = pair
    one.note("deploy", "For all.", id="same")
    two.note("deploy", "UNSEEN", id="same", private=True)
    await sync(one, two, two)
    notes = (await two.snapshot()).notes
    [mine] = [each for each in notes.values() if each.private]
    assert (notes["same"].body, mine.body, mine.status) == ("For all.", "UNSEEN", "active")
    assert mine.path.name in await two.told()
    assert "UNSEEN" not in remote.everything()


async def test_an_ordinary_page_is_never_replaced(pair):
    one, two = pair
    one.note("diary", "A note.")
    page = write(two.vault / "diary.md", "My day.")
    await sync(one)
    assert "Rename your page" in (await two.sync()).held["diary.md"]
    page.rename(two.vault / "my diary.md")
    assert (await two.sync()).received == ["diary.md"]


async def test_an_edit_made_during_a_sync_is_not_overwritten(pair, monkeypatch):
    one, two = pair
    one.note("uv", "First.")
    await sync(one)
    apply = vault_writes.apply
    with monkeypatch.context() as patch:
        patch.setattr(vault_writes, "apply", lambda *given: two.note("uv", "Second.") and apply(*given))
        assert (await two.sync()).sent == []
    await sync(two)
    assert (await two.bodies())["uv"] == "First."
    assert list((await two.bodies("pending")).values()) == ["Second."]


@pytest.mark.parametrize(
    "wipe", [shutil.rmtree, lambda vault: [each.unlink() for each in vault.glob("*.md")]]
)
async def test_an_emptied_vault_is_filled_again(pair, remote, wipe):
    one, _ = pair
    wipe(one.vault)
    assert (await one.sync()).sent == []
    assert await one.bodies() == BOTH and remote.notes() == {"uv.md", "logs.md"}


async def test_an_unmounted_vault_deletes_and_undoes_nothing(pair, new_mate, remote, tmp_path):
    one, _ = pair
    mount, disk = tmp_path / "mount", tmp_path / "disk"
    three = await new_mate("three", TIMONEL_VAULT=str(mount))
    await three.app.team.join(remote.url)
    mount.rename(disk)
    with pytest.raises(TimonelError, match="is not there"):
        await three.sync()
    assert not mount.exists()

    mount.mkdir()  # a bare mount point
    one.note("uv", "Newer.")
    one.note("new", "Added.")
    await sync(one, three)
    shutil.rmtree(mount)
    disk.rename(mount)
    assert (await three.sync()).sent == []
    assert await three.bodies() == await one.bodies()


async def test_a_rolled_back_remote_costs_no_note(pair, remote):
    one, two = pair
    before = remote.git("rev-parse", "main").strip()
    one.note("uv", "Newer.")
    one.note("new", "Added.")
    await sync(one, two)
    remote.git("update-ref", "refs/heads/main", before)
    await sync(two, one)
    assert await one.bodies() == await two.bodies() == BOTH | {"uv": "Newer.", "new": "Added."}
    assert "rewritten" in await two.told() and "new.md" in remote.notes()


async def test_a_replaced_remote_is_filled_without_its_old_history(pair, remote, tmp_path):
    one, two = pair
    one.note("slip", "PURGED")
    await sync(one, two)
    (one.vault / "slip.md").unlink()
    await sync(one, two)
    shutil.rmtree(remote.path)
    Remote(tmp_path)
    await sync(two, one)
    assert remote.notes() == {"uv.md", "logs.md"} and "PURGED" not in remote.everything()
    assert len((await one.status())["members"]) == 2


async def test_a_push_that_loses_a_race_is_made_again(pair, remote, monkeypatch):
    one, _ = pair
    push, rivals = Repository.push, ["rival1.md", "rival2.md", "rival3.md"]

    async def late(*given):
        if rivals:
            remote.put({rivals.pop(): note("Quicker.")})
        await push(*given)

    monkeypatch.setattr(Repository, "push", late)
    one.note("mine", "Slower.")
    assert (await one.sync()).sent == ["mine.md"]
    assert len(remote.notes()) == len(await one.bodies()) == 6


async def test_members_can_join_an_empty_remote_at_once(new_mate, remote):
    mates = [await new_mate(name) for name in "abcd"]
    for number, mate in enumerate(mates):
        mate.note(f"note{number}", f"From {number}.")
    await asyncio.gather(*(mate.app.team.join(remote.url) for mate in mates))
    assert len(remote.notes()) == 4


async def test_a_member_who_cannot_push_still_receives(pair, remote):
    one, two = pair
    one.note("new", "Added.")
    await sync(one)
    write(remote.path / "hooks" / "pre-receive", "#!/bin/sh\necho read only >&2\nexit 1\n").chmod(0o755)
    two.note("mine", "Stuck.")
    with pytest.raises(TimonelError, match=r"could not be sent.*read only"):
        await two.sync()
    assert "new" in await two.bodies() and (await two.status())["unsent"] == 1


JUDGE = '[audit.judge]\nprovider = "{}"\nmodel = "{}"\n'


@pytest.mark.parametrize(
    ("base", "mine", "theirs", "merged"),
    [
        (
            None,
            "[audit]\nenabled = true\n",
            "[audit] # ours\nmax_diff_lines = 9\n",
            "[audit] # ours\nmax_diff_lines = 9\nenabled = true\n",
        ),
        ("[audit]\nenabled = true\n", "[audit]\n", "[audit]\nenabled = true\n# x\n", "[audit]\n# x\n"),
        (None, "[audit]\nmax_diff_lines = 8\n", "[audit]\nmax_diff_lines = 9\n", None),
        (JUDGE.format("xai", "a"), JUDGE.format("openai", "a"), JUDGE.format("xai", "b"), None),
        (None, "[audit]\n", "[audit", None),
    ],
)
def test_settings_merge_by_key_but_never_inside_an_endpoint(base, mine, theirs, merged):
    assert merge_settings(base, mine, theirs) == merged
