"""Releases 1.0 and 1.1 kept a lesson and its rule in two notes."""

import pytest

from tests.lessons.chat import Chat
from tests.support.audits import commit_all
from tests.support.homes import write
from timonel.learning.review import Person
from timonel.lessons import files
from timonel.lessons.model import Proposal

CLI = Person("cli")
RULE = {"command": r"^npm\b", "fix": "Use pnpm.", "bad": ["npm i"], "good": ["pnpm i"]}
QUOTED = {"kind": "quote", "quote": "the monorepo never takes npm"}
EITHER = pytest.mark.parametrize("named", ["pnpm", "rule-pnpm"])


def pair(home, lesson="active", rule="active", folder="", of_rule=None, **meta):
    both = {"project": "shop", "title": "Use pnpm"}
    home.note(
        f"{folder}pnpm", "Use pnpm.\n\nTask: add it", status=lesson, **both | {"witness": QUOTED} | meta
    )
    keys = both | {"status": rule, "lesson": "pnpm", "rule": RULE, "held": True} | (of_rule or {})
    home.note(f"{folder}rule-pnpm", "Use pnpm.", type="standard", **keys)


def names(home):
    return sorted(path.stem for path in home.vault.glob("*.md"))


async def twice(chat, line="npm i"):
    """Whether each of two calls is refused. A block refuses both, and a reminder only the first."""
    return [bool(await chat.run(line)) for _ in range(2)]


BLOCKS, REMINDS, PASSES = [True, True], [True, False], [False, False]


@pytest.mark.parametrize("in_team", [False, True])
@pytest.mark.parametrize(
    ("lesson", "rule", "verdict", "lessons"),
    [
        ("active", "active", BLOCKS, 1),
        ("active", "pending", REMINDS, 1),
        ("active", "retired", PASSES, 1),
        ("pending", "pending", REMINDS, 1),
        ("pending", "retired", PASSES, 1),
        ("retired", "retired", PASSES, 1),
        ("pending", "active", BLOCKS, 2),  # joining them would activate the agent's own word
    ],
)
async def test_a_pair_keeps_its_verdict(chat, home, in_team, lesson, rule, verdict, lessons):
    pair(home, lesson, rule, private=True)
    if in_team:
        (home.vault / ".team").mkdir()
    assert await twice(chat) == verdict
    assert len(await chat.lessons()) == lessons
    assert len(names(home)) == (2 if in_team else lessons)


async def test_a_private_pair_becomes_one_private_file_that_has_all_of_both(app, home):
    pair(home, private=True, tags=["node"], colour="red", of_rule={"tags": ["secrets"], "owner": "ana"})
    before = (home.vault / "rule-pnpm.md").read_text()
    [lesson] = (await app.lessons.current()).all()
    assert (lesson.ids, lesson.private, lesson.tags) == (("pnpm", "rule-pnpm"), True, ("node", "secrets"))
    assert (lesson.meta["colour"], lesson.meta["owner"], lesson.meta["rule"]) == ("red", "ana", RULE)
    assert (lesson.quote, lesson.body) == (QUOTED["quote"], "Use pnpm.\n\nTask: add it")
    assert [path.read_text() for path in (home.path / "merged").iterdir()] == [before]


async def test_every_rule_of_a_lesson_joins_it_and_is_still_skipped_by_its_own_id(chat, home):
    pair(home, private=True)
    home.note("rule-yarn", "Not yarn either.", project="shop", lesson="pnpm", rule={"command": "^yarn"})
    assert "Fix: Not yarn either." in await chat.run("yarn add x")
    assert names(home) == ["pnpm"]
    home.settings(shop='skip_rules = ["rule-pnpm"]')
    assert (await twice(chat), await twice(chat, "yarn")) == (PASSES, BLOCKS)


@pytest.mark.parametrize("dies_at", ["write_atomically", "keep_copy"])
async def test_a_kill_at_any_step_of_the_merge_loses_and_doubles_nothing(home, monkeypatch, dies_at):
    class Killed(BaseException):
        pass

    def die(*_, **__):
        raise Killed

    pair(home, private=True)
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(files, dies_at, die)
        async with home.open() as app:
            await app.lessons.current()
    async with home.open() as app:
        [lesson] = (await app.lessons.current()).all()
        assert (len(lesson.rules), lesson.ids, names(home)) == (1, ("pnpm", "rule-pnpm"), ["pnpm"])
        assert await twice(Chat(app, home.shop)) == BLOCKS


async def test_in_a_vault_that_cannot_be_written_a_pair_is_read_as_one(chat, home, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(files, "write_atomically", refuse)
    pair(home, private=True)
    assert (await twice(chat), len(await chat.lessons()), len(names(home))) == (BLOCKS, 1, 2)


async def test_a_broken_rule_is_not_merged_away_from_its_last_good_version(chat, home):
    pair(home, private=True)
    (home.vault / ".team").mkdir()
    assert await twice(chat) == BLOCKS
    pair(home, private=True, of_rule={"rule": {"command": "("}})
    (home.vault / ".team").rmdir()
    assert (await twice(chat), len(names(home))) == (BLOCKS, 2)


@pytest.mark.parametrize("in_team", [False, True])
async def test_retiring_a_lesson_in_its_file_ends_its_rule(chat, home, in_team):
    pair(home)
    if in_team:
        (home.vault / ".team").mkdir()
    assert await twice(chat) == BLOCKS
    path = home.vault / "pnpm.md"
    path.write_text(path.read_text().replace("status: active", "status: retired"))
    assert await twice(chat) == PASSES


async def test_deleting_a_lessons_file_ends_its_rule(chat, home):
    pair(home)
    assert await twice(chat) == BLOCKS
    (home.vault / "pnpm.md").unlink()
    assert await twice(chat) == PASSES


async def test_a_rule_that_outlived_a_lesson_rejected_by_the_first_release_still_blocks(chat, home):
    pair(home, lesson="retired", retired={"kind": "person", "via": "cli"})
    assert await twice(chat) == BLOCKS
    assert "active  enforced  Use pnpm" in home.run("lessons", "list").stdout


@EITHER
async def test_both_ids_go_on_resolving(chat, home, named):
    pair(home, private=True)
    await chat.run("npm i")
    assert names(home) == ["pnpm"]
    assert "pnpm · correction" in home.run("lessons", "show", named).stdout
    assert "finding raised" in home.run("log", "--note", named).stdout
    home.settings(shop=f'skip_rules = ["{named}"]')
    assert await twice(chat) == PASSES
    assert "no rule has the id" not in home.run("doctor").stdout
    assert "Retired" in await chat.type(f"reject {named}")


async def test_a_waiver_under_the_rules_old_id_still_holds(chat, home):
    home.note("rule-pnpm", project="shop", lesson="pnpm", rule=RULE)
    await chat.run("npm i")
    await chat.type("pass")
    home.note("pnpm", project="shop")
    assert (await twice(chat), await twice(chat, "npm ci"), names(home)) == (PASSES, BLOCKS, ["pnpm"])


@EITHER
async def test_a_teams_pair_is_merged_only_when_a_person_edits_it(app, chat, home, named):
    pair(home, witness=None)
    (home.vault / ".team").mkdir()
    await chat.say("never use npm, use pnpm")
    assert (names(home), [lesson.repeats for lesson in await chat.lessons()]) == (["pnpm", "rule-pnpm"], [1])
    await app.review.edit(named, CLI, Proposal(tags=("node",)))
    assert (names(home), await twice(chat)) == (["pnpm"], BLOCKS)


async def test_a_repositorys_pair_is_one_lesson_and_its_files_are_left_alone(chat, home):
    pair(home, folder="../../../shop/.timonel/", witness=None)
    commit_all(home)
    before = {path: path.read_bytes() for path in (home.shop / ".timonel").iterdir()}
    assert home.run("trust", cwd=home.shop).returncode == 0
    assert "[pnpm]" in await chat.run("npm i")
    assert home.run("lessons", "list", cwd=home.shop).stdout.count("Use pnpm") == 1
    assert {path: path.read_bytes() for path in before} == before


async def test_notes_that_link_to_each_other_or_to_nothing_stand_alone(chat, home):
    for name, lesson in (("a", "b"), ("b", "a"), ("c", "c"), ("d", "gone")):
        home.note(name, rule=RULE, lesson=lesson)
    assert [lesson.id for lesson in await chat.lessons()] == list("abcd") == names(home)


@pytest.mark.parametrize("of_rule", [{"project": "blog"}, {"project": None}, {"private": True}])
async def test_a_rule_with_another_reach_than_its_lessons_stays_apart(chat, home, of_rule):
    pair(home, of_rule=of_rule)
    assert len(await chat.lessons()) == len(names(home)) == 2


async def test_a_new_lesson_never_takes_an_id_that_another_had(chat, home):
    write(home.vault / "a.md", "---\ntype: standard\nformer_ids: [prices-whole]\n---\nOther.\n")
    await chat.type("correct Keep prices whole")
    assert [lesson.id for lesson in await chat.lessons()] == ["a", "prices-whole-2"]
