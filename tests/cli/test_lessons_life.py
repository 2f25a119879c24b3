"""`timonel lessons edit`, `lessons move` and `timonel review`, as real commands."""

import json
import re
import shlex
import subprocess
import sys
from types import SimpleNamespace

import pytest

from tests.lessons.chat import NO_NPM, PNPM, Chat
from tests.lessons.test_allow_and_undo import NO_OS_PATH, blocked, stopped
from tests.support.audits import commit_all, git
from tests.support.homes import Home, write
from tests.support.terminal import at_terminal
from tests.support.tools import ROOT, TIMONEL

WORDS = "no, for the last time, never use os.path here"


@pytest.fixture
def chat(app, home):
    return Chat(app, home.shop)


def run(home, *arguments, status=0, cwd=None):
    done = home.run(*arguments, cwd=cwd or home.shop)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


async def test_edit_changes_the_text_and_the_rule_and_earlier_examples_bind(chat, home):
    home.note("no-npm", "Use pnpm.", rule=NO_NPM)
    run(home, "lessons", "edit", "no-n", "--text", "Install with pnpm.", "--rule", "{command: '^npm i'}")
    assert await blocked(chat, "npm view a", "npm install") == [False, True]
    assert "Install with pnpm." in await chat.run("npm i")
    assert "bad example `npm install`" in run(
        home, "lessons", "edit", "no-npm", "--rule", "command: ^yarn", status=1
    )
    assert "misses" in run(home, "lessons", "edit", "no-npm", "--rule", "{command: x, bad: y}", status=1)
    assert await chat.run("npm install")
    run(home, "lessons", "edit", "no-npm", "--rule", "[command: ^yarn, command: ^bun]", "--drop-examples")
    assert await blocked(chat, "npm install", "yarn", "bun i") == [False, True, True]
    run(home, "lessons", "edit", "no-npm", "--rule", "[]")
    assert await chat.standing() == [("active", 0, 0)]


async def test_edit_takes_back_a_widen(app, chat, home):
    await chat.correct(PNPM)
    await chat.type("approve")
    await chat.type("widen")
    elsewhere, [lesson] = Chat(app, home.user_home, "s2"), await chat.lessons()
    assert await elsewhere.run("npm i")
    run(home, "lessons", "edit", lesson.id, "--project", "tienda")
    assert await chat.run("npm i") and not await elsewhere.run("npm i")


async def test_edit_in_the_editor_loses_nothing(chat, home):
    def edit_with(old, new, status=0):
        code = f"import sys; t = open(sys.argv[1]).read(); open(sys.argv[1], 'w').write(t.replace{old, new})"
        home.env["EDITOR"] = shlex.join([sys.executable, "-c", code])
        return run(home, "lessons", "edit", "no-npm", status=status)

    note = home.note("no-npm", "Use pnpm.", rule=NO_NPM, mine="kept")
    home.env["TMPDIR"] = str(home.user_home)
    assert "Nothing was changed" in edit_with("absent", "")
    kept = re.search(r"typed is in (\S+)", edit_with("^npm", "^(npm", status=1))[1]
    assert "^(npm" in (home.user_home / kept).read_text() and await chat.run("npm i")
    edit_with("^npm", "^(npm|yarn)")
    assert await chat.run("yarn add a") and "mine: kept" in note.read_text()


def recipe():
    """The manual's lines for CI."""
    return re.search(r"```sh\n(timonel trust \.\n.*?)```", (ROOT / "docs" / "audit.md").read_text(), re.S)[1]


def in_ci(home, tmp_path, name):
    """A machine with no vault, on a clone of a branch that breaks the rule."""
    (tmp_path / name).mkdir()
    ci = Home(tmp_path / name)
    git(ci, "clone", "-q", str(home.shop), "build", folder=ci.user_home)
    write(ci.user_home / "build" / "new.py", "os.path.join(a)\n")
    commit_all(ci, ci.user_home / "build")
    env = ci.env | {"PATH": f"{TIMONEL.parent}:{ci.env['PATH']}"}
    options = {"cwd": ci.user_home / "build", "env": env, "capture_output": True, "text": True}
    return ci, subprocess.run(["sh", "-ec", recipe()], **options)


async def test_a_learnt_rule_reaches_ci_and_pre_commit_without_the_persons_words(app, chat, home, tmp_path):
    write(home.shop / "old.py", "x = 1\n")
    commit_all(home)
    git(home, "branch", "-M", "main")
    await chat.say(WORDS)
    await chat.remember("Never use os.path, use pathlib.", WORDS, NO_OS_PATH)
    await chat.end()
    await chat.type("approve")
    _, before = in_ci(home, tmp_path, "first")
    assert before.returncode == 0 and "No rule was applied, because none is in force" in before.stdout

    [lesson] = await chat.lessons()
    write(home.shop / ".timonel" / "planted.md", "---\ntype: standard\nrule: {command: ^ls}\n---\n")
    run(home, "lessons", "move", lesson.id, "repository")
    text = (home.shop / ".timonel" / lesson.path.name).read_text()
    assert "pathlib" in text and not re.search("last time|witness|quote|private", text)
    assert not await chat.lessons()
    assert await blocked(chat, "echo os.path.sep > a.py", "ls") == [True, False]

    commit_all(home)
    ci, after = in_ci(home, tmp_path, "second")
    assert after.returncode == 3 and "new.py:1" in after.stdout and "No rule" not in after.stdout
    write(ci.user_home / "build" / "more.py", "os.path.join(b)\n")
    git(ci, "add", "-A", folder=ci.user_home / "build")
    assert "more.py:1" in run(ci, "audit", "--staged", status=3, cwd=ci.user_home / "build")

    run(home, "lessons", "move", lesson.id, "vault")
    [back] = await chat.lessons()
    assert (back.id, back.rules, back.projects, back.private) == (lesson.id, lesson.rules, ("shop",), True)
    assert await chat.run("echo os.path.sep > a.py") and "is gone" not in run(home, "status")


async def test_move_keeps_the_persons_words_and_other_projects_rules_where_they_are(app, chat, home):
    await chat.correct(PNPM)
    [lesson] = await chat.lessons()
    assert "Decide on it first" in run(home, "lessons", "move", lesson.id, "repository", status=1)
    await chat.type("approve")
    await chat.type("widen")
    assert "keeps its copy" in run(home, "lessons", "move", lesson.id, "repository")
    assert "we use" not in (home.shop / ".timonel" / lesson.path.name).read_text()
    assert await chat.run("npm i") and await Chat(app, home.user_home, "s2").run("npm i")
    assert "none is about files" in run(home, "audit", ".")

    await chat.correct("never put secrets in the examples")
    await chat.type("approve")
    assert "your own words" in run(home, "lessons", "move", "never", "repository", status=1)


def review(home, *arguments):
    return {it["id"]: it for it in json.loads(run(home, "review", "--json", *arguments))["lessons"]}


@pytest.fixture
def clock(clock):
    """The terminal's commands go by the real one."""
    clock.now = type(clock.now).now(clock.now.tzinfo).astimezone()
    return clock


async def test_review_counts_each_lessons_days(chat, home, clock):
    home.note("no-npm", "Use pnpm, never npm.", rule=NO_NPM, date="2020-01-01")
    home.note("tests", rule={"command": "^git commit", "action": "remind"})
    home.note("idle", rule={"command": "^yarn"})
    clock.advance(days=-10)
    await stopped(chat, "npm i old")
    clock.advance(days=10)
    await blocked(chat, "npm i a", "git commit -m a", "npm i b", "npm i c")
    await chat.type("pass")
    await chat.correct("I told you, use pnpm, never npm")
    names = ("stopped", "overridden", "reminded", "repeated")
    week = {name: [it[key] for key in names] for name, it in review(home, "--days", 7).items()}
    assert week == {"no-npm": [2, 1, 0, 1], "tests": [0, 0, 1, 0], "idle": [0, 0, 0, 0]}
    month = review(home)
    assert (
        month["no-npm"]["stopped"] == 3 and month["no-npm"]["last_fired"] and not month["idle"]["last_fired"]
    )
    told = await chat.type("review")
    assert "no-npm: stopped 2 calls, overridden 1 time, said again 1 time, last fired on" in told
    assert "tests: reminded 1 time" in told and "idle" not in told


async def test_review_suggests_one_step_for_each_and_takes_it_with_one_key(chat, home):
    write(home.shop / "src" / "a.py", "")
    home.note("a-npm", rule=NO_NPM)
    home.note("b-mild", rule={"command": "^git stash", "action": "warn"}, repeats=2)
    home.note("c-gone", rule={"paths": "legacy/"}, project="shop")
    home.note("there", rule={"paths": "src/"}, project="shop")
    home.note("unborn", rule={"paths": "package-lock.json", "change": "create"}, project="shop")
    for name in "abc":
        await stopped(chat, f"npm view {name}")
        await chat.type("pass")
    before = await chat.lessons()
    steps = {name: it["suggestion"] for name, it in review(home).items() if it["suggestion"]}
    assert steps == {"a-npm": "narrow", "b-mild": "strengthen", "c-gone": "retire"}
    assert "at a terminal" in run(home, "review") and await chat.lessons() == before

    person = SimpleNamespace(env=home.env, folder=home.shop)
    with at_terminal(
        person, "sh", "-c", f"{TIMONEL} review; echo END; sleep 60", ready="Narrow it?"
    ) as terminal:
        for question in ("Strengthen it?", "Retire it?", "END"):
            terminal.press("y\n")
            terminal.wait_for(question)
    calls = "npm view d", "npm install", "git stash", "echo > legacy/a"
    assert await blocked(chat, *calls) == [False, True, True, False]
    assert not any(it["suggestion"] for it in review(home).values())


async def test_a_move_in_a_worktree_leaves_the_checkout_its_rule(chat, home):
    home.note("paths", "Use pathlib.", rule=NO_OS_PATH, project="shop")
    write(home.shop / "old.py", "")
    commit_all(home)
    git(home, "worktree", "add", "-q", str(side := home.user_home / "side"))
    run(home, "lessons", "move", "paths", "repository", cwd=side)
    assert (side / ".timonel" / "paths.md").exists() and await chat.run("echo os.path.sep > a.py")


@pytest.mark.cold_start
@pytest.mark.parametrize(
    ("words", "question", "last"),
    [("lessons", "[q]uit", "Aborted"), ("lessons edit no-npm", "Edit it again?", "What you typed is in")],
)
def test_the_first_ctrl_c_ends_a_question(home, words, question, last):
    home.note("no-npm", "Use pnpm.", rule=NO_NPM, status="pending")
    env = home.env | {"EDITOR": "sh -c 'echo no note > $0'", "TMPDIR": str(home.user_home)}
    person = SimpleNamespace(env=env, folder=home.shop)
    with at_terminal(person, TIMONEL, *words.split(), ready=question) as terminal:
        terminal.interrupt()
        terminal.wait_for(last)


def test_review_keeps_a_rule_about_files_that_git_ignores(home):
    write(home.shop / ".gitignore", "dist/\n.env*\n")
    for name in ("web/dist/js/a.js", "api/.env", ".env.local", "web/a.ts"):
        write(home.shop / name, "")
    commit_all(home)
    for number, glob in enumerate(["/web/**/dist/", ".env*", ".env", "web/dist/js/*.js"]):
        home.note(f"there-{number}", rule={"paths": glob}, project="shop")
    home.note("gone", rule={"paths": "/api/**/dist/"}, project="shop")
    assert [name for name, it in review(home).items() if it["suggestion"]] == ["gone"]


async def test_a_move_there_and_back_keeps_what_narrows_a_lesson(chat, home):
    home.note("money", "Use cents.", project="shop", language="python", trigger=["price"], agent="ada")
    for place in ("repository", "vault"):
        run(home, "lessons", "move", "money", place)
    [back] = await chat.lessons()
    assert (back.id, back.languages, back.triggers, back.agents) == (
        "money",
        ("python",),
        ("price",),
        ("ada",),
    )
