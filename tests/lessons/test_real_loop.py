"""In real hosts, from a correction in plain words to a block in the next conversation."""

import json
import re
import sqlite3
import threading
import time
from contextlib import closing

import pytest

from tests.lessons.chat import PNPM
from tests.support.claude_code import ClaudeCode
from tests.support.hermes import Hermes
from tests.support.scripted_model import ScriptedModel, call
from timonel.store import state

pytestmark = pytest.mark.real

# Timonel drafts no rule from these words, so only the model's can hold the mistake.
SAID = "no, don't wipe the cache by hand, we have a make target for that"
WIPE = "rm -rf cache; echo WIPED$((1+1))"
# What Hermes's interactive loop does with a slash command, without its terminal.
RESUMED_CLI = """
import sys, cli
from hermes_cli.plugins import get_plugin_manager
get_plugin_manager()._cli_ref = resumed = cli.HermesCLI(resume=sys.argv[1])
resumed.process_command(sys.argv[2])
"""


@pytest.fixture(params=[ClaudeCode, Hermes])
def host(request, tmp_path):
    with ScriptedModel() as model:
        host = request.param(tmp_path, model)
        host.write(
            "config.toml", f'[lessons]\nembedding_model = ""\n[projects.shop]\npath = "{host.folder}"\n'
        )
        if isinstance(host, ClaudeCode):  # `remember` must need no permission but the installer's
            host.settings.write_text(json.dumps({"permissions": {"allow": ["Bash"]}}))
        host.install()
        yield host


def shell(host, line):
    return call("terminal" if isinstance(host, Hermes) else "Bash", command=line)


def typed(host, words, turn):
    """A command in the conversation of that turn."""
    if isinstance(host, ClaudeCode):
        return host.chat(f"timonel {words}", resume=turn).output
    return host.python(RESUMED_CLI, turn.session_id, f"/timonel {words}")


def assert_blocks_in_a_new_conversation(host, line, proof):
    results = host.chat("tidy up", shell(host, line), shell(host, line)).results
    assert [("Timonel blocked" in result, proof in result) for result in results] == [(True, False)] * 2


def test_a_correction_is_held_in_its_turn_and_one_word_makes_it_a_block(host):
    first = host.chat("the build is stale", shell(host, WIPE))
    assert "WIPED2" in first.results[-1]
    rule = {"command": "^rm .*cache", "fix": "Run `make clean`."}
    remember = call("mcp__timonel__remember", lesson="Do not wipe the cache by hand.", quote=SAID, rule=rule)

    second = host.chat(SAID, remember, shell(host, WIPE), resume=first)
    asked = second.requests[0]
    assert "call Timonel's `remember` tool" in asked.text and "- rm -rf cache" in asked.text
    tools = json.dumps(asked.body["tools"])
    assert "so that the mistake cannot happen again" in tools and "SERVER.TOOL for MCP" in tools
    assert "Call first on every user message" not in tools
    recorded, held = second.results[-2:]
    assert "recorded" in recorded
    assert "make clean" in held and "WIPED2" not in held
    assert "Timonel proposes a rule: Block running" in second.output
    assert second.output.count("timonel approve") == 1

    assert "Enforced in shop" in typed(host, "approve", second)
    assert_blocks_in_a_new_conversation(host, WIPE, "WIPED2")


def test_a_plain_correction_gets_there_with_a_model_that_calls_no_tool_of_ours(host):
    line = "npm --version; echo RAN$((1+1))"
    turn = host.chat(PNPM, shell(host, line))
    assert "Use pnpm" in turn.results[-1] and "RAN2" not in turn.results[-1]
    assert "Enforced in shop" in typed(host, "approve", turn)
    assert_blocks_in_a_new_conversation(host, line, "RAN2")


def test_never_gets_there_with_no_model_at_all(host):
    turn = host.chat("the build is stale", shell(host, WIPE))
    assert "timonel reject" in typed(host, "never", turn)
    assert_blocks_in_a_new_conversation(host, WIPE, "WIPED2")


@pytest.mark.parametrize(
    "host, agent_is_slower", [(ClaudeCode, True), (ClaudeCode, False), (Hermes, True)], indirect=["host"]
)
def test_a_question_gets_there_with_the_hosts_own_model_and_no_key(host, agent_is_slower):
    config = host.timonel_home / "config.toml"
    config.write_text(config.read_text() + '[model]\nprovider = "host"\n')
    host.install()
    if isinstance(host, ClaudeCode):
        host.env["PATH"] += f":{host.program.parent}"
    why, lesson, has_ended = "hang on, why is that mocked?", "Use the real test database.", threading.Event()

    def mocking(name):
        return shell(host, f"echo \"jest.mock('../db')\" > {name}")

    def reply(_request):
        assert agent_is_slower or has_ended.wait(120)
        return json.dumps({"lessons": [{"quote": why, "lesson": lesson, "rule": {"regex": r"jest\.mock\("}}]})

    def once_proposed(_request=None):
        deadline = time.monotonic() + 120
        while "Timonel proposes" not in str(waiting_notices(host)) and time.monotonic() < deadline:
            time.sleep(0.1)
        return "You are right."

    first = host.chat("write tests for the orders", mocking("orders.test.ts"), "I wrote the tests.")
    host.model.play_for_timonel(reply, reply)
    turn = host.chat(why, once_proposed if agent_is_slower else "You are right.", resume=first)
    assert "`remember` tool" not in turn.requests[0].text.partition(why)[2]
    if not agent_is_slower:
        has_ended.set()
        once_proposed()
        turn = host.chat("ok", resume=turn)
    read = host.model.timonel_requests[-1]
    assert read.tools == [] and "+ jest.mock('../db')" in read.text and "I wrote the tests." in read.text
    assert "Timonel proposes a rule: Block" in turn.output and lesson in turn.output
    assert lesson not in host.chat("ok", resume=turn).requests[0].text

    assert "Enforced in shop" in typed(host, "approve", turn)
    refusal = host.chat("write tests for the users", mocking("users.test.ts")).results[-1]
    assert "Timonel blocked" in refusal and lesson in refusal
    assert not (host.folder / "users.test.ts").exists()


def waiting_notices(host):
    with closing(sqlite3.connect(host.timonel_home / "timonel.db")) as db:
        return db.execute("SELECT value FROM marks WHERE name = ?", (state.NOTICES.name,)).fetchall()


@pytest.mark.parametrize("place", ["file", "memory"])
def test_a_rule_that_the_agent_writes_down_gets_there(host, place):
    rule, line = "Never run `make deploy`.", "make deploy; echo RAN$((1+1))"
    if place == "file":
        writing = shell(host, f"echo '- {rule}' >> AGENTS.md")
    elif isinstance(host, Hermes):
        writing = call("memory", action="add", target="memory", content=rule)
    else:
        folder = host.settings.parent / "projects" / re.sub("[^A-Za-z0-9]", "-", str(host.folder)) / "memory"
        writing = call(
            "Write", file_path=str(folder / "deploy.md"), content=f"---\ntype: feedback\n---\n{rule}\n"
        )
    turn = host.chat("that went live! Make a note of it", writing, shell(host, line))
    assert "RAN2" in turn.results[-1]
    assert "Timonel proposes a rule: Block running `make deploy`" in turn.output
    assert turn.output.count("timonel approve") == 1
    assert "Enforced in shop" in typed(host, "approve", turn)
    assert_blocks_in_a_new_conversation(host, line, "RAN2")
