"""A team's rules survive one member's accident."""

import json
import shutil

import pytest

from tests.support.audits import Agent
from tests.support.homes import write
from tests.team.teams import command_in, note, sync
from timonel.learning.review import Person
from timonel.rules import packs
from timonel.team import vault_writes
from timonel.team.paths import SETTINGS
from timonel.team.weakening import how_weakened

RULES = {"rules/a.md", "rules/b.md", "rules/c.md"}


def rule(name, **more):
    return note(f"Never run {name}.", rule=json.dumps({"command": f"^{name}", **more}))


@pytest.fixture
async def team(new_mate, remote):
    """Two members who share a lesson, and rules against the commands a, b and c."""
    one, two = await new_mate("one"), await new_mate("two")
    one.note("uv", "Use uv.")
    for name in "abc":
        write(one.vault / "rules" / f"{name}.md", rule(name))
    for mate in (one, two):
        await mate.app.team.join(remote.url)
    return one, two


async def blocked(mate, names="abc"):
    agent = Agent(mate.app, mate.shop)
    return "".join([name for name in names if (await agent.shell(name)).block])


async def answer(mate, message, verb):
    await getattr(mate.app.team, verb)(command_in(message, verb)[2:])
    await mate.sync()


@pytest.mark.parametrize("way", ["replaced", "copied over", "without hidden files"])
async def test_a_restored_backup_undoes_nothing(team, remote, tmp_path, way):
    one, two = team
    backup = shutil.copytree(one.vault, tmp_path / "backup")
    write(one.vault / "rules" / "d.md", rule("d"))
    one.note("uv", "Use uv add.")
    await one.app.review.retire("c", Person("cli"))
    await sync(one)
    before = remote.git("rev-parse", "main")
    if way != "copied over":
        shutil.rmtree(one.vault)
    hidden = shutil.ignore_patterns(".*") if way == "without hidden files" else None
    shutil.copytree(backup, one.vault, dirs_exist_ok=True, ignore=hidden)
    await sync(one, two)
    assert remote.git("rev-parse", "main") == before
    assert await blocked(one, "abcd") == "abd"
    assert await one.bodies() == await two.bodies() and await one.bodies("pending") == {}


async def test_a_restored_backup_does_not_send_what_the_team_has_deleted(team, remote, tmp_path):
    one, _ = team
    backup = shutil.copytree(one.vault, tmp_path / "backup")
    (one.vault / "uv.md").unlink()
    await sync(one)
    shutil.copytree(backup, one.vault, dirs_exist_ok=True)
    await sync(one)
    assert remote.notes() == RULES and "restored backup" in await one.told()


@pytest.mark.parametrize(("verb", "in_force"), [("restore", "abc"), ("confirm", "c")])
async def test_several_deleted_rules_wait_for_a_person(team, remote, verb, in_force):
    one, two = team
    for name in "ab":
        (one.vault / "rules" / f"{name}.md").unlink()
    await sync(one, one)
    told, status = await one.told(), await one.status()
    assert told.count("a (removed), b (removed)") == 1
    assert (status["unconfirmed"], status["unsent"]) == (["a", "b"], 0)
    assert await blocked(one) == "c" and remote.notes() > RULES
    assert one.run(*command_in(told, verb)).returncode == 0
    await sync(two)
    assert await blocked(one) == await blocked(two) == in_force
    assert (await one.status())["unconfirmed"] == []
    assert ("one removed or weakened 2 team rules" in await two.told()) == (verb == "confirm")


async def test_what_waits_is_not_sent_when_it_is_the_last_one(team, remote):
    one, _ = team
    for name in "ab":
        (one.vault / "rules" / f"{name}.md").unlink()
    await sync(one)
    await one.app.team.restore(["A"])
    await sync(one)
    assert remote.notes() > RULES and (await one.status())["unconfirmed"] == ["b"]


async def test_one_deleted_rule_goes_at_once_and_anyone_can_restore_it(team):
    one, two = team
    (one.vault / "rules" / "a.md").unlink()
    await sync(one, two)
    told = await two.told()
    assert "one removed or weakened 1 team rule: a (removed)" in told and "you removed" in await one.told()
    assert await blocked(two) == "bc" and "a: removed (by one)" in two.run("team", "restore").stdout
    await answer(two, told, "restore")
    await sync(one)
    assert await blocked(one) == "abc" and one.app.team.losses() == two.app.team.losses() == []
    (one.vault / "rules" / "a.md").unlink()
    await sync(one, two)
    assert "a (removed)" in await two.told()


async def test_a_removed_pack_goes_only_here(new_mate, remote):
    one = await new_mate("one")
    shipped = packs.add("secrets", one.vault).changed
    await one.app.team.join(remote.url)
    packs.remove("secrets", one.vault)
    await sync(one)
    assert len(remote.notes()) == len(shipped) and await one.bodies() == {}
    await answer(one, await one.told(), "confirm")
    assert remote.notes() == set()


@pytest.mark.parametrize("placeholder", [".a.md.icloud", "a.md.nextcloud", "a.md"])
async def test_an_evicted_note_is_not_a_deleted_one(team, remote, placeholder):
    one, _ = team
    (one.vault / "rules" / "a.md").unlink()
    write(one.vault / "rules" / placeholder, "")
    assert list((await one.sync()).held) == ["rules/a.md"]
    assert remote.text("rules/a.md") == rule("a") and "rules/a.md" in await one.told()


async def test_a_folder_that_is_no_longer_synced_deletes_no_rule(team, remote):
    one, _ = team
    write(one.vault / "other" / "d.md", rule("d"))
    await sync(one)
    shutil.rmtree(one.vault / "other")
    await sync(one)
    assert "other/d.md" in remote.notes() and "d (removed)" in await one.told()


@pytest.mark.parametrize(("verb", "in_force"), [("restore", "abc"), ("confirm", "c")])
async def test_rules_that_plain_git_removed_hold_until_a_person_answers(team, remote, verb, in_force):
    one, two = team
    remote.put({"rules/a.md": None, "rules/b.md": None})
    await sync(one, two, two)
    told = await two.told()
    assert told.count("By Hand removed or reverted 2 team rules at once: a (removed), b (removed)") == 1
    assert await blocked(two) == "abc"
    await answer(two, told, verb)
    await sync(one)
    assert await blocked(two) == in_force and await blocked(one) == "abc"
    assert (remote.notes() > RULES) == (verb == "restore") == ((await one.status())["unconfirmed"] == [])


async def test_a_weakened_rule_is_told_and_restored(team, remote):
    one, two = team
    write(one.vault / "rules" / "a.md", rule("a", action="warn"))
    await one.app.review.retire("b", Person("cli"))
    await sync(one, two)
    told = await two.told()
    assert "one removed or weakened 2 team rules: a (block became warn), b (retired)" in told
    await answer(two, told, "restore")
    await sync(one)
    assert await blocked(one) == "abc" and "weakened" not in await one.told()


async def test_an_old_copy_of_one_rule_waits_and_a_stricter_one_does_not(team, remote):
    one, _ = team
    for action in ("warn", None, "warn"):
        write(one.vault / "rules" / "a.md", rule("a", action=action) if action else rule("a"))
        await sync(one)
    assert remote.text("rules/a.md") == rule("a")
    await answer(one, await one.told(), "confirm")
    assert remote.text("rules/a.md") == rule("a", action="warn")


async def test_rules_that_move_are_not_lost(team, remote):
    one, two = team
    for name in "ab":
        (one.vault / "rules" / f"{name}.md").unlink()
        write(one.vault / f"no-{name}.md", rule(name, fix="Ask first."))
    await sync(one, two)
    assert (await two.bodies()).keys() == {"uv", "no-a", "no-b", "c"} and await two.told() == ""


async def test_a_rule_that_does_not_compile_travels_in_neither_direction(team, remote):
    one, _ = team
    write(one.vault / "rules" / "a.md", rule("(a"))
    write(one.vault / "rules" / "b.md", rule("b").replace("rule:", "old-rule:"))
    remote.put({"rules/c.md": rule("c", bad=["z"])})
    held = (await one.sync()).held
    assert "does not compile" in held["rules/a.md"] and "does not compile" in held["rules/c.md"]
    assert (remote.text("rules/a.md"), remote.text("rules/b.md")) == (rule("a"), rule("b"))
    assert await blocked(one, "c") == "c"


@pytest.mark.parametrize(
    "name", ["a.sync-conflict-20270115-120000-ABCDEFG.md", "a (Ana's conflicted copy 2027-01-15).md"]
)
async def test_a_conflict_copy_is_neither_sent_nor_received(team, remote, name):
    one, _ = team
    write(one.vault / name, rule("mine"))
    remote.put({f"rules/{name}": rule("theirs")})
    result = await one.sync()
    assert (result.sent, result.received) == ([], []) and "conflict copy" in result.held[name]


async def test_no_number_of_other_notices_crowds_out_a_loss(team, remote):
    _, two = team
    remote.put({"rules/a.md": None})
    await sync(two)
    for number in range(12):
        two.note(f"own{number}", private=True)
    remote.put({f"own{number}.md": note("Theirs.") for number in range(12)} | {"rules/b.md": None})
    await sync(two)
    told = await two.told()
    assert "a (removed)" in told and "b (removed)" in told


@pytest.mark.parametrize(("shares_the_folder", "total"), [(False, 2), (True, 1)])
async def test_the_same_count_on_two_machines_is_added(team, shares_the_folder, total):
    one, two = team
    for mate in team:
        mate.note("uv", "Use uv.", repeats=1)
    if shares_the_folder:
        write(vault_writes.stamp_file(two.vault, (await one.status())["member"]), "")
    await sync(one, two, one)
    assert [(await mate.snapshot()).notes["uv"].meta["repeats"] for mate in team] == [total, total]


@pytest.mark.parametrize(
    ("before", "after", "how"),
    [
        ({}, {"action": "ask"}, "block became ask"),
        ({"action": "ask"}, {"action": "Remind"}, "ask became remind"),
        ({"action": "warn"}, {"action": "remind", "fix": "Other words."}, ""),
        ({}, {"unless": "--dry-run"}, "`unless` excuses more"),
        ({"unless": ["x", "y"]}, {"unless": "x"}, ""),
        ({}, {"when": {"branch": "main"}}, "`when` narrows it"),
        ({"when": {"branch": ["main", "dev"]}}, {"when": {"branch": "main"}}, "`when` narrows it"),
        ({"when": {"branch": "main", "dirty": True}}, {"when": {"branch": ["main", "dev"]}}, ""),
        ({}, {"needs": {"ran": "^pytest"}}, "`needs` lets more through"),
        ({"needs": {"ran": "x", "read": "y"}}, {"needs": {"ran": "x"}}, "`needs` lets more through"),
        ({"needs": {"ran": "x"}}, {"needs": {"ran": ["x", "y"]}}, "`needs` lets more through"),
        ({"needs": {"ran": "x"}}, {"needs": {"ran": "x", "read": "y"}}, ""),
        ({"needs": {"ran": "x"}}, {}, ""),
        ({}, {"command": "^a -f"}, "`command` changed, and may match less"),
        ({}, {"command": ["^a", "^b"]}, ""),
        ({}, {"command": "^a|^b"}, ""),
        ({}, {"paths": ["src/"]}, "`paths` changed, and may match less"),
        ({"paths": ["*"]}, {"paths": ["*", "!tests/"]}, "`paths` changed, and may match less"),
        ({"paths": ["*", "!tests/"]}, {"paths": ["*"]}, ""),
    ],
)
def test_what_weakens_a_rule(before, after, how):
    assert how_weakened("a.md", rule("a", **before), rule("a", **after)) == how


@pytest.mark.parametrize(
    ("key", "before", "after", "how"),
    [
        ("a.md", rule("a"), rule("a").replace("rule:", "project: shop\nrule:"), "fewer projects"),
        ("a.md", "---\ntype: standard\n---\n", "---\ntype: standard\ntrigger: x\n---\n", "fewer triggers"),
        ("a.md", note("A lesson."), None, ""),
        (SETTINGS, "", "[audit]\nmode = 'advisory'", "the audit only warns"),
        (SETTINGS, "[audit]\nmode = 'advisory'", None, ""),
        (SETTINGS, "", "[projects.shop]\nskip_rules = ['a']", "shop skips more rules"),
        (SETTINGS, "[audit.judge]\nmodel = 'm'", None, "the judge is gone"),
    ],
)
def test_what_else_leaves_less_in_force(key, before, after, how):
    assert how_weakened(key, before, after) == how
