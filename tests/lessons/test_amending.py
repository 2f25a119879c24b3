"""Replacing, narrowing and retiring a lesson in plain words, and the conflicts between lessons."""

import json

import pytest

from tests.lessons.chat import NO_NPM, PNPM
from tests.lessons.test_allow_and_undo import NO_OS_PATH, blocked, of_pack, of_repository, of_team
from timonel.hosts.events import Moment
from timonel.language.mind_changes import hear, recommendations
from timonel.rules import packs

BACK = "we moved back. use npm, not pnpm"
NO_PNPM = {"command": r"^pnpm\b", "fix": "Use npm.", "bad": ["pnpm add a"]}


@pytest.fixture
async def learnt(chat):
    await chat.say("add it")
    await blocked(chat, "npm view react", "npm install left-pad", "pnpm add left-pad")
    await chat.correct(PNPM)
    await chat.type("approve")


@pytest.mark.parametrize(
    "words", [BACK, "volvimos atrás. usa npm, no pnpm", "voltamos atrás. use npm, não pnpm"]
)
async def test_the_opposite_choice_is_offered_as_a_replacement(learnt, chat, later, home, words):
    question = await later.correct(words)
    for part in (
        'Before: "no, we use pnpm here, never npm" Block running `npm`.',
        'After: "Use npm, not pnpm." Block running `pnpm`.',
        "let through 2 past calls that are stopped today, such as `npm view react`",
        "stop one past call that passes today: `pnpm add left-pad`",
        "misses the earlier bad example `npm install`",
    ):
        assert part in question
    assert await blocked(later, "npm i", "pnpm i") == [True, False]
    assert "replaces its earlier version" in await later.type("approve")
    assert await blocked(chat, "npm i", "pnpm i") == [False, True]
    assert await chat.standing() == [("active", 1, 0)] and home.run("test").returncode == 0

    await chat.correct(PNPM)
    await chat.type("approve")
    assert await blocked(chat, "npm i", "pnpm i") == [True, False]
    await chat.type("undo")
    await chat.type("reject")
    assert await blocked(chat, "npm i", "pnpm i") == [False, True]


async def test_the_agents_report_and_correct_come_to_the_same_offer(learnt, chat, later):
    assert "Before:" in await chat.type("correct use npm, not pnpm")
    assert "stays as it was" in await chat.type("reject")
    await later.say(BACK)
    assert (await later.remember("Use npm instead of pnpm.", BACK, NO_PNPM))["status"] == "pending"
    assert 'After: "Use npm instead of pnpm."' in await later.end()
    await later.type("reject")
    await later.remember("Use npm instead of pnpm.", BACK, NO_PNPM)
    assert not any(it.is_amended for it in await later.lessons())
    assert await blocked(later, "npm i", "pnpm i") == [True, False]


@pytest.mark.parametrize(
    "words",
    [
        "npm view is fine, just never use npm install",
        "npm view está bien, pero nunca uses npm install",
        "pode usar `npm view`, mas nunca use npm install",
    ],
)
async def test_an_exception_is_offered_as_a_narrower_rule(learnt, chat, later, words):
    question = await later.correct(words)
    assert "Block running `npm`, unless it holds `npm view`." in question
    assert "one past call that is stopped today: `npm view react`" in question and "drops" not in question
    assert await later.run("npm view vue")
    await later.type("approve")
    assert await blocked(chat, "npm view vue", "npm install") == [False, True]
    assert await chat.standing() == [("active", 1, 0)]


@pytest.mark.parametrize(
    "words",
    [
        "npm install no está permitido",
        "npm install ya no está bien",
        "npm install tampoco está permitido",
        "no podés usar `npm`",
        "ni npm ni yarn están bien",
        "puedes dejar de usar `npm`",
        "npm install não está permitido",
        "nem `npm view` pode",
        "ninguém pode usar `npm`",
        "pode parar de usar `npm`",
        "you can no longer use `npm`",
        "no `npm` command is allowed",
        "neither `npm` nor `yarn` is fine",
        "you can stop using `npm`",
        "I wouldn't say `npm` is fine",
        "I don't think the npm rule is obsolete",
    ],
)
def test_a_ban_is_not_heard_as_a_change_of_mind(words):
    assert hear(words) is None


@pytest.mark.parametrize(
    "words", ["no CI pode usar `npm stop`", "no, `npm stop` está bien", "no you can run `npm stop`"]
)
def test_a_no_that_denies_nothing_leaves_a_permission(words):
    assert hear(words).permitted == ["npm stop"]


@pytest.mark.parametrize(
    "words",
    [
        "Forget the pathlib rule, I changed my mind",
        "drop the rule about os.path",
        "Olvida la regla de pathlib",
        "Esqueça a regra do pathlib, mudei de ideia",
        "ok, forget that rule",
    ],
)
async def test_a_lesson_that_is_taken_back_is_offered_for_retirement(learnt, chat, home, words):
    home.note("paths", "Use pathlib, not os.path.", rule=NO_OS_PATH)
    assert await chat.run("echo os.path.sep > a.py")
    assert 'retire a lesson, from your words "' in await chat.correct(words)
    assert await chat.run("echo os.path.sep > a.py")
    assert "Retired" in await chat.type("approve")
    assert await blocked(chat, "echo os.path.sep > a.py", "npm i") == [False, True]
    assert len(await chat.lessons()) == 2


@pytest.mark.parametrize(
    "words",
    [
        "don't forget the pathlib rule",
        "should we drop the pathlib rule?",
        "remove the eslint rule about pathlib",
        "delete that rule from the stylesheet",
        "the build is fine",
    ],
)
async def test_other_words_change_nothing(chat, home, words):
    home.note("paths", "Use pathlib, not os.path.", rule=NO_OS_PATH)
    await chat.run("echo os.path.sep > a.py")
    await chat.correct(words)
    assert not any(it.is_amended for it in await chat.lessons())


@pytest.mark.parametrize(
    "words",
    [
        "forget the pathlib rule for now",
        "for this task, forget the pathlib rule",
        "drop the pathlib rule this time",
        "Olvida la regla de pathlib para esta tarea",
    ],
)
async def test_a_lesson_that_is_taken_back_for_a_task_is_offered_a_pause(chat, home, words):
    home.note("paths", "Use pathlib, not os.path.", rule=NO_OS_PATH)
    assert (await chat.send(Moment.TURN_START, message=words, typed=words)).notice.endswith("pause paths 1d")
    assert not any(it.is_amended for it in await chat.lessons())


async def test_a_change_that_was_not_shown_is_shown_first(learnt, chat, later):
    await chat.say("forget the pnpm rule")
    [lesson] = await chat.lessons()
    assert "not been shown" in await later.type(f"approve {lesson.id}")
    for command in ("pending", f"why {lesson.id}"):
        assert "proposes to retire" in await later.type(command)
    assert await later.run("npm i")


@pytest.mark.parametrize("make", [of_team, of_pack, of_repository])
async def test_anothers_lesson_is_named_and_never_rewritten(chat, home, make):
    note = make(home)
    text = note.read_text()
    words = "forget the pnpm rule"
    assert (await chat.send(Moment.TURN_START, message=words, typed=words)).notice.endswith("retire no-npm")
    assert "timonel retire no-npm" in await chat.correct(BACK)
    assert "timonel retire no-npm" in await chat.type("approve")
    for command in ("doctor", "test"):
        done = home.run(command, cwd=home.shop)
        assert done.returncode == 1 and "blocks `pnpm`, which no-npm tells the agent to use" in done.stdout
    await chat.type("retire no-npm")
    assert await blocked(chat, "npm i", "pnpm i") == [False, True]
    assert note.read_text() == text and home.run("test", cwd=home.shop).returncode == 0


def conflicts(home):
    return json.loads(home.run("test", "--json").stdout)["conflicts"]


def test_the_packs_agree_with_each_other_and_with_common_lessons(home):
    for pack in packs.available():
        packs.add(pack.name, home.vault)
    home.note("no-npm", rule=NO_NPM)
    home.note("paths", rule=NO_OS_PATH)
    home.note("lock", rule={"paths": "uv.lock", "fix": "Run `uv lock`.", "good": "pyproject.toml"})
    home.note("no-push", rule={"command": "^git push"})
    assert conflicts(home) == []
    home.note("no-stash", rule={"command": "^git stash"})
    [conflict] = conflicts(home)
    assert conflict.startswith("no-stash blocks `git stash --include-untracked`, which ")


@pytest.mark.parametrize(
    ("other", "is_conflict"),
    [
        ({"rule": NO_PNPM | {"fix": "Ask."}}, True),
        ({"rule": NO_PNPM | {"fix": "Ask."}, "project": "blog"}, False),
        ({"rule": NO_PNPM | {"fix": "Ask."}, "status": "retired"}, False),
        ({"rule": NO_PNPM | {"fix": "Ask.", "action": "ask"}}, False),
        ({"rule": {"command": "^pnpm", "when": {"branch": "main"}}}, False),
        ({"rule": {"command": "^make", "fix": "Run `npm test` instead of `make`."}}, True),
        ({"rule": {"command": "^make", "fix": "Do not run `npm test` either."}}, False),
        ({"rule": {"regex": "pathlib", "language": "python"}}, True),
        ({"rule": {"regex": "pathlib", "language": "rust"}}, False),
    ],
)
def test_what_counts_as_a_conflict(home, other, is_conflict):
    home.note("no-npm", rule=NO_NPM, project="shop")
    home.note("paths", rule=NO_OS_PATH)
    home.note("other", **other)
    assert bool(conflicts(home)) is is_conflict


@pytest.mark.parametrize(
    ("fix", "texts"),
    [
        ("Use pnpm, not npm.", ["pnpm"]),
        ("Never `a; b`. Run `git commit --no-edit` instead of `c`.", ["git commit --no-edit"]),
        ("Usa uv en vez de pip.", ["uv"]),
        ("Não use npm, rode `pnpm add`.", ["pnpm add"]),
    ],
)
def test_what_a_fix_recommends(fix, texts):
    assert [text for text, _ in recommendations(fix)] == texts


async def test_the_agents_account_of_an_exception_is_no_second_rule(learnt, later):
    words = "npm view is fine, just never use npm install"
    await later.say(words)
    await later.remember("Never use npm install.", words, {"command": "^npm install"})
    await later.end()
    await later.type("approve")
    assert await blocked(later, "npm view vue", "npm install") == [False, True]
    assert await later.standing() == [("active", 1, 0)]


@pytest.mark.parametrize("change", ["npm view is fine", "Forget the pnpm rule", "Only touch a.py"])
async def test_a_correction_in_the_same_message_is_kept(learnt, later, change):
    await later.correct(f"{change}. And from now on never mock the database.")
    assert any("never mock the database" in it.body for it in await later.lessons())


async def test_a_change_that_the_agent_reports_takes_the_place_of_the_lesson_that_was_noticed(learnt, chat):
    [old], said = await chat.lessons(), "no, never use yarn in this project"
    await chat.say(said)
    assert len(await chat.lessons()) == 2
    rule = {"command": r"^(npm|yarn)\b", "bad": ["yarn add a"], "fix": "Use pnpm."}
    await chat.remember("Use pnpm, never npm or yarn.", said, rule, replaces=old.id)
    assert [(it.id, it.is_amended) for it in await chat.lessons()] == [(old.id, True)]
    assert (await chat.end()).count("timonel approve") == 1
