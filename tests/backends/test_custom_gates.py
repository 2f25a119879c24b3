import json
import subprocess
import sys

import pytest

from testkit.loopback import PASSWORD
from tests.support.backends import gate_of, healthy_turn, turn
from tests.support.tools import TIMONEL
from timonel.gates.passing import complete_gate

CLEAN_TREE = {"command": ["git", "-C", "{folder}", "status", "--porcelain"], "on_output": "block"}
AWKWARD = "--force $(touch made) `x` ; \"q\" 'r' {project} ${DECK_PASSWORD} ñ"


def python(code, *arguments):
    return {"command": [sys.executable, "-c", code, *arguments], "timeout_ms": 20_000}


def output_of(reply):
    return reply["context_envelope"]["gate_output"][0]["text"]


async def test_a_tool_finder_gives_its_text_to_the_model(home, app, configure, child):
    finder = {"command": child.command, "tool": "search_capabilities", "arguments": {"query": "{topic}"}}
    configure({"tools": finder})
    reply = await healthy_turn(app, "Merge the pdf files. Then rest.")
    assert [gate["name"] for gate in reply["gates"]] == ["1a", "1b", "1e", "tools"]
    assert json.loads(output_of(reply)) == [{"tool": "pdf_merge", "for": "Merge the pdf files"}]
    assert [it for it in home.log("gate_decided") if "tools" in it.values()]
    assert "gate_output" not in (await turn(app, "paint the fence"))["context_envelope"]


async def test_a_tools_arguments_keep_their_types_and_the_users_text(app, configure, child):
    arguments = {"limit": 3, "tool": "x", "filter": {"any": ["{message}", "in {project}"]}}
    configure({"echo": {"command": child.command, "tool": "echo", "arguments": arguments}})
    sent = json.loads(output_of(await healthy_turn(app, f"shop {AWKWARD}")))
    assert sent == {"limit": 3, "tool": "x", "filter": {"any": [f"shop {AWKWARD}", "in shop"]}}


async def test_a_tools_error_is_a_failure_without_its_secret(app, configure, child):
    env = {"STAND_IN_TOKEN": "${DECK_PASSWORD}"}
    configure({"odd": {"command": child.command, "env": env, "tool": "nope", "timeout_ms": 20_000}})
    reply = await turn(app)
    assert reply["degraded"] == ["odd"]
    assert "no tool nope" in gate_of(reply, "odd")["message"] and PASSWORD not in str(reply)


async def test_a_dirty_tree_blocks_until_completed_and_again_for_a_new_file(home, app, configure):
    configure({"clean": CLEAN_TREE})
    assert gate_of(await turn(app, "hello", "other"), "clean")["message"] == "No project."
    assert (await turn(app))["degraded"] == ["clean"]  # not a repository yet
    subprocess.run(["git", "init", "-q", home.shop], env=home.env, check=True)
    assert gate_of(await turn(app), "clean")["state"] == "PASS"
    for name in ("a.py", "b.py"):
        (home.shop / name).touch()
    assert (await turn(app))["status"] == "BLOCK"
    await complete_gate(app.core, "clean", "s", "they are mine")
    (home.shop / "a.py").unlink()
    assert (await turn(app))["status"] == "PASS"
    (home.shop / "c.py").touch()
    assert "c.py" in gate_of(reply := await turn(app), "clean")["message"] and reply["status"] == "BLOCK"


@pytest.mark.parametrize(("mandatory", "status"), [(True, "BLOCK"), (False, "WARN")])
async def test_a_commands_exit_status_is_its_verdict(app, configure, mandatory, status):
    configure({"vpn": python("raise SystemExit('the VPN is off')") | {"mandatory": mandatory}})
    reply = await turn(app)
    assert (reply["status"], reply["degraded"], output_of(reply)) == (status, [], "the VPN is off")


async def test_the_users_text_reaches_a_command_as_text(home, app, configure):
    code = "import json, sys; print(json.dumps([sys.argv[1:], json.load(sys.stdin)['message']]))"
    configure({"echo": python(code, "{message}", "--text={message}", "--", "{message}")})
    arguments, stdin = json.loads(output_of(await turn(app, AWKWARD)))
    assert arguments == [f" {AWKWARD}", f"--text={AWKWARD}", "--", AWKWARD] and stdin == AWKWARD
    assert not list(home.user_home.rglob("made"))


async def test_a_long_message_is_cut_as_an_argument_and_whole_on_stdin(app, configure):
    code = "import json, sys; print(len(sys.argv[1]), len(json.load(sys.stdin)['message']))"
    configure({"size": python(code, "{message}")})
    assert output_of(await turn(app, "x" * 500_000)) == "8000 500000"


async def test_a_gate_that_runs_timonel_does_not_recurse(app, configure):
    configure({"again": {"command": [str(TIMONEL), "preflight", "hi"], "timeout_ms": 60_000}})
    assert "a gate has started Timonel" in output_of(await turn(app))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"command": ["no-such-check"]}, "command not found: no-such-check"),
        (python("import time; time.sleep(60)") | {"timeout_ms": 200}, "no answer within 200 ms"),
    ],
)
async def test_a_command_without_a_verdict_is_a_failure_and_no_block(app, configure, settings, cause):
    configure({"check": settings})
    gate = gate_of(await turn(app), "check")
    assert gate["state"] == "SKIP" and cause in gate["message"]
