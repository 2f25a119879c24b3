"""`when` and `needs` in a conversation, against real git."""

import subprocess
import time
from functools import partial

import pytest

from tests.support.audits import Agent, commit_all, git, pass_id
from tests.support.gates import hook, turn
from tests.support.homes import write
from timonel.audit import needed_checks
from timonel.hosts.events import Decision, Moment, Origin
from timonel.store import calls

COMMIT = {"command": "^git commit"}
LINT_FIRST = COMMIT | {"needs": {"ran": "^bun run lint"}}
LOCK_FOLLOWS = {"when": {"changed": ["package.json"]}, "needs": {"changed": ["pnpm-lock.yaml"]}}
KEEP_WORK = {"command": "^git (checkout|reset|clean)", "when": {"loses_work": True}}


@pytest.fixture
def agent(app, home):
    write(home.shop / "src/a.ts", "a\n")
    commit_all(home)
    return Agent(app, home.shop)


def later(path, text):
    """Files' times are coarser than the clock, so it is written a tick apart from the calls around it."""
    time.sleep(0.015)
    write(path, text)


async def edit(agent, name, text="b\n"):
    path = agent.fields["folder"] / name
    await agent.did("Write", file_path=str(path), content=text, effect=partial(later, path, text))


@pytest.mark.parametrize(
    ("line", "is_refused"),
    [
        ("git commit -m a", True),
        ("git switch -c fix && git commit -m a", False),
        ("git checkout -b fix; git checkout main; git commit -m a", True),
        ("cd ../other && git commit -m a", False),
        ("git -C ../other commit -m a", False),
        ("cd ../other && git -C ../shop commit -m a", True),
    ],
)
async def test_the_branch_is_the_one_that_the_call_would_act_on(agent, home, line, is_refused):
    home.note("not-on-main", rule=COMMIT | {"when": {"branch": ["master", "ma*"]}})
    git(home, "worktree", "add", "-q", "-b", "fix/other", "../other")
    assert ("The branch is `main`." in (await agent.shell(line)).block) == is_refused


async def test_a_push_of_all_branches_acts_on_those_that_are_not_checked_out(agent, home):
    home.note("no-release", rule={"command": "^git push", "when": {"branch": "release"}})
    git(home, "branch", "release")
    assert not (await agent.shell("git push")).block and (await agent.shell("git push --all")).block


async def test_the_default_branch_is_the_repositorys_own(agent, home):
    home.note("not-on-trunk", rule=COMMIT | {"when": {"branch": "<default>"}})
    git(home, "branch", "-m", "trunk")
    assert (await agent.shell("git commit")).block
    git(home, "switch", "-qc", "fix")
    assert await agent.shell("git commit") == Decision()


@pytest.mark.parametrize(
    ("trouble", "cause"),
    [("no git", "no git repository"), ("detached", "detached"), ("remote", "another machine")],
)
async def test_a_condition_that_cannot_be_worked_out_is_a_visible_skip(app, home, trouble, cause):
    home.note("not-on-main", rule=COMMIT | {"when": {"branch": "main"}})
    home.note("no-amending", rule={"command": "--amend"})
    if trouble != "no git":
        commit_all(home)
    if trouble == "detached":
        git(home, "switch", "-q", "--detach")
    agent = Agent(app, home.shop, remote=trouble == "remote")
    decision = await agent.shell("git commit")
    assert not decision.block and cause in decision.notice
    assert "SKIP: the rule not-on-main was not applied: `when.branch`" in decision.notice
    assert home.log("change_audited")[-1]["to"] == "SKIP"
    assert (await agent.shell("git commit --amend")).block


async def test_a_call_that_matches_no_rule_runs_no_git(agent, home, monkeypatch):
    home.note("not-on-main", rule=COMMIT | {"when": {"branch": "main", "dirty": True}, "needs": {"ran": "a"}})
    await agent.did("Bash", command="ls")  # the turn's baseline
    monkeypatch.setattr(subprocess, "run", None)
    assert await agent.shell("git status && ls") == Decision()


async def test_dirty_and_folder(agent, home):
    home.note("push-clean", rule={"command": "^git push", "when": {"dirty": True}})
    home.note("from-the-top", rule={"command": "^pnpm", "when": {"folder": ["*", "!."]}})
    assert await agent.shell("git push; pnpm test") == Decision()
    assert "The folder is src." in (await agent.shell("cd src && pnpm test")).block
    write(home.shop / "notes.txt", "a")
    assert "has uncommitted changes" in (await agent.shell("git push")).block


async def test_a_refusal_says_exactly_what_is_missing(agent, home):
    home.note("lint-first", rule=LINT_FIRST)

    async def refusal():
        return (await agent.shell("git commit -m a")).block

    assert "Run `bun run lint` first: it has not run in this conversation." in await refusal()
    await agent.did("Bash", command="bun run lint", failed=True)
    assert "Run `bun run lint` first: its last run failed." in await refusal()
    await agent.did("Bash", command="bun run lint")
    assert not await refusal()
    await edit(agent, "src/a.ts")
    assert "Run `bun run lint` first: src/a.ts changed after its last run." in await refusal()


@pytest.mark.parametrize(
    ("line", "is_refused"),
    [
        ("bun run lint && git add . && git commit -m a", False),
        ("bun run lint; git commit -m a", True),
        ("bun run lint || git commit -m a", True),
        ("git commit -m a && bun run lint", True),
        ("bun run lint && echo b > src/a.ts && git commit -m a", True),
    ],
)
async def test_an_earlier_command_of_the_same_chain_counts(agent, home, line, is_refused):
    home.note("lint-first", rule=LINT_FIRST)
    assert bool((await agent.shell(line)).block) == is_refused


@pytest.mark.parametrize(
    ("earlier", "failed", "line", "is_refused"),
    [
        ("bun run lint", False, "echo b > src/a.ts; git commit -m a", True),
        ("bun run lint", False, "git commit -m a > log.txt", False),
        ("bun run lint", False, "echo a > /tmp/message; git commit -F /tmp/message", False),
        ("echo b > src/a.ts && bun run lint", False, "git commit", False),
        ("bun run lint && echo b > src/a.ts", False, "git commit", True),
        ("bun run lint && bun test", True, "git commit", True),
        ("bun run lint; bun test", True, "git commit", True),
        ("set -e; bun run lint; bun test", False, "git commit", False),
    ],
)
async def test_the_order_within_a_call_counts(agent, home, earlier, failed, line, is_refused):
    home.note("lint-first", rule=LINT_FIRST)
    await agent.did("Bash", command=earlier, failed=failed)
    assert bool((await agent.shell(line)).block) == is_refused


async def test_a_command_that_never_ended_has_not_run(agent, home):
    home.note("lint-first", rule=LINT_FIRST)
    await agent.shell("bun run lint")  # the person refuses it in the host's own prompt
    assert (await agent.shell("git commit")).block


async def test_what_a_script_changes_counts_but_not_what_the_needed_command_mends(agent, home):
    home.note("lint-first", rule=LINT_FIRST)
    await agent.did(
        "Bash", command="bun run lint --fix", effect=partial(later, home.shop / "src/a.ts", "b\n")
    )
    assert not (await agent.shell("git commit")).block
    await agent.did("Bash", command="./generate", effect=partial(later, home.shop / "src/b.ts", "b\n"))
    assert "src/b.ts changed after" in (await agent.shell("git commit")).block
    await agent.stop()
    await agent.start()
    assert "src/b.ts changed after" in (await agent.shell("git commit")).block


async def test_only_a_watched_file_makes_a_run_stale(agent, home):
    home.note("lint-first", rule=LINT_FIRST | {"when": {"changed": "*.ts"}})
    await edit(agent, "README.md")
    assert not (await agent.shell("git commit")).block
    await edit(agent, "src/a.ts")
    commit_all(home)
    assert (await agent.shell("git commit")).block
    await agent.did("Bash", command="bun run lint")
    await edit(agent, "README.md", "c\n")
    assert not (await agent.shell("git commit")).block


async def test_the_history_is_the_conversations_own_and_outlives_processes_and_compaction(agent, app, home):
    home.note("lint-first", rule=LINT_FIRST)
    child = Agent(app, home.shop, session_id="child", origin=Origin.SUBAGENT, parent_session_id="s1")
    await child.did("Bash", command="bun run lint")
    await hook(app, Moment.COMPACTED)
    async with home.open() as restarted:
        assert not (await Agent(restarted, home.shop).shell("git commit")).block
        assert (await Agent(restarted, home.shop, session_id="s2").shell("git commit")).block


async def test_a_read_counts_when_the_model_saw_the_file(agent, home):
    write(home.shop / "AGENTS.md", "Rules\n")
    home.note("read-first", rule={"paths": "src/", "needs": {"read": "AGENTS.md"}})
    await agent.did("Bash", command="grep Rules AGENTS.md")
    await agent.did("Read", file_path="AGENTS.md", failed=True)
    assert "Read `AGENTS.md` first" in (await agent.write("src/a.ts", "b")).block
    await agent.did("Read", file_path="AGENTS.md")
    await edit(agent, "src/a.ts")
    assert await agent.stop() == Decision()


async def test_a_file_that_is_fed_to_a_command_is_not_stored(agent, home):
    write(home.shop / "private.txt", "my diary\n")
    home.note("no-pip", rule={"command": "^pip install"})
    await agent.did("Bash", command="xargs < private.txt")
    refusal = (await agent.shell("cat private.txt | xargs pip install")).block
    kept = [home.rows(f"SELECT * FROM {table}") for table in ("calls", "findings", "events")]
    assert "pip install" in refusal and "diary" not in f"{refusal} {kept}"


async def test_the_history_is_scrubbed_and_bounded(agent, home, monkeypatch):
    monkeypatch.setattr(calls, "KEPT", 10)
    token = "ghp_" + "a1" * 18
    await agent.did("Bash", command=f"TOKEN={token} curl -H {token} example.org")
    await agent.did("mcp__mail__send", body=f"{'a' * 490} {token}" * 1000, password="hunter2")
    await agent.did("Write", file_path="a.txt", content="my diary")
    kept = str(home.rows("SELECT * FROM calls"))
    assert "curl" in kept and len(kept) < 3000
    assert not any(text in kept for text in ("ghp_a1", "hunter2", "my diary"))
    for _ in range(47):
        await agent.call("WebSearch", query="a")
    assert home.rows("SELECT count(*) FROM calls") == [(10,)]


async def test_a_rule_of_the_stop_sees_what_a_program_wrote(agent, home):
    home.note("lock-follows", rule=LOCK_FOLLOWS | {"fix": "Run pnpm install."})
    await agent.start()
    assert await agent.stop() == Decision()
    await edit(agent, "package.json")
    block = (await agent.stop()).block
    assert "This conversation changed package.json. Change `pnpm-lock.yaml` first" in block
    await agent.did("Bash", command="pnpm install", effect=partial(write, home.shop / "pnpm-lock.yaml", "a"))
    assert await agent.stop() == Decision()
    await agent.start()
    assert await agent.stop() == Decision()


async def test_an_unmet_rule_of_the_stop_rests_until_a_turn_changes_a_file(agent, home):
    home.note("lock-follows", rule=LOCK_FOLLOWS)
    await agent.start()
    await edit(agent, "package.json")
    assert [bool((await agent.stop()).block) for _ in range(3)] == [True, True, False]
    await agent.start()
    assert await agent.stop() == Decision()
    await agent.start()
    await edit(agent, "package.json", "c\n")
    assert "pnpm-lock.yaml" in (await agent.stop()).block


@pytest.mark.parametrize("more", [{}, {"needs": {"ran": "^pytest"}}])
async def test_a_rule_on_the_answer_never_rests(agent, home, more):
    home.note("lock-follows", rule=LOCK_FOLLOWS)
    home.note("no-apologies", rule={"answer": "(?i)sorry", **more})
    for _ in range(2):
        await agent.start()
        assert [bool((await agent.stop("Sorry.")).block) for _ in range(3)] == [True, True, False]


async def test_an_answer_is_held_against_the_history_even_if_no_file_changed(agent, home):
    home.note("no-empty-claims", rule={"answer": "(?i)tests pass", "needs": {"ran": "^pytest"}})
    assert await agent.stop("It should work.") == Decision()
    assert "Answer: All tests pass." in (await agent.stop("Done.\nAll tests pass.")).block
    await agent.did("Bash", command="uv run pytest")
    assert await agent.stop("All tests pass.") == Decision()
    await edit(agent, "src/a.ts")
    assert "Run `uv run pytest` first" in (await agent.stop("Tests pass.")).block


async def test_a_rule_of_the_stop_cannot_trap_the_agent_and_can_be_passed(agent, app, home):
    home.note("no-apologies", rule={"answer": "(?i)sorry"})
    blocks = [(await agent.stop("Sorry.")).block for _ in range(3)]
    assert [bool(block) for block in blocks] == [True, True, False]
    assert await hook(app, Moment.TURN_END, folder=home.shop, message="Sorry.") == Decision()
    await agent.waive(blocks[0])
    assert await agent.stop("So sorry!") == Decision()
    assert (await agent.stop("Sorry.", session_id="s2")).block


async def test_without_a_stop_event_the_answer_reaches_the_person_and_the_next_turn(agent, home):
    home.note("no-apologies", rule={"answer": "(?i)sorry"})
    assert await agent.end(message="Sorry.", failed=True) == Decision()
    assert "Answer: Sorry." in (await agent.end(message="Sorry.")).notice
    assert "Answer: Sorry." in (await agent.start()).context


async def test_the_persons_uncommitted_work_is_kept_but_not_the_agents_own(agent, home):
    home.note("keep-work", rule=KEEP_WORK)
    await agent.start()
    assert await agent.shell("git checkout -- src/") == Decision()
    await edit(agent, "src/a.ts")
    await agent.did("Bash", command="./generate", effect=partial(later, home.shop / "src/made.ts", "a"))
    await agent.stop()
    await agent.start()
    assert await agent.shell("git reset --hard && git clean -fd") == Decision()
    later(home.shop / "notes.txt", "mine")
    assert "did not make: notes.txt." in (await agent.shell("git clean -fd")).block


async def test_an_edit_does_not_make_the_persons_work_the_agents_until_it_is_committed(agent, home):
    home.note("keep-work", rule=KEEP_WORK)
    write(home.shop / "src/a.ts", "mine\n")
    for _ in range(2):
        await agent.start()
        await edit(agent, "src/a.ts", f"mine\n{time.time()}\n")
        assert "src/a.ts" in (await agent.shell("git checkout -- src/")).block
        await agent.stop()
    commit_all(home)
    await edit(agent, "src/a.ts", "a try\n")
    assert await agent.shell("git checkout -- src/") == Decision()


async def test_a_check_must_pass_on_the_tree_as_it_is(agent, home):
    home.settings(shop="checks = {lint = 'echo ran >> ../runs; ! grep -n bad src/a.ts'}")
    home.note("lint-first", rule=COMMIT | {"needs": {"check": "lint"}})
    await edit(agent, "src/a.ts", "bad\n")
    assert "Make the check `lint` pass first. It fails:\n  1:bad" in (await agent.shell("git commit")).block
    await edit(agent, "src/a.ts", "good\n")
    assert [await agent.shell("git commit") for _ in range(2)] == [Decision()] * 2
    assert (home.user_home / "runs").read_text().count("ran") == 2
    assert "in a call of its own" in (await agent.shell("echo bad > src/a.ts && git commit")).block


async def test_a_slow_check_holds_the_call_and_goes_on_without_its_hook(agent, home, monkeypatch):
    home.settings(shop="checks = {slow = 'echo ran >> ../runs; until [ -e ../go ]; do sleep 0.02; done'}")
    home.note("check-first", rule=COMMIT | {"needs": {"check": "slow"}})
    with monkeypatch.context() as patch:
        patch.setattr(needed_checks, "CALL_PATIENCE", 0)
        for _ in range(2):
            async with home.open(one_shot=True) as hook_process:
                block = (await Agent(hook_process, home.shop).shell("git commit")).block
            assert "The check `slow` is still running" in block and pass_id(block)
    (home.user_home / "go").touch()
    assert await agent.shell("git commit") == Decision()
    assert (home.user_home / "runs").read_text() == "ran\n"


@pytest.mark.parametrize(
    ("checks", "cause"), [("{}", "checks has no lint"), ("{lint = 'no-such-program'}", "could not start")]
)
async def test_a_check_that_cannot_run_is_a_visible_skip(agent, home, checks, cause):
    home.settings(shop=f"checks = {checks}")
    home.note("lint-first", rule=COMMIT | {"needs": {"check": "lint"}})
    decision = await agent.shell("git commit")
    assert (
        not decision.block
        and "`needs.check` cannot be worked out" in decision.notice
        and cause in decision.notice
    )


@pytest.mark.parametrize(
    ("line", "is_refused"),
    [
        ("git switch -c fix && echo b > src/a.ts", False),
        ("git switch -c fix && cd src && sed -i s/a/b/ a.ts", False),
        ("echo b > src/a.ts && git switch -c fix", True),
        ("cd ../other && git switch -c more && echo b > ../shop/src/a.ts", True),
    ],
)
async def test_a_write_is_on_the_branch_that_its_line_has_switched_to(agent, home, line, is_refused):
    home.note("not-on-main", rule={"paths": "*.ts", "when": {"branch": "main"}})
    git(home, "worktree", "add", "-q", "-b", "other", "../other")
    assert bool((await agent.shell(line)).block) == is_refused


async def test_a_chat_that_began_elsewhere_asks_about_its_projects_tree(agent, app, home):
    home.note("no-deploy", project="shop", rule={"tool": "deploy.*", "when": {"branch": "main"}})
    home.note("commit-it", project="shop", rule={"when": {"dirty": True}, "needs": {"ran": "^git commit"}})
    chat = Agent(app, home.user_home)
    await turn(app, "let us work on the shop", folder=home.user_home)
    assert "The branch is `main`." in (await chat.call("mcp__deploy__release")).block
    assert await chat.stop() == Decision()
    write(home.shop / "notes.txt", "a")
    assert "has uncommitted changes" in (await chat.stop()).block


async def test_what_a_script_deletes_makes_a_run_stale(agent, home):
    def delete():
        time.sleep(0.015)
        (home.shop / "src/a.ts").unlink()

    home.note("lint-first", rule=LINT_FIRST)
    await agent.did("Bash", command="bun run lint")
    await agent.did("Bash", command="./tidy", effect=delete)
    for _ in range(2):
        assert "src/a.ts changed after" in (await agent.shell("git commit")).block
        await agent.stop()
    await agent.did("Bash", command="bun run lint")
    assert not (await agent.shell("git commit")).block


async def test_a_calls_own_deletion_keeps_its_time_though_its_folder_changes(agent, home):
    home.note("lint-first", rule=LINT_FIRST)
    await agent.did("Bash", command="rm src/a.ts", effect=(home.shop / "src/a.ts").unlink)
    await agent.did("Bash", command="bun run lint")
    later(home.shop / "src/.a.swp", "")
    (home.shop / "src/.a.swp").unlink()
    assert not (await agent.shell("git commit")).block


@pytest.mark.parametrize("place", ["../other", ".agents/other"])
async def test_the_stop_counts_what_was_changed_in_a_worktree(agent, home, place):
    home.note("log-it", project="shop", rule={"when": {"changed": "src/*.ts"}, "needs": {"changed": "/LOG"}})
    git(home, "worktree", "add", "-q", "-b", "other", place)
    await edit(agent, f"{place}/src/a.ts")
    assert "This conversation changed src/a.ts." in (await agent.stop()).block
    await edit(agent, f"{place}/LOG")
    assert await agent.stop() == Decision()
