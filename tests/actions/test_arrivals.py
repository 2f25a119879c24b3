"""Old lines that a merge or a stash brings are not blamed on the turn, nor on the commit."""

import shutil
import subprocess

import pytest

from tests.support.tools import bare_env, require
from timonel.working_tree import revisions, tree

SETUP = """
export GIT_COMMITTER_DATE=2020-01-01T00:00:00Z
git init -q -b main; git config user.name a; git config user.email a@b
seq 20 > shared; echo base > clash; echo gone > gone; git add .; git commit -qm base
git switch -qc clean; echo theirs >> shared; echo theirs > new; git rm -q gone
git add .; git commit -qm clean
git switch -qc clashing; echo theirs > clash; git commit -qam clashing
git switch -qc other main; echo other > other; git add .; git commit -qm other
git switch -q main; echo stashed > clash; git stash -q
sed -i.bak 's/^1$/ours/' shared; rm shared.bak; echo ours > clash; git commit -qam ours
echo stashed >> shared; echo stashed > loose; git stash -qu
"""
UNFINISHED = [
    "git merge clashing",
    "git merge --no-commit clean",
    "git merge --squash clean",
    "git merge --squash clashing",
    "git cherry-pick clashing",
    "git revert -n HEAD",
]
OTHERS = [
    "git stash pop",
    "git stash apply",
    "git stash pop 1",
    "git merge --squash clean && git commit -m squashed",
    "git merge --no-edit clean && git merge --no-edit other",
    "git checkout clean -- new",
]
RESOLVE = "sed -i.bak '/^[<=>]\\{7\\}/d' clash; rm clash.bak; echo mine >> shared; git add ."


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    folder = tmp_path_factory.mktemp("template")
    subprocess.run([require("bash"), "-ec", SETUP], cwd=folder, env=bare_env(folder.parent), check=True)
    return folder


@pytest.fixture
def env(user_home):
    return bare_env(user_home)


@pytest.fixture
def run(template, project, env):
    shutil.copytree(template, project, dirs_exist_ok=True)
    return lambda line: subprocess.run(
        ["bash", "-c", f"git status; {line}"], cwd=project, env=env, capture_output=True
    )


def blamed(action):
    return {change.path.name: [line for _, line in change.added] for change in action.changes}


@pytest.mark.parametrize("line", UNFINISHED + OTHERS)
def test_only_the_turns_own_lines_are_its_changes(run, project, env, line):
    before = tree.capture(project, env)
    run(line)
    assert tree.capture(project, env).digest != before.digest
    found = blamed(tree.changes(before, tree.capture(project, env), env))
    # The marks of a conflict are the turn's to remove.
    assert all(line.startswith(("<<<", "===", ">>>")) for line in found.pop("clash", [])) and found == {}
    run(RESOLVE)
    assert blamed(tree.changes(before, tree.capture(project, env), env)) == {"shared": ["mine"]}


@pytest.mark.parametrize("line", UNFINISHED)
def test_only_the_commits_own_lines_are_staged(run, project, env, line):
    run(f"{line}; {RESOLVE}")
    assert blamed(revisions.staged(project, [], env)) == {"shared": ["mine"]}


@pytest.mark.parametrize(
    "detour",
    [
        "git stash; git stash pop",
        "git switch -c mine; git commit -am mine; git switch main; git merge --squash mine",
    ],
)
def test_the_turns_lines_stay_its_own_through_a_stash_or_a_branch(run, project, env, detour):
    before = tree.capture(project, env)
    run(f"echo mine >> shared; {detour}")
    assert blamed(tree.changes(before, tree.capture(project, env), env)) == {"shared": ["mine"]}


TEAMMATE = """
git clone -q . ../remote; git remote add origin ../remote; git fetch -q; git branch -u origin/main
cd ../remote; git config user.name a; git config user.email a@b
"""
LATE = "(cd ../remote; echo late >> shared; git commit -qam late)"
OWN = "echo mine >> {}; git commit -qam mine".format


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (f"{LATE}; git pull; echo mine >> shared", {"shared": ["mine"]}),
        (f"{LATE}; git fetch; git merge origin/main", {}),
        (f"{LATE}; {OWN('clash')}; git pull --rebase", {"clash": ["mine"]}),
        (f"{LATE}; {OWN('clash')}; git pull --no-rebase --no-edit", {"clash": ["mine"]}),
        ("git revert --no-edit HEAD", {}),
        (f"{OWN('shared')}; git revert --no-edit HEAD^", {"shared": ["1", "mine"]}),
        (
            f"git switch -c mine; {OWN('shared')}; git push origin mine; git switch main;"
            "(cd ../remote; git merge --squash mine; git commit -m squashed); git pull",
            {"shared": ["mine"]},
        ),
    ],
)
def test_a_pull_or_a_revert_brings_no_lines_of_the_turn_and_hides_none(run, project, env, line, expected):
    run(f"export GIT_COMMITTER_DATE=2020-01-01T00:00:00Z; git reflog expire --expire=all HEAD; {TEAMMATE}")
    before = tree.capture(project, env)
    assert run(line).returncode == 0
    assert blamed(tree.changes(before, tree.capture(project, env), env)) == expected
