"""The stop gate, on real folders and real repositories."""

import asyncio
import sys
import threading

import pytest

from tests.support.audits import NO_PRINT, Agent, commit_all, git
from tests.support.homes import write
from timonel.core import pause
from timonel.hosts.events import Decision, Origin
from timonel.stopgate import checks, gate
from timonel.working_tree import tree

LAST_YEAR = {"GIT_COMMITTER_DATE": "2020-01-01T00:00:00Z"}
# Fails while app.py holds TODO, and counts its runs outside the project.
LINT = "echo run >> ../runs; ! grep TODO app.py"


@pytest.fixture(params=["git", "plain"])
def agent(request, app, home):
    home.note("no-print", title="Log, never print", rule=NO_PRINT)
    write(home.shop / "app.py", "x = 1\n")
    write(home.shop / "old.py", "print('old')\n")
    if request.param == "git":
        commit_all(home, **LAST_YEAR)
    return Agent(app, home.shop)


only_git = pytest.mark.parametrize("agent", ["git"], indirect=True)


def with_check(home, command=LINT, settings=""):
    home.settings(
        settings, shop=f"checks = {{ lint = '{command}', other = 'exit 1' }}\nstop_checks = ['lint']"
    )


def runs(home):
    log = home.user_home / "runs"
    return len(log.read_text().split()) if log.exists() else 0


async def test_a_warning_counts_once_though_the_stop_gate_sees_it_again(agent, home):
    home.note("no-print", rule=NO_PRINT | {"action": "warn"})
    await agent.start()
    assert (await agent.write("new.py", "print(1)\n")).context
    write(home.shop / "new.py", "print(1)\n")
    assert "new.py:1" in (await agent.stop()).notice
    assert len(home.log("finding_raised")) == 1


async def test_what_a_script_wrote_is_sent_back_until_it_is_mended(agent, home):
    await agent.start()
    await agent.run("echo 'print(x)' >> app.py; mkdir 'a b'; echo 'print(2)' > 'a b/año.py'")
    block = (await agent.stop()).block
    assert "app.py:2: print(x)" in block
    assert "a b/año.py:1" in block
    assert "old.py" not in block
    await agent.run("echo 'log(x)' > app.py; rm -r 'a b'")
    assert await agent.stop() == Decision()
    assert await agent.end() == Decision()
    assert [entry["to"] for entry in home.log("stop_checked")] == ["BLOCK", "PASS"]


async def test_what_was_dirty_before_the_turn_is_not_the_agents(agent, home):
    write(home.shop / "app.py", "print('mine')\n")
    (home.shop / "draft.py").write_bytes(b"\xef\xbb\xbfprint('draft')\r\n")
    await agent.start()
    await agent.run("""echo 'y = 2' >> app.py; printf "print('draft')\\nz = 3\\n" > draft.py""")
    assert await agent.stop() == Decision()
    await agent.start()
    await agent.run("""echo "print('mine')" >> app.py""")
    assert "app.py:3" in (await agent.stop()).block


async def test_a_moved_file_is_not_new_code(agent, home):
    write(home.shop / "draft.py", "print('draft')\n")
    await agent.start()
    await agent.run("mv old.py new.py; mv draft.py final.py")
    assert await agent.stop() == Decision()


async def test_a_deleted_protected_file_is_found(agent, home):
    home.note("keep", rule={"paths": ["old.py"]})
    await agent.start()
    await agent.run("rm old.py")
    assert "Path: old.py" in (await agent.stop()).block


async def test_a_turn_that_changed_nothing_leaves_no_record(agent, home):
    (home.shop / "logo.png").write_bytes(b"\0")
    (home.shop / "link").symlink_to("link")
    await agent.start()
    await agent.run("touch app.py")
    assert await agent.stop() == Decision()
    assert not home.log("stop_checked")
    assert not home.rows("SELECT * FROM baselines")


@only_git
async def test_committing_does_not_hide_a_change(agent):
    await agent.start()
    await agent.run("echo 'print(x)' >> app.py; git commit -qam More")
    assert "app.py:2" in (await agent.stop()).block


@pytest.mark.parametrize("agent", ["plain"], indirect=True)
async def test_a_turn_may_make_the_repository(agent, home):
    await agent.start()
    await agent.run("echo 'print(x)' >> app.py")
    commit_all(home)
    block = (await agent.stop()).block
    assert "app.py:2" in block
    assert "old.py" not in block


@only_git
@pytest.mark.parametrize("command", ["git checkout -q theirs", "git merge -q theirs"])
async def test_code_that_a_checkout_or_a_pull_brought_is_not_the_agents(agent, home, command):
    git(home, "checkout", "-qb", "theirs")
    write(home.shop / "app.py", "print('theirs')\n")
    write(home.shop / "more.py", "print('theirs')\n")
    commit_all(home, **LAST_YEAR)
    git(home, "checkout", "-q", "main")
    await agent.start()
    await agent.run(f"{command}; echo 'print(1)' >> app.py")
    block = (await agent.stop()).block
    assert "print(1)" in block
    assert "theirs" not in block


@only_git
async def test_git_runs_none_of_the_repositorys_programs_and_writes_nothing(agent, home):
    marker = home.user_home / "ran"
    program = write(home.shop / ".git" / "hooks" / "post-index-change", f"#!/bin/sh\ntouch {marker}\n")
    program.chmod(0o755)
    write(home.shop / ".gitattributes", "*.py filter=mine\n")
    for key in ("core.fsmonitor", "filter.mine.clean", "filter.mine.process"):
        git(home, "config", key, str(program))
    git(home, "config", "filter.mine.required", "true")

    def repository():
        return {path: path.read_bytes() for path in (home.shop / ".git").rglob("*") if path.is_file()}

    before = repository()
    await agent.start()
    await agent.run("touch old.py; echo 'print(x)' >> app.py")
    assert "app.py:2" in (await agent.stop()).block
    assert not marker.exists()
    assert repository() == before


async def test_a_baseline_keeps_no_text(agent, home):
    write(home.shop / ".env", "PIN=8274-hidden\n")
    await agent.shell("ls")
    [(stored,)] = home.rows("SELECT tree FROM baselines")
    assert ".env" in stored
    assert "hidden" not in stored


async def test_a_project_that_the_turn_did_not_begin_in_is_watched_too(agent, app, home):
    gateway = Agent(app, home.user_home)
    await gateway.start()
    await gateway.shell("cd shop && ./generate")
    write(home.shop / "made.py", "print(1)\n")
    assert "made.py:1" in (await gateway.stop()).block


async def test_a_waiver_holds_at_the_stop_gate(agent):
    await agent.start()
    await agent.waive((await agent.write("app.py", "print(x)\n")).block)
    await agent.run("echo 'print(x)' >> app.py")
    assert await agent.stop() == Decision()


async def test_nothing_is_sent_back_during_a_pause(agent, app, home):
    with_check(home)
    await pause.pause(app.core, "1h", "person")
    await agent.start()
    await agent.run("echo 'print(x) # TODO' >> app.py")
    decision = await agent.stop()
    assert not decision.block
    assert "no-print" in decision.notice
    assert "`lint` fails" in decision.notice


@pytest.mark.parametrize("fires_turn_end", [True, False])
async def test_with_no_stop_event_the_next_turn_hears_of_it_once(agent, fires_turn_end):
    await agent.start()
    await agent.run("echo 'print(x)' >> app.py")
    if fires_turn_end:
        assert "app.py:2" in (await agent.end()).notice
    assert await agent.start(origin=Origin.HOST) == Decision()
    assert "app.py:2" in (await agent.start()).context
    assert await agent.end() == Decision()
    assert await agent.start() == Decision()


async def test_a_subagents_changes_are_its_parents(agent, app, home):
    child = Agent(app, home.shop, session_id="child", origin=Origin.SUBAGENT, parent_session_id="s1")
    await agent.start()
    await child.start()
    await child.run("echo 'print(x)' >> app.py")
    assert await child.end() == Decision()
    assert (await agent.stop()).block


async def test_a_check_that_the_turn_broke_is_sent_back_with_both_results(agent, home):
    with_check(home)
    await agent.start()
    await agent.run("echo '# TODO' >> app.py")
    block = (await agent.stop("That failure was there before.")).block
    for part in ("`lint` fails", "Before this turn it passed", "Now it exits 1", "# TODO"):
        assert part in block
    assert "other" not in block
    await agent.waive(block)
    assert await agent.stop() == Decision()


async def test_a_check_that_was_already_failing_only_warns(agent, home):
    with_check(home, f"date > report.txt; {LINT}")
    write(home.shop / "app.py", "# TODO\n")
    await agent.start()
    await agent.run("echo 'y = 2' >> app.py")
    decision = await agent.stop()
    assert not decision.block
    assert "already failing" in decision.notice


async def test_a_check_that_cannot_pass_is_sent_back_twice_and_the_mission_fails(agent, app, home):
    with_check(home)
    await app.core.store.write(
        lambda tx: tx.db.execute("INSERT INTO missions (session_id, project) VALUES ('s1', 'shop')")
    )
    await agent.start()
    await agent.run("echo '# TODO' >> app.py")
    first, second, third = await agent.stop(), await agent.stop(), await agent.stop()
    assert first.block and second.block and not third.block
    assert "still unfinished" in third.notice
    assert home.rows("SELECT status FROM missions") == [("failed",)]
    assert "unfinished" in home.log("mission_changed")[0]["cause"]
    assert await agent.end() == Decision()
    await agent.start()
    await agent.run("echo 'print(x)' >> app.py")
    assert (await agent.stop()).block


async def test_checks_run_once_for_each_content_of_the_tree(agent, home):
    with_check(home)
    for _ in range(2):
        await agent.start()
        await agent.run("echo 'y = 2' > app.py")
        assert await agent.stop() == Decision()
        assert runs(home) == 2
    await agent.start()
    await agent.run("echo 'x = 1' > app.py")
    await agent.stop()
    assert runs(home) == 2


async def test_a_failure_is_tried_again_after_a_remedy_outside_the_tree(agent, home):
    with_check(home, "test -e ../installed || ! grep import app.py")
    await agent.start()
    await agent.run("echo 'import httpx' >> app.py")
    assert (await agent.stop()).block
    await agent.run("touch ../installed")
    assert await agent.stop() == Decision()


@pytest.mark.parametrize(
    ("command", "cause"),
    [("! grep -q y app.py || sleep 30", "ran out of time"), ("no-such-program", "could not start")],
)
async def test_a_check_with_no_verdict_is_not_verified(agent, home, monkeypatch, command, cause):
    monkeypatch.setattr(checks, "SECONDS", 1)
    with_check(home, command)
    await agent.start()
    await agent.run("echo 'y = 2' >> app.py")
    decision = await agent.stop()
    assert not decision.block
    assert f"lint is not verified: it {cause}" in decision.notice
    assert home.log("stop_checked")[0]["to"] == "SKIP"


async def test_a_stop_check_that_does_not_exist_is_named(agent, home):
    home.settings(shop="stop_checks = ['lnit']")
    await agent.run("echo 'y = 2' >> app.py")
    assert "lnit is not verified" in (await agent.stop()).notice


async def test_a_slow_first_run_that_saw_the_agents_edit_is_no_excuse(agent, home, monkeypatch):
    monkeypatch.setattr(gate, "FIRST_CALL_WAIT", 0)
    with_check(home, "echo run >> ../runs; until grep -q TODO app.py; do sleep 0.01; done; exit 1")
    await agent.start()
    while not runs(home):
        await asyncio.sleep(0.01)
    await agent.run("echo '# TODO' >> app.py")
    assert "its result is not known" in (await agent.stop()).block


async def test_a_turn_with_no_edits_does_not_wait_for_a_slow_check(agent, home):
    with_check(
        home, "date > report.txt; echo run >> ../runs; until test -e ../go; do sleep 0.01; done; exit 1"
    )
    await agent.start()
    while not runs(home):
        await asyncio.sleep(0.01)
    assert await agent.stop() == Decision()
    write(home.shop / "app.py", "print('mine')\n")
    write(home.user_home / "go", "")
    assert await agent.start() == Decision()


async def test_each_moment_may_be_another_process(agent, home):
    with_check(home)

    async def in_new_process(moment, *arguments):
        async with home.open(one_shot=True) as app:
            return await moment(Agent(app, home.shop), *arguments)

    await in_new_process(Agent.start)
    await in_new_process(Agent.run, "echo '# TODO' >> app.py")
    blocks = [(await in_new_process(Agent.stop)).block for _ in range(3)]
    assert ["it passed" in block for block in blocks] == [True, True, False]


async def test_on_another_machine_no_check_runs(agent, app, home):
    with_check(home)
    remote = Agent(app, home.shop, remote=True)
    assert "SKIP" in (await remote.start()).notice
    await remote.run("echo 'print(x)' >> app.py")
    assert await remote.stop() == Decision()
    assert runs(home) == 0


@pytest.mark.parametrize("limit", ["MAX_FILES", "MAX_CHANGED"])
async def test_too_many_files_are_a_visible_skip(agent, monkeypatch, limit):
    monkeypatch.setattr(tree, limit, 3)
    await agent.start()
    await agent.run("touch a b c d")
    assert "SKIP" in (await agent.stop()).notice


async def test_a_file_that_was_not_read_is_not_blamed_on_the_agent(agent, home, monkeypatch):
    monkeypatch.setattr(tree, "MAX_CHARS", 0)
    write(home.shop / "app.py", "print('mine')\n")
    await agent.start()
    await agent.run("echo 'y = 2' >> app.py")
    decision = await agent.stop()
    assert not decision.block
    assert "app.py was not read" in decision.notice


@only_git
async def test_removing_the_repository_does_not_make_old_code_new(agent):
    await agent.run("rm -rf .git")
    decision = await agent.stop()
    assert not decision.block
    assert "no longer in the same repository" in decision.notice


@only_git
async def test_a_repository_that_git_refuses_is_a_visible_skip(agent, home):
    write(home.shop / ".git" / "config", "[broken")
    await agent.start()
    await agent.shell("ls")
    assert "git config failed" in (await agent.stop()).notice


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
async def test_a_file_name_that_is_not_utf8_is_audited(agent):
    await agent.start()
    await agent.run(
        """echo 'print(1)' > "$(printf 'caf\\351.py')"; printf '\\0' > "$(printf '\\351.bin')" """
    )
    assert "print(1)" in (await agent.stop()).block


async def test_the_prompt_does_not_wait_for_the_baseline_and_the_first_call_does(agent, home, monkeypatch):
    capture, may_capture = tree.capture, threading.Event()
    monkeypatch.setattr(tree, "capture", lambda *given: may_capture.wait(30) and capture(*given))
    await agent.start()
    call = asyncio.create_task(agent.run("echo 'print(1)' > late.py"))
    await asyncio.sleep(0.1)
    assert not call.done()
    may_capture.set()
    await call
    assert "late.py" in (await agent.stop()).block
