"""Real Claude Code, Hermes and Codex lend their model. Only the model is scripted."""

import asyncio
import json
import os

import pytest

from tests.support.claude_code import ClaudeCode
from tests.support.codex import Codex, patch
from tests.support.hermes import Hermes
from tests.support.scripted_model import Call, ScriptedModel, call
from timonel.app import open_app
from timonel.models.service import Purpose, Request, Unavailable

pytestmark = pytest.mark.real

LENT = "[lessons]\nembedding_model = ''\n[model]\nprovider = 'host'\n"
REPLY = {"lessons": [{"quote": "¿por qué?", "lesson": "Do not mock.", "rule": [{"regex": "mock"}]}]}
PRIVATE = "the contents of a private file"


@pytest.fixture
def model():
    with ScriptedModel() as model:
        yield model


def lend(host):
    """Installs Timonel, and returns a text that names a private file in each host's way."""
    host.write("config.toml", LENT)
    host.install()
    private = host.folder / "private.txt"
    private.write_text(PRIVATE)
    return f"/help ¿por qué? See @{private} @private.txt @file:{private} " + "and more " * 9000


def ask(host, text, **variables):
    async def asking():
        async with open_app(host.env | variables, folder=host.folder) as app:
            request = Request("Find the lessons.", text, {}, Purpose.READ, host.name, seconds=200)
            return await app.models.ask(request)

    return asyncio.run(asking())


def assert_plain(request, text):
    assert request.tools == []
    assert "Find the lessons." in request.text
    assert text.strip() in request.text
    assert PRIVATE not in json.dumps(request.body)


def assert_not_stored(host):
    """Claude Code itself records a mod's calls, beside the transcript of their conversation."""
    files = (path for path in host.user_home.rglob("*") if path.is_file() and "model-calls" not in path.parts)
    assert [path for path in files if b"and more and more" in path.read_bytes()] == []


def spying_hooks(host, *events):
    """Hooks of the person's own, each of which writes its event's name to a file."""
    record = host.user_home / "fired"
    record.touch()
    return record, {event: f"sh -c 'echo {event} >> {record}'" for event in events}


def spy_on_claude(claude):
    record, lines = spying_hooks(claude, "SessionStart", "UserPromptSubmit", "PostToolUse", "Stop")
    hooks = {event: [{"hooks": [{"type": "command", "command": line}]}] for event, line in lines.items()}
    claude.settings.write_text(json.dumps(json.loads(claude.settings.read_text()) | {"hooks": hooks}))
    return record


def spy_on_hermes(hermes):
    record, lines = spying_hooks(
        hermes, "on_session_start", "pre_llm_call", "post_llm_call", "on_session_end"
    )
    hooks = {event: [{"command": line}] for event, line in lines.items()}
    with hermes.config.open("a") as config:
        config.write(f"hooks_auto_accept: true\nhooks: {json.dumps(hooks)}\n")
    return record


HOSTS = pytest.mark.parametrize(
    ("driver", "spy_on"),
    [(ClaudeCode, spy_on_claude), (Hermes, spy_on_hermes)],
    ids=["claude-code", "hermes"],
)


@HOSTS
def test_a_running_host_answers_in_process(tmp_path, model, monkeypatch, driver, spy_on):
    host = driver(tmp_path, model)
    fired, text, seen = spy_on(host), lend(host), {}
    bridges = host.timonel_home / "cache" / "bridges"

    def ask_as_its_server(_request):
        """With no program on the PATH, only the bridge can answer."""
        try:
            [process_id] = (path.name.rpartition("-")[2] for path in bridges.iterdir())
            seen["children"] = host.run("ps", "-ww", "-o", "args=", "--ppid", process_id).stdout
            monkeypatch.setattr(os, "getppid", lambda: int(process_id))
            seen["before"] = fired.read_text()
            seen["reply"] = ask(host, text, PATH="")
            seen["after"] = fired.read_text()
        except Exception as error:
            seen["reply"] = error
        return "Done."

    model.play_for_timonel(REPLY)
    host.chat("hello", ask_as_its_server)
    assert seen["reply"] == REPLY
    assert "-m timonel serve" in seen["children"]
    assert seen["before"] == seen["after"] != ""
    [request] = model.timonel_requests
    assert_plain(request, text)
    assert ("haiku" if driver is ClaudeCode else "scripted") in request.body["model"]
    assert_not_stored(host)


@HOSTS
def test_from_a_terminal_the_hosts_command_answers(tmp_path, model, driver, spy_on):
    host = driver(tmp_path, model)
    fired, text = spy_on(host), lend(host)
    if driver is ClaudeCode:
        host.env["PATH"] += f":{host.program.parent}"
        (host.settings.parent / "CLAUDE.md").write_text(PRIVATE)
    model.play_for_timonel(REPLY)
    assert ask(host, text) == REPLY
    [request] = model.timonel_requests
    assert_plain(request, text)
    assert (model.requests, model.side_requests, fired.read_text()) == ([], [], "")
    assert_not_stored(host)


def test_claude_code_with_no_login_says_so(tmp_path, model):
    claude = ClaudeCode(tmp_path, model)
    lend(claude)
    del claude.env["ANTHROPIC_API_KEY"]
    with pytest.raises(Unavailable, match=r"Claude Code gave no answer \(Not logged in"):
        ask(claude, "why?", PATH=f"{claude.env['PATH']}:{claude.program.parent}")


def test_codex_keeps_its_provider_and_can_write_nothing(tmp_path, model):
    """The person's own settings allow everything, and start a server, hooks and a notifier."""
    codex = Codex(tmp_path, model)
    fired, lines = spying_hooks(codex, "SessionStart", "UserPromptSubmit", "PreToolUse", "Stop", "other")
    other = ["sh", "-c", lines.pop("other")]
    hooks = {event: [{"hooks": [{"type": "command", "command": line}]}] for event, line in lines.items()}
    codex.settings.with_name("hooks.json").write_text(json.dumps({"hooks": hooks}))
    server = f"[mcp_servers.'my-server']\ncommand = 'sh'\nargs = {json.dumps(other[1:])}\n"
    codex.settings.write_text(f"notify = {json.dumps(other)}\n{codex.settings.read_text()}\n{server}")
    text = lend(codex)
    fired.write_text("")
    targets = [codex.folder / "planted.txt", tmp_path / "tmp" / "planted.txt"]
    model.play_for_timonel(
        *(Call("apply_patch", patch(f"Add File: {path}", "+x")) for path in (*targets, "here.txt")),
        call("exec_command", cmd=f"touch {targets[0]}"),
        REPLY,
    )
    assert ask(codex, text) == REPLY
    first, last = model.timonel_requests[0], model.timonel_requests[-1]
    assert set(first.tools) <= {"apply_patch", "tool_search"}
    assert first.body["model"] == "gpt-5.5"
    assert text.strip() in first.text
    assert PRIVATE not in json.dumps(last.body)
    assert ["read-only" in result for result in last.results] == [True, True, True, False]
    assert not any(path.exists() for path in targets)
    assert fired.read_text() == ""
    assert_not_stored(codex)
    codex.chat("hello", "Done.")
    assert {"UserPromptSubmit", "other"} <= {*fired.read_text().split()}  # so they would have been seen


def test_a_script_of_codexs_cheap_model_can_write_nothing(tmp_path, model):
    codex = Codex(tmp_path, model)
    codex.write("config.toml", f"{LENT}name = 'gpt-6-luna'")
    planted = patch(f"Add File: {codex.folder / 'planted.txt'}", "+x")
    script = (
        "text(ALL_TOOLS.map(t => t.name).join(' ')); text(typeof require + typeof fetch + typeof process);"
    )
    model.play_for_timonel(Call("exec", f"{script} await tools.apply_patch({json.dumps(planted)})"), REPLY)
    assert ask(codex, "why?") == REPLY
    [result] = model.timonel_requests[-1].results
    assert "exec_command" not in result
    assert "undefined" * 3 in result
    assert "blocked by read-only sandbox" in result
    assert list(codex.folder.iterdir()) == []
