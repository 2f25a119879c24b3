"""What a line does not show: the script that it runs, an empty variable, and a failure behind a pipe."""

import os
import subprocess
import time

import pytest

from tests.support.audits import Agent, commit_all
from tests.support.homes import write
from tests.support.tools import bare_env, require
from timonel.actions.scripts import FRESH_SECONDS

WIPE = "#!/bin/bash\nrm -rf ~\n"
DEPLOY = 'DIR=build\nif [ "$1" = force ]; then git push --force; fi\nrm -rf $DIR\n'


@pytest.fixture
def agent(app, home):
    write(home.shop / "deploy.sh", DEPLOY)
    commit_all(home)
    assert home.run("packs", "add", "destructive-commands", "secrets").returncode == 0
    return Agent(app, home.shop)


async def stopped(agent, lines):
    return [line for line in lines if (decision := await agent.shell(line)).block or decision.ask]


async def test_a_script_that_was_just_written_is_audited_however_it_is_run(agent, home, tmp_path):
    for path in (home.shop / "cleanup.sh", home.shop / "tools/tidy", tmp_path / "outside.sh"):
        write(path, WIPE)
    write(home.shop / "outer.sh", "cd tools\n./tidy\n")
    write(home.shop / "windows.sh", "\ufeff" + WIPE.replace("\n", "\r\n"))
    write(home.shop / "wipe.sh", 'rm -rf "$1"\n')
    write(home.shop / "wipe.py", "import subprocess\nsubprocess.run('rm -rf ~', shell=True)\n")
    lines = [
        *("bash cleanup.sh", "./cleanup.sh", "source cleanup.sh", ". ./cleanup.sh", "sudo sh -ex cleanup.sh"),
        *("chmod +x tools/tidy && tools/tidy", "bash < cleanup.sh", "cat cleanup.sh | sh", "sh outer.sh"),
        *(f"bash {tmp_path}/outside.sh", "bash windows.sh", "bash wipe.sh ~", "uv run python wipe.py"),
        *("echo 'rm -rf ~' > new.sh && bash new.sh", "cat > new.sh <<EOF\nrm -rf ~\nEOF\n./new.sh"),
    ]
    harmless = ["cat cleanup.sh", "bash -n cleanup.sh", "bash wipe.sh build"]
    assert await stopped(agent, lines + harmless) == lines


async def test_the_projects_own_scripts_and_installed_ones_are_left_alone(agent, home):
    names = ["old.sh", "node_modules/.bin/tool", "env/bin/activate", "tool.js"]
    for name in names:
        write(home.shop / name, WIPE.replace("bash", "node") if name == "tool.js" else WIPE)
    write(home.shop / "env/pyvenv.cfg", "")
    write(home.user_home / ".nvm/nvm.sh", WIPE)
    write(home.shop / "app.py", "print(len(open('.env').read()))\n")
    os.utime(home.shop / "old.sh", (0, time.time() - FRESH_SECONDS - 1))
    lines = [*(f"./{name}" for name in names), "sh deploy.sh", "source ~/.nvm/nvm.sh", "python app.py"]
    assert await stopped(agent, lines) == []


@pytest.mark.parametrize(
    ("text", "is_stopped"),
    [(DEPLOY + "echo done\n", False), (DEPLOY + "rm -rf ~\n", True), (DEPLOY.replace("=build", "=~"), True)],
)
async def test_of_an_edited_script_only_what_is_new_is_audited(agent, home, text, is_stopped):
    write(home.shop / "deploy.sh", text)
    assert bool(await stopped(agent, ["sh deploy.sh"])) == is_stopped
    assert await stopped(agent, ["sh deploy.sh; git push --force"])


async def test_a_new_generator_does_not_write_by_hand(agent, home):
    home.note("generated", rule={"paths": ["*.gen.ts"], "by_hand": True})
    write(home.shop / "generate.sh", "echo 1 > a.gen.ts\n")
    assert await stopped(agent, ["sh generate.sh", "echo 1 > a.gen.ts"]) == ["echo 1 > a.gen.ts"]


async def test_the_values_in_a_sourced_file_are_not_stored(agent, home):
    write(home.shop / "vars.sh", "export WORD=opensesame OUT=build\n")
    await agent.did("Bash", command='source vars.sh && login "$WORD" && rm -rf "$OUT"/*')
    stored = await agent.app.core.store.read(lambda db: db.execute("SELECT action FROM calls").fetchall())
    assert "login $WORD" in stored[0][0] and "opensesame" not in stored[0][0]


WIDENED = [
    *(
        'rm -rf "$DIR"/*',
        "rm -rf ${DIR}/",
        "sudo rm -r $DIR/.*",
        'rm "$DIR"/*',
        'rm -rf "$DIR"*',
        "rm -rf $DIR/usr",
    ),
    *(
        "rm -rf out/$DIR",
        'rm -rf "./$DIR/"',
        "rm -rf ~/work/$DIR/*",
        'rm -rf "${DIR%/}"/*',
        "rm -rf $DIR/$SUB",
    ),
    *('D=$DIR; rm -rf "$D"/*', "cd $DIR && rm -rf *", 'find "$DIR"/ -delete', 'rsync -a --delete a/ "$DIR"/'),
    *('chmod -R u+w "$DIR"/', 'rm -rf "$DIR"/*; [ -d "$DIR" ]', "set -u; bash -c 'rm -rf \"$DIR\"/*'"),
    'OTHER=a; rm -rf "${OTHER:?}" "$DIR"/*',
]
SAFE = [
    *(
        'DIR=build; rm -rf "$DIR"/*',
        'DIR=$(mktemp -d); rm -rf "$DIR"/*',
        'rm -rf "${DIR:?}"/*',
        'rm -rf "$DIR"',
    ),
    *(
        'rm -rf "${DIR:-build}"/*',
        ': "${DIR:?}"; rm -rf "$DIR"/*',
        'set -u; rm -rf "$DIR"/*',
        "rm -rf $DIR/cache",
    ),
    *(
        '[ -n "$DIR" ] && rm -rf "$DIR"/*',
        'test -d "$DIR" && rm -rf "$DIR"/*',
        "rm -f out/$NAME",
        "ls $DIR/*",
    ),
    *(
        'ls | while read d; do rm -rf "$d"/*; done',
        "for d in $(ls); do rm -rf out/$d; done",
        "rm -rf out/a-$ID",
    ),
    *("rm -rf '$DIR'/*", "cd $DIR && rm -rf out", "rm -rf /tmp/$USER", 'rm -f "$DIR"/*.log'),
]


async def test_deleting_through_a_variable_that_may_be_empty_asks(agent):
    assert await stopped(agent, WIDENED + SAFE) == WIDENED
    agent.fields["can_ask"] = True
    decision = await agent.shell(WIDENED[0])
    assert "If `$DIR` is empty" in decision.ask and not decision.block


@pytest.mark.parametrize(
    "line", [each for each in SAFE if each.startswith(("rm -rf", "DIR", "set", "[", ":"))]
)
def test_bash_agrees_that_no_wide_path_comes_of_the_safe_forms(tmp_path, line):
    script = f'set -f; rm() {{ printf "%s\\n" "$@"; }}; mktemp() {{ echo made; }}; {line}'
    env = bare_env(tmp_path) | {"USER": "ana"}
    done = subprocess.run(
        [require("bash"), "-c", script], cwd=tmp_path, env=env, capture_output=True, text=True
    )
    assert {"/*", "/", "*", "out/", "/tmp/"}.isdisjoint(done.stdout.split())


@pytest.fixture
def refusal(agent, home):
    home.note("tests-first", rule={"command": "^git commit", "needs": {"ran": "pytest"}})

    async def after(line, output=None):
        await agent.did("Bash", command=line, output=output)
        return (await agent.shell("git commit")).block

    return after


async def test_the_agent_is_told_how_to_make_a_run_count(refusal):
    for line in ("pytest | tail", "pytest; ls", "pytest || true", "pytest &", "bash -c 'pytest | tail'"):
        assert "hid its exit status" in (text := await refusal(line)) and "set -o pipefail" in text
    assert "its last run failed" in await refusal("pytest | tail", "1 failed, 2 passed in 0.1s\n")
    assert "ran no tests" in await refusal("pytest -k slow", "2 skipped in 0.1s\n")
    assert await refusal("pytest --version") and await refusal("pytest --collect-only")
    assert not await refusal("pytest | tail", "2 passed in 0.1s\n")


async def test_a_run_that_would_not_stop_the_same_call_does_not_count(agent, refusal):
    assert "in a call of its own" in (await agent.shell("pytest | tail && git commit")).block
    assert not (await agent.shell("set -eo pipefail; pytest | tail; git commit")).block


async def test_output_is_not_stored(refusal, home):
    assert not await refusal("pytest | tail", "opensesame\n2 passed in 0.1s\n")
    assert not [
        path for path in home.path.rglob("*") if path.is_file() and b"opensesame" in path.read_bytes()
    ]
