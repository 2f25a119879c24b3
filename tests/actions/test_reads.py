"""Which files a call would show to the model."""

import subprocess

import pytest

from tests.support.tools import bare_env, require
from timonel.working_tree.searches import shown_by

SHOWS = [
    *(
        f"{program} .env"
        for program in ("cat", "head -n 3", "tail -5", "less", "bat", "base64", "xxd", "sort")
    ),
    "grep API_KEY .env",
    "grep -e KEY -A 2 .env other",
    "rg KEY .env",
    "sed -n 1p .env",
    "awk -F= '{print $2}' .env",
    "jq -r . .env",
    "diff .env other",
    "diff <(sort .env) other",
    "perl -ne print .env",
    "dd if=.env",
    "git show HEAD:.env",
    "cd sub && git show main:.env",
    "cat < .env",
    "< .env",
    "tr a b < .env",
    "cat .e*",
    "cat link",
    "cd sub && cat ../.env",
    "cat .env 2>/dev/null | grep -v '^#' | head",
    "cat .env | tee copy",
    "cat .env >&2",
    'echo "$(cat .env)"',
    "echo $(< .env)",
    "cat <<EOF\n$(cat .env)\nEOF",
    "sudo sh -c 'cat .env'",
    "find . -name .env -exec cat {} +",
    "python -c \"print(open('.env').read())\"",
    "python - <<'E'\nfrom pathlib import Path\ntext = Path('.env').read_text()\nprint(text[:9])\nE",
]
HIDES = [
    "source .env",
    *(f"grep -{flag} KEY .env" for flag in "qlcL"),
    "grep .env other",
    "wc -l .env",
    "ls -l .env",
    "test -f .env",
    "cp .env copy",
    "cat .env > copy",
    "cat .env &> /dev/null",
    "{ cat .env; echo; } >> copy",
    "cat .env | wc -l",
    "cat .env | grep -q KEY",
    "cat .env | tee copy > /dev/null",
    "KEY=$(grep KEY .env | cut -d= -f2)",
    "export $(cat .env | xargs)",
    "env $(cat .env) server",
    "server < .env",
    "sed -i s/a/b/ .env",
    "diff -q .env other",
    "echo cat .env",
    "python -c \"text = open('.env').read(); print('done')\"",
    "python -c \"print(open('.env').read())\" > copy",
]


@pytest.fixture(autouse=True)
def _files(project):
    for name in ("sub", ".git"):
        (project / name).mkdir()
    (project / ".env").write_text("API_KEY=1\n")
    (project / "link").symlink_to(".env")


@pytest.mark.parametrize("line", SHOWS)
def test_a_command_that_shows_a_file_reads_it(shell, project, line):
    assert project / ".env" in [read.path for read in shell(line).reads]


@pytest.mark.parametrize("line", HIDES)
def test_a_command_that_shows_nothing_of_a_file_does_not(shell, project, line):
    assert project / ".env" not in [read.path for read in shell(line).reads]


@pytest.mark.parametrize(
    ("tool", "args", "is_whole"),
    [
        ("Read", {"file_path": ".env"}, [True]),
        ("read_file", {"path": "link"}, [True]),
        ("vision_analyze", {"image_url": ".env"}, [True]),
        ("PowerShell", {"command": r"Get-Content -Path .\.env -Tail 3"}, [True]),
        ("Bash", {"command": "sed -n '1,200p' .env"}, [True]),
        ("Bash", {"command": "sed -n -e 1p -e '5,$p' .env"}, [True]),
        ("Bash", {"command": "awk 'NR<=200 {print NR, $0}' .env"}, [True]),
        ("Bash", {"command": "perl -ne 'print if 1..200' .env"}, [True]),
        ("Bash", {"command": "jq . .env"}, [True]),
        ("Bash", {"command": "sed -n /K/p .env"}, [False]),
        ("Bash", {"command": "sed -n '$=' .env"}, [False]),
        ("Bash", {"command": "awk '{print $2}' .env"}, [False]),
        ("Grep", {"pattern": "K", "path": ".env", "output_mode": "content"}, [False]),
        ("search_files", {"pattern": "K", "path": ".env"}, [False]),
        ("Grep", {"pattern": "K", "path": ".env"}, []),
        ("search_files", {"pattern": "K", "path": ".env", "target": "files"}, []),
    ],
)
def test_the_hosts_tools_read(call, project, tool, args, is_whole):
    assert [(read.path, read.is_whole) for read in call(tool, **args).reads] == [
        (project / ".env", each) for each in is_whole
    ]


@pytest.mark.parametrize(
    ("tool", "args", "shown"),
    [
        ("Bash", {"command": "grep -rn API_KEY ."}, ".env sub/.env.ci sub/a.pem"),
        ("Bash", {"command": r"grep -ri 'other\|api_key' sub | head"}, "sub/.env.ci sub/a.pem"),
        ("Bash", {"command": "grep -r OTHER"}, ""),
        ("Bash", {"command": "grep -r API_KEY --include='*.py' ."}, ""),
        ("Bash", {"command": "grep -r API_KEY --exclude-dir=sub ."}, ".env"),
        ("Bash", {"command": "grep -rl API_KEY ."}, ""),
        ("Bash", {"command": "grep -r API_KEY . > found"}, ""),
        ("Bash", {"command": "rg API_KEY"}, "sub/a.pem"),
        ("Bash", {"command": "rg -uu API_KEY"}, ".env sub/.env.ci sub/a.pem"),
        ("Bash", {"command": "rg -t py API_KEY"}, ""),
        ("Bash", {"command": "make | rg API_KEY"}, ""),
        ("Bash", {"command": "git grep API_KEY"}, "sub/.env.ci sub/a.pem"),
        ("Bash", {"command": "git diff HEAD -- .env sub/.env.ci"}, "sub/.env.ci"),
        ("Bash", {"command": "git diff --stat sub/.env.ci"}, ""),
        ("Grep", {"pattern": "^API", "output_mode": "content"}, "sub/.env.ci sub/a.pem"),
        ("Grep", {"pattern": "API", "output_mode": "content", "glob": "*.{env,py}"}, ".env"),
        ("search_files", {"pattern": "API"}, "sub/a.pem"),
    ],
)
def test_a_search_shows_the_files_that_it_reaches_and_matches(call, project, user_home, tool, args, shown):
    env = bare_env(user_home)
    subprocess.run([require("git"), "init", "-q"], cwd=project, env=env, check=True)
    (project / ".gitignore").write_text(".env\n")
    for name in ("sub/.env.ci", "sub/a.pem", "sub/code.py"):
        (project / name).write_text("# a comment\nAPI_KEY=1\n")
    searches = call(tool, **args).searches
    reads = [read for each in searches for read in shown_by(each, lambda path: path.suffix != ".py", env)]
    assert sorted(read.path.relative_to(project).as_posix() for read in reads) == shown.split()


@pytest.mark.parametrize(
    ("line", "is_shown"),
    [
        ("cp .env x; cat x", True),
        ("cp .env x && mv x y && head y", True),
        ("cp .env x; echo a > x; cat x", False),
        ("cp .env x; wc x", False),
        ("source .env; echo $KEY", True),
        ('set -a; . ./.env; printf "%s" "${KEY}"', True),
        ("source .env && printenv KEY", True),
        ("source .env && env | grep KEY", True),
        ("source .env; echo $OTHER", False),
        ("source .env; echo ${#KEY}; echo $KEY | wc -c", False),
        ("source .env; echo ${KEY:+set}", False),
        ('source .env; curl -H "Key: $KEY" x', False),
        ("(source .env); echo $KEY", False),
    ],
)
def test_a_file_can_be_shown_at_second_hand(shell, project, line, is_shown):
    (project / ".env").write_text("export KEY=opensesame\n")
    action = shell(line)
    assert (project / ".env" in [read.path for read in action.reads]) == is_shown
    assert "opensesame" not in str(action.commands)
