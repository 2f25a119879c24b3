"""The branch, and the work that a call would lose. Real git says what is right."""

import shutil
import subprocess
from functools import partial

import pytest

from tests.support.tools import bare_env, require
from timonel.rules.facts import branches_from
from timonel.working_tree import losses, state
from timonel.working_tree.git import GitError, repository

SETUP = """
git init -q -b main; git config user.name a; git config user.email a@b
mkdir src docs; for n in src/edited src/staged src/deleted src/clean docs/clean; do echo $n > $n; done
echo '*.log' > .gitignore; git add .; git commit -qm one
git switch -qc topic; echo theirs > loose; git add .; git commit -qm two; git switch -q main
echo work:docs/clean >> docs/clean; git stash -q
mkdir fresh; for n in src/edited src/staged loose fresh/new; do echo work:$n >> $n; done
git add src/staged; rm src/deleted; echo ignored > src/a.log
"""
LINES = [
    *(
        f"git checkout {rest}"
        for rest in ("-- src/", ".", "src/edited", "-- docs", "-f", "-b new", "HEAD -- src")
    ),
    *(f"git checkout {rest}" for rest in ("topic .", "-f topic", "main", "-- 'src/e*'", "-- src/deleted")),
    "cd docs && git checkout .",
    "git -C src checkout -- edited",
    "git switch --discard-changes main",
    "git switch -f topic",
    "git switch -c new",
    *(f"git restore {rest}" for rest in (".", ". --staged", "-SW src", "docs", "-s topic loose")),
    *(f"git reset {rest}" for rest in ("--hard", "--hard topic", "--soft HEAD", "")),
    "git status && git reset --merge",
    *(
        f"git clean {rest}"
        for rest in ("-f", "-fd", "-fdx src", "-nfd", "-fX", "-d", "-fd -e loose", "-f fresh")
    ),
    *(f"git stash {rest}" for rest in ("drop", "drop 'stash@{0}'", "clear", "pop", "")),
    *(f"git rm {rest}" for rest in ("-f src/edited", "-rf docs", "--cached -f src/staged")),
    "git read-tree --reset -u HEAD",
    "git checkout-index -af",
    "git stash && git reset --hard",
    "git stash && git clean -fd",
    "git stash -u && git clean -fd",
    "git add -A && git commit -m x && git reset --hard",
    "git commit -m x && git reset --hard",
    *("rm -rf src", "rm -r docs", "rm src/*.log", "rm loose missing", "rm -r f*"),
    *(
        "mv loose other",
        "mv src lib",
        "mv docs/clean loose",
        "cp docs/clean src/edited",
        "truncate -s0 loose",
    ),
]


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    folder = tmp_path_factory.mktemp("template")
    bash(SETUP, folder, bare_env(folder.parent), check=True)
    return folder


@pytest.fixture
def env(template, project, user_home):
    shutil.copytree(template, project, dirs_exist_ok=True)
    return bare_env(user_home)


def bash(script, folder, env, check=False):
    command = [require("bash"), "-ec" if check else "-c", script]
    return subprocess.run(command, cwd=folder, env=env, check=check, capture_output=True, text=True).stdout


def work(project, env):
    """Whatever can still be found in the files, the index, a commit or a stash."""
    places = "grep -rh work: --exclude-dir=.git .; git grep -h --cached work:; "
    stashes = "for s in $(git rev-list -g refs/stash); do git grep -h work: $s; git grep -h work: $s^3; done"
    return {
        line.removeprefix("work:")
        for line in bash(places + "git grep -h work: HEAD;" + stashes, project, env).split()
    }


def lost(subjects, project, env):
    return {
        path.relative_to(project).as_posix() for each in subjects for path in losses.lost_files(each, env)
    }


@pytest.mark.parametrize("line", LINES)
def test_the_predicted_loss_is_what_git_loses(shell, project, env, line):
    predicted = lost(shell(line).commands, project, env)
    bash(line, project, env)
    gone = {"docs/clean", "src/edited", "src/staged", "loose", "fresh/new"} - work(project, env)
    # Deleting a staged file leaves a copy in the index, which the next `git add` drops.
    assert predicted == gone | ({"src/staged"} if line == "rm -rf src" else set())


def test_taking_one_side_of_a_conflict_loses_nothing(shell, project, env):
    bash("git add loose; git commit -m ours loose; git stash; git merge topic", project, env)
    assert (
        lost(shell("git checkout --theirs loose; git restore --ours loose").commands, project, env) == set()
    )
    assert lost(shell("git reset --hard").commands, project, env) == {"loose"}


def test_a_forced_removal_of_a_worktree_loses_its_work(shell, project, env):
    bash("git worktree add -q ../side topic; echo x > ../side/new", project, env, check=True)
    for line in ("git worktree remove --force ../side", "git worktree remove -f side"):
        assert losses.lost_files(shell(line).commands[0], env) == [project.parent / "side/new"]
    assert losses.lost_files(shell("git worktree remove ../side").commands[0], env) == []


def test_only_a_write_that_drops_uncommitted_lines_loses_work(call, shell, project, env):
    def losing(action):
        return lost(action.changes, project, env)

    assert losing(call("Write", file_path="src/edited", content="src/edited\nother\n")) == {"src/edited"}
    assert losing(shell("generate > loose; rm -r fresh ../elsewhere")) == {"loose", "fresh/new"}
    assert not losing(call("Write", file_path="src/edited", content="new\nwork:src/edited\n"))
    assert not losing(call("Write", file_path="src/clean", content=""))
    assert not losing(call("Edit", file_path="loose", old_string="work", new_string="x"))
    assert not losing(shell("sed -i d loose; mv fresh old; echo > src/a.log; echo > new"))


def test_a_call_that_can_lose_nothing_runs_no_git(shell, project, env):
    action = shell("git status; git reset; git restore --staged .; rm missing; echo a >> loose; ls > new")
    assert lost([*action.commands, *action.changes], project, env | {"PATH": ""}) == set()


@pytest.mark.parametrize(
    ("line", "branches"),
    [
        ("git commit", ["main"]),
        ("git switch topic && git push -u origin HEAD", ["topic"]),
        ("git switch topic && git push origin +HEAD:refs/heads/main :old", ["main", "old"]),
        ("git push --all", ["main", "topic"]),
        ("git branch -D topic", ["topic"]),
        ("git switch - && git commit", []),
    ],
)
def test_the_branches_that_a_command_acts_on(shell, env, line, branches):
    current, every = partial(state.branch_of, env=env), lambda folder: repository(folder, env).branches()
    assert branches_from(shell(line).commands[-1], current, every) == branches


def test_the_default_branch_is_the_remotes_or_a_usual_one(project, env):
    assert state.default_branch(project / "src", env) == "main"
    bash("git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/topic", project, env, check=True)
    assert state.default_branch(project, env) == "topic"


def test_dirty_counts_untracked_files_and_not_ignored_ones(project, env):
    bash("git reset -q --hard", project, env, check=True)
    assert state.is_dirty(project / "docs", env)
    bash("git clean -fd", project, env, check=True)
    assert not state.is_dirty(project, env)


def test_what_cannot_be_told_is_an_error(shell, project, env):
    with pytest.raises(GitError, match="no git repository"):
        state.is_dirty(project.parent, env)
    with pytest.raises(GitError, match="could not start"):
        state.branch_of(project, env | {"PATH": ""})
    with pytest.raises(GitError, match="not known"):
        losses.lost_files(shell("git checkout -- $FILES").commands[-1], env)
    bash("git checkout -q --detach", project, env, check=True)
    with pytest.raises(GitError, match="detached"):
        state.branch_of(project, env)


@pytest.mark.parametrize(
    "given",
    [
        {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "init.defaultBranch", "GIT_CONFIG_VALUE_0": "topic"},
        {"GIT_CONFIG_PARAMETERS": "'init.defaultBranch=topic' 'core.fsmonitor=touch ran'"},
    ],
)
def test_the_users_git_settings_are_kept_and_ours_still_win(project, env, given):
    bash("git branch -m main other", project, env, check=True)
    env |= given | {"GIT_DIR": "elsewhere"}
    assert state.default_branch(project, env) == "topic"
    assert state.is_dirty(project, env) and not (project / "ran").exists()
