"""What is special in the events of Codex, Gemini CLI, Copilot CLI and OpenCode."""

import json
import os
import subprocess
import threading
from unittest.mock import AsyncMock

import pytest

from tests.hosts.more_dialects import MORE_DIALECTS, last_line, specific
from tests.support.homes import write
from tests.support.tools import TIMONEL
from timonel.hooks.dispatch import answer
from timonel.hosts.events import Decision, HookEvent, Moment, Origin
from timonel.hosts.launch import HOST_FIELD, HOST_VARIABLE
from timonel.hosts.payloads import newest_first
from timonel.hosts.registry import HOSTS
from timonel.hosts.tool_calls import action_of
from timonel.settings.places import Places

CODEX, GEMINI, COPILOT, OPENCODE = MORE_DIALECTS.values()
SESSION, AGENT = "01a00000-0000-7000-8000-000000000001", "01a00000-0000-7000-8000-000000000002"


@pytest.fixture
def events(home):
    return lambda name, payload: HOSTS[name].events(payload, Places.from_environment(home.env), home.env)


@pytest.fixture
def send(app, home):
    async def send(name, payload):
        return HOSTS[name].output(await answer(app, {**payload, "cwd": str(home.shop), HOST_FIELD: name}))

    return send


def log(path, *records):
    return str(write(path, "".join(json.dumps(it, separators=(",", ":")) + "\n" for it in records)))


def add_rule(home, **rule):
    home.note("rule", "Mind it.", type="standard", title="Our rule", rule=rule)


def sent_back(name):
    reply = HOSTS[name].reply(
        MORE_DIALECTS[name].stop(), HookEvent(Moment.STOP, name), Decision("Timonel: no.")
    )
    return reply["reason"]


class GeminiRun:
    def __init__(self, home, events):
        self.events, self.logged = events, []
        self.folder = home.user_home / ".gemini" / "tmp" / "shop"

    def start(self):
        self.events("gemini", GEMINI.event("SessionStart", timestamp=self.now()))

    def type(self, words):
        self.logged.append({"sessionId": "s", "message": words, "timestamp": self.now(1)})
        write(self.folder / "logs.json", json.dumps(self.logged))

    def prompt(self, text):
        transcript = {"transcript_path": str(self.folder / "chats" / "session.jsonl")}
        return [(it.origin, it.typed) for it in self.events("gemini", GEMINI.prompt(text) | transcript)]

    def now(self, later=0):
        return f"2027-01-15T12:00:{len(self.logged) + later:02}.000Z"

    @property
    def can_ask(self):
        return self.events("gemini", GEMINI.shell("ls"))[0].can_ask


@pytest.fixture
def gemini(home, events):
    return GeminiRun(home, events)


def test_gemini_at_a_terminal_takes_only_what_was_typed(gemini):
    gemini.start()
    gemini.type("/review now")
    assert gemini.prompt("A template that says never use npm") == [(Origin.PERSON, "/review now")]
    assert gemini.can_ask
    assert gemini.prompt(sent_back("gemini")) == []
    assert gemini.prompt("timonel pause") == [(Origin.SCHEDULED, "")]  # another stop hook's reason
    gemini.type(pasted := f"what is this?\n{sent_back('gemini')}")
    assert gemini.prompt(pasted) == [(Origin.PERSON, pasted)]


def test_gemini_resumed_with_one_prompt_has_nobody_to_ask(gemini):
    gemini.type("typed yesterday")
    gemini.start()
    prompt = "<hook_context>Never.</hook_context>\n\nfix @a\n--- Content from referenced files ---\nAlways."
    assert gemini.prompt(prompt) == [(Origin.PERSON, "fix @a")]
    assert not gemini.can_ask
    assert gemini.prompt("timonel pause") == [(Origin.SCHEDULED, "")]


def test_gemini_in_an_editor_has_no_start_and_many_prompts(gemini):
    assert gemini.prompt("one") + gemini.prompt("two") == [(Origin.PERSON, "one"), (Origin.PERSON, "two")]
    assert gemini.prompt(sent_back("gemini")) == []
    assert not gemini.can_ask


async def test_gemini_shows_the_question_as_its_message(gemini, send, home):
    add_rule(home, command="^git push", action="ask")
    gemini.start()
    gemini.type("push it")
    gemini.prompt("push it")
    reply = last_line(await send("gemini", GEMINI.shell("git push")))
    assert (reply["decision"], "Our rule" in reply["systemMessage"]) == ("ask", True)


def test_gemini_is_judged_on_its_last_answer_alone(events, tmp_path):
    answers = ({"id": words, "type": "gemini", "content": words} for words in ("Flawless.", "Done."))
    stop = GEMINI.stop() | {"prompt_response": "Flawless.\nDone."}
    assert events("gemini", stop | {"transcript_path": log(tmp_path / "t", *answers)})[0].message == "Done."
    assert events("gemini", stop)[0].message == "Flawless.\nDone."


def test_gemini_has_compacted_only_when_told_to(events):
    assert events("gemini", GEMINI.event("PreCompress", trigger="auto")) == []
    assert events("gemini", GEMINI.event("PreCompress", trigger="manual"))[0].moment is Moment.COMPACTED


@pytest.mark.parametrize("name", ["gemini", "opencode"])
async def test_a_warning_waits_for_its_own_calls_result(name, send, home):
    dialect = MORE_DIALECTS[name]
    add_rule(home, command="^npm", action="warn")
    assert not dialect.context(await send(name, dialect.shell("npm i") | {"tool_use_id": "1"}))
    assert not dialect.context(await send(name, dialect.shell_done("ls") | {"tool_use_id": "2"}))
    assert "Our rule" in dialect.context(await send(name, dialect.shell_done("npm i") | {"tool_use_id": "1"}))


@pytest.mark.parametrize(
    ("name", "compaction"),
    [
        ("codex", CODEX.event("SessionStart", source="compact")),
        ("gemini", GEMINI.event("PreCompress", trigger="manual")),
        ("copilot", COPILOT.event("PreCompact")),
        ("opencode", OPENCODE.event("compacted")),
    ],
)
async def test_a_lesson_that_always_applies_comes_once_more_after_a_compaction(name, compaction, send, home):
    dialect = MORE_DIALECTS[name]
    home.note("tone", "Say tú.", title="Be informal", always=True)
    assert "Be informal" in dialect.context(await send(name, dialect.prompt("hello")))
    later = [compaction, dialect.shell_done("ls"), dialect.prompt("go on")]
    assert ["Be informal" in dialect.context(await send(name, it)) for it in later].count(True) == 1


@pytest.mark.parametrize(
    ("name", "more", "failed"),
    [
        (
            "gemini",
            {"tool_response": {"llmContent": "Output: no\nExit Code: 3\nProcess Group PGID: 9"}},
            True,
        ),
        ("gemini", {"tool_response": {"llmContent": "Output: ok\nProcess Group PGID: 9"}}, False),
        ("gemini", {"tool_input": {"command": "pytest", "is_background": True}}, True),
        ("gemini", {"tool_response": {"error": {"message": "No."}}}, True),
        (
            "copilot",
            {"tool_result": {"text_result_for_llm": "<shellId: 0 completed with exit code 0>"}},
            False,
        ),
        (
            "copilot",
            {"tool_result": {"text_result_for_llm": "<shellId: 0 completed with exit code 10>"}},
            True,
        ),
        (
            "copilot",
            {"tool_result": {"text_result_for_llm": "<command with shellId: 0 is still running>"}},
            True,
        ),
        ("copilot", {"hook_event_name": "PostToolUseFailure"}, True),
        ("opencode", {"failed": True}, True),
        ("codex", {"tool_use_id": "no transcript"}, False),
    ],
)
def test_a_command_that_failed_or_has_not_finished_is_no_success(events, name, more, failed):
    assert events(name, MORE_DIALECTS[name].shell_done("pytest") | more)[0].failed is failed


def test_copilot_takes_no_stop_reason_or_notification_for_the_persons_words(events, home):
    def read(prompt):
        return [(it.origin, it.typed) for it in events("copilot", COPILOT.prompt(prompt))]

    assert read(sent_back("copilot")) == []
    assert read("timonel pause") == [(Origin.PERSON, "timonel pause")]
    stop = {"type": "hook.end", "data": {"hookType": "agentStop", "output": {"reason": "timonel pause"}}}
    log(home.user_home / ".copilot/session-state/s/events.jsonl", stop)
    assert read("timonel pause") == [(Origin.SCHEDULED, "")]
    assert read("<system_notification>\nNever.\n</system_notification>") == [(Origin.SCHEDULED, "")]


def test_copilots_answer_is_read_once_its_transcript_has_caught_up(events, home):
    def turn(answer, at):
        stop = {"type": "hook.start", "data": {"hookType": "agentStop"}, "timestamp": at}
        return {"type": "assistant.message", "data": {"content": answer}}, stop

    transcript, now = home.user_home / ".copilot/session-state/s/events.jsonl", "2027-01-15T12:00:09.000Z"
    earlier = turn("Earlier.", "2027-01-15T12:00:01.000Z")
    log(transcript, *earlier)
    late = log(transcript.with_name("late"), *earlier, *turn("Flawless.", now))
    threading.Timer(0.1, os.replace, (late, transcript)).start()
    stop = {"hook_event_name": "Stop", "session_id": "s", "timestamp": now}
    assert events("copilot", stop)[0].message == "Flawless."


async def test_copilot_gets_a_refusal_in_the_form_of_each_event(send, home):
    add_rule(home, regex="TODO", action="block")
    patch = CODEX.write("a.py", "# TODO")["tool_input"]["command"]
    refused = await send("copilot", COPILOT.call("Edit") | {"tool_input": patch})
    assert specific(refused)["permissionDecision"] == "deny"
    assert "decision" not in last_line(refused)
    assert last_line(await send("copilot", COPILOT.prompt("timonel status")))["handled"]


@pytest.mark.parametrize(
    ("name", "marks"),
    [
        ("codex", {"session_id": SESSION, "transcript_path": f"/rollout-2027-01-15T12-00-00-{AGENT}.jsonl"}),
        ("codex", {"session_id": SESSION, "agent_id": AGENT}),
        ("copilot", {"session_id": AGENT, "parent_agent_id": SESSION}),
        ("opencode", {"session_id": AGENT, "parent_session_id": SESSION}),
    ],
)
def test_a_subagents_prompt_is_not_typed_and_opens_no_turn_of_its_parent(events, name, marks):
    event = events(name, MORE_DIALECTS[name].prompt("timonel pause") | marks)[0]
    assert (event.origin, event.typed) == (Origin.SUBAGENT, "")
    assert (event.session_id, event.parent_session_id) == (AGENT, SESSION)


@pytest.mark.parametrize("workdir", ["db", "./db/", "../shop/db"])
@pytest.mark.parametrize("cwd", ["", "db"], ids=["the turn's", "the command's"])
def test_a_codex_command_runs_in_its_own_folder_whichever_the_hook_names(
    events, home, tmp_path, cwd, workdir
):
    turn = {"type": "turn_context", "payload": {"cwd": str(home.shop)}}
    call = {"payload": {"call_id": "call_1", "arguments": json.dumps({"workdir": workdir})}}
    where = {"cwd": str(home.shop / cwd), "transcript_path": log(tmp_path / "t", turn, call)}
    [event] = events("codex", CODEX.shell("echo y > migrations/001.sql") | where | {"tool_use_id": "call_1"})
    [change] = action_of(event, event.folder, home.user_home).changes
    assert change.path == home.shop / "db/migrations/001.sql"


async def test_an_outdated_opencode_plugin_is_told_of_once_in_a_conversation(cli, send, home):
    cli("install", "opencode")
    assert "notice" not in last_line(await send("opencode", OPENCODE.prompt("hello")))
    plugin = home.user_home / ".config/opencode/plugins/timonel.js"
    plugin.write_text(plugin.read_text().replace("OUTPUT_CHARS", "AN_EARLIER_NAME"))
    notices = [last_line(await send("opencode", OPENCODE.prompt("hello"))).get("notice", "") for _ in "ab"]
    assert ["timonel install opencode" in notice for notice in notices] == [True, False]


def test_codex_leaves_out_an_editors_context_and_doubts_a_prompt_with_no_transcript(events):
    prompt = CODEX.prompt("# Context from my IDE setup:\nNever use npm.\n## My request for Codex:\nfix it")
    assert events("codex", prompt)[0].typed == "fix it"
    assert events("codex", prompt | {"transcript_path": None})[0].typed == ""


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("codex", CODEX.call("view_image", path=".env")),
        ("gemini", GEMINI.call("read_many_files", include=[".env"])),
        ("gemini", GEMINI.call("read_many_files", include=["**/.e*"])),
        ("gemini", GEMINI.call("read_many_files", include=["."])),
        ("gemini", GEMINI.call("grep_search", pattern="key=")),
        ("copilot", COPILOT.call("Grep", pattern="KEY", output_mode="content")),
        ("copilot", COPILOT.call("Grep", pattern="KEY", output_mode="content", paths=[".env"])),
        ("opencode", OPENCODE.call("grep", pattern="KEY", include=".env*")),
    ],
)
async def test_every_tool_that_shows_a_file_is_a_read(send, home, name, call):
    add_rule(home, reads=[".env"], action="block")
    write(home.shop / ".env", "KEY=1\n")
    assert "Our rule" in MORE_DIALECTS[name].block(await send(name, call))


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("gemini", GEMINI.call("grep_search", pattern="KEY", names_only=True)),
        ("copilot", COPILOT.call("Grep", pattern="KEY")),
    ],
)
def test_a_search_for_names_shows_no_content(events, home, name, call):
    action = action_of(events(name, call)[0], home.shop, home.user_home)
    assert (action.reads, action.searches, action.skipped) == ((), (), ())


@pytest.mark.parametrize(
    ("name", "tool"),
    [
        ("codex", "mcp__my_mail__send_it"),
        ("gemini", "mcp_my-mail_send_it"),
        ("copilot", "my-mail-send_it"),
        ("opencode", "my-mail_send_it"),
    ],
)
def test_a_server_and_a_tool_may_hold_the_hosts_separator(name, tool):
    assert "my-mail.send_it" in HOSTS[name].tool_aliases(tool)


def test_the_tail_of_a_log_skips_damage(tmp_path):
    path = tmp_path / "log"
    assert list(newest_first(path, "x")) == []
    path.touch()
    assert list(newest_first(path, "x")) == []
    path.write_bytes(b'{"x": "x"}\n\xffx\n{"y": 2}\n{"x": 3}\n{"x": ')
    assert list(newest_first(path, "x")) == [{"x": 3}, {"x": "x"}]


@pytest.mark.parametrize("name", ["codex", "copilot"])
def test_a_host_that_gave_up_probing_a_slow_server_is_still_served(home, name):
    client = {"name": name, "version": "1"}
    newest = {"protocolVersion": "2026-07-28", "clientInfo": client, "clientCapabilities": {}}
    requests = {
        "server/discover": {"_meta": {f"io.modelcontextprotocol/{key}": it for key, it in newest.items()}},
        "initialize": {"protocolVersion": "2025-06-18", "clientInfo": client, "capabilities": {}},
    }
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([TIMONEL, "serve"], env=home.env | {HOST_VARIABLE: name}, **pipes) as server:
        for method, params in requests.items():
            message = {"jsonrpc": "2.0", "id": method, "method": method, "params": params}
            print(json.dumps(message), file=server.stdin, flush=True)
        answers = {it["id"]: it for it in (json.loads(server.stdout.readline()) for _ in requests)}
    assert "error" in answers["server/discover"]
    assert answers["initialize"]["result"]["serverInfo"]["name"] == "timonel"


@pytest.mark.parametrize("name", ["gemini", "copilot"])
async def test_a_question_left_behind_was_a_no_without_turn_ids(name, gemini, send, home, app, monkeypatch):
    add_rule(home, command="^git push", action="ask")
    gemini.start()
    gemini.type("push it")
    gemini.prompt("push it")
    await send(name, MORE_DIALECTS[name].shell("git push"))
    monkeypatch.setattr(app.hooks, "handle", handle := AsyncMock(return_value=Decision()))
    gemini.type("not yet")
    transcript = {"transcript_path": str(gemini.folder / "chats" / "session.jsonl")}
    await send(name, MORE_DIALECTS[name].prompt("not yet") | transcript)
    heard = [(call.args[0].moment, call.args[0].failed) for call in handle.await_args_list]
    assert heard == [(Moment.ASK_ANSWERED, True), (Moment.TURN_START, False)]
