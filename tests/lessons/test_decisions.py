"""A yes names the version that was shown, and nothing changes a rule without one."""

import json

import pytest
from hypothesis import given, seed
from hypothesis import strategies as st

from tests.lessons.chat import NO_NPM, PNPM, Chat
from timonel.gates.context import Request
from timonel.learning.intake import new_lesson
from timonel.learning.review import LessonChanged, Person
from timonel.lessons import changes
from timonel.lessons.model import Proposal, ProposalKind, Witness
from timonel.lessons.stored import keys_of, read_lesson
from timonel.rules.compiler import WrittenRule
from timonel.util.errors import TimonelError
from timonel.vault.note import parse_note
from timonel.vault.note_text import render_note

CLI = Person("cli")
TOKEN = "ghp_" + "a1B2" * 9
GLOBAL_ONLY = {"command": "^npm install -g", "bad": ["npm install -g x"]}
NO_PYTEST = {"command": "^pytest", "bad": ["pytest"]}


async def blocks(app, home, line):
    """Twice, since a rule that waits refuses a call once."""
    chat = Chat(app, home.shop, f"asks about {line}")
    return all([await chat.run(line), await chat.run(line)])


async def test_a_rule_that_changed_since_it_was_shown_is_shown_again(app, home, chat, later):
    assert "Block running `npm`" in await chat.correct(PNPM)
    await later.say(PNPM)
    await later.remember("Use pnpm, never npm.", PNPM, GLOBAL_ONLY)
    answer = await chat.type("approve")
    assert "it has changed" in answer and "npm install -g" in answer
    assert not await blocks(app, home, "npm install -g x")
    assert (await chat.type("approve")).startswith("Enforced in shop: Block running `npm install -g`")


@pytest.mark.parametrize("command", ["approve use-pnpm-not-npm", "reject"])
async def test_nor_is_it_decided_on_by_its_id_or_with_a_no(chat, later, command):
    await chat.correct(PNPM)
    await later.say(PNPM)
    await later.remember("Use pnpm, never npm.", PNPM, GLOBAL_ONLY)
    assert "it has changed" in await chat.type(command)
    assert await chat.standing() == [("active", 0, 1)]


async def test_approve_means_what_was_listed_and_not_what_came_since(app, home, chat, later):
    home.note("pnpm", status="pending", project="shop", rule=NO_NPM)
    assert "npm" in await chat.type("pending")
    await later.say("go on")
    await later.remember("Tests are slow.", "", NO_PYTEST)
    await later.end()
    assert "Block running `npm`" in await chat.type("approve")
    assert "have not been shown" in await chat.type("approve")
    assert (await blocks(app, home, "npm i"), await blocks(app, home, "pytest")) == (True, False)


async def test_a_question_that_an_interruption_kept_from_the_person_is_put_before_it_is_answered(chat):
    await chat.say(PNPM)
    assert "Timonel proposes a rule" in await chat.type("approve")
    assert await chat.standing() == [("pending", 0, 1)]
    assert await chat.end() == ""
    assert (await chat.type("approve")).startswith("Enforced")


async def test_a_new_conversation_answers_the_question_that_the_last_one_was_asked(chat, later):
    await chat.correct(PNPM)
    assert (await later.type("approve")).startswith("Enforced")


async def test_widening_what_one_was_shown_does_not_make_it_unseen(chat):
    await chat.correct(PNPM)
    await chat.type("widen")
    assert (await chat.type("approve")).startswith("Enforced in every project")


async def test_a_second_reject_retires_nothing_more(app, home, chat):
    await chat.correct(PNPM)
    await chat.type("approve")
    await chat.correct("never force push")
    assert "Retired" in await chat.type("reject")
    assert await chat.type("reject") == "There is nothing more to reject."
    assert await blocks(app, home, "npm i")


async def test_a_rule_stays_in_force_while_another_waits_and_a_yes_adds_it(app, home, chat):
    home.note("pnpm", "Use pnpm, never npm.", project="shop", rule=NO_NPM)
    await chat.say("use pnpm, never npm, I said")
    await chat.remember(
        "Use pnpm, never npm.", "use pnpm, never npm, I said", {"command": "^npx", "bad": ["npx a"]}
    )
    assert await chat.standing() == [("active", 1, 1)]
    assert (await blocks(app, home, "npm i"), await blocks(app, home, "npx a")) == (True, False)
    await chat.end()
    await chat.type("approve")
    assert (await blocks(app, home, "npm ci"), await blocks(app, home, "npx b")) == (True, True)
    assert len(list(home.vault.rglob("*.md"))) == 1


async def test_an_unwitnessed_rule_does_not_push_out_one_that_came_with_a_correction(chat, later):
    await chat.say(PNPM)
    await chat.remember("Use pnpm, never npm.", PNPM, NO_NPM)
    await later.say("go on")
    assert (
        "another for this lesson waits"
        in (await later.remember("Use pnpm, never npm.", "", NO_PYTEST))["next"]
    )
    [lesson] = await chat.lessons()
    assert [rule.keys["command"] for rule in lesson.waiting_rules] == [NO_NPM["command"]]


async def test_a_rule_that_was_turned_down_is_not_offered_again(chat, later, home):
    home.note("pnpm", "Use pnpm, never npm.", project="shop")
    await chat.correct(PNPM)
    assert "The lesson stays" in await chat.type("reject")
    assert "proposes a rule" not in await later.correct(PNPM)


async def test_a_pin_vouches_for_the_text_and_approves_no_rule(app, chat, home):
    home.note("pnpm", status="pending", rule=NO_NPM)
    assert (await app.review.pin("pnpm", CLI)).always
    assert await chat.standing() == [("active", 0, 1)]
    assert "always" not in (await app.review.pin("pnpm", CLI, always=False)).meta


async def test_a_version_survives_a_repeat_and_no_other_change(app, chat, home):
    await chat.say(PNPM)
    [shown] = await chat.lessons()
    await Chat(app, home.shop, "s2").say(PNPM)
    await app.review.edit(shown.id, CLI, Proposal(tags=("node",)), version=shown.version)
    with pytest.raises(LessonChanged):
        await app.review.approve(shown.id, CLI, version=shown.version)


async def test_a_chat_member_is_named_as_the_witness(app, home):
    home.note("pnpm", status="pending")
    assert (await app.review.approve("pnpm", Person("hermes", "person:irc:ana"))).witness.name == "irc:ana"


async def test_a_long_id_has_a_short_one(app, home):
    home.note("always-take-a-backup-before-a-database-migration")
    library = await app.lessons.current()
    [lesson] = library.all()
    assert len(lesson.short_id) == 6 and library.find(lesson.short_id.upper()) is lesson


@pytest.mark.parametrize(
    "lesson",
    [
        new_lesson(f"Deploy as usual.\nLog in with {TOKEN}"),
        new_lesson(
            "No curl.", rules=(WrittenRule({"command": "^curl", "bad": [f"curl -H 'A: {TOKEN}' x"]}),)
        ),
        new_lesson("No curl.", rules=(WrittenRule({"command": "^curl", "fix": f"Use {TOKEN}"}),)),
        new_lesson("No curl.", rules=(WrittenRule({"command": "^a", "good": [{"command": f"b {TOKEN}"}]}),)),
    ],
)
async def test_what_a_person_wrote_is_saved_whole_or_not_at_all(app, home, lesson):
    with pytest.raises(TimonelError, match="Nothing was saved") as refusal:
        await app.review.add(lesson, CLI)
    assert "[secret]" in str(refusal.value) and TOKEN not in str(refusal.value)
    assert not home.vault.exists()


async def test_a_secret_that_a_note_already_held_does_not_stop_an_edit(app, home):
    home.note("old", f"An example is {TOKEN}")
    text = f"An example is {TOKEN}\nNever commit one."
    assert (await app.review.edit("old", CLI, Proposal(body=text))).body == text


@pytest.mark.parametrize(
    ("settings", "shop", "meta", "state"),
    [
        ("", "", {}, "enforced"),
        ("", 'skip_rules = ["pnpm"]', {}, "skipped"),
        ("", 'skip_rules = ["PNPM.md"]', {"project": None}, "skipped"),
        ("[audit]\nenabled = false\n", "", {}, "audit off"),
        ("", "", {"status": "retired"}, "retired"),
        ("", "", {"status": "pending"}, "pending"),
        ("", "", {"rule": {"command": "("}}, "broken"),
        ("", "", {"rule": {"command": "^npm", "needs": {"check": "lnit"}}}, "broken"),
        ("", "", {"rule": None}, "reminder"),
    ],
)
async def test_every_surface_agrees_with_the_audit(app, home, chat, settings, shop, meta, state):
    home.settings(settings, shop)
    home.note("pnpm", "Use pnpm for webpack.", **{"project": "shop", "rule": NO_NPM} | meta)
    is_enforced = state == "enforced"
    assert bool(await chat.run("npm i")) == is_enforced
    [listed] = json.loads(home.run("lessons", "list", "--json", cwd=home.shop).stdout)
    assert (listed["state"], listed["kind"] == "enforced") == (state, is_enforced)
    assert state in home.run("lessons", "list", cwd=home.shop).stdout
    assert json.loads(home.run("status", "--json", cwd=home.shop).stdout)["notes"]["enforced"] == is_enforced
    reply = await app.preflight.assert_gates(Request("set up webpack with pnpm", "other", project="shop"))
    assert ("enforced" in [it["kind"] for it in reply["context_envelope"]["memory_snippets"]]) == is_enforced


async def test_an_approval_does_not_say_enforced_of_a_rule_that_the_settings_skip(chat, home):
    home.settings(shop='skip_rules = ["use-pnpm-not-npm"]')
    await chat.correct(PNPM)
    assert "not enforced" in (answer := await chat.type("approve")) and "skip_rules" in answer


async def test_status_in_a_project_counts_no_other_projects_rule(home):
    home.note("pnpm", project="blog", rule=NO_NPM)
    assert "0 rules in force" in home.run("status", cwd=home.shop).stdout
    assert "1 rule that no host enforces" in home.run("status").stdout


RULES = st.sampled_from([WrittenRule({"command": f"^tool{number}"}) for number in range(3)])
PERSON, QUOTE = Witness("person", via="cli"), Witness("quote", quote="never do it")
OFFERS = st.builds(
    Proposal,
    st.sampled_from([ProposalKind.CHANGE, ProposalKind.RETIRE]),
    st.just("agent"),
    st.booleans(),
    st.tuples(RULES),
    st.lists(RULES, max_size=1).map(tuple),
)
STEPS = st.one_of(OFFERS, st.sampled_from(["vouch", "repeat", "approve", "reject", "retire"]))


def in_force(lesson):
    return lesson.rules if lesson.status == "active" else ()


@seed(20)
@given(st.lists(STEPS, max_size=12))
def test_only_a_person_changes_the_rules_in_force_and_every_state_can_be_stored(steps):
    lesson = new_lesson("Never do it.", "shop", author="agent")
    for step in steps:
        before = lesson
        if isinstance(step, Proposal):
            lesson = lesson if lesson.status == "retired" else changes.offer(lesson, step)
        elif step == "vouch":
            lesson = changes.vouch(lesson, QUOTE) if lesson.status == "pending" else lesson
        elif step == "repeat":
            lesson = changes.count_repeat(lesson)
        else:
            lesson = getattr(changes, step)(lesson, PERSON)
        if step not in ("approve", "reject", "retire"):
            assert in_force(lesson) == in_force(before)
        if step == "reject" and lesson.status == "active":
            assert in_force(lesson) == in_force(before)
        stored = read_lesson(parse_note(render_note(keys_of(lesson), lesson.body), lesson.path / "a.md"))
        assert (stored.status, stored.rules, stored.waiting_rules, stored.declined, stored.quote) == (
            lesson.status,
            lesson.rules,
            lesson.waiting_rules,
            lesson.declined,
            lesson.quote,
        )


@pytest.mark.parametrize("added", ["\n\nThe lock file is pnpm's.", " The lock file is pnpm's."])
def test_sharing_keeps_the_text_that_a_person_typed_beside_their_quote(added):
    lesson, person = new_lesson(PNPM, "shop", "Use pnpm", quote=PNPM), Witness("person")
    change = Proposal(title="Install with pnpm", body=PNPM + added, private=False)
    assert changes.edit(lesson, change, person).body == f"Install with pnpm.{added}"


def test_sharing_keeps_a_paragraph_that_was_added_earlier():
    lesson = new_lesson(f"{PNPM}\n\nIt is quicker.", "shop", "Use pnpm", quote=PNPM)
    shared = changes.edit(lesson, Proposal(private=False), Witness("person"))
    assert shared.body == "Use pnpm.\n\nIt is quicker."


def test_sharing_leaves_no_quote_in_a_fix_that_follows_the_text():
    rule = WrittenRule({"command": "^npm ", "fix": "Use pnpm."})
    lesson = new_lesson(PNPM, "shop", "Use pnpm", quote=PNPM, rules=(rule,))
    change = Proposal(title="Install with pnpm", body=f"{PNPM} It is quicker.", private=False)
    assert changes.edit(lesson, change, Witness("person")).rules[0].fix == "Install with pnpm. It is quicker."
