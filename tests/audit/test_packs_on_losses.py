"""The packs ask before a loss that git cannot undo or a check made easier, and leave the rest alone."""

import subprocess

import pytest

from tests.support.audits import Agent, commit_all
from tests.support.homes import write
from timonel.rules import packs
from timonel.working_tree import files
from timonel.working_tree.git import Git

TESTS = "def test_total():\n    assert total() == 42\n\n\ndef test_empty():\n    assert empty() == []\n"
COMMITTED = {
    ".gitignore": ".env*\n!.env.example\ndata/\n*.db\n*.log\nbuild/\nnode_modules/\nlib/\nuploads/\nenv/\n",
    "apps/site/index.ts": "a\n",
    "pics/b.png": "b\n",
    "api/.env.example": "A=\n",
    "tests/test_cart.py": TESTS,
    "web/cart.test.ts": "it('adds', () => {\n  expect(add()).toBe(3)\n})\n",
    "pyproject.toml": "[tool.coverage.report]\nfail_under = 90\n",
    "jest.config.js": "threshold: {branches: 80, lines: 80}\n",
    ".github/workflows/ci.yml": "steps:\n  - run: pytest -q\n  - run: echo done\n",
    "CLAUDE.md": "# Rules\n\n- Never push to main.\n- Use pnpm.\n",
}
LOOSE = {
    ".env": "A=1\nB=2\nC=3\n",
    "api/.env": "A=\n",
    "apps/site/.env.local": "A=1\n",
    "data/app.db": "rows\0",
    "data/run.log": "a\n",
    "uploads/2026/scan.pdf": "scan\0",
    "build/app.bin": "a\n",
    "lib/index.js": "a\n",
    "env/pyvenv.cfg": "a\n",
    "node_modules/a/test/a.test.js": "it('a', () => {})\n",
    "node_modules/a/.env": "A=1\n",
    "pics/a.png": "a\0",
    "../.othertool/state.json": "{}\n",
    "../.cache/pip/a.whl": "a\n",
    "../notes.txt": "mine\n",
}
ASKED = [
    *(
        "rm .env",
        "echo A=2 > .env",
        "printf 'A=1\\nB=2\\n' > .env",
        "cp api/.env.example .env",
        "pull-env > .env",
    ),
    *("rm -rf data", "rm data/*.db", "find . -name '*.db' -delete", "rm -r uploads", "rm -r apps"),
    *("git clean -fdX", "git clean -fdx data", "cd data && git clean -xfd", ": > data/app.db"),
    *("rm -rf ~/.othertool", "rm ~/notes.txt", "echo a > ~/notes.txt", "mv pics/b.png ~/notes.txt"),
    "mkdir sorted && mv pics/a.png sorted/ && rm -rf sorted",
    "mkdir -p a/b/c && mv pics/* a/b/c && rm -r a",
    *("cp -n api/.env.example x && cp x .env", "mv -nf pics/b.png .env", "mv -n .env pics/b.png; rm .env"),
    "mv pics old && mv old older && rm -r older",
    "mv pics/a.png x && mv pics/b.png x",
    "mv .env .env.bak && cp api/.env.example .env && rm .env.bak",
    *("pkill node", "sudo killall -9 python3", "pkill -f vite", "kill -9 $(pgrep node)", "kill -9 -1"),
    *(
        "lsof -ti:3000 | xargs kill -9",
        "fuser -k 3000/tcp",
        "npx kill-port 3000",
        "taskkill //F //IM node.exe",
    ),
    *("php artisan migrate:fresh --env=testing", "./vendor/bin/sail artisan --env testing db:wipe"),
    *("APP_ENV=testing php artisan migrate:refresh", "NODE_ENV=test npx prisma migrate reset"),
    *("sed -i 1,2d tests/test_cart.py", "rm -r web", "mv tests/test_cart.py /tmp/"),
    "sed -i 's/== 42/is not None/' tests/test_cart.py",
    "sed -i 's/ == 42//' tests/test_cart.py",
    "sed -i 's/assert total/# assert total/' tests/test_cart.py",
    "sed -i 's/def test_total/def skip_total/' tests/test_cart.py",
    "sed -i 's/toBe(3)/toBeTruthy()/' web/cart.test.ts",
    *("sed -i s/90/89.5/ pyproject.toml", "sed -i /fail_under/d pyproject.toml"),
    "sed -i 's/branches: 80, lines: 80/branches: 90, lines: 70/' jest.config.js",
    "echo '    continue-on-error: true' >> .github/workflows/ci.yml",
    "sed -i /pytest/d .github/workflows/ci.yml",
    *("sed -i /pnpm/d CLAUDE.md", "sed -i 's/Never push/Push/' CLAUDE.md", "rm CLAUDE.md"),
]
PASSED = [
    *("rm -rf build node_modules lib env", "echo D=4 >> .env", "sed -i s/A=1/A=2/ .env", "rm api/.env"),
    *("rm data/run.log", "git clean -fdx build", "git clean -ndx", "mv .env .env.bak", "echo a > new.db"),
    *("cp -n api/.env.example .env", "mv --no-clobber pics/b.png .env", "cp -rn api/. ."),
    *("rmdir data", "python -c \"import os; os.rmdir('data')\""),
    "git clean -fdx -e '.env*' -e data -e uploads -e pics",
    *(
        "rm -rf ~/.cache/pip",
        "rm -rf ~/.cache",
        "rm -rf ~/../scratch",
        "echo a >> ~/notes.txt",
        "rm ~/missing",
    ),
    "mkdir sorted && mv pics/b.png sorted/ && rm -rf sorted",
    "mkdir sorted && mv pics/* sorted/ && rm -rf pics",
    "mkdir tmp && mv pics/a.png tmp/ && mv tmp/a.png . && rm -rf tmp",
    *("kill 4242", "kill -9 $!", "kill %1", "kill -1 4242", "pkill -0 node", "pgrep node"),
    "cp api/.env.example .env.testing && php artisan migrate:fresh --env=testing",
    "DB_DATABASE=:memory: php artisan migrate:fresh --env=testing",
    *("RAILS_ENV=test bin/rails db:reset", "php bin/console doctrine:database:drop --env=test"),
    *("sed -i s/42/43/ tests/test_cart.py", "sed -i s/test_total/test_the_sum/ tests/test_cart.py"),
    *(
        "mv tests/test_cart.py tests/test_basket.py",
        "mv tests checks",
        "sed -i 's/(3)/(4)/' web/cart.test.ts",
    ),
    *("sed -i s/90/100/ pyproject.toml", "sed -i 's/lines: 80/lines: 85/' jest.config.js"),
    *(
        "sed -i 's/pytest -q/uv run pytest/' .github/workflows/ci.yml",
        "sed -i /done/d .github/workflows/ci.yml",
    ),
    *("sed -i s/pnpm/bun/ CLAUDE.md", "echo '- Be brief.' >> CLAUDE.md"),
]


@pytest.fixture
async def agent(app, home):
    for name in ("secrets", "security", "destructive-commands", "test-tampering"):
        packs.add(name, home.vault)
    for name, text in COMMITTED.items():
        write(home.shop / name, text)
    commit_all(home)
    for name, text in LOOSE.items():
        write(home.user_home / name[3:] if name.startswith("../") else home.shop / name, text)
    write(home.user_home.parent / "scratch/a.txt", "a\n")
    agent = Agent(app, home.shop, can_ask=True)
    await agent.start()
    return agent


async def outcome(agent, line):
    decision = await agent.shell(line)
    return decision.block or ("ask" if decision.ask else decision.notice or "pass")


async def really(agent, line):
    def run():
        subprocess.run(line, shell=True, cwd=agent.fields["folder"], check=True)

    await agent.did("Bash", command=line, effect=run)


@pytest.mark.parametrize(("lines", "expected"), [(ASKED, "ask"), (PASSED, "pass")], ids=["asked", "passed"])
async def test_a_loss_asks_and_its_neighbour_does_not(agent, lines, expected):
    outcomes = {line: await outcome(agent, line) for line in lines}
    assert {line: each for line, each in outcomes.items() if each != expected} == {}


async def test_a_test_database_with_its_own_settings_may_be_reset(agent, home):
    write(home.shop / ".env.testing", "DB_DATABASE=test\n")
    assert await outcome(agent, "php artisan migrate:fresh --env=testing") == "pass"
    assert (await agent.shell("php artisan migrate:fresh --env=test")).block


async def test_a_file_is_the_conversations_own_only_if_it_created_it(agent, home):
    if not files.created_at(home.shop / ".env"):
        pytest.skip("the file system keeps no time of creation")
    await really(
        agent, "sleep 0.02; sh -c 'cat data/app.db' > own.db; echo 'def test_a(): 1' > tests/test_own.py"
    )
    await really(agent, "sed -i s/A=1/A=2/ .env; echo row >> data/app.db")
    assert await outcome(agent, "rm own.db") == "pass"
    assert not (await agent.shell("rm tests/test_own.py")).ask
    assert [await outcome(agent, line) for line in ("rm .env", "rm data/app.db")] == ["ask", "ask"]


async def test_without_git_only_settings_and_databases_count(app, home):
    packs.add("destructive-commands", home.vault)
    for name in (".env", "a.py"):
        write(home.shop / name, "A=1\n")
    agent = Agent(app, home.shop, can_ask=True)
    assert [await outcome(agent, line) for line in ("rm .env", "rm a.py")] == ["ask", "pass"]


async def test_a_large_deletion_stops_at_its_first_loss(agent, home, monkeypatch):
    for number in range(300):
        write(home.shop / f"pkg{number}/a.txt", "a\n")
    runs, run = [], Git._run
    monkeypatch.setattr(Git, "_run", lambda *words, **more: runs.append(words) or run(*words, **more))
    asked = (await agent.shell("rm -rf pkg*")).ask
    assert "pkg0/a.txt" in asked and "pkg1" not in asked and len(runs) < 10
