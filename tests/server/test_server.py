import json
import subprocess

import pytest
from mcp_types import ElicitResult

from tests.support.mcp_client import lesson_report, served
from tests.support.tools import TIMONEL

RULE = {"command": r"^pip3? install\b", "fix": "Run uv add.", "bad": ["pip install x"], "good": ["uv add x"]}
GENERATIONS = ["legacy", "2026-07-28"]


async def test_the_tools_are_short_and_the_hook_is_unlisted(home):
    async with served(home) as call:
        tools = (await call.client.list_tools()).tools
        [capabilities] = (await call.client.read_resource("timonel://capabilities")).contents
    names = [tool.name for tool in tools]
    assert names == [
        "assert_gates",
        "check_gate",
        "complete_gate",
        "get_checkpoint",
        "set_checkpoint",
        "consultar_sentinela",
        "reportar_resultado",
        "session_brief",
        "audit_change",
        "remember",
        "draft_rules",
    ]
    assert len(json.dumps([tool.model_dump(by_alias=True, exclude_none=True) for tool in tools])) < 7000
    described = json.loads(capabilities.text)
    assert list(described["tools"]) == names
    assert [(gate["name"], gate["backend"]) for gate in described["gates"]] == [
        ("1a", "vault"),
        ("1b", "builtin"),
        ("1e", "markdown"),
    ]


async def test_a_conversation_through_the_tools(home):
    home.board("- [ ] Renew the certificate 📅 2020-01-10")
    home.note("uv", title="Install packages with uv", project="shop", date="2000-01-01")
    home.note("sandbox", title="Packages were vetted first", type="lesson-success", area="ops")
    async with served(home) as call:
        assert (await call("set_checkpoint", project="shop", state=None, expected_version=0))[
            "status"
        ] == "ok"
        assert (await call("set_checkpoint", project="shop", state=1, expected_version=0))[
            "status"
        ] == "conflict"
        assert (await call("assert_gates", message="the shop", session_id=7, project=None))[
            "status"
        ] == "BLOCK"
        assert (await call("complete_gate", name="1E", session_id="7"))["state"] == "PASS"
        assert (await call("check_gate", name="1e", session_id="7")).keys() == {
            "name",
            "state",
            "mandatory",
            "message",
            "updated_at",
        }
        found = await call(
            "consultar_sentinela", agente="coder", tarefa="install packages", tags="uv, python"
        )
        assert [lesson["id"] for lesson in found["corrections"]] == ["uv"]
        recent = await call("session_brief")
        assert (recent["corrections"], [it["id"] for it in recent["confirmations"]]) == ([], ["sandbox"])
        assert (await call("session_brief", braco="sales"))["confirmations"] == []


async def test_a_wrong_value_gets_an_ordinary_reply_with_its_remedy(home):
    async with served(home) as call:
        assert (await call("check_gate", name="2z", session_id="s"))["valid_gates"] == ["1a", "1b", "1e"]
        assert "session_id" in (await call("assert_gates", message="hello"))["error"]
        assert "session_id" in (await call("assert_gates", message="hello", session_id=" "))["error"]
        assert "1 MB" in (await call("assert_gates", message="x" * 1_000_001, session_id="s"))["error"]
        assert "dias" in (await call("session_brief", dias="many"))["error"]
        assert "assert_gates" in (await call("no_such_tool"))["error"]
        home.settings("[gates.1e]\noverdeu = 1")
        [notice] = (await call("assert_gates", message="hi", session_id="s"))["notices"]
        assert "Did you mean overdue?" in notice
        home.settings()
        assert (await call("assert_gates", message="\x00hi", session_id="s"))["status"] == "PASS"


@pytest.mark.cold_start  # an import might print
def test_stdout_holds_only_json_rpc_and_closing_stdin_ends_the_server(home):
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    gates = {"name": "assert_gates", "arguments": {"message": "the shop", "session_id": "s"}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": gates},
    ]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([TIMONEL, "serve", "--debug"], env=home.env, text=True, **pipes) as server:
        server.stdin.write("".join(json.dumps({"jsonrpc": "2.0", **message}) + "\n" for message in messages))
        server.stdin.flush()
        assert [json.loads(server.stdout.readline())["id"] for _ in range(2)] == [1, 2]
        rest, logged = server.communicate(timeout=20)
    assert (rest, server.returncode) == ("", 0)
    assert "assert_gates" in logged


def answering(action, shown, **content):
    async def callback(context, params):
        shown.append(params)
        return ElicitResult(action=action, content=content if action == "accept" else None)

    return callback


@pytest.mark.parametrize("mode", GENERATIONS)
async def test_a_person_who_accepts_is_the_witness(home, mode):
    shown = []
    async with served(
        home, mode=mode, elicitation_callback=answering("accept", shown, warn_only=True)
    ) as call:
        reply = await call("reportar_resultado", **lesson_report(regra=json.dumps(RULE)))
        found = await call("consultar_sentinela", agente="a", tarefa="install packages", project="shop")
    assert reply["status"] == "recorded"
    assert {it["id"]: it["kind"] for it in found["corrections"]}[reply["id"]] == "enforced"
    [question] = shown
    for part in (
        "never with pip",
        "add httpx to the shop",
        "installed it with pip",
        RULE["command"],
        "uv add x",
    ):
        assert part in question.message
    assert "required" not in question.requested_schema
    rule = (home.vault / "lessons" / f"{reply['rule_id']}.md").read_text()
    assert "action: warn" in rule and "via: elicitation" in rule and "repeats" not in rule


@pytest.mark.parametrize("mode", GENERATIONS)
@pytest.mark.parametrize("action", ["decline", "cancel", None])
async def test_without_an_acceptance_the_lesson_stays_pending(home, mode, action):
    async with served(home, mode=mode, elicitation_callback=action and answering(action, [])) as call:
        reply = await call("reportar_resultado", **lesson_report())
    assert reply["status"] == "pending"
    assert "status: pending" in (home.vault / "lessons" / f"{reply['id']}.md").read_text()
