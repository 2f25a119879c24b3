import json
import os

import pytest

from tests.support.actions import acts
from timonel.actions.limits import MAX_FILE_CHARS


def added(action):
    (change,) = action.changes
    return list(change.added)


def test_only_tools_that_write_or_run_act(call):
    assert acts("Write") and acts("terminal") and not acts("Read")
    assert call("Read", file_path="a").changes == ()


@pytest.mark.parametrize(("tool", "key"), [("Write", "file_path"), ("write_file", "path")])
def test_a_write_adds_only_its_new_lines(call, project, tool, key):
    (project / "a.py").write_text("one\ntwo\n")
    assert added(call(tool, **{key: "a.py"}, content="one\nnew\ntwo\ntwo\n")) == [(2, "new"), (3, "two")]


@pytest.mark.parametrize("saved", [b"\xef\xbb\xbfone\r\ntwo\r\n", "one\r\ntwo".encode("utf-16")])
def test_line_ends_and_a_bom_add_nothing(call, project, saved):
    (project / "a.py").write_bytes(saved)
    assert added(call("Write", file_path="a.py", content="one\ntwo\n")) == []
    assert added(call("Edit", file_path="a.py", old_string="one\ntwo", new_string="one\r\n2")) == [(2, "2")]


def test_paths_are_resolved_and_also_kept_as_named(call, project, user_home):
    (project / "real" / "deep").mkdir(parents=True)
    (project / "link").symlink_to(project / "real" / "deep")
    (change,) = call("Write", file_path="link/a", content="").changes
    assert change.paths == (project / "real/deep/a", project / "link/a")
    assert call("Write", file_path="link/../a", content="").changes[0].path == project / "real/a"
    assert call("write_file", path="~/a", content="").changes[0].path == user_home.resolve() / "a"


def test_edits_apply_once_everywhere_or_in_turn(call, project):
    (project / "a").write_text("x\nx\n")
    edit = {"old_string": "x", "new_string": "y"}
    assert call("Edit", file_path="a", **edit).changes[0].after == "y\nx\n"
    assert call("patch", path="a", replace_all=True, **edit).changes[0].after == "y\ny\n"
    steps = [edit, {"old_string": "y\nx", "new_string": "z"}]
    assert call("MultiEdit", file_path="a", edits=steps).changes[0].after == "z\n"


def test_an_edit_that_cannot_be_placed_still_shows_what_it_adds(call, project):
    (project / "a").write_text("def f():\n\told()\n")
    action = call("patch", path="a", old_string="old()\n  claimed()", new_string="old()\nclaimed()\nnew()")
    assert action.changes[0].after is None
    assert [line for _, line in added(action)] == ["claimed()", "new()"]


def test_a_v4a_patch_covers_many_files(call, project):
    for name in ("a", "b", "c"):
        (project / name).write_text("one\ntwo\n")
    patch = (
        "*** Begin Patch\r\n*** Update File: a\n@@ one @@\n+between\n@@\n-two\n+2\n"
        "*** Add File: new\n+made\n*** Delete File: b\n*** Move File: c -> d\n*** End Patch\n"
    )
    changes = call("patch", mode="patch", patch=patch).changes
    assert {change.path.name: (change.deleted, list(change.added)) for change in changes} == {
        "a": (False, [(2, "between"), (3, "2")]),
        "new": (False, [(1, "made")]),
        "b": (True, []),
        "c": (True, []),
        "d": (False, []),
    }


def test_a_notebook_is_audited_as_its_cell(call, project):
    (project / "n.ipynb").write_text(json.dumps({"cells": [{"id": "c1", "source": ["old()\n"]}]}))
    action = call("NotebookEdit", notebook_path="n.ipynb", cell_id="c1", new_source="old()\nnew()")
    assert added(action) == [(2, "new()")]


def test_a_remote_call_never_reads_the_local_disk(call, project, monkeypatch):
    (project / "a").write_text("same\n")
    with monkeypatch.context() as patched:
        for name in ("stat", "lstat", "scandir"):
            patched.delattr(os, name)
        written = call("write_file", remote=True, path="a", content="same\n")
        edited = call("patch", remote=True, path="a", old_string="same", new_string="same\nnew")
        line = call("terminal", remote=True, command="sed -i s/a/b/ a; cp * x/; find . -delete", workdir="w")
    assert added(written) == [(1, "same")]
    assert added(edited) == [(1, "new")]
    assert line.changes[0].path == project / "w" / "a"


@pytest.mark.parametrize(
    ("content", "reason"), [("a\0b", "binary"), ("x" * (MAX_FILE_CHARS + 1), "larger")], ids=[0, 1]
)
def test_binary_and_huge_content_is_a_visible_skip(call, content, reason):
    action = call("Write", file_path="a", content=content)
    assert reason in action.skipped[0]
    assert (action.changes[0].after, added(action)) == (None, [])


def test_an_edit_to_a_huge_file_is_still_audited(call, project):
    (project / "a").write_text("x" * (MAX_FILE_CHARS + 1))
    action = call("Edit", file_path="a", old_string="x", new_string="new")
    assert [line for _, line in added(action)] == ["new"]
    assert "larger" in action.skipped[0]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs FIFOs")
def test_a_fifo_is_never_opened(call, shell, project):
    os.mkfifo(project / "pipe")
    assert call("Write", file_path="pipe", content="a").changes[0].before is None
    assert shell("cat pipe /dev/zero > out").changes[0].after is None


@pytest.mark.parametrize("args", [{}, {"file_path": 3, "content": "a"}, {"file_path": "a", "content": ["a"]}])
def test_wrong_arguments_are_named(call, args):
    assert "is missing or is not text" in call("Write", **args).skipped[0]


@pytest.mark.parametrize(
    "code",
    [
        "open('a.py', 'w').write('bad\\n')",
        "with open('a.py', mode='a') as f:\n    f.write('bad' + '\\n')",
        "from pathlib import Path as P\nname = 'a'\n(P('.') / f'{name}.py').write_text('bad')",
        "import pathlib\np = pathlib.Path('a.py')\np.write_text(p.read_text().replace('good', 'bad'))",
        "import subprocess as s\ns.run('echo bad > a.py', shell=True)",
        "from os import system\nsystem('echo bad | tee a.py')",
        "import subprocess\nsubprocess.run(['sed', '-i', 's/good/bad/', 'a.py'])",
    ],
)
def test_plain_python_is_read_in_every_place_that_runs_it(call, shell, project, code):
    (project / "a.py").write_text("good\n")
    for action in (call("execute_code", code=code), shell(f"python3 - <<'END'\n{code}\nEND")):
        assert action.changes[0].path == project / "a.py"
        assert [line for _, line in added(action)] == ["bad"]


def test_python_that_only_reads_changes_nothing(call):
    action = call("execute_code", code="print(open('a').read(), '\\d', 'os.system(\"rm x\")')")
    assert (action.changes, action.commands, action.skipped) == ((), (), ())
    assert "does not parse" in call("execute_code", code="def (").skipped[0]
