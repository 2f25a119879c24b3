"""Rules with `action: judge`, and a lent model that is scripted."""

import json
import time

import anyio
import pytest

from tests.support.audits import NO_PRINT, Agent, commit_all
from tests.support.command_model import CommandModel, Failure
from tests.support.gates import turn
from tests.support.homes import write
from timonel.hosts.events import Decision
from timonel.judge import rules

NO_SHIMS = {"regex": "(?i)compat", "paths": ["*.py"], "action": "judge"}
OLD = "def pay():\n    return 1\n"
SHIM = OLD + "# Kept for backwards compatibility\ncharge = pay\n"
PASS = {"breaches": []}


def breach(lesson="no-shims", path="pay.py", line=3):
    return {"lesson": lesson, "path": path, "line": line, "reason": "An alias stays.", "fix": "Delete it."}


@pytest.fixture
def model(home, tmp_path):
    model = CommandModel(tmp_path)
    model.replies({"breaches": [breach()]})
    home.settings(model.settings())
    home.note("no-shims", "We have no outside users.", title="Add no backwards compatibility", rule=NO_SHIMS)
    write(home.shop / "pay.py", OLD)
    commit_all(home)
    return model


@pytest.fixture
def agent(app, home, model):
    return Agent(app, home.shop)


async def edit(agent, text, name="pay.py"):
    path = agent.fields["folder"] / name
    return await agent.did("Write", file_path=str(path), content=text, effect=lambda: write(path, text))


async def until(condition):
    with anyio.fail_after(20):
        while not condition():
            await anyio.sleep(0.02)


def material(model):
    return json.loads(model.requests[-1].splitlines()[-1])


def kept(home):
    return str(home.rows("SELECT value FROM marks WHERE name LIKE 'judg%'"))


async def test_the_edit_goes_ahead_and_its_breach_sends_the_agent_back(agent, app, home, model):
    await turn(app, "Rename charge to pay", folder=home.shop)
    model.pause()
    assert await edit(agent, SHIM) == Decision()
    await until(lambda: model.requests)
    assert "compatibility" not in kept(home)
    model.resume()
    block = (await agent.stop()).block
    for part in ("Add no backwards", "pay.py:3: # Kept for", "An alias stays.", "We have no outside users."):
        assert part in block
    assert material(model)["user_asked"] == ["Rename charge to pay"]
    assert material(model)["files"][0]["lines"][1:3] == ["2      return 1", f"3+ {SHIM.splitlines()[2]}"]
    await edit(agent, OLD + "# Done\n")
    assert await agent.stop() == Decision()
    assert len(model.requests) == 1
    assert kept(home) == "[]"


@pytest.mark.parametrize("line", ["git commit -am x", "git -C . push"])
async def test_a_breach_stands_before_a_commit_or_push_until_it_is_waived(agent, model, line):
    await edit(agent, SHIM)
    assert await agent.shell("git status") == Decision()
    assert (await agent.shell(line)).block
    await agent.waive((await agent.shell(line)).block)
    assert await agent.shell(line) == Decision()
    assert await agent.stop() == Decision()
    assert len(model.requests) == 1


async def test_a_pass_is_silent_and_lasts_while_the_same_lines_match(agent, model):
    model.replies(PASS)
    await edit(agent, SHIM)
    assert await agent.shell("git push") == Decision()
    await edit(agent, "import os\n" + SHIM)
    assert await agent.stop() == Decision()
    assert len(model.requests) == 1


async def test_a_breach_that_another_line_mends_is_judged_again(agent, model):
    await edit(agent, SHIM)
    assert (await agent.stop()).block
    model.replies(PASS)
    await edit(agent, SHIM.replace("charge = pay\n", ""))
    assert await agent.stop() == Decision()
    assert len(model.requests) == 2


async def test_nothing_that_matches_on_disk_means_no_call(agent, home, model):
    home.note("no-print", rule=NO_PRINT)
    await edit(agent, OLD + "x = 1\n")
    await agent.did("Write", file_path="pay.py", content=SHIM, failed=True)
    assert "no-shims" not in (await agent.write("tax.py", SHIM + "print(1)\n")).block
    assert await agent.shell("git commit -am x") == Decision()
    assert await agent.stop() == Decision()
    assert not model.requests


async def test_one_call_reports_each_lesson_and_sees_uncommitted_lines_removed(agent, home, model):
    home.note("keep-checks", rule={"removes": "assert", "action": "judge"})
    write(home.shop / "test_pay.py", "def test():\n    assert pay()\n    password = 'unseen-1234'\n")
    model.replies({"breaches": [breach(), breach("keep-checks", "test_pay.py", 2), breach("invented")]})
    await agent.start()
    await agent.run(f"printf '{SHIM}' > pay.py")
    await edit(agent, "def test():\n    pay()\n", "test_pay.py")
    assert "unseen" not in kept(home)
    block = (await agent.stop()).block
    assert "pay.py:3" in block and "test_pay.py:2: assert pay()" in block and "invented" not in block
    assert len(model.requests) == 1
    assert "2-     assert pay()" in model.requests[0] and "unseen" not in model.requests[0]


async def test_the_matching_line_of_a_long_file_is_shown_without_a_lessons_secrets(agent, home, model):
    home.note("no-pins", tags=["secrets"], rule={"regex": "^pin = ", "action": "warn"})
    await edit(agent, "".join(f"x{n} = 1\n" for n in range(1000)) + "pin = unseen\n# compat\n")
    await agent.stop()
    lines = material(model)["files"][0]["lines"]
    assert len(lines) == 200 and lines[-2:] == ["1001+ [secret]", "1002+ # compat"]


@pytest.mark.parametrize(
    "reply",
    [Failure(), "No JSON.", {"breaches": "none"}, {"breaches": [breach("other"), breach(path="x.py"), 3]}],
)
async def test_with_no_verdict_the_stop_reminds_once(agent, model, reply):
    model.replies(reply)
    await edit(agent, SHIM)
    decision = await agent.stop()
    assert "reminds you" in decision.block and "We have no outside users." in decision.block
    assert "An alias" not in decision.block and "judge unavailable" in decision.notice
    assert not (await agent.stop()).block


async def test_during_an_outage_the_edit_is_reminded(agent, app, home, model):
    model.replies(Failure())
    await edit(agent, SHIM)
    await agent.stop()
    assert "to remind you" in (await Agent(app, home.shop, session_id="s2").write("tax.py", SHIM)).block


async def test_a_lesson_that_waits_for_a_yes_or_a_remote_file_only_reminds(agent, app, home, model):
    assert "to remind you" in (await Agent(app, home.shop, remote=True).write("tax.py", SHIM)).block
    home.note("no-shims", status="pending", held=True, rule=NO_SHIMS)
    agent = Agent(app, home.shop, session_id="s2")
    assert "to remind you" in (await agent.write("pay.py", SHIM)).block
    await edit(agent, SHIM)
    assert await agent.stop() == Decision()
    assert not model.requests


async def test_a_late_verdict_reaches_the_next_turn(agent, home, model, monkeypatch):
    monkeypatch.setattr(rules, "WAIT_SECONDS", 0.2)
    model.pause()
    await edit(agent, SHIM)
    assert await agent.stop() == Decision()
    monkeypatch.setattr(rules, "WAIT_SECONDS", 600)
    with anyio.fail_after(20):  # it is not waited for twice
        assert await agent.end() == Decision()
    model.resume()
    await until(lambda: "An alias" in kept(home))
    assert "pay.py:3" in (await agent.start()).context
    assert "An alias" not in kept(home) and len(model.requests) == 1


async def test_what_cannot_be_taken_back_waits_for_its_verdict(agent, home, model):
    home.note("no-skips", rule={"command": "^pytest .*-k", "action": "judge"})
    await edit(agent, "x = 1\n", "tax.py")
    model.replies({"breaches": [breach("no-skips", "(call)", 1)]}, {"breaches": [breach()]}, PASS)
    assert "An alias stays." in (await agent.shell("pytest -k 'not slow'")).block
    assert material(model)["done_before"] == ["changed tax.py (ok)"]
    assert "pay.py:3" in (await agent.shell("echo '# compat' >> pay.py && git commit -am x")).block
    assert await agent.shell("pytest -k pay") == Decision()


def test_one_shot_hooks_leave_the_judging_to_a_process_of_its_own(home, model):
    def hook(name, **fields):
        payload = {"hook_event_name": name, "session_id": "s1", "cwd": str(home.shop), **fields}
        return home.run("hook", "--host", "claude-code", input=json.dumps(payload))

    call = {"tool_name": "Write", "tool_input": {"file_path": "pay.py", "content": SHIM}, "tool_use_id": "c1"}
    model.pause()
    assert hook("PreToolUse", **call).returncode == 0
    write(home.shop / "pay.py", SHIM)
    assert hook("PostToolUse", **call).returncode == 0
    deadline = time.monotonic() + 30
    while not model.requests and time.monotonic() < deadline:
        time.sleep(0.05)
    asked_before_the_stop = len(model.requests)
    model.resume()
    assert "pay.py:3" in hook("Stop", last_assistant_message="Done.").stderr
    assert asked_before_the_stop == len(model.requests) == 1
