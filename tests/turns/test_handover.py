import sqlite3
import subprocess
from contextlib import closing

import pytest

from tests.support.gates import OVERDUE, ask, hook, turn
from timonel.hooks.dispatch import answer
from timonel.hosts.events import Moment, Origin
from timonel.hosts.registry import HOSTS

ANA, BETO = ({"host": "hermes", "sender": f"irc:{name}"} for name in ("ana", "beto"))
REQUEST, ANSWER = "fix the shop's invoices", "Fixed the rounding. The VAT is next."


async def work(app, request=REQUEST, answer=ANSWER, session="s1", **fields):
    await turn(app, request, session, **fields)
    await hook(app, Moment.TURN_END, session, message=answer, **fields)


@pytest.mark.parametrize("host", HOSTS)
async def test_the_next_conversation_is_told_where_the_work_stands(app, home, host):
    subprocess.run(["git", "init", "-qb", "invoices"], cwd=home.shop, env=home.env, check=True)
    await turn(app, REQUEST, folder=home.shop)
    for name, failed in (("bill.py", False), ("failed.py", True)):
        call = {"tool": "Write", "args": {"file_path": name, "content": "x"}, "folder": home.shop}
        await hook(app, Moment.BEFORE_TOOL, **call)
        await hook(app, Moment.AFTER_TOOL, **call, failed=failed)
    await hook(app, Moment.TURN_END, message=ANSWER, folder=home.shop)
    await work(app, "thanks!", "You are welcome.", folder=home.shop)
    context = (await turn(app, "hello", "s2", host=host, folder=home.shop)).context
    data = context.partition("<timonel-data>")[2]
    assert all(part in data for part in (REQUEST, ANSWER, "branch invoices", "first: bill.py\n"))
    assert REQUEST not in (await turn(app, "and now?", "s2", host=host, folder=home.shop)).context


@pytest.mark.parametrize("question", ["¿por dónde íbamos?", "where were we?", "onde paramos?"])
async def test_the_question_alone_finds_the_project(app, question):
    await work(app, **ANA)
    await work(app, question, "With the invoices.", "s2", **ANA)
    decision = await turn(app, question, "s3", **ANA)
    assert ANSWER in decision.context and "project is now shop" in decision.notice


async def test_a_chat_with_no_project_has_a_handover_and_a_terminal_only_when_it_asks(app):
    await work(app, "book a table for Friday", **ANA)
    assert "Friday" in (await turn(app, "hola", "s2", **ANA)).context
    await work(app, "rename my photos", session="s3")
    assert not (await turn(app, "hello", "s4")).context
    assert "photos" in (await turn(app, "where were we?", "s4")).context


@pytest.mark.parametrize(
    "other", [BETO, {}, ANA | {"room": "irc chat #all"}, ANA | {"origin": Origin.SCHEDULED}]
)
async def test_a_private_chat_reaches_nobody_else(app, other):
    await work(app, **ANA)
    assert "invoices" not in (await turn(app, "shop: where were we?", "s2", **other)).context
    assert "handover" not in (await ask(app, "the shop", "made up", sender="irc:ana"))["context_envelope"]


async def test_a_shared_chat_has_one_handover_and_the_terminals_goes_only_to_a_named_owner(app, home):
    await work(app, **ANA, room="#all")
    assert ANSWER in (await turn(app, "the shop", "s2", **BETO, room="#all")).context
    await work(app, answer="From the terminal.", session="s3")
    assert not (await turn(app, "the shop", "s4", **ANA)).context
    home.settings('[hooks]\nowners = ["ana"]')
    assert "From the terminal." in (await turn(app, "the shop", "s5", **ANA)).context
    assert not (await turn(app, "the shop", "s6", **BETO)).context


async def test_a_checkpoint_stays_as_it_was_set(app):
    await app.checkpoints.set("shop", {"step": 3}, None)
    await work(app)
    envelope = (await ask(app, session="s2"))["context_envelope"]
    assert (envelope["checkpoint_state"], envelope["checkpoint_version"]) == ({"step": 3}, 1)
    assert envelope["handover"]["requests"] == [REQUEST]


async def test_it_is_scrubbed_and_bounded(app, home):
    secret = "password=Xk29fh2Lq8zz"
    await work(
        app, f"shop {secret} " + "word " * 9000, f"First {secret} {'more ' * 9000}\n```\ncode\n``` Last."
    )
    [(requests, answer)] = home.rows("SELECT requests, answer FROM handovers")
    assert "Xk29" not in requests + answer and len(requests + answer) < 600
    assert answer.startswith("First") and answer.endswith("Last.")


async def test_an_interrupted_turn_leaves_one_but_a_halt_or_a_job_does_not(app, home):
    await work(app, origin=Origin.SCHEDULED, session="job")
    await turn(app, REQUEST)
    await hook(app, Moment.CONVERSATION_END, failed=True)
    home.board(OVERDUE)
    await work(app, session="halted")
    assert home.rows("SELECT session_id, answer FROM handovers") == [("s1", "")]


@pytest.mark.parametrize(("kind", "is_given"), [("dm", True), ("group", False)])
async def test_without_the_plugin_hermess_own_record_tells_a_group_from_a_private_chat(
    app, home, kind, is_given
):
    await work(app, **ANA)
    with closing(sqlite3.connect(home.user_home / ".hermes" / "state.db")) as db, db:
        db.execute("CREATE TABLE sessions (id, source, chat_id, thread_id, chat_type)")
        db.execute("INSERT INTO sessions VALUES ('s2', 'irc', 'x', NULL, ?)", (kind,))
    extra = {"user_message": "the shop", "platform": "irc", "sender_id": "ana"}
    reply = await answer(app, {"hook_event_name": "pre_llm_call", "session_id": "s2", "extra": extra})
    assert (ANSWER in reply.get("context", "")) is is_given


@pytest.mark.parametrize(
    "question", ["where was it defined?", "where did you get tokens from?", "usa el modelo de antes"]
)
async def test_another_question_does_not_ask_for_the_handover(app, question):
    await work(app, "rename my photos")
    assert "photos" not in (await turn(app, question, "s2")).context
