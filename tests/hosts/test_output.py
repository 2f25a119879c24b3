"""What a shell call printed, and whether it went on in the background, in each host's own form."""

import json

import pytest

from tests.hosts.dialects import DIALECTS
from tests.support.homes import write
from timonel.hosts.events import MAX_OUTPUT_CHARS
from timonel.hosts.registry import HOSTS
from timonel.settings.places import Places

RESULTS = [
    ("claude-code", lambda out: {"tool_response": {"stdout": out, "stderr": ""}}),
    ("claude-code", lambda out: {"tool_response.stdout": "", "tool_response.stderr": out}),
    ("claude-code", lambda out: {"hook_event_name": "PostToolUseFailure", "error": out}),
    ("hermes", lambda out: {"extra": {"result": json.dumps({"output": out, "exit_code": 1})}}),
    ("codex", lambda out: {"tool_response": out}),
    (
        "gemini",
        lambda out: {
            "tool_response": {
                "llmContent": f"<untrusted_context>\nOutput: {out}\nExit Code: 3\n"
                "Process Group PGID: 1736\n</untrusted_context>"
            }
        },
    ),
    (
        "copilot",
        lambda out: {"tool_result": {"text_result_for_llm": f"{out}<shellId: 0 completed with exit code 3>"}},
    ),
    ("opencode", lambda out: {"output": out}),
]


@pytest.fixture
def after(home):
    def after(name, fields):
        payload = DIALECTS[name].shell_done("pytest") | fields
        return HOSTS[name].events(payload, Places.from_environment(home.env), home.env)[0]

    return after


@pytest.mark.parametrize(("name", "result"), RESULTS)
def test_the_event_has_the_end_of_the_output_and_never_shows_it(after, name, result):
    event = after(name, result("..F\n1 failed"))
    assert (event.output, event.in_background) == ("..F\n1 failed", False)
    assert "1 failed" not in repr(event)
    long = after(name, result("x\n" * MAX_OUTPUT_CHARS + "1 failed")).output
    assert (len(long) <= MAX_OUTPUT_CHARS, long[-10:]) == (True, "x\n1 failed")


@pytest.mark.parametrize(("name", "result"), RESULTS)
def test_silence_is_told_from_a_host_that_sent_no_output(after, name, result):
    assert (after(name, result("")).output, after(name, {}).output) == ("", None)


def test_a_long_stderr_does_not_push_out_the_summary_on_stdout(after):
    result = {"stdout": "3 passed", "stderr": "warning\n" * MAX_OUTPUT_CHARS}
    assert "3 passed" in after("claude-code", {"tool_response": result}).output


def test_codex_has_the_output_in_its_transcript(after, tmp_path):
    item = {"id": "call_1", "aggregated_output": "1 failed\n", "exit_code": 1}
    path = write(tmp_path / "transcript", json.dumps({"payload": {"item": item}}))
    event = after("codex", {"tool_use_id": "call_1", "transcript_path": str(path)})
    assert (event.output, event.failed) == ("1 failed\n", True)


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("claude-code", {"tool_response.backgroundTaskId": "b1"}),
        ("claude-code", {"tool_name": "Monitor"}),
        ("hermes", {"tool_input": {"command": "pytest", "background": True}}),
        ("gemini", {"tool_input": {"command": "pytest", "is_background": True}}),
        ("copilot", {"tool_result": {"text_result_for_llm": "<command with shellId: 0 is still running>"}}),
    ],
)
def test_a_call_in_the_background_has_not_succeeded(after, name, fields):
    event = after(name, fields)
    assert (event.in_background, event.failed) == (True, True)
