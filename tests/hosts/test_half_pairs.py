"""Half a surrogate pair, which JSON may hold and UTF-8 cannot, hides nothing on any way into Timonel."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from testkit.stdio_server import StdioServer
from tests.support.tools import TIMONEL
from timonel.util.text import without_half_pairs

HALF = "\ud83d"
LINE = {"command": f"echo {HALF}; npm install {HALF}", HALF: HALF}
CALL = {"hook_event_name": "PreToolUse", "session_id": HALF, "tool_name": "Bash", "tool_input": LINE}


@pytest.fixture(autouse=True)
def rules(home):
    home.note("npm", type="standard", title="Use pnpm", rule={"action": "block", "command": "^npm "})
    home.note("todo", type="standard", title="No TODO", rule={"action": "block", "regex": "TODO"})


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.sampled_from(["\ud83d", "\ude00", "😀", "\\", "ud83d", "\ud7ff", '"'])).map("".join))
def test_only_the_halves_are_replaced(text):
    wanted = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    assert json.loads(without_half_pairs(json.dumps(text))) == wanted


def test_through_the_hook_command(home):
    done = home.run("hook", input=json.dumps(CALL))
    assert (done.returncode, "Use pnpm" in done.stderr) == (2, True)


def test_through_the_server(home):
    with StdioServer([TIMONEL, "serve"], home.env) as server:
        for arguments in (LINE, json.dumps(LINE)):
            assert "Use pnpm" in str(
                server.call("hook", **CALL | {"tool_input": arguments, "session_id": "s"})
            )
        assert "No TODO" in str(server.call("audit_change", path="a.py", content=f"# {HALF} TODO"))
        assert "PASS" in str(server.call("assert_gates", message=f"fix {HALF}", session_id=HALF))
