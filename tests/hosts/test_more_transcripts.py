"""Odd transcripts of Codex, Gemini CLI, Copilot CLI and OpenCode. The real tests read ordinary ones."""

import json
import sqlite3
from contextlib import closing

import pytest

from tests.support.homes import write
from timonel.hosts.events import Moment, Origin
from timonel.hosts.registry import HOSTS
from timonel.hosts.replies import SENT_BACK
from timonel.hosts.tool_calls import action_of
from timonel.settings.places import Places

FILES = {
    "codex": ".codex/sessions/2027/01/15/rollout-1.jsonl",
    "gemini": ".gemini/tmp/shop/chats/session-1.jsonl",
    "copilot": ".copilot/session-state/s/events.jsonl",
    "opencode": ".local/share/opencode/opencode.db",
}


def codex_item(kind, **fields):
    return {"type": "event_msg", "payload": {"type": "item_completed", "item": {"type": kind, **fields}}}


ROWS = {
    "codex": [
        {"type": "session_meta", "payload": {"id": "s", "cwd": "/shop", "git": {"branch": "main"}}},
        {"type": "response_item", "payload": {"type": "message", "role": "user", "content": "injected"}},
        codex_item("UserMessage", content=[{"text": "fix it"}]),
        codex_item("HookPrompt", fragments=[{"text": "Timonel: mend it."}]),
        codex_item("CommandExecution", id="1", command=["bash", "-lc", "npm i"], status="failed"),
    ],
    "gemini": [
        {"sessionId": "s", "projectHash": "0"},
        {"id": "a", "type": "user", "content": [{"text": "<session_context>injected"}]},
        {
            "id": "b",
            "type": "user",
            "content": [{"text": "fix it"}, {"text": "<hook_context>A</hook_context>"}],
        },
        {"id": "c", "type": "user", "content": [{"text": f"Timonel: mend it.\n{SENT_BACK}"}]},
        {"id": "d", "type": "gemini", "content": "Let me see."},
        {
            "id": "d",
            "type": "gemini",
            "toolCalls": [
                {"id": "1", "name": "run_shell_command", "args": {"command": "npm i"}, "status": "error"}
            ],
        },
    ],
    "copilot": [
        {"type": "session.start", "data": {"sessionId": "s", "context": {"cwd": "/shop"}}},
        {"type": "user.message", "data": {"content": "fix it"}},
        {"type": "hook.end", "data": {"hookType": "agentStop", "output": {"reason": "Not yet."}}},
        {"type": "user.message", "data": {"content": "Not yet."}},
        {"type": "user.message", "agentId": "a", "data": {"content": "a task"}},
        {
            "type": "tool.execution_start",
            "data": {"toolCallId": "1", "toolName": "bash", "arguments": {"command": "npm i"}},
        },
        {"type": "tool.execution_complete", "data": {"toolCallId": "1", "success": False}},
    ],
    "opencode": [
        {"type": "text", "text": '"fix it"'},
        {"type": "text", "text": "Timonel: mend it.", "synthetic": True},
        {
            "type": "tool",
            "tool": "bash",
            "callID": "1",
            "state": {"status": "error", "input": {"command": "npm i"}},
        },
    ],
}


def save(home, name, rows):
    """The last row is cut short."""
    path, lines = home.user_home / FILES[name], [*map(json.dumps, rows), '{"type": "us']
    if name != "opencode":
        return write(path, "\r\n".join(lines))
    path.parent.mkdir(parents=True)
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("CREATE TABLE session AS SELECT 's' id, NULL parent_id, '/shop' directory, 0 time_created")
        db.execute("CREATE TABLE message (id, session_id, time_created, data)")
        db.execute("CREATE TABLE part (id, message_id, data)")
        for number, line in enumerate(lines):
            role = json.dumps({"role": "assistant" if '"tool"' in line else "user"})
            db.execute("INSERT INTO message VALUES (?, 's', 0, ?)", (number, role))
            db.execute("INSERT INTO part VALUES (0, ?, ?)", (number, line))
    return path


def found(home, name, *paths):
    return HOSTS[name].transcripts(Places.from_environment(home.env), home.env, paths)


@pytest.mark.parametrize("name", FILES)
def test_only_typed_words_are_typed_and_damage_is_counted(home, name):
    assert found(home, name) == []
    save(home, name, ROWS[name])
    [transcript] = found(home, name)
    events = [step.event for step in transcript.steps()]
    assert [event.typed for event in events if event.typed] == ["fix it"]
    [call] = [event for event in events if event.moment is not Moment.TURN_START]
    assert (call.moment, call.failed, call.session_id) == (Moment.AFTER_TOOL, True, "s")
    assert [command.text for command in action_of(call, home.shop, home.user_home).commands] == ["npm i"]
    assert transcript.damaged == 1


def test_each_host_knows_only_its_own_files(home):
    paths = {name: save(home, name, ROWS[name]) for name in FILES}
    for given in ([home.user_home], paths.values()):
        claimed = {name: [it.source for it in found(home, name, *given)] for name in HOSTS}
        assert {name: files for name, files in claimed.items() if files} == {n: [p] for n, p in paths.items()}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("junk", [None, 7, "x", [1], {"a": None}], ids=repr)
def test_a_field_of_the_wrong_type_ends_no_transcript(home, name, junk):
    def spoiled(value):
        for key, inner in value.items() if isinstance(value, dict) else ():
            yield from (value | {key: each} for each in (junk, *spoiled(inner)))
        for inner in value if isinstance(value, list) else ():
            yield from ([each] for each in (junk, *spoiled(inner)))

    save(home, name, [*(each for row in ROWS[name] for each in spoiled(row)), *ROWS[name]])
    assert "fix it" in [step.event.typed for step in found(home, name)[0].steps()]


def test_codex_records_the_calls_of_a_script_and_of_a_subagent(home):
    write(home.shop / "b.txt", "x\ny\n")
    changes = {
        str(home.shop / "a.txt"): {"type": "add", "content": "hi\n"},
        str(home.shop / "b.txt"): {"type": "update", "unified_diff": "@@ -1,2 +1,2 @@\n-x\n+z\n y\n"},
    }
    rows = [
        {"type": "session_meta", "payload": {"id": "a", "session_id": "s", "thread_source": "subagent"}},
        codex_item("UserMessage", content=[{"text": "a task"}]),
        {"type": "response_item", "payload": {"type": "custom_tool_call", "name": "exec", "call_id": "0"}},
        codex_item("FileChange", id="1", changes=changes, status="completed"),
        codex_item("McpToolCall", id="2", server="my-mail", tool="send", status="completed"),
    ]
    save(home, "codex", rows)
    task, patch, mail = (step.event for step in found(home, "codex")[0].steps())
    assert (task.origin, task.typed, task.parent_session_id) == (Origin.SUBAGENT, "", "s")
    changed = action_of(patch, home.shop, home.user_home).changes
    assert [change.after.split() for change in changed] == [["hi"], ["z", "y"]]
    assert "my-mail.send" in HOSTS["codex"].tool_aliases(mail.tool)
