"""`timonel hook` beside a running server."""

import json
import signal
import stat
import subprocess
import sys
from contextlib import contextmanager

import pytest

from testkit.stdio_server import StdioServer
from tests.support.audits import NO_PIP, commit_all
from tests.support.tools import TIMONEL
from timonel.hooks import entry
from timonel.settings.places import Places

# With no database library, a hook can only succeed through a server.
ALONE_IT_FAILS = "import sys; sys.modules['aiosqlite'] = None; from timonel.__main__ import main; main()"


def call(home, command, session="s"):
    event = {
        "hook_event_name": "PreToolUse",
        "session_id": session,
        "cwd": str(home.shop),
        "tool_name": "Bash",
    }
    return json.dumps(event | {"tool_input": {"command": command}})


def handed_over(home, event, code=ALONE_IT_FAILS, **env):
    command = [sys.executable, "-c", code, "hook"]
    return subprocess.run(
        command, input=event, env=home.env | env, capture_output=True, text=True, timeout=120
    )


@contextmanager
def serving(home, **env):
    with StdioServer([TIMONEL, "serve"], home.env | env) as server:
        yield server


def sockets(home):
    return list((home.path / entry.SOCKETS).iterdir())


def test_a_server_gives_the_answer_that_the_hook_would(home):
    home.note("no-pip", rule=NO_PIP)
    events = [call(home, "pip install é"), call(home, "ls")]
    alone = [home.run("hook", input=event) for event in events]
    with serving(home):
        (path,) = sockets(home)
        assert [stat.S_IMODE(each.stat().st_mode) for each in (path, path.parent)] == [0o600, 0o700]
        helped = [handed_over(home, event) for event in events]
        loaded = handed_over(
            home,
            events[1],
            "import sys; from timonel.hooks import entry; entry.main([]); print(*sys.modules)",
        )
    assert [done.returncode for done in helped] == [2, 0]
    assert [(done.stdout, done.stderr) for done in helped] == [(done.stdout, done.stderr) for done in alone]
    assert not {"json", "pathlib", "typing", "asyncio"} & set(loaded.stdout.split())
    assert not sockets(home)


def test_a_server_answers_a_persons_command_so_that_the_hook_does_not_run_it_again(home):
    home.note("no-pip", rule=NO_PIP)
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": str(home.shop)}
    with serving(home):
        done = handed_over(home, json.dumps(event | {"prompt": "timonel retire no-pip"}))
    assert done.returncode == 2 and "Retired" in done.stderr


def test_the_server_works_in_the_hooks_environment_and_only_for_its_own_home(home):
    home.settings(shop="checks = {lint = 'test \"$WHOSE\" = hook'}")
    home.note("lint-first", rule={"command": "^git commit", "needs": {"check": "lint"}})
    commit_all(home)
    event = call(home, "git commit")
    with serving(home, WHOSE="server"):
        assert handed_over(home, event, WHOSE="hook").stdout == ""
        assert "not working" in handed_over(home, event, TIMONEL_VAULT=str(home.shop)).stdout
        for path in sockets(home):
            path.rename(path.with_name(f"0.9.0-{path.name}"))
        assert "not working" in handed_over(home, event).stdout


@pytest.mark.cold_start  # the signals must reach the server itself
@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP])
def test_the_hook_does_the_work_itself_if_the_server_is_dead_or_stalled(home, fault):
    home.note("no-pip", rule=NO_PIP)
    with serving(home) as server:
        server.process.send_signal(fault)
        if fault == signal.SIGKILL:
            server.process.wait()  # until then its socket still takes a connection
        try:
            done = home.run("hook", input=call(home, "pip install a"))
        finally:
            server.process.send_signal(signal.SIGCONT)
    assert done.returncode == 2 and len(home.log("change_audited")) == 1
    assert not sockets(home)


def test_a_server_that_hangs_on_an_event_is_an_outage(home):
    home.settings('[hooks]\non_failure = "block"')
    code = "from timonel.hooks import entry\ndef hang(*_): raise TimeoutError\n"
    code += "entry.forward = hang\nexit(entry.main([]))"
    done = handed_over(home, call(home, "ls"), code)
    assert done.returncode == 2 and "no answer within 30 s" in done.stderr


@pytest.mark.parametrize(
    "env",
    [
        {},
        {"HERMES_HOME": "~/h"},
        {"TIMONEL_HOME": "/t", "HERMES_HOME": "/h"},
        {"TIMONEL_HOME": "${TIMONEL_HOME}"},
    ],
)
def test_the_hook_looks_in_the_home_that_the_server_uses(user_home, env):
    env = {"HOME": str(user_home), **env}
    assert entry.home_of(env) == str(Places.from_environment(env).home)
