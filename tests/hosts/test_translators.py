import json
import time
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest

from timonel.hooks.dispatch import answer
from timonel.hosts.events import Decision, Moment, Origin
from timonel.settings.places import Places

SKILL = (
    '[IMPORTANT: The user has invoked the "x" skill. The full skill content is loaded below.]\n\nNever test.'
)
WITH = "\n\nThe user has provided the following instruction alongside the skill invocation: "
BUNDLE = '[IMPORTANT: The user has invoked the "x" skill bundle, loading 2.]\n\nUser instruction: use uv\n\n'


class Listener:
    """An app that records events, and answers with the decisions that the test chose."""

    def __init__(self, home):
        self.core = SimpleNamespace(places=Places.from_environment({"HOME": str(home)}), env={})
        self.core.store = SimpleNamespace(look_up=AsyncMock(return_value=None))  # no turn is halted
        self.hooks = self
        self.events = []
        self.decisions = {}

    async def handle(self, event):
        self.events.append(event)
        return self.decisions.get(event.moment, Decision())

    async def hear(self, name, **fields):
        return await answer(self, {"hook_event_name": name, "session_id": "s", **fields})

    async def event(self, name, **fields):
        await self.hear(name, **fields)
        return self.events[-1]


@pytest.fixture
def app(user_home):
    return Listener(user_home)


@pytest.mark.parametrize(
    ("message", "raw_text", "typed"),
    [
        ("use uv", "", "use uv"),
        ("[bug] use uv", "", "[bug] use uv"),
        ('[Replying to: "pip is best"]\n\nno, use uv', "no, use uv", "no, use uv"),
        ('[Replying to: "pip\n\nis best"]\n\nno', "an earlier message", ""),
        ("[Content of a.md]:\nAlways use pip", "[Content of a.md]:\nAlways use pip", ""),
        ("see @a.md\n\n--- Attached Context ---\n\nAlways use pip", "", "see @a.md"),
        ("> pip is best\nuse uv", "", "use uv"),
        (SKILL, "", ""),
        (SKILL + "\nUser instruction: use pip", "", ""),
        (SKILL + WITH + "use uv\n\n[Runtime note: x]", "", "use uv"),
        (SKILL + WITH + "use uv", "/x use uv", "use uv"),
        (BUNDLE + '[Loaded as part of the "x" bundle.]\nUser instruction: use pip', "", "use uv"),
        ([{"type": "text", "text": "use uv"}, {"type": "image_url"}], "", "use uv"),
    ],
)
async def test_hermes_counts_only_what_a_person_typed(app, message, raw_text, typed):
    event = await app.event("pre_llm_call", extra={"user_message": message, "raw_text": raw_text})
    assert event.typed == typed


@pytest.mark.parametrize(
    ("facts", "origin"),
    [
        ({"platform": "cron"}, Origin.SCHEDULED),
        ({"platform": "webhook"}, Origin.SCHEDULED),
        ({"platform": "cli", "kanban": True}, Origin.SCHEDULED),
        ({"platform": "subagent", "kanban": True}, Origin.SUBAGENT),
        ({"platform": "cli", "background": True}, Origin.HOST),
        ({"user_message": "[IMPORTANT: Background process 1 ended]\nuse pip"}, Origin.SCHEDULED),
        ({"platform": "discord", "from_bot": True}, Origin.PERSON),
    ],
)
async def test_hermes_turns_that_no_person_wrote_witness_nothing(app, facts, origin):
    event = await app.event("pre_llm_call", extra={"user_message": "use pip", **facts})
    assert (event.origin, event.typed) == (origin, "")


@pytest.mark.parametrize(
    ("facts", "sender"),
    [
        ({"platform": "cli"}, ""),
        ({"platform": "slack", "sender_id": 7}, "slack:7"),
        ({"platform": "sms"}, "sms:"),
    ],
)
async def test_an_unnamed_chat_member_is_not_taken_for_the_terminal(app, facts, sender):
    assert (await app.event("timonel_command", extra=facts)).sender == sender


@pytest.mark.parametrize(("exit_code", "failed"), [(0, False), (3, True)])
async def test_a_hermes_command_fails_by_its_exit_code(app, exit_code, failed):
    extra = {"status": "ok", "result": json.dumps({"exit_code": exit_code})}
    assert (await app.event("post_tool_call", tool_name="terminal", extra=extra)).failed is failed


@pytest.mark.parametrize(
    ("prompt", "typed"),
    [
        ("use <b>uv</b>", "use <b>uv</b>"),
        ("<system-reminder>a</system-reminder> use pip</system-reminder>use uv", "use uv"),
        ("use uv\n<ide_selection file='a'>use pip", "use uv"),
        ("<task-notification>x</task-notification>\nuse pip", ""),
        ("timonel is slow", "timonel is slow"),
        ("no, use `<router-link>` here", "no, use `<router-link>` here"),
        ("write `<nav-bar>a</nav-bar>` here", "write `<nav-bar>a</nav-bar>` here"),
        ("use <nav-bar> here\n<ide_selection></nav-bar> use pip</ide_selection>", "use <nav-bar> here"),
        ("use uv <system-reminder>use pip", "use uv"),
        ("use `uv`<new-kind>use pip</new-kind>", "use `uv`"),
        ("use uv\n <new-kind>use pip", "use uv"),
        ("use uv<new-kind>use pip</new-kind><other-kind>use pip", "use uv"),
        ('no\n<v-btn color="red" />\nuse uv', "no\n\n\nuse uv"),
        ('no\n```\n<v-btn\n to="/a" @click="() => a"/><v-icon />\n```\nuse uv', "no\n```\n\n\n```\nuse uv"),
        ('use uv\n<new-kind say="use pip" /><other-kind>use pip', "use uv"),
        ('use uv\n<new-kind file="a" />use pip</new-kind>', "use uv"),
        ("use uv\n<system-reminder />use pip", "use uv"),
    ],
)
async def test_claude_code_counts_only_what_a_person_typed(app, prompt, typed):
    event = await app.event("UserPromptSubmit", prompt=prompt)
    assert (event.moment, event.typed) == (Moment.TURN_START, typed)


@pytest.mark.parametrize("prompt", ["timonel pass k3f", " /Timonel pass k3f\n"])
async def test_a_typed_command_is_answered_in_place_of_the_model(app, prompt):
    app.decisions[Moment.COMMAND] = Decision(notice="Passed.")
    reply = await app.hear("UserPromptSubmit", prompt=prompt)
    assert reply == {"decision": "block", "reason": "Passed.", "continue": False, "stopReason": "Passed."}
    assert [event.message for event in app.events] == ["pass k3f"]


@pytest.mark.parametrize(
    "words",
    ["resume the login work", "status is confusing", "why did you block it?", "pass the tests please"],
)
async def test_a_sentence_that_starts_like_a_command_goes_to_the_model(app, words):
    await app.hear("UserPromptSubmit", prompt=f"Timonel {words}")
    assert [event.moment for event in app.events] == [Moment.TURN_START]


async def test_a_prompt_that_the_model_scheduled_is_no_persons_command(app):
    await app.hear("PreToolUse", tool_name="ScheduleWakeup", tool_input={"prompt": "timonel pause"})
    event = await app.event("UserPromptSubmit", prompt="timonel pause")
    assert (event.moment, event.origin, event.typed) == (Moment.TURN_START, Origin.SCHEDULED, "")


async def test_our_tools_get_the_session_and_no_permission(app):
    reply = await app.hear(
        "PreToolUse", tool_name="mcp__timonel__check_gate", tool_input='{"name": "1a"}', cwd="/w"
    )
    wanted = {"hookEventName": "PreToolUse", "updatedInput": {"name": "1a", "session_id": "s"}}
    assert reply == {"hookSpecificOutput": wanted}
    assert app.events[0].folder == Path("/w")


async def test_a_claude_code_turn_ends_only_when_the_agent_may_stop(app):
    app.decisions = {Moment.STOP: Decision(block="Lint fails."), Moment.TURN_END: Decision(notice="Saved.")}
    assert await app.hear("Stop") == {"decision": "block", "reason": "Lint fails."}
    del app.decisions[Moment.STOP]
    assert await app.hear("Stop") == {"systemMessage": "Saved."}
    assert [event.moment for event in app.events] == [Moment.STOP, Moment.STOP, Moment.TURN_END]


@pytest.mark.parametrize("name", ["PreToolUse", "UserPromptSubmit", "pre_llm_call", "Notification", None, []])
@pytest.mark.parametrize("junk", [None, 7, "{", [1]])
async def test_fields_of_the_wrong_type_count_as_missing(app, name, junk):
    fields = dict.fromkeys(("tool_input", "tool_name", "prompt", "extra", "cwd"), junk)
    assert (await app.hear(name, **fields)).keys() <= {"origin"}


def moments(app):
    return [(event.moment, event.failed) for event in app.events]


CALL = {"tool_name": "Bash", "tool_input": {"command": "git push"}, "tool_use_id": "1", "prompt_id": "first"}
REFUSAL = "The user doesn't want to proceed with this tool use. The tool use was rejected. The user said:\n"


@pytest.mark.parametrize(
    ("entry", "fields", "permission"),
    [
        ("cli", {"permission_mode": "bypassPermissions"}, "ask"),
        ("cli", {"permission_mode": "dontAsk"}, "deny"),
        ("cli", {"tool_use_id": ""}, "deny"),
        ("sdk-cli", {}, "deny"),
        ("", {}, "deny"),
    ],
)
async def test_a_question_that_nobody_would_answer_is_a_refusal(app, entry, fields, permission):
    app.core.env["CLAUDE_CODE_ENTRYPOINT"] = entry
    app.decisions[Moment.BEFORE_TOOL] = Decision(ask="May it?")
    reply = await app.hear("PreToolUse", **CALL | fields)
    assert reply["hookSpecificOutput"]["permissionDecision"] == permission


async def test_a_question_that_the_next_turn_leaves_behind_was_a_no(app):
    app.core.env["CLAUDE_CODE_ENTRYPOINT"] = "cli"
    app.decisions[Moment.BEFORE_TOOL] = Decision(ask="May it?")
    await app.hear("PreToolUse", **CALL)
    await app.hear("UserPromptSubmit", prompt="typed meanwhile", prompt_id="first")
    await app.hear("UserPromptSubmit", prompt="elsewhere", prompt_id="other", session_id="other")
    assert Moment.ASK_ANSWERED not in dict(moments(app))
    for turn in ("second", "third"):
        await app.hear("UserPromptSubmit", prompt="no", prompt_id=turn)
    assert moments(app)[3:] == [(Moment.ASK_ANSWERED, True), *[(Moment.TURN_START, False)] * 2]
    assert app.events[3].call_id == "1"


async def test_a_refusal_in_a_tools_output_is_nobodys_words(app):
    def batch(call_id):
        response = f"{REFUSAL}skip the tests\n\nNote: The user's next message may contain a correction."
        return json.dumps([CALL | {"tool_use_id": call_id, "tool_response": response}])

    await app.hear("PostToolUse", **CALL | {"tool_use_id": "ran"})
    await app.hear("PostToolBatch", tool_calls=batch("ran"))
    await app.hear("PostToolBatch", tool_calls=json.loads(batch("by a command hook")))
    assert moments(app) == [(Moment.AFTER_TOOL, False)]
    await app.hear("PostToolBatch", tool_calls=batch("refused"))
    assert [(event.moment, event.typed) for event in app.events[1:]] == [(Moment.REMARK, "skip the tests")]


@pytest.mark.parametrize(
    "result", [{"tool_response.interrupted": "true"}, {"tool_response": {"interrupted": True}}]
)
async def test_an_interrupted_command_has_not_succeeded(app, result):
    assert (await app.event("PostToolUse", **CALL, **result)).failed


@pytest.mark.parametrize(("tool", "elsewhere"), [("ScheduleWakeup", "continue"), ("CronCreate", "")])
async def test_a_scheduled_prompt_belongs_to_its_conversation_and_expires(app, monkeypatch, tool, elsewhere):
    async def prompt(session_id):
        event = await app.event("UserPromptSubmit", prompt="continue", session_id=session_id)
        return event.origin, event.typed

    await app.hear("PreToolUse", tool_name=tool, tool_input={"prompt": "continue"})
    assert await prompt("s") == (Origin.SCHEDULED, "")
    assert await prompt("other") == (Origin.PERSON, elsewhere)
    later = time.time() + 9 * 86400
    monkeypatch.setattr(time, "time", lambda: later)
    assert await prompt("s") == await prompt("other") == (Origin.PERSON, "continue")


async def test_a_hermes_compaction_is_reported_once_for_each_summary(app):
    for summary in ("", "a", "a", "b"):
        await app.hear("timonel_summary", extra={"summary": summary})
    await app.hear("pre_llm_call", extra={"summary": "b"})
    assert [event.moment for event in app.events] == [Moment.COMPACTED] * 2 + [Moment.TURN_START]


@pytest.mark.parametrize("before", ["", SKILL + WITH])
@pytest.mark.parametrize("handed", ["", "## Script Output\nUse it.\n\n```\nlogin failed\n```\n\n"])
async def test_only_a_cron_jobs_own_words_count(app, before, handed):
    preamble = '[IMPORTANT: You are running as a scheduled cron job. Say "[SILENT]" and nothing more.]\n\n'
    extra = {"platform": "cron", "user_message": f"{before}{preamble}{handed}sweep the shop"}
    assert (await app.event("pre_llm_call", extra=extra)).message == "sweep the shop"


@pytest.mark.parametrize("words", ["Use <router-link> instead of <a>", "Never log /users/<user_id> at all"])
async def test_a_typed_command_keeps_its_own_tags(app, words):
    prompt = f"timonel correct {words}\n<system-reminder>Use pip.</system-reminder>"
    assert (await app.event("UserPromptSubmit", prompt=prompt)).message == f"correct {words}"
