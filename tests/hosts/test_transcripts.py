import json
import sqlite3
from contextlib import closing

import pytest

from timonel.hosts.registry import HOSTS
from timonel.settings.places import Places

REFUSED = "The user doesn't want to proceed with this tool use. The tool use was rejected. The user said:\n"
DENIED = 'BLOCKED: Action denied by user. Reason given by the user: "use pnpm". The user has NOT consented.'
STORY = [
    ("turn_start", "add lodash", False),
    ("before_tool", "npm i", False),
    ("remark", "use pnpm", False),
    ("after_tool", "pnpm add", True),
    ("stop", "Done.", False),
    ("compacted", "", False),
    ("turn_start", "go on", False),
    ("before_tool", "ls", False),
]


def claude_row(role, content, stop=None, **more):
    row = {
        "type": role,
        "message": {"content": content, "stop_reason": stop},
        "sessionId": "s",
        "cwd": "/shop",
    }
    return json.dumps(row | {"gitBranch": "main", "timestamp": "2026-12-01T10:00:00Z"} | more)


def claude_call(command, result=None):
    rows = [
        claude_row(
            "assistant", [{"type": "tool_use", "id": command, "name": "Bash", "input": {"command": command}}]
        )
    ]
    part = {"type": "tool_result", "tool_use_id": command, "content": result, "is_error": True}
    return [*rows, claude_row("user", [part])] if result else rows


def write_claude(user_home):
    path = user_home / ".claude" / "projects" / "-shop" / "s.jsonl"
    path.parent.mkdir(parents=True)
    lines = [
        "\ufeff" + claude_row("user", "add lodash<system-reminder>Use npm.</system-reminder>"),
        claude_row("user", "A skill's body.", isMeta=True),
        *claude_call("npm i", REFUSED + "use pnpm"),
        '{"type": "user", "mess',
        "",
        *claude_call("pnpm add", "Exit code 1"),
        claude_row("assistant", [{"type": "text", "text": "Done."}], "end_turn"),
        claude_row("user", "A summary.", isCompactSummary=True),
        claude_row("user", [{"type": "text", "text": "go on"}]),
        *claude_call("ls"),
    ]
    path.write_bytes("\r\n".join(lines).encode())
    return path


def hermes_call(command, **result):
    function = {"name": "terminal", "arguments": json.dumps({"command": command})}
    rows = [("assistant", None, None, json.dumps([{"id": command, "function": function}]))]
    return [*rows, ("tool", json.dumps(result), command, None)] if result else rows


def write_hermes(user_home):
    def said(role, words):
        return role, words, None, None

    rows = [
        said("user", "add lodash"),
        *hermes_call("npm i", error=DENIED),
        ("assistant", None, None, '[{"id": '),
        *hermes_call("pnpm add", exit_code=1),
        said("assistant", "Done."),
        said("user", "[CONTEXT COMPACTION] A summary."),
        *hermes_call("pnpm add", exit_code=1),
        said("assistant", "Done."),
        said("user", "\0json:" + json.dumps([{"type": "text", "text": "go on"}, {"type": "image_url"}])),
        *hermes_call("ls"),
    ]
    path = user_home / ".hermes" / "profiles" / "work?" / "state.db"
    path.parent.mkdir(parents=True)
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("CREATE TABLE sessions (id, source, started_at, cwd, git_branch)")
        db.execute("INSERT INTO sessions VALUES ('s', 'cli', 1, '/shop', 'main')")
        db.execute(
            "CREATE TABLE messages (id, session_id, timestamp, role, content, tool_call_id, tool_calls)"
        )
        db.executemany(
            "INSERT INTO messages VALUES (?, 's', ?, ?, ?, ?, ?)",
            [(n, rows.index(row), *row) for n, row in enumerate(rows)],
        )
    return path


WRITERS = {"claude-code": write_claude, "hermes": write_hermes}


def transcripts(name, user_home, *paths):
    return HOSTS[name].transcripts(Places.from_environment({"HOME": str(user_home)}), {}, paths)


@pytest.mark.parametrize("name", WRITERS)
def test_a_past_conversation_reads_alike_in_each_host(name, user_home):
    path = WRITERS[name](user_home)
    before = path.read_bytes()
    (transcript,) = transcripts(name, user_home)
    steps = list(transcript.steps())
    events = [step.event for step in steps]
    told = [(it.moment, it.typed or it.message or it.args.get("command", ""), it.failed) for it in events]
    assert told == STORY
    assert transcript.damaged == 1
    assert {(it.event.session_id, it.event.folder.name, it.branch, bool(it.at)) for it in steps} == {
        ("s", "shop", "main", True)
    }
    assert path.read_bytes() == before


@pytest.mark.parametrize("name", WRITERS)
def test_of_the_paths_given_a_host_takes_only_its_own(name, user_home):
    written = {each: write(user_home) for each, write in WRITERS.items()}
    other = user_home / "other.jsonl"
    other.write_text('{"type": "session_meta"}\n')
    for paths in ([user_home], [*written.values(), other, user_home / "missing"]):
        assert [each.source for each in transcripts(name, user_home, *paths)] == [written[name]]


def test_a_database_that_cannot_be_read_counts_as_damage(user_home):
    write_hermes(user_home).write_bytes(b"not a database" * 100)
    (transcript,) = transcripts("hermes", user_home)
    assert (list(transcript.steps()), transcript.damaged) == ([], 1)


def test_claude_codes_memory_of_a_project_is_found(user_home):
    project = user_home / "my.shop"
    name = str(project).replace("/", "-").replace(".", "-").replace("_", "-")
    note = user_home / ".claude" / "projects" / name / "memory" / "feedback.md"
    note.parent.mkdir(parents=True)
    note.touch()
    places = Places.from_environment({"HOME": str(user_home)})
    assert HOSTS["claude-code"].memory_files(places, {}, project) == [note]
