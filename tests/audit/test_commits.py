"""`staged` and `needs.on_branch`. Real git says what a commit holds."""

import subprocess

import pytest

from tests.support.audits import Agent, commit_all, git
from tests.support.homes import write
from timonel.actions import commits
from timonel.actions.calls import shell_action
from timonel.cli.replay import run_replay
from timonel.working_tree import state

LINES = [
    *(f"git commit -m x {rest}" for rest in ("", "-a", "edited.md", "-i edited.md", "-- staged.md")),
    *(
        f"{first} && git commit -m x"
        for first in (
            *("git add -A", "git add .", "git add -u", "git add plans", "git add '*.md'", "git add -n ."),
            *("cd plans && git add .", "git -C plans add -A", "git add . ':!plans'", "git add -f a.log"),
            *("git add . && git reset -q plans", "git add . && git restore --staged staged.md"),
            *("git reset -q && git add plans", "git add . && git rm -q --cached plans/a.md"),
            *("echo a > new.md && echo a > b.log && git add .", "echo a >> clean.md && git add -u"),
            *("rm -r plans && git add -A", "git mv clean.md moved.md", "git rm -q clean.md"),
            *("git commit -am one && git add .", "git stash -q && git add ."),
        )
    ),
]


@pytest.fixture
def agent(app, home):
    for name in ("clean.md", "edited.md", "staged.md"):
        write(home.shop / name, f"{name}\n")
    write(home.shop / ".gitignore", "*.log\n")
    commit_all(home)
    for name in ("edited.md", "staged.md", "plans/a.md", "a.log"):
        write(home.shop / name, f"new {name}\n")
    git(home, "add", "staged.md")
    return Agent(app, home.shop)


@pytest.mark.parametrize("line", LINES)
def test_the_predicted_files_are_those_that_git_commits(agent, home, line):
    action = shell_action(line, home.shop, user_home=home.user_home)
    predicted = state.committed_by([*filter(commits.is_commit, action.commands)][-1], action, home.env)
    subprocess.run(line, shell=True, cwd=home.shop, env=home.env, check=True, capture_output=True)
    committed = git(home, "diff", "--name-only", "--no-renames", "--diff-filter=d", "HEAD~", "HEAD").split()
    assert predicted == sorted(home.shop / name for name in committed)


async def test_a_commit_of_the_plans_is_stopped(agent, home):
    home.note("no-plans", rule={"staged": ["TODO.md", "plans/"], "fix": "Unstage it."})
    assert "plans/a.md" in (await agent.shell("git add -A && git commit -m x")).block
    assert not (await agent.shell("git add -A")).block and not (await agent.shell("git commit -am x")).block
    assert "not known" in (await agent.shell("git add $FILES && git commit -m x")).notice
    assert home.run("audit", "--staged", cwd=home.shop).returncode == 0
    git(home, "add", "-A")
    assert "plans/a.md" in home.run("audit", "--staged", cwd=home.shop).stdout


async def test_a_replay_goes_by_the_files_that_the_line_names(app, agent, home):
    for command in ("git add TODO.md && git commit -m a", "git add -A && git commit -m b"):
        await agent.did("Bash", command=command)
    home.note("no-plans", rule={"staged": "TODO.md"})
    tally = (await run_replay(app)).tallies["no-plans"]
    assert (tally.examples, tally.undecided) == (["TODO.md"], 1)


async def test_a_changeset_counts_whichever_conversation_added_it(agent, home):
    async def is_stopped(line="gh pr create"):
        decision = await agent.shell(line)
        assert not decision.notice or decision.block
        return bool(decision.block)

    home.note("changeset", rule={"command": "^gh pr create", "needs": {"on_branch": [".changeset/*.md"]}})
    write(home.shop / ".changeset/old.md", "a\n")
    commit_all(home)
    git(home, "switch", "-qc", "fix")
    assert await is_stopped() and not await is_stopped("echo a > .changeset/a.md && gh pr create")
    write(home.shop / ".changeset/new.md", "a\n")
    assert not await is_stopped()
    commit_all(home)
    assert not await is_stopped() and await is_stopped("git switch main && gh pr create")
    (home.shop / ".changeset/new.md").unlink()
    assert await is_stopped()
