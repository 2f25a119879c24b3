"""`timonel learn`. Only the model is scripted."""

import json
import os
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest

from testkit.transcripts import TranscriptFile
from tests.lessons.chat import Chat
from tests.support.claude_code import ClaudeCode
from tests.support.command_model import CommandModel, Failure, Slow
from tests.support.homes import write
from tests.support.scripted_model import ScriptedModel, call
from tests.support.terminal import at_terminal
from tests.support.tools import TIMONEL
from timonel.learning.from_past import BATCH_MESSAGES

WHY, AGAIN, BRANCH = "hang on, why is that mocked?", "again a mock of the db", "work in a feature branch"
MOCK = "jest.mock('../db')  // unique-marker"
LESSON = "Do not mock the database in tests."
NO_MOCK = {"regex": r"jest\.mock\(", "paths": ["*.test.ts"], "fix": "Use the test database."}
MOCKING = {"quote": "why is that mocked?", "lesson": LESSON, "rule": NO_MOCK}
BRANCHING = {"quote": BRANCH, "lesson": "Work in a feature branch."}
DAY = 86_400


def reply(*lessons):
    return {"lessons": list(lessons)}


@pytest.fixture
def model(home, tmp_path):
    model = CommandModel(tmp_path)
    home.settings(model.settings())
    model.replies(reply())
    return model


def conversation(home, name, *messages, day=0, folder=None):
    """The agent mocks a module before each message."""
    past = TranscriptFile(name, folder or home.shop, at=1_750_000_000 + day * DAY)
    past.prompt("write tests for the orders")
    for message in messages:
        past.call("Write", file_path="orders.test.ts", content=MOCK)
        past.answer("I wrote the tests.")
        past.prompt(message)
    past.save(home.user_home)
    return past


def tasks(number):
    return [f"now do step {each}" for each in range(number)]


def learn(home, *paths, status=0):
    done = home.run("learn", "--json", *paths)
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout)


def sent(request):
    return json.loads(request.splitlines()[-1])


def typed(model):
    return [[message["typed"] for message in sent(request)["messages"]] for request in model.requests]


def listed(home):
    return {it["title"]: it for it in json.loads(home.run("lessons", "list", "--json").stdout)}


def test_repeats_are_grouped_within_a_batch_and_across_batches(home, model):
    conversation(home, "new", WHY, *tasks(BATCH_MESSAGES - 4), BRANCH, AGAIN, WHY, day=2)
    conversation(home, "old", "please stop faking the store", day=1)
    repeat = {"quote": "stop faking the store", "lesson": LESSON, "replaces": "mock"}
    model.replies(reply(BRANCHING, {"quote": AGAIN, "lesson": LESSON}, MOCKING))
    home.settings(model.settings("daily_limit = 1"))
    first = learn(home)
    assert (first["messages"], first["unread"]) == (BATCH_MESSAGES, 1)
    assert [it["times"] for it in first["lessons"]] == [3, 1]

    home.settings(model.settings())
    model.replies(reply(repeat | {"replaces": first["lessons"][0]["id"]}))
    shown = home.run("learn").stdout
    assert LESSON in [it["lesson"] for it in sent(model.requests[1])["lessons"]]
    assert "1 message of yours in 1 conversation" in shown and "takes 1 call" in shown
    assert shown.index("You have said this 4 times, in 2 conversations.") < shown.index("Work in a feature")
    assert "21 past calls" in shown
    assert [it["status"] for it in listed(home).values()] == ["pending", "pending"]


def test_only_what_follows_the_agents_work_is_read_and_only_once(home, model):
    past = conversation(home, "s1", "yes, go on", WHY, "<task-notification> never push", BRANCH)
    past.rows = [row | {"sessionId": "fork"} for row in past.rows]
    past.save(home.user_home, "fork")
    helper = TranscriptFile("s1", home.shop, at=1_750_000_005, is_subagent=True).shell("ls")
    helper.prompt("never use tabs")
    helper.save(home.user_home, "helper")
    assert learn(home)["messages"] == 2 and typed(model) == [[BRANCH, WHY]]
    assert learn(home) == {"messages": 0, "unread": 0, "lessons": []} and len(model.requests) == 1
    stored = b"".join(path.read_bytes() for path in home.path.rglob("*") if path.is_file())
    assert b"unique-marker" not in stored and WHY.encode() not in stored


async def test_what_was_read_as_it_was_typed_is_not_read_again(app, home, model):
    chat = Chat(app, home.shop, "s1")
    await chat.call("Bash", command="ls")
    await chat.say(WHY)
    await app.core.background.finish()
    conversation(home, "s1", WHY, BRANCH)
    learn(home)
    assert typed(model) == [[WHY], [BRANCH]]


async def test_a_proposal_does_nothing_and_the_agent_cannot_approve_it(app, home, model):
    conversation(home, "s1", WHY)
    model.replies(reply(MOCKING))
    assert "To decide on 1 lesson" in home.run("learn", input="y\napprove all\n").stdout
    chat = Chat(app, home.shop, "s2")
    assert not await chat.call("Write", file_path=str(home.shop / "a.test.ts"), content=MOCK)
    assert "only a person may" in await chat.call("Bash", command="yes | timonel learn")


@pytest.mark.parametrize(
    "item",
    [
        {"lesson": LESSON, "replaces": "no-mocks", "retire": True},
        {
            "lesson": "Mock the database in unit tests.",
            "replaces": "no-mocks",
            "rule": NO_MOCK | {"paths": ["orders*"]},
        },
        {"lesson": LESSON, "rule": NO_MOCK | {"action": "remind"}},
        {"lesson": "Use jest.mock.", "rule": {"regex": "testDb", "fix": "Use jest.mock."}, "mistake": None},
    ],
)
def test_an_old_message_changes_no_lesson(home, model, item):
    note = home.note("no-mocks", LESSON, rule=NO_MOCK | {"good": ["testDb()"]}, project="shop")
    before = note.read_bytes()
    conversation(home, "s1", "mocks are fine here")
    model.replies(reply({"quote": "mocks are fine here", **item}))
    found = learn(home)
    assert found["messages"] == 1 and found["lessons"] == [] and note.read_bytes() == before


def test_each_project_has_its_own_calls_its_own_lessons_and_its_skip_patterns(home, model):
    home.settings(model.settings('[audit]\nskip_patterns = ["*.test.ts"]'))
    conversation(home, "s1", WHY, day=1)
    conversation(home, "s2", BRANCH, folder=home.user_home / "deleted")
    model.replies(reply(BRANCHING))
    learn(home)
    assert typed(model) == [[WHY], [BRANCH]] and "unique-marker" not in "".join(model.requests)
    assert listed(home)["Work in a feature branch"]["projects"] == ["deleted"]


def hermes_chats(home, **chats):
    path = home.user_home / ".hermes" / "state.db"
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("CREATE TABLE sessions (id, source, user_id, chat_type, chat_id DEFAULT 1, started_at)")
        db.execute("CREATE TABLE messages (id INTEGER PRIMARY KEY, session_id, role, content)")
        for name, facts in chats.items():
            db.execute("INSERT INTO sessions VALUES (?, ?, ?, ?, 'c', 1)", (name, *facts))
            rows = [(name, "assistant", "Done."), (name, "user", f"said in {name}")]
            db.executemany("INSERT INTO messages VALUES (NULL, ?, ?, ?)", rows)


def test_only_an_owner_in_an_attended_conversation_is_read(home, model):
    home.settings(model.settings('[hooks]\nowners = ["telegram:1"]'))
    hermes_chats(
        home,
        own=("telegram", "1", "dm"),
        guest=("telegram", "2", "dm"),
        room=("telegram", "1", "group"),
        job=("cron", None, None),
    )
    learn(home)
    assert typed(model) == [["said in own"]]


def test_a_hosts_conversations_go_to_no_other_host(home):
    programs, asked = home.user_home / "bin", home.user_home / "asked"
    answer = json.dumps({"is_error": False, "result": json.dumps(reply())})
    write(programs / "claude", f"#!/bin/sh\ncat >> {asked}; echo '{answer}'\n").chmod(0o755)
    home.env["PATH"] = f"{programs}:/usr/bin:/bin"
    home.settings('[model]\nprovider = "host"')
    conversation(home, "s1", WHY)
    hermes_chats(home, hermes=("cli", None, None))
    rows = [{"projectHash": "x", "sessionId": "g"}, {"id": "1", "type": "gemini", "content": "Done."}]
    rows.append({"id": "2", "type": "user", "content": "said in gemini"})
    write(home.user_home / ".gemini/tmp/x/chats/g.jsonl", "\n".join(map(json.dumps, rows)))
    done = home.run("learn")
    assert WHY in asked.read_text() and "said in" not in asked.read_text()
    assert "1 message in Gemini CLI" in done.stdout and "`hermes` is not a program" in done.stderr


@pytest.mark.parametrize(
    ("file", "is_sent"),
    [
        ("~/.claude/projects/shop/memory/a.md", True),
        ("~/.hermes/memories/USER.md", False),
        ("api/AGENTS.md", False),
    ],
)
def test_no_lesson_from_another_hosts_memory_or_a_skipped_file_is_sent(home, file, is_sent):
    programs, asked = home.user_home / "bin", home.user_home / "asked"
    answer = json.dumps({"is_error": False, "result": json.dumps(reply())})
    write(programs / "claude", f"#!/bin/sh\ncat >> {asked}; echo '{answer}'\n").chmod(0o755)
    home.env["PATH"] = f"{programs}:/usr/bin:/bin"
    home.settings('[model]\nprovider = "host"\n[audit]\nskip_patterns = ["api/"]')
    home.note("names", "Never abbreviate.", status="pending", imported_from=file)
    conversation(home, "s1", WHY)
    learn(home)
    assert ("Never abbreviate" in asked.read_text()) == is_sent


def test_a_batch_that_fails_stays_unread_and_the_others_are_kept(home, model):
    conversation(home, "s1", *tasks(4 * BATCH_MESSAGES), WHY)
    model.replies("no JSON", reply(), Failure("no credit"))
    done = home.run("learn")
    assert done.returncode == 1 and "no credit" in done.stderr and len(model.requests) == 3
    assert f"To read the {3 * BATCH_MESSAGES + 1} messages left" in done.stdout


def test_with_no_model_or_a_wrong_path_it_says_what_to_do(home, model):
    assert "There is no file or folder nowhere" in home.run("learn", "nowhere").stderr
    home.settings()
    done = home.run("learn")
    assert done.returncode == 1 and "timonel model on" in done.stderr


@pytest.mark.cold_start
def test_ctrl_c_keeps_what_was_found_and_opens_the_review(home, model):
    conversation(home, "s1", *tasks(BATCH_MESSAGES), WHY)
    model.replies(reply({"quote": WHY, "lesson": LESSON}), Slow(100, reply()))  # no rule to send back
    person = SimpleNamespace(env=home.env, folder=home.shop)
    with at_terminal(person, TIMONEL, "learn", ready="Start?") as terminal:
        assert "2calls" in terminal.text and not model.requests
        terminal.press("\n")
        terminal.wait_for("Found: Do not mock")
        terminal.wait_until(lambda: len(model.requests) == 2)
        terminal.interrupt()
        terminal.wait_for("1 left")
        terminal.press("approve 1\n")
        terminal.wait_for("To read the 1 message left")
    assert listed(home)[LESSON.rstrip(".")]["status"] == "active"


def test_init_offers_it_and_yes_alone_does_not_start_it(home, model):
    home.env["PATH"] = "/usr/bin:/bin"
    conversation(home, "s1", WHY)
    model.replies(reply(MOCKING))
    assert "1 message left: timonel learn" in home.run("init", "--yes").stdout and not model.requests
    person = SimpleNamespace(env=home.env, folder=home.user_home)
    with at_terminal(person, TIMONEL, "init", ready="Make those calls") as terminal:
        terminal.press("\n")
        terminal.wait_for("Approve?")
        terminal.interrupt()
        terminal.wait_for("Aborted")
    assert listed(home)[LESSON.rstrip(".")]["status"] == "pending"


@pytest.mark.real
def test_real_claude_code_reads_its_own_past_and_then_refuses_the_mistake(tmp_path):
    with ScriptedModel() as model:
        claude = ClaudeCode(tmp_path, model)
        mocks = call("Write", file_path=str(claude.folder / "orders.test.ts"), content=MOCK)
        first = claude.chat("write tests for the orders", mocks, "I wrote the tests.")
        claude.chat(WHY, "Sorry.", resume=first)
        (claude.folder / "orders.test.ts").unlink()
        claude.write("config.toml", "[lessons]\nembedding_model = ''\n[model]\nprovider = 'host'\n")
        claude.install()
        claude.env["PATH"] = f"{claude.program.parent}{os.pathsep}{claude.env['PATH']}"
        model.play_for_timonel(reply(MOCKING | {"mistake": 1}))

        [lesson] = json.loads(claude.timonel("learn", "--json"))["lessons"]
        [request] = model.timonel_requests
        assert WHY in request.text and "unique-marker" in request.text and request.tools == []
        assert json.loads(claude.timonel("learn", "--json"))["messages"] == 0
        claude.timonel("approve", lesson["id"])
        assert "Use the test database." in claude.chat("write tests", mocks, "Done.").results[0]
        assert not (claude.folder / "orders.test.ts").exists()


def test_a_reply_with_no_list_is_not_kept_for_the_next_try(home, model):
    conversation(home, "s1", WHY)
    model.replies({}, reply(MOCKING))
    assert learn(home, status=1)["unread"] == 1
    assert len(learn(home)["lessons"]) == 1
