"""Conditions and questions in real hosts. Only the model is scripted."""

import json
import sys

import pytest

from tests.support.claude_code import ClaudeCode
from tests.support.hermes import Hermes
from tests.support.scripted_model import ScriptedModel, call

pytestmark = pytest.mark.real

COMMIT = "git commit -qam 'Raise the price'"
TOOLS = {
    ClaudeCode: ("Bash", "Read", "file_path"),
    Hermes: ("terminal", "read_file", "path"),
}


@pytest.fixture(params=TOOLS, ids=lambda kind: kind.name)
def host(request, tmp_path):
    with ScriptedModel() as model:
        host = request.param(tmp_path, model)
        host.write("config.toml", '[lessons]\nembedding_model = ""\n')
        host.mail = host.add_mail_server()
        host.install()
        yield host


def git(host, *arguments):
    done = host.run("git", *arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_a_commit_needs_a_branch_and_then_the_lint(host):
    shell, read, path = TOOLS[type(host)]
    (host.user_home / ".gitconfig").write_text("[user]\nname = Ana\nemail = ana@example.org\n")
    (host.folder / "price").write_text("1\n")
    (host.folder / "lint").write_text("grep -qx '[0-9]*' price\n")
    (host.folder / ".env").write_text("KEY=opensesame\n")
    for arguments in (["init", "-qb", "main"], ["add", "price", "lint"], ["commit", "-qm", "Start"]):
        git(host, *arguments)
    host.timonel("lessons", "add", "Work on a branch.", "--command", "^git commit", "--when", "branch=main")
    host.timonel("lessons", "add", "Lint first.", "--command", "^git commit", "--needs", "ran=^sh lint")
    host.timonel("lessons", "add", "Leave .env alone.", "--reads", ".env")
    lines = ["echo two > price", COMMIT, "git switch -c price", COMMIT, "sh lint", COMMIT]
    lines += ["echo 2 > price", "sh lint", COMMIT]
    calls = [call(read, **{path: str(host.folder / ".env")}), *(call(shell, command=line) for line in lines)]

    secret, _, on_main, _, unlinted, _, failing, _, _, last = host.chat(
        "raise the price", *calls, "Done."
    ).results

    assert "Leave .env alone" in secret and "opensesame" not in secret
    assert "The branch is `main`." in on_main and "Follow the fix, and go on" in on_main
    assert "Run `sh lint` first: it has not run" in unlinted and "The branch is" not in unlinted
    assert "Run `sh lint` first: its last run failed." in failing
    assert "Timonel" not in last
    assert git(host, "log", "--format=%s", "main") == "Start"
    assert git(host, "show", "price:price") == "2"


def test_a_piped_test_run_counts_only_if_its_summary_shows_a_pass(host):
    shell = TOOLS[type(host)][0]
    test = "import unittest\nclass T(unittest.TestCase):\n    def test(_): assert open('price').read()\n"
    (host.folder / "test_price.py").write_text(test)
    (host.folder / "price").write_text("")
    host.timonel("lessons", "add", "Test first.", "--command", "^touch shipped", "--needs", "ran=^unittest")
    run = f"{sys.executable} -B -m unittest"
    lines = [
        f"{run} 2>&1 | tail -5",
        f"{run} > /dev/null 2>&1; echo 1 > price",
        f"{run} -k none 2>&1 | tail -5",
    ]
    calls = [call(shell, command=each) for line in (*lines, lines[0]) for each in (line, "touch shipped")]

    failed, hidden, empty, passed = host.chat("ship it", *calls, "Done.").results[1::2]

    assert "its last run failed" in failed and "set -o pipefail" in hidden and "ran no tests" in empty
    assert "Timonel" not in passed and (host.folder / "shipped").exists()


def test_a_mail_is_not_sent_until_the_person_says_yes(host):
    host.timonel(
        "lessons", "add", "Never mail a client without asking.", "--tool", "mail.send_*", "--action", "ask"
    )
    first, second = (call(host.mail, to=f"{name}@client.example", body="Hello") for name in ("a", "b"))

    def yes_if_nothing_was_sent():
        return not host.sent_mail()

    assert "timonel pass" in host.chat("mail the client", first, "I may not.").results[0]
    turn = host.chat_with_person(
        "mail both", first, second, "Sent one.", answers=[yes_if_nothing_was_sent, False]
    )

    assert len(turn.questions) == 2 and all("Never mail a client" in str(each) for each in turn.questions)
    assert "a@client.example" in str(host.sent_mail()) and "b@client" not in str(host.sent_mail())
    assert len(host.sent_mail()) == 1
    log = map(json.loads, (host.timonel_home / "audit.jsonl").read_text(encoding="utf-8").splitlines())
    assert [entry["to"] for entry in log if entry["event"] == "ask_answered"] == ["PASS", "BLOCK"]
