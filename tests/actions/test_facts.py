"""What a rule's conditions are told about each command and change."""

import subprocess

import pytest

from tests.support.tools import bare_env, require
from timonel.actions.limits import MAX_CHAINED


def named(action, program):
    return [command for command in action.commands if command.words[0] == program][-1]


@pytest.mark.parametrize(
    ("line", "env"),
    [
        ("HUSKY=0 z", {"HUSKY": "0"}),
        ("sudo A=1 env -u X B='2 3' z", {"A": "1", "B": "2 3"}),
        ("npx cross-env A=1 z", {"A": "1"}),
        ("export A=1 'B=2' && cd sub; z", {"A": "1", "B": "2"}),
        ("A=1; export A; A=2; z", {"A": "2"}),
        ("declare -x A=1; set -a; B=2; set +a; C=3; z", {"A": "1", "B": "2"}),
        ("A=1 bash -c 'env B=2 sh -c z'", {"A": "1", "B": "2"}),
        ("A=1; z", {}),
        ("A=1 y; env B=1 y; (export C=1); z", {}),
        ("export A=1; unset A; z", {}),
        ("make A=1 && z B=2", {}),
    ],
)
def test_the_variables_that_a_line_sets_for_a_command(shell, line, env):
    assert dict(named(shell(line), "z").env) == env


CHAINS = {
    "a && b && z": "a b",
    "a && (cd . && b) && { c; } && z": "a b c",
    "a && bash -c 'b && z'": "a b",
    "sh -c 'a && b' && z": "a b",
    "f() { a && b; }; f && z": "a b",
    "a && (b; c) && z": "a c",
    "a && (b; z)": "a",
    "a && b 2>&1 | c && z": "a c",
    "a && b | z": "a",
    "set -o pipefail; a | b && z": "a b",
    "a; z": "",
    "a\nz": "",
    "a & z": "",
    "a || z": "",
    "a || b && z": "",
    "a && b || c && z": "",
    "a || b; c && z": "c",
    "! a && z": "",
    "! a | b && z": "",
    "echo $(a) && z": "",
    "if a; then b; fi && z": "",
    "for n in 1; do a; done && z": "",
}


@pytest.mark.parametrize(("line", "before"), CHAINS.items())
def test_the_commands_that_must_have_succeeded_before_another(shell, line, before):
    chained = [each.text for each in named(shell(line), "z").chained]
    assert [text for text in chained if len(text) == 1] == before.split()


@pytest.mark.parametrize("line", CHAINS)
def test_bash_agrees_with_what_is_said_of_failures(shell, project, user_home, line):
    action = shell(line)
    for failing in (each for each in action.commands if each.text in ("a", "b", "c")):
        stubs = (
            f"a() {{ :; }}; b() {{ :; }}; c() {{ :; }}; z() {{ echo ran; }}; {failing.text}() {{ false; }}"
        )
        script = f"{stubs}; export -f a b c z; {line.replace('sh -c', 'bash -c').replace('babash', 'bash')}"
        done = subprocess.run(
            [require("bash"), "-c", script], cwd=project, env=bare_env(user_home), capture_output=True
        )
        assert failing not in named(action, "z").chained or b"ran" not in done.stdout
        assert not failing.can_fail_call or done.returncode or "||" in line


@pytest.mark.parametrize(
    ("line", "before"),
    [
        ("a && echo x > f && z", ["echo x"]),
        ("a && sed -i s/a/b/ f && b && z", ["sed -i s/a/b/ f", "b"]),
        ("a && (rm f; b) && z", ["b"]),
        ("a > log && z", ["a"]),
        ("(a && b) > log && z", ["a", "b"]),
        ("a && b > /dev/null && c > /tmp/c.log && z", ["a", "b", "c"]),
    ],
)
def test_a_change_to_a_file_starts_the_chain_again(shell, line, before):
    assert [each.text for each in named(shell(line), "z").chained] == before


def test_a_long_chain_keeps_its_latest_commands(shell):
    chained = named(shell("".join(f"a{n} 2>&1 && " for n in range(500)) + "z"), "z").chained
    assert (len(chained), chained[-1].text) == (MAX_CHAINED, "a499")


@pytest.mark.parametrize(
    ("line", "can_fail"),
    [
        ("a && b;", "a b"),
        ("a; b # comment", "b"),
        ("a | b", "b"),
        ("a && b 2>&1 | c", "a c"),
        ("set -euo pipefail; a | b", "a b"),
        ("a && b || c", "c"),
        ("(a; b) && bash -c 'c'", "b c"),
        ("a &", ""),
        ("echo $(a) | xargs b", ""),
    ],
)
def test_whose_failure_is_the_calls(shell, line, can_fail):
    texts = [each.words[0] for each in shell(line).commands if each.can_fail_call]
    assert [text for text in texts if len(text) == 1] == can_fail.split()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("git commit -m one -m two", "one\n\ntwo"),
        ("git -C . commit -am 'a b'", "a b"),
        ("git commit -mone --message=two --message three", "one\n\ntwo\n\nthree"),
        ("git commit -F saved", "from disk"),
        ('git commit -m "$(cat saved)"', "from disk"),
        ("echo written > m && git commit --file=m", "written"),
        ("git commit -F - <<'EOF'\none\n\ntwo\nEOF", "one\n\ntwo"),
        ("printf piped | git commit -F-", "piped"),
        ("git commit -m \"$(cat <<'EOF'\nIt's (so\n\ntwo\nEOF\n)\"", "It's (so\n\ntwo"),
        ("git commit -sm one --trailer Co-authored-by=x", "one\n\nCo-authored-by: x\nSigned-off-by:"),
        ("git merge -s ours -m merged topic", "merged"),
        ("git commit --amend --no-edit", ""),
        ("git merge topic", None),
        ("git stash -m note", None),
        ("git commit --dry-run -m one", None),
    ],
)
def test_a_commits_message_however_it_is_passed(shell, project, line, message):
    (project / "saved").write_text("from disk\n")
    assert named(shell(line), "git").commit_message == message


@pytest.mark.parametrize(
    ("line", "branch"),
    [
        ("git switch topic && git commit", "topic"),
        ("git switch -c new origin/main; cd src; git commit", "new"),
        ("git checkout -qb new && git -C src commit", "new"),
        ("git checkout -t origin/topic && git commit", "topic"),
        ("git checkout topic || git checkout -b topic; git commit", "topic"),
        ("git branch -m renamed && git commit", "renamed"),
        ("git worktree add ../w -b side && cd ../w && git commit", "side"),
        ("git checkout main || git checkout master; git commit", ""),
        ("git switch - && git commit", ""),
        ("git checkout $B && git commit", ""),
        ("git checkout HEAD~1 && git commit", ""),
        ("gh pr checkout 1 && git commit", ""),
        ("git clone url/other.git && cd other && git commit", ""),
        ("git checkout src && git commit", None),
        ("git checkout topic -- a && git commit", None),
        ("git -C nested switch topic && git commit", None),
        ("git switch topic && git -C nested commit", None),
        ("git worktree add ../w -b side && git commit", None),
    ],
)
def test_the_branch_that_a_line_has_switched_to(shell, project, line, branch):
    for name in (".git", "src", "nested/.git"):
        (project / name).mkdir(parents=True)
    assert named(shell(line), "git").switched_to == branch


@pytest.mark.parametrize(
    "line",
    [
        "cd a/b && git status",
        "git -C a -C b status",
        "cd a && git -c x=y -C b status",
        "git --git-dir=a/b/.git status",
        "cd a/b && make 2>&1 | tail && git status",
    ],
)
def test_a_git_commands_folder_is_where_git_works(shell, project, line):
    assert named(shell(line), "git").folder == project / "a/b"


@pytest.mark.parametrize(
    ("line", "by_hand"),
    [
        ("echo x > f", True),
        ('echo "$(date) $X" >> f', True),
        ("cat > f <<EOF\n$(date)\nEOF", True),
        ("printf x | sudo tee f", True),
        ("sed -i s/a/b/ f", True),
        ("grep -l a * | xargs sed -i s/a/b/ f", True),
        ("jq .a f > t && mv t f", True),
        ("rm f", True),
        ("mv f g", True),
        ("cp other f", True),
        ("python -c \"open('f', 'w').write('x')\"", True),
        ("generate > f; echo x >> f", True),
        ("generate > f", False),
        ("generate 2> f", False),
        ("python generate.py > f", False),
        ("bash generate.sh > f", False),
        ("generate | sort | tee f", False),
        ("{ echo header; generate; } > f", False),
        ("cat <(generate) > f", False),
        ("generate > t && mv t f", False),
        ("rm f && generate > f", False),
        ("curl -o f url", False),
        ("git restore f", False),
    ],
)
def test_a_change_is_by_hand_unless_a_program_made_its_content(shell, project, line, by_hand):
    (project / "f").write_text("a\n")
    assert [each.by_hand for each in shell(line).changes if each.path.name == "f"] == [by_hand]


def test_a_change_says_whether_its_file_is_new(call, shell, project):
    (project / "old").write_bytes(b"\0")
    changes = shell("rm old; echo a > old; echo a > new; echo b >> new").changes
    assert {each.path.name: each.is_new for each in changes} == {"old": False, "new": True}
    assert call("Write", remote=True, file_path="new", content="").changes[0].is_new is None
    assert call("Edit", file_path="old", old_string="a", new_string="b").changes[0].by_hand


@pytest.mark.parametrize(
    "line",
    [
        "git apply <<'E'\ndiff --git a/a b/b\nsimilarity index 100%\nrename from a\nrename to b\nE",
        "patch -p1 <<'E'\ndiff --git a/a b/b\nrename from a\nrename to b\n--- a/a\n+++ b/b\n@@\n one\nE",
        "apply_patch <<'E'\n*** Begin Patch\n*** Update File: a\n*** Move to: b\n*** End Patch\nE",
        "apply_patch '*** Begin Patch\n*** Update File: a\n*** Move to: b\n@@\n one\n*** End Patch'",
    ],
)
def test_a_patch_that_renames_is_a_move(shell, project, line):
    (project / "a").write_text("one\n")
    changes = {each.path.name: (each.deleted, each.after, list(each.added)) for each in shell(line).changes}
    assert changes == {"a": (True, None, []), "b": (False, "one\n", [])}


def test_every_file_of_a_real_git_patch_is_a_change(shell, project, user_home):
    script = """
    git init -q; for n in moved copied gone run; do seq -f "$n %g" 20 > $n; done; : > empty
    git add .; git -c user.name=a -c user.email=a@b commit -qm one
    mv moved 'señal x'; echo more >> 'señal x'; cp copied copy; rm gone empty; chmod +x run
    printf '\\0' > data
    git add .; git diff --cached -C -C --binary > ../p; git reset -q --hard
    """
    subprocess.run([require("bash"), "-ec", script], cwd=project, env=bare_env(user_home), check=True)
    changes = {each.path.name: each for each in shell("git apply ../p").changes}
    assert {name for name, each in changes.items() if each.deleted} == {"moved", "gone", "empty"}
    assert {name for name, each in changes.items() if not each.deleted} == {"señal x", "copy", "run", "data"}
    assert list(changes["señal x"].added) == [(21, "more")]
