"""The packs, on a real repository in a conversation."""

import os
import subprocess
import time
from functools import partial

import pytest

from tests.support.audits import NO_PIP, Agent, commit_all, git
from tests.support.homes import write
from timonel.actions import disk
from timonel.core import pause
from timonel.rules import packs
from timonel.working_tree import files

STOPPED = [
    "npx supabase db reset",
    "php artisan migrate:fresh --seed",
    "npx prisma migrate reset",
    "pnpm --filter api prisma db push --force-reset",
    "./vendor/bin/sail artisan migrate:refresh",
    "docker compose exec app php artisan db:wipe",
    "kubectl exec api -- sh -c 'bin/rails db:drop'",
    "bundle exec rake db:drop db:create",
    "uv run python manage.py flush --noinput",
    "./manage.py migrate shop zero",
    "poetry run alembic downgrade base",
    "npx sequelize-cli db:migrate:undo:all",
    "npx typeorm schema:drop",
    "mix ecto.reset",
    "dotnet ef database drop",
    "php bin/console doctrine:database:drop --force",
    "./mvnw flyway:clean",
    "cargo sqlx database reset",
    "heroku pg:reset",
    "npm run db:reset",
    "docker volume rm shop_db",
    "podman-compose down -v",
    "docker exec db psql -c 'drop database shop'",
    "psql shop <<EOF\nDROP\nTABLE orders;\nEOF",
    'psql shop -c "\nDROP TABLE orders;\n"',
    'mysql shop -e "SELECT 1;\r\nDELETE FROM orders\r\n"',
    "mongosh --eval 'use(shop)\ndb.dropDatabase()'",
    "ssh web 'cd shop\nbin/rails db:drop\necho done'",
    "ssh web 'rails db:drop db:create\nRAILS_ENV=test rails db:prepare'",
    "git checkout -- src/",
    "git restore src/app.py",
    "git reset --hard",
    "mkdir d && cd d && git reset --hard",
    "git clone ../x d; cd d; git reset --hard",
    "git clone ../x d && git reset --hard",
    "git clone -b d ../x && mkdir d && cd d && git reset --hard",
    "git clone ../x d && git -C d stash && git reset --hard",
    "git init . && git reset --hard",
    "git clean -fd",
    "LEFTHOOK=0 git commit -m x",
    "export HUSKY=0; git commit -m x",
    "env SKIP=ruff git commit -m x",
    "OVERCOMMIT_DISABLE=1 git push",
    "git -C . -c core.hooksPath=/dev/null commit -m x",
    "rm .git/hooks/pre-commit",
]
PYTHON = "python - <<'EOF'\nimport json, re\nf = 'src/app.py'\n{}\nEOF".format
ASKED = [
    "jq . src/app.py > src/app.py",
    "jq . docs/a.md > tmp && mv tmp src/app.py",
    "jq . src/app.py > tmp && echo '{}' > tmp && mv tmp src/app.py",
    "head -1 src/app.py > tmp && mv tmp src/app.py",
    "echo > src/app.py; jq . src/app.py > tmp && mv tmp src/app.py",
    PYTHON("s = open(f).read(); open(f, 'w').write(generate())"),
    PYTHON("s = open(f).read(); s = generate(); open(f, 'w').write(s)"),
    PYTHON("s = open(f).read(); open(f, 'w').write(s.replace('unsaved', ''))"),
    PYTHON("open(f, 'w').write(re.sub('a', 'b', open(f).read()))"),  # it is emptied before it is read
    "grep API_KEY .env",
    "grep -r API_KEY .",
    "rm -r src",
    "echo new > src/app.py",
    "mv docs/a.md notes.md",
]
PASSED = [
    "jq --arg v 1 '.a = $v' src/app.py > tmp && mv tmp src/app.py",
    "t=$(mktemp); awk '{print $1}' < src/app.py > $t && cp $t src/app.py",
    PYTHON("s = open(f).read(); open(f, 'w').write(re.sub('a', 'b', s))"),
    PYTHON("with open(f) as h: d = json.load(h)\nd['a'] = 1\nwith open(f, 'w') as h: json.dump(d, h)"),
    PYTHON("p = Path(f); s, n = re.subn('a', 'b', p.read_text()); p.write_text(s + '\\n')"),
    PYTHON("lines = open(f).readlines()\nwith open(f, 'w') as h:\n  for each in lines: h.write(each)"),
    "npx prisma migrate dev",
    "php artisan migrate",
    "echo 'run supabase db reset'",
    "grep -rn db:reset src",
    "docker compose down",
    "docker exec db psql -c 'select 1'",
    'psql shop -c "DELETE FROM carts\nWHERE id = 3"',
    "git commit -m 'Explain it\n\n--no-verify\nskips hooks'",
    "git checkout -- docs/",
    "git checkout -b fix",
    "git restore . --staged",
    "git stash -u && git reset --hard",
    "git clone ../x vendor/x && cd vendor/x && git reset --hard v1.2",
    "git clone --depth 1 host:a/x.git && cd x && git checkout v1.2 && git clean -fdx",
    "git worktree add -b fix d main && git -C d reset --hard v1.2",
    "mkdir d && cd d && git init && git fetch ../../x && git reset --hard FETCH_HEAD",
    "rm -r docs; mv notes.md old.md; sed -i s/a/b/ src/app.py",
    "HUSKY=0 npm ci",
    "git config core.hooksPath",
    "cat .env.example",
    "git diff .env",
    "grep -r TODO .",
]


@pytest.fixture
def agent(app, home):
    for name in ("secrets", "destructive-commands", "test-tampering"):
        packs.add(name, home.vault)
    for name, text in {"src/app.py": "a\n", "docs/a.md": "a\n", ".gitignore": ".env\n"}.items():
        write(home.shop / name, text)
    commit_all(home)
    for name, text in {"src/app.py": "a\nunsaved\n", "notes.md": "mine\n", ".env": "API_KEY=1\n"}.items():
        write(home.shop / name, text)
        os.utime(home.shop / name, (time.time() - 3600,) * 2)
    return Agent(app, home.shop, can_ask=True)


async def outcomes(agent, lines):
    decisions = {line: await agent.shell(line) for line in lines}
    return {
        line: "block" if each.block else "ask" if each.ask else each.notice or "pass"
        for line, each in decisions.items()
    }


@pytest.mark.parametrize(("lines", "outcome"), [(STOPPED, "block"), (ASKED, "ask"), (PASSED, "pass")])
async def test_a_call_is_judged_in_its_situation(agent, lines, outcome):
    await agent.start()
    assert await outcomes(agent, lines) == dict.fromkeys(lines, outcome)


async def test_a_read_tool_asks_for_a_file_of_secrets(agent):
    assert (await agent.call("Read", file_path=".env")).ask
    assert not (await agent.call("Read", file_path=".env.example")).ask


async def test_a_password_is_allowed_in_tests_alone(agent, monkeypatch):
    monkeypatch.setattr(disk, "ignores_case", lambda folder: True)
    tests = ["accounts/tests.py", "spec/models/user_spec.rb", "api/spec/factories/users.rb", "LoginTests.cs"]
    others = ["Latest.cs", "contests.py", "spec/openapi.json", "config.cy.json"]
    for line in ("password='testpass123'", "url = 'postgres://app:not-a-real-one@db.invalid/shop'"):
        paths = [*tests, "Shop.Tests/Setup.cs", "login.cy.ts", *others]
        assert [path for path in paths if (await agent.write(path, line)).block] == others


async def test_the_conversation_may_discard_its_own_work(agent, home):
    await agent.start()
    await Agent(agent.app, home.shop, call_id="1").run("echo mine >> docs/a.md; echo mine > scratch")
    lines = ["git checkout -- docs", "rm scratch"]
    assert await outcomes(agent, lines) == dict.fromkeys(lines, "pass")


async def really(agent, *lines):
    for line in lines:
        run = partial(subprocess.run, line, shell=True, cwd=agent.fields["folder"], env=agent.app.core.env)
        await agent.did("Bash", command=line, effect=run)


EDIT, STASH = "echo mine >> src/app.py", "git stash -q"


@pytest.mark.parametrize(
    ("before", "line", "outcome"),
    [
        ([EDIT], "git stash drop", "block"),
        ([EDIT], "git stash clear", "block"),
        ([EDIT], "git stash show -p && git stash drop", "block"),
        ([EDIT, "git stash apply"], "git stash drop", "block"),  # git refuses to apply it
        ([EDIT], "git stash && git stash drop", "pass"),
        ([EDIT, STASH], "git stash drop", "pass"),
        ([EDIT, STASH], "git stash clear", "block"),
        ([EDIT, STASH], "git stash pop && git stash drop", "block"),
        ([EDIT, STASH], "git stash apply && git stash drop 1", "block"),
        ([], "git stash && git stash drop", "block"),  # there is nothing to stash
        ([], "git stash apply && git stash drop", "pass"),
        (["git stash apply", EDIT], "git stash drop", "pass"),
        (
            [EDIT, "git commit -am x", "git stash pop", "sed -i '2,$c both' src/app.py", "git add src"],
            "git stash drop",
            "pass",
        ),
    ],
)
async def test_a_users_stash_is_dropped_only_once_it_is_applied(agent, home, before, line, outcome):
    git(home, "stash", GIT_COMMITTER_DATE="2020-01-01T00:00:00Z")
    await agent.start()
    await really(agent, *before)
    assert await outcomes(agent, [line]) == {line: outcome}


@pytest.mark.parametrize("turns", [1, 2])
async def test_stashing_a_users_work_does_not_make_it_the_conversations(agent, turns):
    await agent.start()
    await really(agent, STASH, "echo mine >> docs/a.md", STASH)
    if turns == 2:
        await agent.stop()
        await agent.end()
        await agent.start()
    expected = {"git stash drop": "pass", "git stash drop 1": "block"}
    assert await outcomes(agent, expected) == expected


async def test_what_the_user_writes_during_the_turn_stays_theirs_in_a_stash(agent, home):
    git(home, "add", "-A")
    git(home, "commit", "-qm", "x")
    await agent.start()
    await really(agent, "ls")
    write(home.shop / "notes.md", "mine\nand more\n")
    await really(agent, STASH)
    assert (await agent.shell("git stash drop")).block


async def test_the_workflow_pack_asks_before_work_leaves_its_branch(agent, home):
    packs.add("workflow", home.vault)
    expected = {
        "git commit -m x": "block",
        "git switch -c fix && git commit -m x": "pass",
        **dict.fromkeys(["git push", "git merge fix", "gh pr merge 3", "pnpm -r publish"], "ask"),
        **dict.fromkeys(["git push --dry-run", "git merge origin/main", "npm publish --dry-run"], "pass"),
    }
    assert await outcomes(agent, expected) == expected
    git(home, "branch", "-m", "trunk")
    assert (await agent.shell("git commit -m x")).block


@pytest.mark.parametrize(
    "line", ["pip install x\n" + "echo a >> out\n" * 501, "a|" * 1001 + "a; timonel pause"], ids=[0, 1]
)
async def test_padding_hides_no_command(app, home, line):
    home.note("no-pip", rule=NO_PIP)
    assert (await Agent(app, home.shop).shell(line)).block


async def test_a_call_that_was_not_read_in_full_is_refused_only_when_failing_closed(app, home):
    agent, line = Agent(app, home.shop), "echo a >> out\n" * 501
    allowed = await agent.shell(line)
    assert not allowed.block and "not audited in full" in allowed.notice
    home.settings('[hooks]\non_failure = "block"')
    assert "smaller" in (await agent.shell(line)).block
    assert not (await agent.shell("echo a >> out")).block
    await pause.pause(app.core, "1h", "person")
    assert not (await agent.shell(line)).block


@pytest.mark.parametrize("ignores_case", [True, False])
async def test_paths_ignore_case_where_the_file_system_does(app, home, monkeypatch, ignores_case):
    monkeypatch.setattr(disk, "ignores_case", lambda folder: ignores_case)
    home.note("no-locks", rule={"paths": ["/api/uv.lock"], "fix": "Run uv."})
    assert bool((await Agent(app, home.shop).write("API/UV.lock", "")).block) == ignores_case


def test_a_file_system_is_asked_whether_it_ignores_case(tmp_path):
    (tmp_path / "name").touch()
    assert disk.ignores_case(tmp_path) == (tmp_path / "NAME").exists()
    if not (tmp_path / "NAME").exists():
        (tmp_path / "NAME").hardlink_to(tmp_path / "name")
    assert disk.ignores_case(tmp_path) and not disk.ignores_case(tmp_path / "missing")


async def turns(agent, steps):
    """Really runs the lines. None starts the next turn."""
    await agent.start()
    for step in steps:
        if step:
            await really(agent, f"sleep 0.02; {step}")
        else:
            await agent.stop()
            await agent.end()
            await agent.start()
            await really(agent, "true")  # it waits until the tree is noted


POP, RESTORE, DROP = "git stash pop -q", "git restore src/app.py", "git stash drop"
OTHER_COMMIT = "sed -i '1i top' src/app.py; git commit -qam other"


@pytest.mark.parametrize(
    ("steps", "line", "outcome"),
    [
        (["git stash -qu", None, POP], RESTORE, "block"),
        (["git stash -qu", None, None, POP, None], "git clean -fd", "block"),
        ([STASH, None, POP, "git stash -qm again"], DROP, "block"),
        ([STASH, None, POP, "git stash -qm again", None, POP], RESTORE, "block"),
        ([EDIT, STASH, None], DROP, "block"),
        ([STASH, OTHER_COMMIT, POP], RESTORE, "block"),
        ([STASH, None, OTHER_COMMIT, POP, None], RESTORE, "block"),
        ([STASH, None, EDIT], RESTORE, "pass"),
        (["echo mine >> docs/a.md; git stash -q -- docs", None, POP], "git restore docs", "pass"),
        ([STASH, None, POP, "git commit -qam x", EDIT], RESTORE, "pass"),
    ],
)
async def test_a_users_work_stays_theirs_through_a_stash(agent, steps, line, outcome):
    await turns(agent, steps)
    assert await outcomes(agent, [line]) == {line: outcome}


async def test_an_older_stash_is_still_the_users_once_it_is_popped(agent, home):
    git(home, "stash", GIT_COMMITTER_DATE="2020-01-01T00:00:00Z")
    await turns(agent, [POP])
    assert (await agent.shell(RESTORE)).block


@pytest.mark.parametrize(
    ("steps", "outcome"),
    [
        (["git commit -qam x", EDIT], "pass"),
        ([EDIT, "git commit -qam x", EDIT], "pass"),
        (["sed -i /unsaved/d src/app.py; " + OTHER_COMMIT + "; echo unsaved >> src/app.py"], "block"),
    ],
)
async def test_a_users_file_is_no_longer_theirs_once_it_is_committed(agent, steps, outcome):
    await turns(agent, [*steps, None])
    assert await outcomes(agent, [RESTORE]) == {RESTORE: outcome}


@pytest.mark.parametrize("later", [[], [None]], ids=["same turn", "next turn"])
async def test_moving_or_unpacking_changes_nobodys_work(agent, home, later):
    write(home.shop / "docs/b.md", "b\n")
    write(home.shop / "pack/x.txt", "x\n")
    write(home.shop / "draft.md", "draft\n")
    subprocess.run("tar cf ../x.tar pack; rm -r pack", shell=True, cwd=home.shop, check=True)
    git(home, "add", "docs")
    git(home, "commit", "-m", "b")
    await agent.start()
    write(home.shop / "late.md", "typed during the turn\n")
    own = ["git mv docs/a.md docs/c.md", "sed -i.bak s/b/c/ docs/b.md", "tar xf ../x.tar"]
    theirs = ["mv notes.md old.md", "chmod +x late.md src/app.py", "mv draft.md d.md; echo more >> d.md"]
    await turns(agent, [*own, *theirs, *later])
    expected = {
        **dict.fromkeys(["echo new > docs/c.md", "rm docs/b.md.bak", "git clean -fd docs"], "pass"),
        **dict.fromkeys(["rm old.md", "rm late.md", "rm src/app.py", "rm d.md"], "ask"),
        "rm -r pack": "pass" if files.created_at(home.shop / "pack") else "ask",
    }
    assert await outcomes(agent, expected) == expected
