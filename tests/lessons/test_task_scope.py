"""`timonel only`, and what Timonel offers when a person limits or excepts a task in their own words."""

import re

import pytest

from tests.lessons.chat import Chat
from tests.lessons.test_allow_and_undo import NO_OS_PATH, blocked
from tests.support.audits import commit_all
from tests.support.homes import write
from timonel.hosts.events import Moment, Origin


@pytest.fixture(autouse=True)
def files(home):
    for name in ("exp.py", "main.py", "src/exp.py", "src/a.py"):
        write(home.shop / name, "x = 1\n")
    commit_all(home)


async def test_it_covers_edits_the_shell_and_subagents_of_one_conversation(app, chat, later, home, tmp_path):
    await chat.say("go")
    assert "only `/exp.py`, `docs/*.md`" in await chat.type("only @exp.py, docs/*.md")
    assert "Change only /exp.py" in await chat.call("Write", file_path="main.py", content="")
    assert (
        await blocked(chat, "sed -i s/1/2/ main.py", "rm -r src", "mv exp.py b.py", "echo >src/exp.py")
        == [True] * 4
    )
    passing = (
        "echo > exp.py",
        "mkdir -p docs && echo > docs/a.md",
        "cat main.py 2>/dev/null",
        f"ls > {tmp_path}/list",
    )
    assert await blocked(chat, *passing) == [False] * 4
    child = Chat(app, home.shop, "child", origin=Origin.SUBAGENT, parent_session_id="s1")
    assert "only /exp.py" in await child.say("do it") and await child.run("rm main.py")
    assert not await later.run("rm main.py")

    assert "only /exp.py" in (await chat.send(Moment.COMPACTED)).context
    assert await chat.run("rm main.py")
    await chat.type("only off")
    assert not await chat.run("rm main.py") and "only" not in await chat.say("next")
    await chat.type("undo")
    assert await chat.run("rm main.py")


async def test_what_a_script_changed_is_sent_back_at_the_stop(chat, home):
    await chat.type("only exp.py")
    await chat.say("go")
    call = {"tool": "Bash", "args": {"command": "make format"}}
    await chat.send(Moment.BEFORE_TOOL, **call)
    for name in ("exp.py", "main.py"):
        write(home.shop / name, "x = 2\n")
    await chat.send(Moment.AFTER_TOOL, **call)
    assert re.findall("Path: (.*)", (await chat.send(Moment.STOP)).block) == ["main.py"]


async def test_allow_adds_the_file_and_a_path_starts_at_the_working_folder(app, home):
    chat = Chat(app, home.shop / "src")
    await chat.say("go")
    assert "only `src/a.py`" in await chat.type("only a.py")
    assert await blocked(chat, "rm a.py", "rm ../main.py") == [False, True]
    assert "only `src/a.py`, `/main.py`" in await chat.type("allow")
    assert await blocked(chat, "rm ../main.py", "rm exp.py") == [False, True]
    assert "regular expression" in await chat.type(r"only ^src/.*\.py$")


@pytest.mark.parametrize(
    ("words", "globs"),
    [
        ("Only touch exp.py for this task", "exp.py"),
        (
            "Speed up the loop. For this task only edit `exp.py` and src/a.py, and run it with main.py",
            "exp.py src/a.py",
        ),
        ("don't change anything outside src/", "src/"),
        ("Solo toca exp.py en esta tarea", "exp.py"),
        ("Nesta tarefa, só mexa no exp.py", "exp.py"),
    ],
)
async def test_a_limit_in_the_persons_words_is_offered(chat, words, globs):
    notice = (await chat.send(Moment.TURN_START, message=words, typed=words)).notice
    assert notice.endswith(f"timonel only {globs}")
    assert not await chat.run("rm main.py") and not await chat.lessons()
    await chat.type(f"only {globs}")
    assert await chat.run("rm main.py")


@pytest.mark.parametrize(
    "words",
    [
        "For this task you can use os.path",
        "os.path is fine for now",
        "Para esta tarea puedes usar os.path",
        "Nesta tarefa você pode usar os.path",
    ],
)
async def test_an_exception_in_the_persons_words_is_offered(chat, later, home, clock, words):
    home.note("pathlib", "Use pathlib, not os.path.", rule=NO_OS_PATH)
    home.note("no-npm", rule={"command": "^npm"})
    notice = (await chat.send(Moment.TURN_START, message=words, typed=words)).notice
    line = "echo os.path.sep > exp.py"
    assert await chat.run(line)
    await chat.type(re.search("timonel (pause .*)", notice)[1])
    clock.advance(hours=2)
    assert await blocked(chat, line, "npm i") == [False, True]
    assert await later.run(line) and len(await chat.lessons()) == 2


@pytest.mark.parametrize(
    "words",
    [
        "the bug only touches exp.py",
        "should I only touch exp.py?",
        "for this task you can't use os.path",
        "for this task you can use shutil",
        "I only changed exp.py",
    ],
)
async def test_other_words_get_no_offer(chat, home, words):
    home.note("pathlib", "Use pathlib, not os.path.", rule=NO_OS_PATH)
    assert not (await chat.send(Moment.TURN_START, message=words, typed=words)).notice


@pytest.mark.parametrize("words", ["only exp.py.", "only 'exp.py'!", "only exp.py docs/."])
async def test_a_phones_full_stop_is_no_part_of_a_glob(chat, words):
    await chat.type(words)
    assert await blocked(chat, "echo > exp.py", "echo > main.py") == [False, True]
    await chat.type("only off.")
    assert not await chat.run("echo > main.py")
    await chat.type("only .")
    whole = await chat.type("only")
    assert "may change only" in whole and whole in await chat.type("only src/..")
