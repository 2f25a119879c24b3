"""What each context of a real host is told, and how often."""

import threading

import pytest

from tests.support.claude_code import ClaudeCode
from tests.support.hermes import Hermes
from tests.support.irc_gateway import Gateway
from tests.support.scripted_model import call

pytestmark = pytest.mark.real

TU = "Háblame de tú, siempre"
NGINX = "Reload nginx only after a test of its settings"
TASK = "find out why nginx is down"


def installed(kind, tmp_path, model):
    host = kind(tmp_path, model)
    host.write("config.toml", '[lessons]\nembedding_model = ""')
    host.write("vault/tu.md", f"---\ntype: lesson-error\ntitle: {TU}\nalways: true\n---\n")
    host.write("vault/nginx.md", f"---\ntype: standard\ntitle: {NGINX}\n---\n")
    host.install()
    return host


def times_told(request):
    return request.text.count(TU), request.text.count(NGINX)


@pytest.mark.parametrize("kind", [ClaudeCode, Hermes])
def test_a_resumed_conversation_still_holds_each_lesson_once(kind, tmp_path, model):
    host = installed(kind, tmp_path, model)
    first = host.chat("nginx is down")
    assert times_told(first.requests[0]) == (1, 1)
    assert times_told(host.chat("is nginx up now?", resume=first).requests[0]) == (1, 1)
    assert times_told(host.chat("arregla el carrito").requests[0]) == (1, 0)


def test_claude_code_tells_a_subagent_and_a_compacted_context(tmp_path, model):
    claude = installed(ClaudeCode, tmp_path, model)
    task = call("Agent", prompt=TASK, description="Look", run_in_background=False)
    turn = claude.chat_with_person("nginx is down", task, "Found.", "Over.", then=["/compact", "go on"])
    subagents = turn.requests[1]
    assert "nginx is down" in subagents.text and times_told(subagents) == (1, 1)
    assert "go on" in turn.requests[-1].text and times_told(turn.requests[-1]) == (1, 0)


def test_hermes_tells_a_subagent(tmp_path, model):
    def work(request):
        if "arregla el carrito" in request.text:  # the parent, whose process must outlast the subagent
            return "Ok." if has_started.wait(120) else "Gave up."
        told.append(times_told(request))
        has_started.set()
        return "Found."

    has_started, told = threading.Event(), []
    installed(Hermes, tmp_path, model).chat(
        "arregla el carrito", call("delegate_task", goal=TASK), work, work
    )
    assert told == [(1, 1)]


def test_hermes_tells_a_compacted_context_and_a_running_one(tmp_path, model):
    def say(words):
        model.play(f"Said {words[:6]}.")
        chat.say("ana", words)
        chat.read_until(f"Said {words[:6]}")
        return model.requests[0].text

    hermes = installed(Hermes, tmp_path, model)
    with Gateway(hermes) as chat:
        assert [say(f"step {number} " + "word " * 60).count(TU) for number in range(5)] == [1] * 5
        chat.say("ana", "/compress")
        chat.read_until("(?i:compress)")
        assert TU in say("after").partition("Said step 4")[2]
        hermes.write("vault/nginx.md", f"---\ntype: standard\ntitle: {NGINX}\nalways: true\n---\n")
        assert NGINX in say("later")
