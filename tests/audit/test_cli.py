"""`timonel audit` and `timonel test`, as real commands."""

import json
import shlex

import pytest
import yaml

from tests.support.audits import NO_PRINT, LoopbackJudge, commit_all, git, pass_id
from tests.support.homes import write
from tests.support.tools import ROOT, TIMONEL


@pytest.fixture(autouse=True)
def shop(home):
    home.note("no-print", title="Log, never print", rule=NO_PRINT)
    write(home.shop / "old.py", "print('old')\n")


def found(home, *arguments, cwd=None):
    done = home.run("audit", "--json", *arguments, cwd=cwd or home.shop)
    places = [f"{each['path']}:{each['line']}" for each in json.loads(done.stdout)["findings"]]
    assert done.returncode == (3 if places else 0), done.stderr
    return places


def test_files_and_folders_are_audited_whole(home):
    (home.shop / "wide.py").write_bytes("x = 1\r\nprint(x)\r\n".encode("utf-16"))
    (home.shop / "logo.png").write_bytes(b"\0")
    assert found(home, "old.py") == ["old.py:1"]
    done = home.run("audit", "shop")
    assert done.returncode == 3
    for part in ("BLOCK Log, never print", "wide.py:2: print(x)", "Use logger.info.", "logo.png is binary"):
        assert part in done.stdout


def test_a_waiver_holds_for_the_command_too(home):
    waiver = pass_id(home.run("audit", "shop").stdout)
    assert home.run("pass", waiver).returncode == 0
    assert "1 waived" in home.run("audit", "shop").stdout


def test_staged_reads_the_index_and_only_what_it_adds(home):
    commit_all(home)
    git(home, "mv", "old.py", "moved.py")
    write(home.shop / "src" / "new.py", "print(1)\n")
    git(home, "add", "-A")
    write(home.shop / "src" / "new.py", "log(1)\nprint(2)\nprint(3)\n")
    assert found(home, "--staged", cwd=home.shop / "src") == ["src/new.py:1"]
    assert found(home, "--staged", "moved.py") == []


def test_staged_works_before_the_first_commit(home):
    git(home, "init", "-q")
    git(home, "add", "-A")
    assert found(home, "--staged") == ["old.py:1"]


def test_diff_covers_commits_and_the_working_tree(home):
    commit_all(home)
    write(home.shop / "old.py", "print('old')\nprint(1)\n")
    commit_all(home)
    write(home.shop / "new.py", "print(2)\n")
    assert found(home, "--diff", "HEAD~1") == ["new.py:1", "old.py:2"]
    assert found(home) == ["new.py:1"]


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["gone.py"], 1, "gone.py does not exist"),
        (["--diff=--output=made"], 1, "names no commit"),
        (["--staged", "--diff", "HEAD"], 2, "not both"),
    ],
)
def test_bad_arguments_name_their_cause(home, arguments, status, cause):
    commit_all(home)
    done = home.run("audit", *arguments, cwd=home.shop)
    assert (done.returncode, cause in done.stderr) == (status, True)


def test_outside_a_repository_files_must_be_named(home):
    assert "no git repository" in home.run("audit", cwd=home.shop).stderr


def test_a_rule_with_accents_blocks_in_the_c_locale(home):
    home.note("migración", title="migración ⚠️", rule={"regex": "migración ⚠️"})
    write(home.shop / "notas.md", "la migración ⚠️\n")
    home.env |= {"LANG": "C", "LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    assert home.run("audit", "shop/notas.md").returncode == 3


def test_the_published_hook_stops_a_commit_of_all_changes(home):
    commit_all(home)
    entry = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())[0]["entry"]
    script = f"#!/bin/sh\nexec {shlex.quote(str(TIMONEL.parent))}/{entry}\n"
    write(home.shop / ".git" / "hooks" / "pre-commit", script).chmod(0o755)
    write(home.shop / "old.py", "print('old')\nx = 1\n")
    git(home, "commit", "-qam", "Clean")
    write(home.shop / "old.py", "print('new')\n")
    with pytest.raises(AssertionError, match="Log, never print"):
        git(home, "commit", "-qam", "Not clean")


def test_test_runs_the_examples_and_the_judge(home):
    assert home.run("test").returncode == 0
    home.note("wrong", rule={"regex": "x", "bad": ["y"]})
    with LoopbackJudge() as judge:
        home.settings(judge.settings())
        judge.says(lesson="no-bare-except")
        done = home.run("test")
        assert done.returncode == 1
        for part in ("no-print: 1 example", "wrong: The rule misses", "valid verdict: BLOCK", "1 broken"):
            assert part in done.stdout
        (home.vault / "wrong.md").unlink()
        judge.reply = 404, ""
        reply = json.loads(home.run("test", "--json").stdout)
    assert not reply["ok"]
    assert "404" in reply["judge"]["detail"]


def test_removed_lines_staged_files_and_the_branch_are_audited(home):
    write(home.shop / "test_a.py", "assert x\nrun()\n")
    commit_all(home)
    git(home, "checkout", "-qb", "work")
    home.note("kept", rule={"removes": "assert"})
    home.note("local", rule={"staged": "TODO.md"})
    home.note("changeset", rule={"paths": "test_*", "needs": {"on_branch": ".changeset/"}})
    write(home.shop / "test_a.py", "run()\n")
    write(home.shop / "TODO.md", "Plan\n")

    def broken(*options):
        findings = json.loads(home.run("audit", "--json", *options, cwd=home.shop).stdout)["findings"]
        return {each["standard"] for each in findings} & {"kept", "local", "changeset"}

    assert broken() == {"kept", "changeset"}
    write(home.shop / ".changeset/a.md", "Why\n")
    git(home, "add", "-A")
    assert broken("--staged") == {"kept", "local"}
