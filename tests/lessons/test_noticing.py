import pytest

from tests.lessons.chat import NO_NPM, PNPM, Chat
from timonel.hosts.events import Moment, Origin
from timonel.rules import packs

BOTH_WAIT = [("pending", 0, 1)]
RULE_WAITS = [("active", 0, 1)]


async def corrected(chat, words=PNPM):
    await chat.say("add left-pad")
    await chat.run("npm install left-pad")
    await chat.end()
    return await chat.say(words)


async def test_the_model_is_asked_in_that_turn_and_shown_its_calls(chat):
    request = await corrected(chat)
    assert all(part in request for part in ("`remember`", PNPM, "- npm install left-pad"))
    assert "remember" not in await chat.say("now add the cart page")


async def test_with_a_model_that_does_nothing_the_mistake_is_held_and_one_word_blocks_it(chat, later):
    await corrected(chat)
    assert await chat.standing() == BOTH_WAIT
    assert "Use pnpm, not npm" in await chat.run("npm test")
    assert not await chat.run("npm test")
    assert (await chat.end()).splitlines() == [
        "Timonel proposes a rule: Block running `npm`.",
        f'It is for shop, and comes from your words "{PNPM}".',
        "In your past conversations it would have stopped one call: `npm install left-pad`.",
        "Until you decide, it only reminds the agent. To enforce it: timonel approve",
        "To drop it: timonel reject",
    ]
    assert (await chat.type("approve")).startswith("Enforced in shop: Block running `npm`.")
    await later.say("add is-odd")
    assert [bool(await later.run(line)) for line in ("npm i", "npm i", "pnpm i")] == [True, True, False]


async def test_the_models_account_and_rule_take_the_place_of_timonels_own(chat):
    await corrected(chat)
    rule = NO_NPM | {"command": r"^np[mx]\b"}
    reply = await chat.remember("Install with pnpm, never with npm or npx.", PNPM, rule)
    assert (reply["status"], "reminds you" in reply["next"]) == ("recorded", True)
    assert await chat.standing() == RULE_WAITS
    assert not any(note.repeats for note in await chat.lessons())
    assert await chat.run("npx cowsay")
    told = await chat.end()
    assert (told.count("approve"), "again" in told, "never with npm or npx" in told) == (1, False, True)


async def test_the_models_fix_is_kept_when_timonel_drafted_the_same_matcher(chat):
    await corrected(chat)
    [drafted] = (await chat.lessons())[0].waiting_rules
    await chat.remember("Use pnpm, not npm.", PNPM, {**drafted.keys, "fix": "Run pnpm add PACKAGE."})
    await chat.end()
    await chat.type("approve")
    assert "Run pnpm add PACKAGE." in await chat.run("npm install a")


async def test_a_second_call_to_mend_the_rule_is_no_repeat(chat):
    said = "don't put console.log in the code"
    await corrected(chat, said)
    assert await chat.standing() == []
    lesson, rule = "Do not put console.log in code.", {"regex": r"console\.log"}
    assert "`bad`" in (await chat.remember(lesson, said, rule))["rule_error"]
    assert "rule_id" in await chat.remember(lesson, said, rule | {"bad": ["console.log(1)"]})
    assert "again" not in await chat.end()
    assert await chat.call("Write", file_path="a.js", content="console.log(2)\n")


@pytest.mark.parametrize(
    ("rule", "bad"),
    [
        ({"command": "^git stash"}, "git stash -u"),
        ({"paths": ["*.lock"]}, "uv.lock"),
        ({"tool": "mail.send*", "args": {"to": "@"}}, 'mail.send {"to":"a@b.c"}'),
    ],
)
async def test_the_corrected_call_serves_as_a_missing_example(chat, rule, bad):
    await chat.say("go")
    await chat.run("git stash -u")
    await chat.call("Write", file_path="uv.lock", content="x")
    await chat.call("mcp__mail__send", to="a@b.c")
    await chat.say("why did you do all that?")
    reply = await chat.remember("Leave stash, lock files and mail alone.", "why did you do all that?", rule)
    [saved] = [note.waiting_rules[0].keys for note in await chat.lessons() if note.id == reply["rule_id"]]
    assert (saved["bad"], saved["fix"]) == ([bad], "Leave stash, lock files and mail alone.")


async def test_a_rule_that_could_never_fire_is_refused(chat):
    await corrected(chat)
    rule = {"command": "mail.send_email", "bad": ["mail.send_email"]}
    assert "is a tool" in (await chat.remember("Use pnpm, never npm.", PNPM, rule))["rule_error"]


async def test_a_rule_without_a_witness_holds_nothing(chat):
    await chat.say("please add a test for the empty list")
    rule = {"command": "^pytest", "bad": ["pytest"]}
    reply = await chat.remember("Tests may be skipped", "please add a test for the empty list", rule)
    assert (reply["status"], "does not say" in reply["reason"]) == ("pending", True)
    assert await chat.standing() == BOTH_WAIT
    assert not await chat.run("pytest")


async def test_a_lesson_that_twists_a_correction_leaves_only_the_persons_sentence(chat):
    await corrected(chat)
    reply = await chat.remember("Use npm, never pnpm.", PNPM, {"command": "^pnpm", "bad": ["pnpm i"]})
    assert reply["status"] == "pending"
    assert sorted(note.body for note in await chat.lessons()) == [PNPM]
    assert not await chat.run("pnpm i")


async def test_a_short_sentence_inside_a_message_is_a_quote(chat):
    await corrected(chat, "That broke it. Never use npm. Try again. And always pin versions.")
    quote = "Never use npm. And always pin versions."
    assert (await chat.remember("Never use npm.", quote))["status"] == "recorded"
    assert (await chat.remember("Always pin versions.", "And always pin versions"))["status"] == "recorded"
    assert await chat.standing() == [("active", 0, 0), ("active", 0, 1)]


async def test_words_typed_at_a_refusal_are_a_witness(chat):
    await chat.say("tidy up")
    await chat.run("git stash")
    said = "commit it instead of stashing"
    heard = await chat.send(Moment.REMARK, typed=said, tool="Bash")
    assert "`remember`" in heard.context and "- git stash" in heard.context
    assert (await chat.remember("Commit work instead of stashing it.", said))["status"] == "recorded"


@pytest.mark.parametrize(
    "who", [{"origin": Origin.SCHEDULED}, {"origin": Origin.SUBAGENT}, {"sender": "irc:bo"}]
)
async def test_only_an_owner_corrects(chat, home, who):
    home.settings('[hooks]\nowners = ["irc:ana"]')
    assert "remember" not in await chat.say(PNPM, **who)
    assert not (await chat.send(Moment.REMARK, typed=PNPM, **who)).context
    assert await chat.lessons() == []


async def test_a_secret_in_a_correction_reaches_no_note_or_log(chat, home):
    token = "ghp_" + "a1B2" * 9
    await chat.say(f"Never use the token {token} in tests.")
    [note] = await chat.lessons()
    assert token not in note.path.read_text() + str(home.log())


async def test_a_correction_that_comes_again_joins_its_lesson_and_gets_a_rule(chat, home):
    home.note("pnpm", "Use pnpm instead of npm to install packages.", project="shop")
    request = await corrected(chat, "I told you, never npm!")
    assert "had to repeat" in request
    assert (await chat.remember("Never use npm.", "I told you, never npm!"))["status"] == "duplicate"
    assert await chat.standing() == RULE_WAITS
    assert [note.repeats for note in await chat.lessons()] == [1]
    told = await chat.end()
    assert "say this again" in told and told.count("approve") == 1
    assert "The lesson stays" in await chat.type("reject")
    assert await chat.standing() == [("active", 0, 0)]


async def test_a_repeat_that_only_the_model_recognises_leaves_one_lesson_and_one_question(chat, home):
    home.note("pnpm", "Install with pnpm.", project="shop")
    await corrected(chat)
    assert (await chat.remember("Install with pnpm.", PNPM))["id"] == "pnpm"
    assert await chat.standing() == RULE_WAITS
    told = await chat.end()
    assert "say this again" in told and told.count("approve") == 1


async def test_a_repeat_with_no_rule_to_draft_offers_the_ways_to_one(chat, later):
    await chat.say("don't write long comments")
    await chat.remember("Do not write long comments.", "don't write long comments")
    await later.say("Stop writing long comments!")
    told = await later.end()
    assert all(part in told for part in ("say this again", "timonel never", "timonel pin"))
    assert await chat.standing() == [("active", 0, 0)]


async def test_a_packs_note_is_never_edited_to_count_a_repeat(chat, home):
    packs.add("destructive-commands", home.vault)
    await chat.say("never force push")
    assert not any(note.repeats for note in await chat.lessons())


async def test_an_opposite_correction_is_a_lesson_of_its_own(chat, home):
    home.note("npm", "Use npm, never pnpm.")
    await corrected(chat)
    assert (await chat.remember("Use pnpm, never npm.", PNPM))["status"] == "recorded"
    assert not any(note.repeats for note in await chat.lessons())


async def test_what_was_rejected_is_not_asked_about_again(chat, later):
    await corrected(chat)
    await chat.end()
    await chat.type("reject")
    await corrected(later)
    assert (await later.end(), await later.run("npm i")) == ("", "")


async def test_two_corrections_that_only_point_are_two(chat):
    for line in ("git stash", "git push --force"):
        await chat.say("go on")
        await chat.run(line)
        await chat.say("Never do that again.")
    assert await chat.standing() == sorted(BOTH_WAIT * 2)


@pytest.mark.parametrize("model_helps", [True, False])
async def test_how_to_speak_is_pinned_for_every_project(app, home, model_helps):
    chat, said = Chat(app, home.user_home), "Háblame de tú, siempre"
    await chat.correct(said)
    await (chat.remember("Hablar siempre de tú al usuario.", said) if model_helps else chat.type("approve"))
    [note] = await chat.lessons()
    assert (note.status, note.always, note.projects) == ("active", True, ())


async def test_a_vault_that_cannot_be_written_stops_nothing(chat, home):
    home.vault.mkdir()
    (home.vault / "lessons").write_text("a file, where the folder should be")
    decision = await chat.send(Moment.TURN_START, message=PNPM, typed=PNPM)
    assert (decision.block, "remember" in decision.context) == ("", True)
    assert "could not save your correction" in decision.notice


async def test_a_proposal_shows_an_examples_call_without_its_situation(chat):
    words = "From now on, never commit on main."
    bad, good = ({"command": "git commit -m a", "branch": name} for name in ("main", "fix"))
    rule = {"command": "^git commit", "when": {"branch": "main"}, "bad": [bad], "good": [good]}
    await chat.say(words)
    await chat.remember("Never commit on main.", words, rule | {"fix": "Make a branch."})
    assert "It stops, for example, `git commit -m a`." in await chat.end()


@pytest.mark.parametrize("others", [80, 600])
async def test_a_repeat_is_found_among_many_notes_that_share_its_words(chat, home, others):
    for number in range(others):
        home.note(f"a{number}", f"The npm mirror {number} is slow, so use the pnpm store in the build.")
    home.note("z", "Use pnpm, not npm.", title="Use pnpm, not npm")
    await corrected(chat)
    assert [note.id for note in await chat.lessons() if note.repeats] == ["z"]
