import shutil
from pathlib import Path

import pytest

from timonel.lessons.notebook import version_of
from timonel.lessons.pairs import find_note, pair_of, short_id, waiting_pairs
from timonel.lessons.review import NoteChanged, Person
from timonel.util.errors import TimonelError

CLI = Person("cli")
RULE = {"command": r"^npm\b", "fix": "Use pnpm.", "bad": ["npm i"], "good": ["pnpm i"]}
QUOTED = {"kind": "quote", "quote": "never npm"}
EITHER = pytest.mark.parametrize("named", ["pnpm", "rule-pnpm"])
RELEASED = Path(__file__).parents[1] / "release" / "homes" / "1.0.0" / "vault"
TOKEN = "ghp_" + "a1B2" * 9


def pair(home, lesson="active", rule="pending", **meta):
    shared = {"project": "shop", "title": "Use pnpm"}
    home.note(
        "pnpm", "Use pnpm.\n\nTask: add a package", status=lesson, **shared | {"witness": QUOTED} | meta
    )
    home.note("rule-pnpm", "Use pnpm.", status=rule, lesson="pnpm", rule=RULE, held=True, **shared)


async def each(app, read=lambda note: note.status):
    return [read(note) for _, note in sorted((await app.vault().refresh()).notes.items())]


@EITHER
async def test_approving_either_activates_both_and_ends_the_hold(app, home, named):
    pair(home, lesson="pending")
    await app.review.approve(named, CLI, action="warn")
    assert await each(app) == ["active", "active"]
    assert await each(app, lambda note: (note.rule or {}).get("action")) == [None, "warn"]
    assert await each(app, lambda note: note.meta.get("held")) == [None, None]


@EITHER
@pytest.mark.parametrize("rule", ["pending", "active"])
@pytest.mark.parametrize("restored", ["pnpm", "rule-pnpm"])
async def test_retiring_either_retires_both_and_approving_brings_both_back(app, home, named, rule, restored):
    pair(home, rule=rule)
    await app.review.retire(named, CLI)
    assert await each(app, lambda note: (note.status, note.meta.get("held"))) == [("retired", None)] * 2
    await app.review.approve(restored, CLI)
    assert await each(app) == ["active", "active"]


@pytest.mark.parametrize("standing", [{"witness": {"kind": "person"}}, {"witness": None}, {"repeats": 1}])
async def test_turning_down_an_offered_rule_keeps_a_lesson_that_stood_without_it(app, home, standing):
    pair(home, **standing)
    await app.review.retire("rule-pnpm", CLI)
    await app.review.approve("pnpm", CLI)
    assert await each(app) == ["active", "retired"]


async def test_an_approved_lesson_is_still_found_by_the_users_words(app, home):
    pair(home, witness={"kind": "quote", "quote": "the monorepo never takes npm"})
    await app.review.approve("pnpm", CLI)
    assert [note.id for note in await app.vault().search("monorepo", 5)] == ["pnpm"]


async def test_a_new_rule_does_not_bring_back_a_rejected_one(app, home):
    pair(home)
    await app.review.retire("rule-pnpm", CLI)
    home.note("second", status="pending", lesson="pnpm", rule=RULE | {"command": "^npm i"})
    await app.review.approve("second", CLI)
    assert await each(app) == ["active", "retired", "active"]


@EITHER
async def test_widening_sharing_and_editing_reach_both(app, home, named):
    pair(home, private=True)
    await app.review.widen(named, CLI)
    await app.review.share(named, CLI)
    await app.review.edit(named, CLI, {"title": "Only pnpm", "tags": ["node"]}, "Only use pnpm.")
    read = await each(app, lambda note: (note.projects, note.private, note.title, note.body.split("\n")[0]))
    assert read == [((), False, "Only pnpm", "Only use pnpm.")] * 2
    assert sorted(await each(app, lambda note: note.tags)) == [(), ("node",)]


@EITHER
async def test_a_pin_goes_on_the_lesson_and_approves_no_rule(app, home, named):
    pair(home, lesson="pending")
    await app.review.pin(named, CLI)
    read = await each(app, lambda note: (note.status, note.meta.get("always")))
    assert read == [("active", True), ("pending", None)]
    assert "always" not in (await app.review.pin(named, CLI, always=False)).meta


async def test_a_rule_that_was_added_since_the_pair_was_shown_is_not_approved(app, home):
    pair(home, lesson="pending")
    snapshot = await app.vault().refresh()
    [shown] = waiting_pairs(snapshot)
    version = version_of(*shown.notes)
    home.note("second", status="pending", lesson="pnpm", rule={"command": "^ls"})
    with pytest.raises(NoteChanged):
        await app.review.approve("pnpm", CLI, version=version)


async def test_a_broken_rule_leaves_its_lesson_unapproved_too(app, home):
    home.note("pnpm", status="pending")
    home.note("rule-pnpm", status="pending", lesson="pnpm", rule={"regex": "("})
    with pytest.raises(TimonelError):
        await app.review.approve("pnpm", CLI)
    assert await each(app) == ["pending", "pending"]


async def test_a_pair_that_the_first_release_stored_is_one_thing(app, home):
    shutil.copytree(RELEASED, home.vault)
    names = ["rule-use-the-logger-never-print", "use-the-logger-never-print"]
    await app.review.widen(names[1], CLI)
    await app.review.retire(names[1], CLI)
    notes = (await app.vault().refresh()).notes
    assert [(notes[name].status, notes[name].projects) for name in names] == [("retired", ())] * 2


async def test_a_rule_that_outlived_its_rejected_lesson_is_shown_and_can_be_retired(app, home):
    pair(home, lesson="retired", rule="active")
    assert "active  enforced  Use pnpm" in home.run("lessons", "list").stdout
    await app.review.retire("pnpm", CLI)
    assert await each(app) == ["retired", "retired"]


async def test_notes_that_link_to_each_other_or_to_nothing_stand_alone(app, home):
    for name, lesson in (("a", "b"), ("b", "a"), ("c", "c"), ("d", "gone")):
        home.note(name, rule=RULE, lesson=lesson)
    snapshot = await app.vault().refresh()
    assert [pair_of(snapshot.notes[name], snapshot).lesson.id for name in "abcd"] == list("abcd")


def test_a_pair_is_listed_and_reviewed_once(home):
    pair(home, lesson="pending")
    assert home.run("lessons", "list").stdout.count("Use pnpm") == 1
    assert home.run("lessons", "list").stdout.startswith("pending rule ")
    assert "1 of 1 pending" in home.run("lessons").stdout
    assert "pnpm is sent in every context" in home.run("lessons", "pin", "rule-pnpm").stdout


async def test_a_long_id_has_a_short_one(app, home):
    home.note("always-take-a-backup-before-a-database-migration")
    snapshot = await app.vault().refresh()
    [note] = snapshot.notes.values()
    assert len(short_id(note)) == 6
    assert find_note(snapshot, short_id(note).upper()) is note


async def test_a_chat_member_is_named_as_the_witness(app, home):
    pair(home)
    note = await app.review.approve("rule-pnpm", Person("hermes", "person:irc:ana"))
    assert note.meta["witness"]["name"] == "irc:ana"


async def test_what_a_person_wrote_is_saved_whole_or_not_at_all(app, home):
    with pytest.raises(TimonelError, match="Nothing was saved") as refusal:
        await app.review.add(f"Deploy as usual.\nLog in with {TOKEN}", CLI)
    assert "Log in with [secret]" in str(refusal.value) and TOKEN not in str(refusal.value)
    assert not home.vault.exists()
    home.note("old", f"An example is {TOKEN}")
    edited = await app.review.edit("old", CLI, {}, f"An example is {TOKEN}\nNever commit one.")
    assert edited.body == f"An example is {TOKEN}\nNever commit one."


def test_the_list_says_when_the_audit_is_off(home):
    pair(home)
    assert not home.run("lessons", "list").stderr
    home.settings("[audit]\nenabled = false\n")
    assert "`audit.enabled` is false" in home.run("lessons", "list").stderr


def test_status_counts_a_pair_once(home):
    pair(home, rule="active")
    assert "1 rule in force, 0 other notes" in home.run("status").stdout
