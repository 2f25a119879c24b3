"""The forked `timonel` must behave as the installed one does, since most tests run it instead."""

import json
import signal
import subprocess

import pytest

from testkit import programs
from testkit.forking import TIMONEL, WARM_PYTHON

PROMPT = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": "the shop"}


@pytest.mark.parametrize(
    ("arguments", "stdin", "status"),
    [
        (["preflight", "añadir"], "", 0),
        (["why", "nothing"], "", 1),
        (["nonsense"], "", 2),
        (["hook"], json.dumps(PROMPT), 0),
    ],
    ids=["fine", "error", "wrong usage", "hook"],
)
def test_a_fork_answers_as_the_installed_command_does(home, tmp_path, arguments, stdin, status):
    def run(program, timonel_home):
        env = home.env | {"TIMONEL_HOME": str(tmp_path / timonel_home)}
        options = {"env": env, "cwd": home.shop, "capture_output": True, "encoding": "utf-8"}
        done = subprocess.run([program, *arguments], input=stdin, timeout=120, **options)
        return done.returncode, done.stdout, done.stderr

    installed = run(programs.TIMONEL, "one")
    assert installed[0] == status
    assert run(TIMONEL, "two") == installed


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_signal_ends_the_fork(home, number):
    home.run("pause")
    with subprocess.Popen([TIMONEL, "log", "--follow"], env=home.env, stdout=subprocess.PIPE) as follower:
        assert follower.stdout.readline()
        follower.send_signal(number)
        follower.communicate(timeout=60)  # the pipe closes only when the fork has ended
    assert follower.returncode == -number


def test_warm_python_runs_code_with_its_arguments(home):
    code = "import os, sys; print(sys.argv[1:], os.environ['HOME']); raise ValueError('on purpose')"
    done = subprocess.run([WARM_PYTHON, "-c", code, "a"], env=home.env, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, f"['a'] {home.user_home}\n")
    assert "ValueError: on purpose" in done.stderr


@pytest.mark.cold_start
def test_a_cold_start_gets_the_installed_command():
    assert TIMONEL.samefile(programs.TIMONEL)
