import json
import os
import re
import shutil
import subprocess
import sys

import pytest

import timonel
from tests.support.homes import write
from tests.support.tools import ROOT, TIMONEL

OVERDUE = "- [ ] Renew the certificate 📅 2020-01-10\n"


def test_preflight_pass_and_log(home):
    home.board(OVERDUE)
    blocked = home.run("preflight", "fix the shop login", "--session", "s1")
    assert blocked.returncode == 3
    pass_id = re.search(r"timonel pass (\w+)", blocked.stdout)[1]
    assert "Renew the certificate" in home.run("why", pass_id).stdout
    assert home.run("pass", pass_id, "renewed", "today").returncode == 0
    passed = home.run("preflight", "hello", "--project", "shop", "--json")
    assert (passed.returncode, json.loads(passed.stdout)["status"]) == (0, "PASS")
    trail = home.run("log", "--session", "s1").stdout
    assert re.search(r"1e +PENDING → BLOCK.*1e +BLOCK → PASS +\[person\] renewed today", trail, re.DOTALL)
    assert [json.loads(line) for line in home.run("log", "--json").stdout.splitlines()] == home.log()


def test_a_gate_can_be_passed_by_name(home):
    home.board(OVERDUE)
    assert "Nothing to pass" in home.run("pass", "1e").stdout
    home.run("preflight", "the shop")
    home.run("pass", "1e", "--project", "tienda")
    assert home.run("preflight", "the shop").returncode == 0


def test_follow_prints_new_entries(home):
    home.run("pause")
    with subprocess.Popen(
        [TIMONEL, "log", "--follow", "--json"], env=home.env, stdout=subprocess.PIPE
    ) as follower:
        try:
            assert json.loads(follower.stdout.readline())["event"] == "paused"
            home.run("resume")
            assert json.loads(follower.stdout.readline())["event"] == "resumed"
        finally:
            follower.terminate()


def test_errors_exit_1_and_wrong_usage_2(home):
    assert home.run("preflight").returncode == 2
    write(home.path / "config.toml", "[audit]\nmdoe = 1")
    failed = home.run("preflight", "hello")
    assert (failed.returncode, "Did you mean mode?" in failed.stderr) == (1, True)
    assert "Traceback" not in failed.stderr
    assert home.run("pause", "2h").returncode == 0


def test_users_text_cannot_drive_the_terminal(home):
    home.board("- [ ] Clear \x1b]0;title\x07 it ⚠️\n")
    home.env |= {"PYTHONIOENCODING": "ascii"}
    shown = home.run("preflight", "the shop")
    assert (shown.returncode, "Clear" in shown.stdout, "\x1b" in shown.stdout) == (0, True, False)


def test_lessons_from_adding_to_retiring(home):
    added = home.run("lessons", "add", "Install packages with uv.", "--command", "^pip install", "--json")
    note_id = json.loads(added.stdout)["id"]
    home.note("waiting", "Ask first.", title="Deploy: paso 2", status="pending", project="shop")
    listed = home.run("lessons", "list").stdout
    assert re.search(r"pending +reminder +Deploy: paso 2.*active +enforced +Install", listed, re.DOTALL)
    assert "Ask first." in home.run("lessons").stdout
    assert home.run("lessons", "approve", "waiting", "no-such-note").returncode == 1
    assert json.loads(home.run("status", "--json").stdout)["notes"] == {
        "enforced": 1,
        "reminders": 0,
        "pending": 1,
    }
    home.run("approve", "wait")
    home.run("lessons", "retire", note_id)
    [found] = json.loads(home.run("lessons", "search", "uv", "--json").stdout)
    assert (found["status"], found["kind"]) == ("retired", "reminder")
    assert "Witness: a person (cli)" in home.run("lessons", "show", "waiting").stdout
    assert re.search(
        "pending → active.*active → retired", home.run("log", "--note", note_id).stdout, re.DOTALL
    )


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_pending_lessons_are_reviewed_one_by_one(home):
    for name in "abc":
        home.note(name, status="pending")
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"a\nr\n\n")
    subprocess.run(
        [TIMONEL, "lessons"], env=home.env, stdin=terminal, capture_output=True, check=True, timeout=60
    )
    os.close(keyboard)
    os.close(terminal)
    listed = json.loads(home.run("lessons", "list", "--json").stdout)
    assert {it["id"]: it["status"] for it in listed} == {"a": "active", "b": "retired", "c": "pending"}


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize("showing", [("lessons",), ("lessons", "show", "a")])
def test_a_yes_at_a_terminal_is_for_the_version_that_it_showed(home, showing):
    home.note("a", status="pending", rule={"command": "^npm"})
    screen, terminal = os.openpty()
    subprocess.run([TIMONEL, *showing], env=home.env, stdin=subprocess.DEVNULL, stdout=terminal, check=True)
    os.close(screen)
    os.close(terminal)
    home.note("a", status="pending", rule={"command": "^pytest"})
    home.run("lessons", "show", "a")  # as an agent may
    refused = home.run("lessons", "approve", "a")
    assert refused.returncode == 1 and "pytest" in refused.stdout and "has changed" in refused.stderr
    assert json.loads(home.run("lessons", "show", "a", "--json").stdout)["status"] == "pending"
    assert "Approved" in home.run("lessons", "approve", "a").stdout


def test_doctor_names_each_fault_with_its_remedy(home):
    assert home.run("doctor").returncode == 0
    home.settings(shop='stop_checks = ["lint"]')
    home.note("bad-rule", rule={"regex": "("})
    write(home.path / "timonel.db", "not a database" * 100)
    examined = home.run("doctor")
    assert examined.returncode == 1
    for words in ("projects.shop.checks", "rule bad-rule", "Move it aside"):
        assert words in examined.stdout


def test_the_sample_home_shows_a_lesson_a_checkpoint_and_a_block(home, tmp_path):
    sample = shutil.copytree(
        ROOT / "examples" / "shop",
        tmp_path / "shop",
        ignore=shutil.ignore_patterns("*.jsonl*", "cache"),
    )
    home.env["TIMONEL_HOME"] = str(sample)
    shown = home.run("preflight", "install the payments package for the shop")
    assert shown.returncode == 3
    assert "Install packages with uv (enforced)" in shown.stdout and '"next":"card payments"' in shown.stdout
    assert home.run("test").returncode == 0


async def test_the_python_api(home):
    assert sorted(timonel.__all__) == ["Gates", "TimonelError", "__version__", "open_gates"]
    home.board(OVERDUE)
    async with timonel.open_gates(home.path) as gates:
        await gates.set_checkpoint("shop", {"step": 1})
        reply = await gates.assert_gates("fix the shop login", "s1")
        assert (type(reply["status"]), reply["status"]) == (str, "BLOCK")
        await gates.complete_gate("1e", "s1", "agreed")
        assert (await gates.check_gate("1e", "s1"))["state"] == "PASS"
        assert (await gates.get_checkpoint("shop"))["state"] == {"step": 1}
        with pytest.raises(timonel.TimonelError):
            await gates.check_gate("9z", "s1")
