import subprocess
import sys

import pytest

from tests.support.tools import bare_env, require
from timonel.actions.limits import MAX_LISTED

RUNS_PIP = [
    "pip install x",
    "A=1 sudo -u me env -i B=2 time nohup /usr/bin/pip 'install' \"x\"",
    "true && (false || { pip install x; }) | cat &",
    'echo "a $(pip install x) b"',
    "echo `pip install x`",
    "diff <(pip install x) b",
    "if pip install x; then :; fi",
    "case $a in b) pip install x;; esac",
    "while read l; do pip install x; done < list",
    "for p in w x; do pip install $p; done",
    'f() { pip "$@"; f; }; f install x',
    "bash -lc 'sh -c \"pip install x\"'",
    "bash -euo pipefail -c 'pip $1 x' _ install",
    "eval 'pip' 'install x'",
    "P='pip install'; $P x",
    'a=(pip install x); "${a[@]}"',
    "${PIP:-pip} install x",
    "$(which pip) install x",
    "p\\ip ins\\\ntall $'\\x78'",
    "echo x | xargs -n 1 pip install",
    "echo x | xargs -I{} pip install {}",
    "find . -name nothing -exec pip install x \\;",
    "timeout -s KILL 5 uv --quiet run --with y python3.12 -u -m pip install x",
    "npx -y pip@latest install x",
    "cat <<EOF | sh\npip install x\nEOF",
    "sudo bash <<'EOF'\npip install x\nEOF",
    "sh <<< 'pip install x'",
    "echo pip install x | bash -s",
    "cat > a <<EOF\nsay `pip install x`\nEOF",
    "cat <<EOF > a; pip install x\ntext\nEOF",
    "cat <<A <<B\na\nA\nb\nB\npip install x",
    "echo 'pip install x' > s.sh && chmod +x s.sh && ./s.sh",
    "source <(echo pip install x)",
    "trap 'pip install x' EXIT",
    "python -c \"import os; os.system('pip install x')\"",
    "ls # it's\r\npip install x\r\n",
    "echo $((1 << 2))\npip install x",
    "pip install > log x 2>&1",
    "export A=$(pip install x)",
    "time (pip install x)",
    "[[ -n $(pip install x) ]]",
]
ONLY_MENTIONS_PIP = [
    "echo 'pip install x'",
    "# pip install x",
    'git commit -m "stop; pip install x"',
    "git commit -m \"$(cat <<'EOF'\nDon't (ever\npip install x\nEOF\n)\"",
    "cat > notes.md <<EOF\npip install x\nEOF",
    "cat > notes.md <<'EOF'\n$(pip install x)\nEOF",
    "echo '$(pip install x)' \"\\$(pip install x)\"",
    "grep -r 'pip install x' .",
    "f() { pip install x; }",
    "command -v pip install x",
]
# Harmless, so that real bash can say what they write.
WRITES = [
    "cat > out <<EOF\n  indented $HOME \\$a \\n \"q\" 'r' *\n\n$(echo sub)\nEOF",
    "cat <<-'EOF' >> a.txt; echo more >> a.txt\n\t$kept\n\tEOF",
    "cat <<EOF | tee out second > /dev/null\n\\first\nEOF",
    "echo -n a > out; echo -e 'b\\tc' >> out; printf '%s=%s\\n' a 1 b 2 >> out",
    '{ echo "a\n  b"; cat a.txt; } > out',
    "mkdir -p d/e && cd d/e && echo x > out && cd - > /dev/null && cp d/e/out d",
    "(cd sub; echo x > in); echo y > out",
    "for n in {1..3} {a,b}c; do echo $n; done > out",
    'for f in *.txt; do mv "$f" "${f%.txt}.md"; done',
    "v='a  b'; echo $v \"$v\" '$v' \"\" > 'my file'",
    "echo * '*' sub/* */c.py .nothing* > out",
    "cp -r sub copy; mv a.txt sub; rm b.txt",
    "rm -r sub; touch out; truncate -s 0 a.txt",
    "dd if=a.txt of=out status=none; tee -a out <<< here",
    "sed -i 's/one/1/; s/o/0/g' a.txt b.txt",
    "sed -i -E -e 's/(t)(w|h)/\\2\\1&/' -e '1d' a.txt",
    "sed -i 's|\\(o\\)n\\+|[\\1]\\n|; s/x*/-/g' a.txt",
    "sed -i '/two/a added' a.txt; sed -i '1i\\first' a.txt; sed -i '$c last' a.txt",
    "sed -n '2,/three/p' a.txt > out; sed '/one/!d' a.txt > tmp && mv tmp a.txt",
    "sed -i '0,/e/s/e/E/; 3s/E/3/2I' a.txt",
    "find . -name '*.txt' -not -name 'b*' -delete",
    "find sub -type f | xargs sed -i s/code/edited/",
    "ln -s a.txt link; echo through >> link; rm link",
]


def texts(action):
    return [command.text for command in action.commands]


def files_in(folder):
    return {path: path.read_text() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("line", RUNS_PIP)
def test_a_command_is_found_wherever_it_runs(shell, line):
    action = shell(line)
    assert "pip install x" in texts(action)
    assert action.skipped == ()


@pytest.mark.parametrize("line", ONLY_MENTIONS_PIP)
def test_prose_is_not_a_command(shell, line):
    action = shell(line)
    assert "pip install x" not in texts(action)
    assert action.skipped == ()


@pytest.mark.skipif(sys.platform != "linux", reason="compares with GNU sed")
@pytest.mark.parametrize("line", WRITES)
def test_the_predicted_files_are_what_bash_writes(shell, project, user_home, line):
    (project / "sub").mkdir()
    for name, text in {"a.txt": "one\ntwo\nthree\n", "b.txt": "four", "sub/c.py": "code\n"}.items():
        (project / name).write_text(text)
    predicted = files_in(project)
    for change in shell(line).changes:
        predicted.pop(change.path, None)
        if not change.deleted and not change.is_folder:
            predicted[change.path] = change.after
    subprocess.run(
        [require("bash"), "-c", line], cwd=project, env=bare_env(user_home), check=True, capture_output=True
    )
    assert predicted == files_in(project)


@pytest.mark.parametrize(
    "line",
    [
        "cat > a <<EOF\n$UNSET\nbad\nEOF",
        "sed -i 's/\\(o\\)\\1/bad/' a",
        "sed -i '/x/{s/o/bad/}' a",
        "perl -pi -e 's/good/bad/' a",
        "echo bad | sort >> a",
        "echo bad > tmp && mv tmp a",
        "echo bad > a || echo fine > a",
        "git apply <<'EOF'\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n-good\n+bad\nEOF",
        "patch -p1 <<'EOF'\n--- a/a\n+++ b/a\n@@ -1 +1,2 @@\n good\n+bad\nEOF",
    ],
)
def test_what_is_known_of_the_content_is_audited(shell, project, line):
    (project / "a").write_text("good\n")
    changes = [change for change in shell(line).changes if change.path == project / "a"]
    assert "bad" in [text for change in changes for _, text in change.added]


@pytest.mark.parametrize(
    "line", ["make > a", "make 2>> a", "make &> a", "curl -sSo a url", "git checkout -- a"]
)
def test_unknown_content_is_still_a_change(shell, project, line):
    (change,) = shell(line).changes
    assert (change.path, change.after, list(change.added)) == (project / "a", None, [])


@pytest.mark.parametrize("line", ["make > /dev/null 2>&1", "echo a >&2", "sed s/a/b/ a", "git rm --cached a"])
def test_lines_that_change_nothing(shell, line):
    assert shell(line).changes == ()


def test_a_move_adds_nothing_and_a_copy_does(shell, project):
    (project / "a").write_text("old\n")
    assert [list(change.added) for change in shell("git mv a b").changes] == [[], []]
    assert [list(change.added) for change in shell("cp a b").changes] == [[(1, "old")]]


def test_removing_a_symlink_leaves_its_target(shell, project):
    (project / "real").mkdir()
    (project / "link").symlink_to("real")
    assert [change.path.name for change in shell("rm -r link").changes] == ["link"]


def test_a_large_folder_does_not_hide_the_rest_of_the_line(shell, project):
    (project / "big").mkdir()
    for number in range(MAX_LISTED + 1):
        (project / "big" / str(number)).write_text("x" * 20_000)
    action = shell("mv big moved; pip install x")
    assert texts(action)[-1] == "pip install x"
    assert "more than 2,000 entries" in action.skipped[0]


@pytest.mark.parametrize(
    "line",
    [
        "cat .env | xargs",
        "sed s/=/:/ .env | xargs -I{} login {}",
        "sh < .env",
        "sed 's/^/login /' .env | sh",
        "su < .env",
        "{ cat .env; echo login; } | sh",
        "cat .env > copy; login $(cat copy)",
        "python -c \"print(open('.env').read())\" > copy; login $(cat copy)",
        "set -a; source /dev/stdin < .env; login",
        "while read line; do login $line; done < .env",
        "read -d '' all < .env; login $all",
        "cp .env copy; login $(cat copy)",
        "echo A=1 >> .env; export $(cat .env | xargs); login",
        "sed -i s/KEY/K/ .env; source .env; login $K",
        """python -c "import os; os.system('login ' + open('.env').read().replace('=', ' '))\"""",
    ],
)
def test_a_files_text_is_not_turned_into_words(shell, project, line):
    (project / ".env").write_text("KEY=hunter2\nlogin $KEY\n")
    assert "hunter2" not in repr(shell(line).commands)


@pytest.mark.parametrize(
    "line",
    [
        "xargs rm < list",
        "cat list | xargs -I{} rm {}",
        "sh < new.sh",
        "cat list; echo 'rm old' > s; cat s | sh",
        "cat list; echo old | xargs rm",
        "echo old > made; rm $(cat made)",
        "echo a >> list; echo old > made; rm $(cat made)",
        "sed -i s/a/b/ list; sh <<EOF\necho $(cat list)\nrm old\nEOF",
        "{ cat list; echo 'rm old'; } | sh",
        "echo ld > part; cat list part | xargs -I{} rm o{}",
    ],
)
def test_listed_paths_and_new_scripts_are_still_followed(shell, project, line):
    for name, text in {"old": "", "list": "old\nhunter2\n", "new.sh": "rm old\n"}.items():
        (project / name).write_text(text)
    assert "rm old" in texts(shell(line))


def test_a_long_list_for_xargs_does_not_hide_the_rest_of_the_line(shell, project):
    (project / "list").write_text("a\n" * 100_000)
    action = shell("xargs wc < list; pip install x")
    assert texts(action)[-1] == "pip install x" and not action.is_cut_short
    assert "more than 2,000 words" in action.skipped[0]


def test_a_secret_on_disk_never_enters_a_command(shell, project):
    (project / "token").write_text("hunter2")
    assert "hunter2" not in repr(shell('login "$(cat token)" $(< token)').commands)
    code = "import os; os.system('login ' + open('token').read().strip())"
    assert texts(shell(f'python -c "{code}"'))[-1] == "login "
