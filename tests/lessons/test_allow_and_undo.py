"""One word at the block: `allow`, `retire` and `undo`."""

import re

import pytest

from tests.lessons.chat import NO_NPM, PNPM, Chat
from tests.support.audits import commit_all
from tests.support.homes import write
from timonel.hooks.dispatch import answer
from timonel.hosts.events import Moment
from timonel.learning.review import AT_TERMINAL
from timonel.rules import packs
from timonel.turns.commands import is_command

NO_OS_PATH = {"regex": r"\bos\.path\b", "language": "python", "fix": "Use pathlib.", "bad": "os.path.join(a)"}


async def blocked(chat, *lines):
    return [bool(await chat.run(line)) for line in lines]


async def stopped(chat, line):
    chat.app.core.clock.advance(seconds=1)  # the latest block is known by its time
    await chat.say("go")
    refusal = await chat.run(line)
    assert refusal
    return refusal


@pytest.mark.parametrize(
    ("rule", "call", "now_passes", "still_stopped"),
    [
        (NO_NPM, "npm view react", "npm view vue version", "npm install"),
        (NO_NPM, "npm view react", "cd app && sudo npm view vue", "npm view vue && npm i vue"),
        (NO_NPM, "npm install left-pad", "npm install left-pad", "npm install left-pad react"),
        (NO_NPM, "npm run build", "npm run build -- --watch", "npm run deploy"),
        (
            {"command": "^git push.* --force"},
            "git push --force origin x",
            "git push -f origin x",
            "git push -f",
        ),
        ({"command": "^git stash "}, "git stash list", "git stash list", "git stash"),
        ({"Command": "^curl", "Unless": "localhost"}, "curl 'a.org/?q=1 2'", "curl localhost", "curl b.org"),
        ({"paths": "dist/"}, "echo a > dist/README", "echo b >> dist/README", "echo a > dist/a.js"),
        ({"paths": "*.lock"}, "echo a > 'my [1].lock'", "rm 'my [1].lock'", "echo a > uv.lock"),
        ({"reads": "data/"}, "cat data/a.csv", "head data/a.csv", "cat data/b.csv"),
        (NO_OS_PATH, "echo os.path.sep > a.py", "echo 'os.path.join(b)' > a.py", "echo os.path.sep > b/a.py"),
    ],
)
async def test_allow_narrows_to_the_evident_kind(
    chat, later, home, clock, rule, call, now_passes, still_stopped
):
    home.note("rule", rule=rule)
    assert "`timonel allow`" in await stopped(chat, call)
    told = await chat.type("allow")
    assert re.search(r"Before: Block .*\nNow: Block ", told), told
    clock.advance(days=3)
    assert await blocked(later, call, now_passes, still_stopped) == [False, False, True]
    assert (await chat.lessons())[0].rules[0].keys["good"]
    assert "Undone" in await chat.type("undo")
    assert await later.run(call)


async def test_allow_lets_one_tool_of_many_through(chat, home):
    home.note("mail", rule={"tool": "mail.*"})
    await chat.say("go")
    assert await chat.call("mcp__mail__search", words="invoice")
    await chat.type("allow")
    assert not await chat.call("mcp__mail__search", words="other")
    assert await chat.call("mcp__mail__send", to="a@example.org")


@pytest.mark.parametrize(
    ("rule", "call"),
    [
        (NO_NPM, "npm install"),
        ({"command": "^git stash"}, "git stash"),
        ({"paths": "uv.lock"}, "echo a > uv.lock"),
        ({"commit": "WIP"}, "git commit -m WIP"),
    ],
)
async def test_allow_never_ends_a_rule(chat, home, rule, call):
    text = home.note("rule", rule=rule).read_text()
    await stopped(chat, call)
    assert "timonel retire rule" in await chat.type("allow")
    assert (home.vault / "rule.md").read_text() == text and await chat.run(call)


async def test_allow_refuses_secrets_and_self_protection(chat, home):
    packs.add("secrets", home.vault)
    write(home.shop / "api" / ".env", "A=1")
    for call, cause in (("cat api/.env", "about secrets"), ("timonel pause", "Self-protection")):
        assert "timonel allow" not in await stopped(chat, call)
        assert cause in await chat.type("allow")
        assert await chat.run(call)


async def test_allow_is_for_the_rule_that_stopped_the_call(chat, home):
    home.note("rule", rule=NO_NPM)
    await stopped(chat, "npm view react")
    home.note("rule", rule=NO_NPM | {"command": "^(npm|yarn)"})
    assert "no longer the rule that stopped" in await chat.type("allow")


def of_team(home):
    write(home.vault / ".team" / "settings.toml", "")
    return home.note("no-npm", "Use pnpm for packages.", rule=NO_NPM, always=True)


def of_pack(home):
    return home.note("packs/workflow/no-npm", "Use pnpm for packages.", rule=NO_NPM, always=True)


def of_repository(home):
    source = home.note("no-npm", "Use pnpm for packages.", rule=NO_NPM, always=True)
    note = write(home.shop / ".timonel" / "no-npm.md", source.read_text())
    source.unlink()
    commit_all(home)
    assert home.run("trust", home.shop).returncode == 0
    return note


@pytest.mark.parametrize("make", [of_team, of_pack, of_repository])
async def test_anothers_rule_changes_for_this_person_alone(app, chat, later, home, make):
    note = make(home)
    text = note.read_text()
    await stopped(chat, "npm view react")
    assert "for you alone" in await chat.type("allow")
    assert await blocked(later, "npm view vue", "npm i") == [False, True]
    assert "unless it holds `npm view`" in await chat.type("lessons") or make is of_pack

    await stopped(chat, "npm i")
    assert "for you alone" in await chat.type("retire")
    assert not await later.run("npm i")
    assert "pnpm" not in await Chat(app, home.shop, "s3").say("which packages do we use, npm?")
    assert "for yourself alone" in home.run("lessons", "list").stdout

    await chat.type("undo")
    assert await blocked(later, "npm view vue", "npm i") == [False, True]
    assert "none of your exceptions" in await later.type("approve no-npm")
    assert await later.run("npm view vue")
    assert note.read_text() == text


@pytest.mark.parametrize("make", [of_team, of_pack])
async def test_reject_retires_anothers_lesson_for_this_person_alone(chat, home, make):
    text = (note := make(home)).read_text()
    assert "for you alone" in await chat.type("reject no-npm")
    assert note.read_text() == text and not await chat.run("npm i")
    await chat.type("undo")
    assert await chat.run("npm i")


async def test_rejecting_the_rule_of_a_shared_lesson_leaves_its_text_to_the_team(chat):
    await chat.say(PNPM)
    await chat.remember("Use pnpm, never npm.", PNPM, NO_NPM)
    [lesson] = await chat.lessons()
    await chat.app.review.share(lesson.id, AT_TERMINAL)
    await chat.app.review.reject(lesson.id, AT_TERMINAL)
    assert await chat.standing() == [("active", 0, 0)]


async def test_an_exception_outlasts_the_teams_change_and_a_damaged_file_excuses_nothing(chat, home):
    of_team(home)
    await stopped(chat, "npm view react")
    await chat.type("allow")
    home.note("no-npm", rule=NO_NPM | {"command": r"^(npm|yarn)\b"})
    assert await blocked(chat, "npm view vue", "yarn add a") == [False, True]
    write(home.path / "exceptions.json", '{"no-npm": {"allowed": [3]}}')
    assert await chat.run("npm view vue")


async def test_retire_means_the_lesson_that_last_stopped_a_call(chat, home):
    home.note("no-npm", rule=NO_NPM)
    home.note("no-pip", rule={"command": "^pip"})
    await chat.say("go")
    assert "retire ID" in await chat.type("retire")
    await stopped(chat, "npm i; pip install a")
    assert "Which one?" in await chat.type("retire")
    await stopped(chat, "pip install a")
    assert "Retired" in await chat.type("retire")
    assert await blocked(chat, "npm i", "pip install b") == [True, False]
    assert "already retired" in await chat.type("retire no-pip")


async def test_undo_goes_back_one_decision_at_a_time(chat, later):
    await chat.correct(PNPM)
    await chat.type("approve")
    await chat.type("widen")
    await stopped(chat, "npm i a")
    await chat.type("pass")
    await chat.type("retire")
    assert "nothing to undo" in await later.type("undo")
    assert await blocked(chat, "npm i a", "npm i b") == [False, False]
    await chat.type("undo")
    assert await blocked(chat, "npm i a", "npm i b") == [False, True]
    await chat.type("undo")
    assert await chat.run("npm i a")
    assert "for shop" in await chat.type("undo")
    assert "waits again" in await chat.type("undo")
    assert await chat.standing() == [("pending", 0, 1)]
    assert "nothing to undo" in await chat.type("undo")
    assert "Enforced in shop" in await chat.type("approve")


async def test_undo_leaves_a_later_change_alone_and_does_not_reach_past_a_pause(chat, later, home):
    home.note("no-npm", rule=NO_NPM)
    await chat.type("retire no-npm")
    await chat.type("pause")
    assert "timonel pause, which cannot be undone" in await chat.type("undo")
    await later.type("approve no-npm warn")
    assert "has changed since" in await chat.type("undo")
    assert (await chat.lessons())[0].rules[0].keys["action"] == "warn"


async def test_approve_all_takes_what_this_conversation_was_shown(chat, later, home):
    await chat.correct(PNPM)
    await chat.correct("never force push")
    await later.correct("never edit uv.lock")
    told = await chat.type("approve all")
    assert told.count("Enforced in shop") == 2 and "More is waiting" not in told
    assert await chat.standing() == [("active", 1, 0), ("active", 1, 0), ("pending", 0, 1)]
    await chat.type("undo")
    assert await chat.standing() == [("pending", 0, 1)] * 3
    assert (await chat.type("reject ALL")).count("Retired") == 2
    assert "not been shown" in await chat.type("approve all")
    assert "Enforced" in await chat.type("approve all")


async def test_several_ids_are_all_found_before_any_is_decided(chat, home):
    for name in ("one", "two"):
        home.note(name, status="pending")
    assert "no note 'three'" in await chat.type("approve one three")
    assert await chat.standing() == [("pending", 0, 0)] * 2
    await chat.type("approve one, two")
    assert await chat.standing() == [("active", 0, 0)] * 2


async def test_lessons_lists_what_is_in_force_here(chat, home):
    assert "No lesson is in force in shop" in await chat.type("lessons")
    home.note("no-npm", rule=NO_NPM)
    home.note("tone", "Be brief.")
    home.note("other", rule={"command": "^pip"}, project="blog")
    home.note("old", rule={"command": "^yarn"}, status="retired")
    assert (await chat.type("lessons")).splitlines() == [
        "In force in shop:",
        "no-npm (rule): Block running `npm`.",
        "tone (reminder): Be brief",
    ]


def test_which_prompts_are_these_commands():
    commands = (
        "approve all|approve a1 b-2|reject a b c|lessons|review|review 30|allow|allow k3f|undo|retire no-npm"
    )
    assert all(map(is_command, [*commands.split("|"), "only a.py src/", "only off", "only Makefile"]))
    prompts = "approve of the plan|review my code|allow users to log in|undo the last commit|only blocks npm"
    assert not any(map(is_command, [*prompts.split("|"), "lessons are odd", "only a.py?"]))


async def test_help_fits_one_screen_with_the_five_that_matter_first(chat):
    lines = (await chat.type("help")).splitlines()
    assert [line.split()[1].rstrip(":") for line in lines[:5]] == [
        "approve",
        "never",
        "pass",
        "allow",
        "undo",
    ]
    assert len(lines) <= 22 and max(map(len, lines)) <= 100


async def test_a_refusals_first_line_names_the_lesson(chat, home):
    home.note("no-npm", title="Use {pnpm}, not npm", rule=NO_NPM)
    assert "Use {pnpm}, not npm" in (await stopped(chat, "npm i")).splitlines()[0]


@pytest.mark.parametrize("words", ["pass", "allow"])
async def test_the_agent_goes_on_by_itself(app, chat, home, words):
    async def prompt(text, session_id="s1"):
        payload = {"hook_event_name": "UserPromptSubmit", "session_id": session_id, "cwd": str(home.shop)}
        return await answer(app, payload | {"prompt": text})

    home.note("no-npm", rule=NO_NPM)
    await stopped(chat, "npm view react")
    reply = await prompt(f"timonel {words}")
    assert "decision" not in reply and reply["systemMessage"]
    assert re.search(
        "make it again now.*npm view react", reply["hookSpecificOutput"]["additionalContext"], re.S
    )
    await stopped(chat, "npm install")
    assert (await prompt("timonel allow"))["decision"] == "block"
    assert (await prompt("timonel pass", "another"))["decision"] == "block"


@pytest.mark.parametrize("words", ["allow", "retire", "retire no-npm", "undo", "only a.py", "approve all"])
async def test_only_an_owner_may(chat, home, words):
    home.settings('[hooks]\nowners = ["ana"]')
    home.note("no-npm", rule=NO_NPM)
    await stopped(chat, "npm view react")
    assert "Only an owner" in await chat.type(words, sender="irc:beto")
    assert await chat.run("npm view react")


@pytest.mark.parametrize(
    "line",
    [
        *("timonel review", "timonel review --json", "timonel allow", "timonel undo", "timonel only off"),
        *(
            "timonel retire no-npm",
            "timonel lessons edit no-npm --rule []",
            "timonel lessons move no-npm vault",
        ),
        *("claude -p 'timonel allow'", "claude -c -p 'timonel only off'", "claude -c -p 'timonel undo'"),
        "echo {} > ~/.hermes/timonel/exceptions.json",
    ],
)
async def test_the_agent_may_not(chat, line):
    assert "Do not try another route" in await stopped(chat, line)


async def test_three_overrides_running_are_told_once(chat, home):
    home.note("no-npm", rule=NO_NPM)
    told = []
    for name in "abcd":
        await stopped(chat, f"npm view {name}")
        await chat.run(f"npm view {name}")
        told.append("3 times running" in await chat.type("pass"))
    assert told == [False, False, True, False]


async def test_a_block_that_stood_breaks_the_run_and_a_yes_to_a_question_counts(chat, home):
    home.note("push", rule={"command": "^git push", "action": "ask"})
    told = []
    for number, is_no in enumerate([False, False, True, False, False, False]):
        call = {"tool": "Bash", "args": {"command": "git push"}, "call_id": str(number)}
        await chat.say("ship it")
        assert (await chat.send(Moment.BEFORE_TOOL, can_ask=True, **call)).ask
        await chat.send(Moment.ASK_ANSWERED, failed=is_no, **call)
        told.append("3 times running" in await chat.end())
    assert told == [False] * 5 + [True]
