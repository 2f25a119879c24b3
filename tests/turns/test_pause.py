import json

import pytest

from tests.support.audits import NO_PIP, NO_PRINT
from tests.support.gates import OVERDUE, command, hook, turn
from tests.support.homes import write
from timonel.hosts.events import Moment, Origin
from timonel.turns.commands import is_command

PIP, PRINT, TAMPER = "pip install x", "echo 'print(1)' > a.py", "timonel pause"


@pytest.fixture
def call(app, home):
    home.note("no-pip", rule=NO_PIP)
    home.note("no-print", rule=NO_PRINT)

    def call(line, session="s1", **fields):
        args = {"command": line}
        return hook(app, Moment.BEFORE_TOOL, session, tool="Bash", args=args, folder=home.shop, **fields)

    return call


@pytest.fixture
def blocked(call):
    async def blocked(session="s1", **fields):
        return [line for line in (PIP, PRINT, TAMPER) if (await call(line, session, **fields)).block]

    return blocked


async def test_a_pause_covers_its_conversation_and_its_subagents_until_it_ends(app, blocked, clock):
    assert "in this conversation until 2027-01-15 13:30" in await command(app, "pause 1h 30m")
    assert await blocked() == await blocked("child", origin=Origin.SUBAGENT, parent_session_id="s1") == []
    assert await blocked("s2") == [PIP, PRINT, TAMPER]
    clock.advance(minutes=91)
    assert await blocked() == [PIP, PRINT, TAMPER]


async def test_a_pause_lifts_only_its_own_conversations_halt(app, home):
    home.board(OVERDUE)
    await command(app, "pause")
    assert [bool((await turn(app, session=each)).block) for each in ("s1", "s2")] == [False, True]


@pytest.mark.parametrize(
    ("words", "sent_back"), [("pause", False), ("pause no-print", False), ("pause no-pip", True)]
)
async def test_the_stop_gate_follows_the_pause(app, home, call, words, sent_back):
    await command(app, words)
    for session in ("s1", "s2"):
        await turn(app, session=session, folder=home.shop)
        await call("./script", session)
        write(home.shop / f"{session}.py", "print(1)\n")
        await hook(
            app, Moment.AFTER_TOOL, session, tool="Bash", args={"command": "./script"}, folder=home.shop
        )
        stop = await hook(app, Moment.STOP, session, message="Done.", folder=home.shop)
        assert bool(stop.block) == (sent_back or session == "s2")


@pytest.mark.parametrize("words", ["no-pip", "No-Pip 2h", "no-pi 5", "old-pip"])
async def test_one_lesson_can_be_paused(app, home, blocked, words):
    home.note("no-pip", rule=NO_PIP, former_ids=["old-pip"])
    assert (await command(app, f"pause {words}")).startswith("no-pip blocks nothing in this conversation")
    assert (await blocked(), await blocked("s2")) == ([PRINT, TAMPER], [PIP, PRINT, TAMPER])
    assert [(it["subject"], it["session_id"]) for it in home.log("paused")] == [("no-pip", "s1")]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("nonesuch", "no note"),
        ("no-p", "Which one"),
        ("90d", "not a duration"),
        ("no-pip soon", "not a duration"),
    ],
)
async def test_a_slip_pauses_nothing(app, blocked, words, cause):
    assert cause in await command(app, f"pause {words}")
    assert await blocked() == [PIP, PRINT, TAMPER]


async def test_with_no_conversation_yet_a_pause_does_not_spread_to_all(app, blocked):
    assert "pause all" in await command(app, "pause", session="")
    assert await blocked() == [PIP, PRINT, TAMPER]


async def test_each_other_conversation_is_told_once_of_a_pause_of_all(app, call, blocked):
    assert "in any conversation until 2027-01-15 14:00" in await command(app, "pause ALL 2h")
    decisions = [await turn(app), await turn(app, session="s2"), await turn(app, session="s2")]
    decisions += [await call("ls", "s3"), await call("ls", "s3")]
    told = ["paused in every conversation until 2027-01-15 14:00" in each.notice for each in decisions]
    assert told == [False, True, False, True, False]
    assert await blocked("s2") == []


async def test_resume_ends_what_covers_this_conversation(app, blocked):
    for words, session in (("pause", "s1"), ("pause no-pip", "s1"), ("pause", "s2"), ("pause all", "s3")):
        await command(app, words, session)
    assert await command(app, "resume") == "Blocking is on again."
    assert (await blocked(), await blocked("s2")) == ([PIP, PRINT, TAMPER], [])
    assert await command(app, "resume") == "Timonel is not paused."
    await command(app, "resume all")
    assert await blocked("s2") == [PIP, PRINT, TAMPER]


async def test_status_names_the_pauses(app, home, call):
    await command(app, "pause")
    await command(app, "pause no-pip 1h", "s2")
    assert "Paused:  conversation s1 until 2027-01-1" in await command(app, "status")
    assert "Paused:  no-pip in conversation s2 until 2027-01-1" in await command(app, "status", "s2")
    assert "Paused:" not in await command(app, "status", "s3")


async def test_the_terminal_lists_and_ends_every_conversations_pause(home):
    async with home.open() as app:
        await command(app, "pause")
    [listed] = json.loads(home.run("status", "--json").stdout)["pauses"]
    assert (listed["session_id"], listed["lesson"]) == ("s1", "")
    assert "conversation s1 until" in home.run("status").stdout
    home.run("resume")
    assert json.loads(home.run("status", "--json").stdout)["pauses"] == []


@pytest.mark.parametrize("words", ["pause", "pause all"])
@pytest.mark.parametrize("broken", ["timonel.db", "config.toml"])
async def test_a_pause_needs_neither_the_database_nor_the_settings(app, home, blocked, broken, words):
    write(home.path / broken, "[oops" * 100)
    assert TAMPER in await blocked()
    assert "Nothing is blocked" in await command(app, words)
    assert await blocked() == []
    await command(app, "resume")
    assert TAMPER in await blocked()


async def test_a_pause_that_an_earlier_release_wrote_covers_every_conversation(home, blocked, clock):
    write(home.path / "paused-until", f"{clock().timestamp() + 60:.0f}\n")
    assert await blocked() == await blocked("s2") == []


@pytest.mark.parametrize("content", ["", "[]", '{"session_id": "s1", "lesson": "", "until": "soon"}'])
async def test_a_damaged_pause_pauses_nothing(home, blocked, content):
    write(home.path / "paused" / "damaged.json", content)
    assert await blocked() == [PIP, PRINT, TAMPER]


def test_a_request_that_starts_with_pause_goes_to_the_model():
    assert all(map(is_command, ("pause", "pause all", "pause all 2 hours", "pause no-pip 1h", "resume all")))
    assert not any(map(is_command, ("pause the deploy", "pause all jobs", "resume work")))
