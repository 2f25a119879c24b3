"""A call that cannot be read in full still shows its plain commands, and says that it was cut short."""

import subprocess
from pathlib import PureWindowsPath

import pytest

from tests.actions.test_properties import PAST_A_LIMIT
from tests.support.tools import bare_env, require
from timonel.actions import workspace
from timonel.actions.model import Command
from timonel.actions.shell.wrappers import respelled
from timonel.actions.workspace import locate

PADDING = {
    name: line for name, (line, _) in PAST_A_LIMIT.items() if name not in ("growing file", "unclosed")
} | {
    "appends": "echo a >> out\n" * 501,
    "loop": "for a in {1..100}; do for b in {1..100}; do x; done; done",
    "different commands": "".join(f"x {number}\n" for number in range(200)),
    "heredoc": "cat > f <<EOF\n" + f"{'rm x ' * 200}\n" * 2100 + "EOF",
}


def texts(action):
    return [command.text for command in action.commands]


@pytest.mark.parametrize("case", PADDING)
def test_plain_commands_are_found_before_and_after_a_limit(shell, monkeypatch, case):
    monkeypatch.setattr(workspace, "MAX_STEPS", 100)  # the real limit takes seconds to reach
    action = shell(f"pip install x\n{PADDING[case]}\nif true; then A=1 sudo timonel 'pause'; fi", remote=True)
    assert {"pip install x", "timonel pause"} <= set(texts(action))
    assert action.is_cut_short and action.skipped


def test_past_a_limit_writes_and_folders_are_followed_and_prose_is_left_alone(shell, project):
    rest = "cd sub && echo bad >> out; rm old # ; pip install x\necho 'a; pip install x'\n"
    action = shell(PADDING["appends"] + rest + "cat > notes <<E\npip install x\nE\nbash -c 'git push'")
    changes = {each.path.relative_to(project).as_posix(): each.after for each in action.changes}
    assert changes == {"out": "a\n", "sub/out": "bad\n", "sub/old": None, "sub/notes": "pip install x\n"}
    assert "git push" in texts(action) and "pip install x" not in texts(action)


def test_an_oversized_patch_still_names_its_files(call, project):
    (project / "old").write_text("kept\n")
    lines = f"+{'a' * 999}\n" * 2001
    patch = f"*** Add File: big\n{lines}*** Update File: old\n@@\n+b\n*** Delete File: gone\n*** End Patch"
    action = call("patch", mode="patch", patch=patch)
    changes = [(each.path.name, each.deleted, each.after) for each in action.changes]
    assert changes == [("big", False, None), ("old", False, None), ("gone", True, None)]
    assert action.is_cut_short and "patch is longer" in action.skipped[0]


@pytest.mark.parametrize("line", ["git apply big.diff", "patch -p1 < big.diff"])
def test_an_oversized_patch_on_disk_is_a_skip(shell, project, line):
    (project / "big.diff").write_text("--- a/f\n+++ b/f\n@@\n" + "+a\n" * 3_000_000)
    assert "patch is longer" in "".join(shell(line).skipped)


def test_a_skip_that_hides_nothing_does_not_cut_a_call_short(call):
    action = call("Write", file_path="image", content="\0")
    assert action.skipped and not action.is_cut_short


@pytest.mark.parametrize(
    "line",
    [
        "x=$(cat <<EOF\none\nEOF)\necho $x > out",
        'x="$(cat <<-\'EOF\'\n\tit\'s (\n\tEOF)"; echo "$x" > out',
        "echo $(cat <<EOF\nEOFS\nEOF ) two > out",
        "cat <<EOF > out\nEOF)\nEOF",
    ],
)
def test_a_heredoc_ends_where_bash_ends_it(shell, project, user_home, line):
    action = shell(line)
    subprocess.run([require("bash"), "-c", line], cwd=project, env=bare_env(user_home), capture_output=True)
    assert ([each.after for each in action.changes], action.skipped) == ([(project / "out").read_text()], ())


def test_half_a_surrogate_pair_hides_nothing(shell):
    assert texts(shell("echo \ud83d; pip install x"))[-1] == "pip install x"


def test_changes_and_commands_know_their_order(shell):
    action = shell("sed -i s/a/b/ f; make; git commit > log")
    assert [each.order for each in action.commands] == [1, 2, 3]
    assert [each.order for each in action.changes] == [1, 3]


@pytest.mark.parametrize(
    "name", ["/c/shop/a", "/C/shop/a", "/cygdrive/c/shop/a", "\\c\\shop\\a", "C:/shop/a"]
)
def test_git_bashs_paths_name_a_drive_on_windows(project, name):
    assert locate(name, PureWindowsPath("D:/work")) == PureWindowsPath("C:/shop/a")
    assert locate("/c/shop", project).as_posix().endswith("/c/shop")


def test_git_bashs_home_is_the_home(project):
    command = Command(("rm", "/s", "/c/Users/ana/a"), project)
    assert respelled(command, command.words, PureWindowsPath("C:/Users/ana")).text == "rm /s ~/a"
