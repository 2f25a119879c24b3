import json
import subprocess
import sys

import pytest

from tests.support.host import Host
from tests.support.tools import TIMONEL

PROMPT = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": "fix the shop login"}
BROKEN = "sys.modules['aiosqlite'] = None"
HUNG = "command.EVENT_SECONDS = 0.05; command._answer = lambda _: threading.Event().wait()"


@pytest.fixture
def machine(tmp_path):
    return Host(tmp_path / "mi máquina", None)


@pytest.fixture
def overdue(machine):
    machine.write("config.toml", "[projects.shop]\n")
    machine.write("vault/boards/shop.md", "- [ ] Migración ⚠️ due:2020-01-01\n")


def hook(machine, payload, *arguments, fault=None, **env):
    code = f"import sys, threading; from timonel.hooks import command, entry; {fault}; "
    command = [sys.executable, "-c", code + "sys.exit(entry.main([]))"] if fault else [TIMONEL, "hook"]
    stdin = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    return subprocess.run(
        [*command, *arguments], input=stdin, env=machine.env | env, capture_output=True, timeout=120
    )


@pytest.mark.parametrize(
    "garbage", [b"", b"{", b"[]", b"\xff\xfe\x00", b"[" * 100_000, b'{"hook_event_name": 1}'], ids=len
)
def test_garbage_is_an_error_and_never_a_block(machine, garbage):
    done = hook(machine, garbage)
    assert done.returncode == 1
    assert b"hook_event_name" in done.stderr


def test_wrong_usage_is_no_block(machine):
    assert hook(machine, PROMPT, "--nonsense").returncode == 1
    assert b"Usage" in hook(machine, b"", "--help").stdout


def test_a_block_exits_2_with_its_reason_in_any_locale(machine, overdue):
    done = hook(machine, b"\xef\xbb\xbf" + json.dumps(PROMPT).encode(), LANG="C", PYTHONIOENCODING="ascii")
    assert done.returncode == 2
    assert "Migración ⚠️" in done.stderr.decode()
    assert "timonel pass" in done.stderr.decode()


def test_a_hermes_shell_hook_gets_the_block_as_context(machine, overdue):
    payload = {"hook_event_name": "pre_llm_call", "session_id": "s", "extra": {"user_message": "the shop"}}
    assert "timonel pass" in json.loads(hook(machine, payload).stdout)["context"]


def test_the_off_switch_allows_everything(machine, overdue):
    done = hook(machine, PROMPT, TIMONEL_DISABLE="1")
    assert (done.returncode, done.stdout) == (0, b"")


@pytest.mark.parametrize("fault", [BROKEN, HUNG], ids=["broken", "hung"])
def test_a_fault_blocks_only_by_choice_and_a_pause_gets_out(machine, fault):
    allowed = hook(machine, PROMPT, fault=fault)
    assert allowed.returncode == 0
    assert "not working" in json.loads(allowed.stdout)["systemMessage"]
    machine.write("config.toml", '[hooks]\non_failure = "block"\n')
    assert hook(machine, PROMPT, fault=fault).returncode == 2
    assert hook(machine, {"hook_event_name": "SessionStart"}, fault=fault).returncode == 0
    machine.timonel("pause")
    assert hook(machine, PROMPT, fault=fault).returncode == 0


def test_a_conversation_starts_with_a_warning_when_the_server_is_gone(machine):
    start = {"hook_event_name": "SessionStart", "session_id": "s"}
    machine.timonel("install", "claude-code")
    assert b"broken" not in hook(machine, start).stdout
    (machine.user_home / ".claude.json").write_text("{}")
    assert "timonel install claude-code" in json.loads(hook(machine, start).stdout)["systemMessage"]


@pytest.mark.parametrize("flag", [["--host", "claude-code"], ["--host=Claude-Code"]])
def test_a_named_host_gets_its_own_reply(machine, overdue, flag):
    assert hook(machine, PROMPT, *flag).returncode == 2
    assert hook(machine, PROMPT, "--host", "hermes").stdout == b""


@pytest.mark.parametrize("flag", [["--host"], ["--host", "nobody"]])
def test_an_unknown_host_is_wrong_usage_and_no_block(machine, flag):
    done = hook(machine, PROMPT, *flag)
    assert done.returncode == 1
    assert b"claude-code" in done.stderr


def test_the_hosts_load_without_any_dependency(machine):
    code = "import sys; sys.path[:] = [p for p in sys.path if 'site-packages' not in p]"
    code += "; import timonel.hooks.command; print(*sys.modules)"
    done = machine.run(sys.executable, "-c", code)
    assert done.returncode == 0, done.stderr
    assert {"asyncio", "sqlite3"}.isdisjoint(done.stdout.split())


@pytest.mark.cold_start
def test_a_tool_calls_process_loads_nothing_that_it_has_no_use_for(machine):
    call = {
        "hook_event_name": "PreToolUse",
        "session_id": "s",
        "tool_name": "Bash",
        "tool_input": {"command": "ls"},
    }
    done = hook(machine, call, PYTHONPROFILEIMPORTTIME="1")
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()}
    assert {"structlog", "timonel.audit.service"} <= loaded
    assert not loaded & {"rich.console", "transitions", "httpx", "mcp", "timonel.gates", "timonel.judge"}
