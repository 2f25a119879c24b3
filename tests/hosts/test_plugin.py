"""The plugin's callbacks, called as Hermes calls them, over a relay whose answers the test chooses."""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from timonel.hosts.hermes.plugin.callbacks import Callbacks
from timonel.hosts.hermes.plugin.relay import Deadlines
from timonel.hosts.hermes.plugin.server_process import Outage

IDS = {"session_id": "s", "task_id": "t"}
IN_SCRIPT = {"session_id": "", "task_id": "t"}


class ChosenRelay:
    running = True
    deadlines = Deadlines()

    def __init__(self, home):
        self.env = {"TIMONEL_HOME": str(home)}
        self.replies = {}
        self.sent = []
        self.down = False

    def ask(self, payload, seconds):
        if self.down:
            raise Outage("its process ended")
        self.sent.append(payload)
        return self.replies.pop(payload["hook_event_name"], {})

    def events(self):
        return [payload["hook_event_name"] for payload in self.sent]


@pytest.fixture
def relay(tmp_path):
    return ChosenRelay(tmp_path)


@pytest.fixture
def plugin(relay):
    return Callbacks(relay, None)


def begin(plugin, **ids):
    return plugin.pre_llm_call(**(IDS | ids), user_message="hello", platform="telegram")


def generate(plugin, api_mode="chat_completions", **ids):
    answer = plugin.llm_execution(lambda: "generated", **(IDS | ids), api_mode=api_mode)
    return answer if answer == "generated" else answer.choices[0].message.content


def finish(plugin, **ids):
    shown = plugin.transform_llm_output("Answer.", (IDS | ids)["session_id"])
    plugin.on_session_end(**(IDS | ids))
    return shown or "Answer."


def test_a_halt_holds_for_its_own_turn_only(plugin, relay):
    relay.replies["pre_llm_call"] = {"message": "Overdue."}
    begin(plugin)
    begin(plugin, session_id="other", task_id="other")
    assert generate(plugin) == "Overdue."
    assert generate(plugin, session_id="other", task_id="other") == "generated"
    begin(plugin)
    assert generate(plugin) == "generated"


def test_a_mode_that_cannot_be_halted_loses_its_tools_and_the_person_is_told(plugin, relay):
    relay.replies["pre_llm_call"] = {"message": "Overdue.", "context": "Halted: overdue."}
    assert begin(plugin) == {"context": "Halted: overdue."}
    assert generate(plugin, "a_future_mode") == "generated"
    assert plugin.pre_tool_call("terminal", {}, **IDS) == {"action": "block", "message": "Overdue."}
    assert finish(plugin) == "Answer.\n\nOverdue."


def test_a_scripts_tools_get_the_real_session_and_its_warnings_reach_the_model(plugin, relay):
    begin(plugin)
    relay.replies["pre_tool_call"] = {"context": "Careful."}
    assert plugin.pre_tool_call("write_file", {}, **IN_SCRIPT) is None
    assert relay.sent[-1]["session_id"] == "s"
    assert plugin.transform_tool_result("write_file", {}, "{}", **IN_SCRIPT) is None
    result = plugin.transform_tool_result("execute_code", {}, '{"output": "x"}', **IDS, tool_call_id="1")
    assert json.loads(result) == {"timonel_warning": "Careful.", "output": "x"}


def test_only_our_tools_are_given_the_session(plugin):
    begin(plugin)
    ours = plugin.tool_request("mcp__timonel__check_gate", {"session_id": "invented", "name": "1a"}, **IDS)
    assert ours == {"args": {"session_id": "s", "name": "1a"}}
    assert plugin.tool_request("process", {"session_id": "proc"}, **IDS) is None


def test_a_turn_ends_once_even_when_interrupted(plugin, relay):
    begin(plugin)
    finish(plugin)
    begin(plugin)
    relay.replies["on_session_end"] = {"notice": "Saved."}
    plugin.on_session_end(**IDS, interrupted=True)
    assert relay.events() == ["pre_llm_call", "on_session_end"] * 2
    begin(plugin)
    assert finish(plugin) == "Answer.\n\nSaved."


def test_a_subagents_notice_goes_to_the_person(plugin, relay):
    child = {"session_id": "child", "task_id": "child-task"}
    begin(plugin)
    plugin.subagent_start("s", "child")
    relay.replies["pre_llm_call"] = {"notice": "The board is down."}
    begin(plugin, **child)
    assert relay.sent[-1]["extra"]["parent_session_id"] == "s"
    assert finish(plugin, **child) == "Answer."
    assert finish(plugin) == "Answer.\n\nThe board is down."


def test_a_background_review_is_kept_apart_from_the_turn_that_shares_its_session(plugin, relay, monkeypatch):
    is_review = ContextVar("is_review", default=False)
    monkeypatch.setitem(
        sys.modules, "tools.skill_provenance", SimpleNamespace(is_background_review=is_review.get)
    )

    def review():
        is_review.set(True)
        begin(plugin, task_id="review")
        return finish(plugin, task_id="review")

    relay.replies["pre_llm_call"] = {"notice": "For you."}
    begin(plugin)
    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(review).result() == "Answer."
    assert relay.sent[-1]["extra"]["background"]
    assert finish(plugin) == "Answer.\n\nFor you."


def test_a_cron_job_ends_its_conversation_with_its_turn(plugin, relay):
    plugin.pre_llm_call(**IDS, user_message="sweep", platform="cron")
    plugin.on_session_end(**IDS, interrupted=True)
    assert relay.events()[-1] == "on_session_finalize"
    assert relay.sent[-1]["extra"]["interrupted"]


def test_a_gateway_restart_does_not_end_its_conversations(plugin, relay):
    plugin.on_session_finalize("s", platform="gateway", reason="shutdown")
    assert relay.events() == []
    plugin.on_session_finalize("s", platform="telegram", reason="new_session")
    assert relay.events() == ["on_session_finalize"]


def test_in_an_outage_the_agent_goes_on_and_the_person_is_told_once(plugin, relay):
    relay.down = True
    shown = []
    for _ in range(2):
        begin(plugin)
        assert generate(plugin) == "generated"
        assert plugin.pre_tool_call("terminal", {}, **IDS) is None
        shown.append(finish(plugin))
    assert [text.count("not working") for text in shown] == [1, 0]


def test_failing_closed_holds_until_a_pause(plugin, relay, tmp_path):
    (tmp_path / "config.toml").write_bytes(b'\xef\xbb\xbf[Hooks]\r\nOn_Failure = "Block"\r\n')
    begin(plugin)
    relay.down = True
    assert "timonel pause" in plugin.pre_tool_call("terminal", {}, **IDS)["message"]
    assert plugin.pre_verify("s") is None
    begin(plugin)
    assert "timonel pause" in generate(plugin)
    (tmp_path / "paused-until").write_text(f"{time.time() + 3600}\n")
    begin(plugin)
    assert generate(plugin) == "generated"


def test_the_off_switch_registers_no_hook(relay):
    relay.env["TIMONEL_DISABLE"] = "1"
    hermes = Mock()
    Callbacks(relay, hermes).register()
    assert [name for name, *_ in hermes.method_calls] == ["register_command"]
