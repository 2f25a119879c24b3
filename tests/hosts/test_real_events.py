"""The events that the real hosts give Timonel, and what they make of its replies."""

import json
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.claude_code import ClaudeCode
from tests.support.hermes import Hermes
from tests.support.irc_gateway import Gateway
from tests.support.scripted_model import call

pytestmark = pytest.mark.real

CRON_JOB = """
from cron.jobs import create_job
from cron.scheduler import run_job
run_job(create_job("sweep the shop", "every 1h"))
"""
WITH_AN_IMAGE = """
import sys
from run_agent import AIAgent
agent = AIAgent(base_url=sys.argv[1], api_key="none", provider="custom", model="scripted")
image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
first = agent.run_conversation([{"type": "text", "text": "look"}, image])
agent.run_conversation("and now", conversation_history=first["messages"])
"""


def listener(host):
    return [
        sys.executable,
        str(Path(__file__).with_name("listening_server.py")),
        str(host.user_home / "events"),
    ]


def heard(host, moment, *fields):
    lines = (host.user_home / "events").read_text().splitlines()
    events = [SimpleNamespace(**json.loads(line)) for line in lines]
    return [tuple(getattr(event, name) for name in fields) for event in events if event.moment == moment]


@pytest.fixture
def claude(tmp_path, model):
    host = ClaudeCode(tmp_path / "machine", model)
    host.mail = host.add_mail_server()
    host.install()
    path = host.user_home / ".claude.json"
    state, (command, *args) = json.loads(path.read_bytes()), listener(host)
    state["mcpServers"]["timonel"] |= {"command": command, "args": args}
    path.write_text(json.dumps(state))
    return host


@pytest.fixture
def hermes(tmp_path, model):
    host = Hermes(tmp_path / "machine", model)
    host.mail = host.add_mail_server()
    host.install()
    path = host.home / "plugins" / "timonel" / "launch.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"command": listener(host)}))
    return host


@pytest.mark.parametrize(("name", "tool"), [("claude", "Bash"), ("hermes", "terminal")])
def test_what_a_command_printed_reaches_timonel(name, tool, request):
    host = request.getfixturevalue(name)
    lines = ("echo $((1+2)) passed", "echo $((1+1)) failed; exit 3", "true")
    host.chat("test it", *(call(tool, command=line) for line in lines))
    passed, failed, silent = heard(host, "after_tool", "output", "failed")
    assert (passed, silent) == (("3 passed", False), ("", False))
    assert ("2 failed" in failed[0], failed[1]) == (True, True)


@pytest.mark.parametrize("name", ["claude", "hermes"])
def test_one_yes_covers_one_call_and_a_refusals_words_are_heard(name, request):
    host = request.getfixturevalue(name)
    mail = call(host.mail, to="ASK")
    answers = [lambda: host.sent_mail() == [], False, "never mail a client"]
    turn = host.chat_with_person("write to them", mail, mail, mail, "All over.", answers=answers)
    assert ["May it?" in question for question in turn.questions] == [True] * 3
    assert host.sent_mail() == [{"to": "ASK"}]
    calls = [call_id for (call_id,) in heard(host, "before_tool", "call_id")]
    assert heard(host, "ask_answered", "call_id", "failed") == list(
        zip(calls, (False, True, True), strict=True)
    )
    assert heard(host, "after_tool", "call_id", "failed") == [(calls[0], False)]
    assert heard(host, "remark", "typed", "tool", "args") == [
        ("never mail a client", host.mail, {"to": "ASK"})
    ]
    assert "<remark:never mail a client>" in turn.requests[-1].text


def test_claude_code_reports_each_call_and_how_it_ended(claude):
    (claude.folder / "a.txt").write_text("a")
    turn = claude.chat(
        "work",
        call("Read", file_path=str(claude.folder / "a.txt")),
        call("Bash", command="exit 3"),
        call("Bash", command="true", run_in_background=True),
        call("Bash", command="echo \ud83d"),
        call(claude.mail, to="ASK"),
    )
    outcomes = [("Read", False), ("Bash", True), ("Bash", True), ("Bash", False)]
    assert heard(claude, "after_tool", "tool", "failed") == outcomes
    assert heard(claude, "after_tool", "call_id") == heard(claude, "before_tool", "call_id")[:4]
    assert "Nobody is there." in turn.results[4]


def test_hermes_reports_each_call_and_how_it_ended(hermes):
    (hermes.folder / "a.txt").write_text("a")
    turn = hermes.chat(
        "work",
        call("read_file", path="a.txt"),
        call("terminal", command="exit 3"),
        call("terminal", command="true", background=True),
        call("todo"),
        call(hermes.mail, to="ASK"),
        "All over.",
    )
    outcomes = [("read_file", False), ("terminal", True), ("terminal", True), ("todo", False)]
    assert heard(hermes, "after_tool", "tool", "failed") == outcomes
    assert heard(hermes, "after_tool", "call_id") == heard(hermes, "before_tool", "call_id")[:4]
    assert "Nobody is there." in turn.results[4]
    assert heard(hermes, "turn_end", "message") == [("All over.",)]


def test_claude_code_briefs_a_subagent_and_hears_an_answer(claude):
    options = [{"label": label, "description": label} for label in ("npm", "yarn")]
    question = {"question": "Which?", "header": "Tool", "multiSelect": False, "options": options}
    ask = call("AskUserQuestion", questions=[question])
    task = call("Agent", prompt="tidy up", description="Tidy", run_in_background=False)
    script = [ask, ask, task, call("Bash", command="true"), "Tidied.", "All over."]
    turn = claude.chat_with_person("work", *script, answers=["npm", "always pnpm"])
    assert heard(claude, "remark", "typed") == [("always pnpm",)]
    assert "<remark:always pnpm>" in turn.requests[2].text
    assert heard(claude, "turn_start", "message", "parent_session_id")[1] == ("tidy up", turn.session_id)
    assert "<turn_start:subagent>" in turn.requests[3].text
    assert heard(claude, "before_tool", "tool", "parent_session_id")[-1] == ("Bash", turn.session_id)


def test_claude_code_sends_what_always_applies_after_a_compaction(tmp_path, model):
    claude = ClaudeCode(tmp_path / "machine", model)
    claude.install()
    settings = json.loads(claude.settings.read_bytes())
    code = "import listening_server as s; s.Hooks.handle = s.handle"
    code += "; from timonel.hooks import command, entry"
    code += "; command.answer_here([], entry.read_event([]), entry.emit)"
    settings["hooks"]["SessionStart"][0]["hooks"][0]["args"] = ["-c", code, str(claude.user_home / "events")]
    settings["env"] = {"PYTHONPATH": str(Path(__file__).parent)}
    claude.settings.write_text(json.dumps(settings))
    turn = claude.chat_with_person("work", then=["/compact", "go on"])
    assert heard(claude, "compacted", "session_id") == [(turn.session_id,)]
    assert "<compacted:person>" in turn.requests[-1].text


def test_hermes_hears_a_steer_and_an_answer_and_notices_a_compaction(hermes):
    def steered(_):
        is_working.set()
        has_steered.wait(60)
        return call("terminal", command="true")

    is_working, has_steered = threading.Event(), threading.Event()
    with Gateway(hermes) as chat:
        hermes.model.play(steered, call("clarify", question="Which tool?"), "Turn 0.")
        chat.say("ana", "work")
        assert is_working.wait(90)
        chat.say("ana", "/steer use uv")
        chat.read_until("(?i:steer)")
        has_steered.set()
        chat.read_until("❓")
        chat.say("ana", "always pnpm")
        chat.read_until("Turn 0")
        assert heard(hermes, "remark", "typed", "sender") == [
            ("use uv", "irc:ana"),
            ("always pnpm", "irc:ana"),
        ]
        assert all(
            f"<remark:{words}>" in hermes.model.requests[-1].text for words in ("use uv", "always pnpm")
        )
        for number in range(1, 5):
            hermes.model.play(f"Turn {number}.")
            chat.say("ana", f"step {number} " + "word " * 60)
            chat.read_until(f"Turn {number}")
        chat.say("ana", "/compress")
        chat.read_until("(?i:compress)")
        for words in ("after", "later"):
            hermes.model.play(f"Said {words}.")
            chat.say("ana", words)
            chat.read_until(f"Said {words}")
            told = hermes.model.requests[0].text
            assert all(part in told for part in ("<compacted:after>", "<turn_start:after>")), told[-2000:]
    assert len(heard(hermes, "compacted", "session_id")) == 1


def test_hermes_briefs_a_message_with_an_image_and_reads_only_a_cron_jobs_words(hermes):
    hermes.python(WITH_AN_IMAGE, f"{hermes.model.url}/v1")
    assert [request.text.count("<turn_start:look>") for request in hermes.model.requests] == [1, 1]
    hermes.python(CRON_JOB)
    assert heard(hermes, "turn_start", "message", "origin")[-1] == ("sweep the shop", "scheduled")
