"""The `removes` matcher, in calls, at the stop and in a repository's changes."""

import json

import pytest

from tests.support.actions import analyse
from tests.support.audits import Agent, commit_all, git
from tests.support.homes import write
from timonel.rules.compiler import compile_rule
from timonel.rules.engine import RuleSet, evaluate
from timonel.rules.facts import Facts
from timonel.rules.globs import Scope

RULE = {"removes": r"\bassert\b", "paths": ["tests/"], "fix": "Keep it."}
TEXT = "def test_a():\n    run()\n    assert a == 1\n    assert b == 2\n"
PATCH = "*** Update File: tests/a.py\n     run()\n-    assert a == 1\n"


@pytest.fixture
def agent(app, home):
    home.note("keep-assertions", rule=RULE)
    for name in ("tests/a.py", "src/a.py"):
        write(home.shop / name, TEXT)
    commit_all(home)
    return Agent(app, home.shop)


def edit(old, new):
    return "Edit", {"file_path": "tests/a.py", "old_string": old, "new_string": new}


async def test_a_removed_line_is_found_however_it_goes(agent):
    lines = ["sed -i 3d tests/a.py", "rm tests/a.py", "rm -r tests", "git rm tests/a.py", ": > tests/a.py"]
    lines += ["mv tests/a.py tests.bak", "echo a > b && mv b tests/a.py", f"apply_patch <<E\n{PATCH}E"]
    calls = [("Bash", {"command": line}) for line in lines]
    calls += [edit("    assert a == 1\n", ""), edit("== 1", "== 3"), edit("run()\n  assert a == 1", "run()")]
    for tool, args in [*calls, ("Write", {"file_path": "tests/a.py", "content": "pass\n"})]:
        refusal = (await agent.call(tool, **args)).block
        assert "assert a == 1" in refusal and "This line is removed." in refusal, args
    assert "tests/a.py:3:" in (await agent.shell(lines[0])).block


async def test_a_line_that_moves_or_stays_is_not_removed(agent):
    lines = [
        "mv tests/a.py tests/b.py",
        "git mv tests checks",
        "sed -i 's/    /\t/' tests/a.py",
        "rm src/a.py",
    ]
    lines += ["sed -i 2d tests/a.py", "sed -i 3d tests/a.py; echo 'assert a == 1' > tests/b.py"]
    calls = [("Bash", {"command": line}) for line in [*lines, "format > tests/a.py"]]
    calls.append(edit("a == 1\n    assert b == 2", "b == 2\n    assert a == 1"))
    for tool, args in [*calls, ("Write", {"file_path": "tests/a.py", "content": TEXT.replace("\n", "\r\n")})]:
        decision = await agent.call(tool, **args)
        assert not decision.block and not decision.notice, args


@pytest.mark.parametrize("is_dirty", [False, True])
@pytest.mark.parametrize("script", ["sed -i 3d tests/a.py", "rm -r tests"])
async def test_the_stop_finds_what_a_script_removed(agent, home, script, is_dirty):
    write(home.shop / "tests/a.py", TEXT + "# more\n" * is_dirty)
    await agent.start()
    await agent.run(script)
    assert "assert a == 1" in (await agent.stop()).block


async def test_the_stop_says_when_it_cannot_read_a_removed_line(agent, home):
    write(home.shop / "tests/a.py", TEXT + "    assert c\n")
    await agent.start()
    await agent.run("sed -i 5d tests/a.py")
    decision = await agent.stop()
    assert not decision.block and "their text is gone" in decision.notice


async def test_the_stop_does_not_blame_a_turn_for_what_a_merge_removed(agent, home):
    git(home, "switch", "-qc", "other")
    write(home.shop / "tests/a.py", TEXT.replace("    assert a == 1\n", ""))
    commit_all(home, GIT_COMMITTER_DATE="2020-01-01T00:00:00")
    git(home, "switch", "-q", "main")
    await agent.start()
    await agent.run("git merge -q other; echo '# more' >> tests/a.py")
    assert not (await agent.stop()).block


def test_audit_finds_a_removal_in_the_index(agent, home):
    git(home, "rm", "-q", "tests/a.py")
    report = json.loads(home.run("audit", "--staged", "--json", cwd=home.shop).stdout)
    assert [each["line"] for each in report["findings"]] == [3, 4]


def test_a_replay_sees_an_edits_old_text_and_doubts_a_deletion(tmp_path):
    def found(tool, args):
        action = analyse(tool, args, tmp_path, user_home=tmp_path, remote=True)
        return evaluate(RuleSet({"": compile_rule(RULE)}), action, Scope((tmp_path,)), Facts())

    assert [hit.text for hit in found(*edit("assert a\nb", "b")).hits] == ["assert a"]
    assert found("Bash", {"command": f"apply_patch <<E\n{PATCH}E"}).hits
    assert not found(*edit("assert a\nb", "assert a")).hits
    assert found("Bash", {"command": "rm tests/a.py"}).doubts
