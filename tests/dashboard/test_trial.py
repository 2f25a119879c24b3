"""A trial says what the hook does."""

import re

import pytest

from tests.dashboard.agent import NO_PRINT, Agent
from tests.support.audits import commit_all
from tests.support.homes import write

DIST = {"paths": ["dist/**"]}
SECRETS = {"reads": [".env"]}
NO_EVAL = {"pattern": "eval($A)", "language": "python"}
NO_WIP = {"commit": "WIP"}
NO_CURL = {"tool": "Bash", "args": {"command": "curl"}}
COMMANDS = [
    (DIST, "sed -i s/1/2/ dist/b.js", "BLOCK"),
    (DIST, "echo x > dist/b.js", "BLOCK"),
    (DIST, "rm dist/b.js", "BLOCK"),
    (DIST, "rm {shop}/dist/b.js", "BLOCK"),
    (DIST, "rm ~/shop/d*/b.js", "BLOCK"),
    (DIST, "cd dist && touch c.js", "BLOCK"),
    (DIST, "echo x > built/b.js", "BLOCK"),
    (DIST, "cat dist/b.js", "PASS"),
    (DIST | {"change": "create"}, "echo x > dist/b.js", "PASS"),
    (DIST | {"change": "create"}, "echo x > dist/new.js", "BLOCK"),
    ({"paths": ["*.js"]}, "cat dist/b.js", "PASS"),
    ({"paths": ["*.js"]}, "rm ../other/a.js", "PASS"),
    (SECRETS, "cat {shop}/.env", "BLOCK"),
    (SECRETS, "grep -r TOKEN .", "BLOCK"),
    (SECRETS, "ls .env", "PASS"),
    (NO_PRINT, "echo 'print(1)' >> cart.py", "BLOCK"),
    (NO_PRINT, "sed -i s/log/print/ cart.py", "BLOCK"),
    (NO_PRINT, "echo 'print(1)' > notes.txt", "PASS"),
    (NO_PRINT, "grep 'print(' cart.py", "PASS"),
    (NO_EVAL, "cat > a.py <<'END'\neval(x)\nEND", "BLOCK"),
    (NO_EVAL, "X=1 sed -i s/log/eval/ cart.py", "BLOCK"),
    ({"removes": "log"}, "sed -i /log/d cart.py", "BLOCK"),
    ({"removes": "log"}, "echo log >> cart.py", "PASS"),
    ({"staged": "*.txt"}, "echo a > a.txt && git add a.txt && git commit -m x", "BLOCK"),
    ({"staged": "*.txt"}, "git add cart.py && git commit -m x", "PASS"),
    (NO_WIP, "git commit -m 'WIP cart'", "BLOCK"),
    (NO_WIP, "git commit -F message.txt", "BLOCK"),
    (NO_WIP, "echo WIP", "PASS"),
    (NO_CURL, "curl localhost", "BLOCK"),
    (NO_CURL, "ls dist", "PASS"),
    ({"command": "^npm"}, "sudo npm install", "BLOCK"),
    ({"answer": "done"}, "echo done", "PASS"),
    ({"needs": {"ran": "^pytest"}}, "git status", "PASS"),
]


@pytest.fixture(autouse=True)
def files(home):
    contents = {"dist/b.js": "1\n", ".env": "TOKEN=1\n", "cart.py": "log(1)\n", "message.txt": "WIP\n"}
    for name, content in contents.items():
        write(home.shop / name, content)
    (home.shop / "built").symlink_to("dist")
    commit_all(home, write(home.user_home / "other" / "a.js", "1\n").parent)


@pytest.fixture
def tried(visitor, home):
    """The verdict, and how the sample was read."""

    async def tried(rule, sample, project="shop", **typed):
        home.note("rule", rule=rule, project=project)
        page = await visitor.open("note", id="rule")
        page = await visitor.press(page, "Try the rule", sample=sample.format(shop=home.shop), **typed)
        found = re.search(r"past conversations\. (\w+) .*?(Read as .*?) In past conversations", page.text)
        return found[1], re.sub(r", in \S+ ", "", found[2])

    return tried


@pytest.mark.parametrize(("rule", "command", "verdict"), COMMANDS)
async def test_a_command_gets_the_hooks_verdict_and_is_not_run(tried, home, agent, rule, command, verdict):
    def contents():
        return {path: path.read_text() for path in home.shop.rglob("*") if path.is_file()}

    before = contents()
    guessed, reading = await tried(rule, command)
    assert guessed == verdict and reading.startswith("Read as a shell command")
    assert await tried(rule, command, read_as="shell") == (verdict, "Read as a shell command.")
    assert contents() == before
    assert bool((await agent.shell(command.format(shop=home.shop))).block) == (verdict == "BLOCK")


@pytest.mark.parametrize(
    ("rule", "sample", "verdict", "reading"),
    [
        (DIST, "dist/b.js", "BLOCK", "a path"),
        (DIST, "{shop}/dist/b.js", "BLOCK", "a path"),
        (DIST, "~/shop/src/../dist/b.js", "BLOCK", "a path"),
        (DIST, "src/b.js", "PASS", "a path"),
        (DIST, "src/\0.js", "PASS", "a path"),
        (DIST, "sed -i s/1/2/ dist/made-up.js", "BLOCK", "a shell command"),
        (SECRETS, "{shop}/.env", "BLOCK", "a path"),
        (NO_PRINT, "if x > 1: print(x)", "DEPENDS", "code"),
        ({"regex": "rm -rf"}, "rm -rf build", "PASS", "a shell command. As code, it would match"),
        (NO_WIP, "WIP on the cart", "BLOCK", "a commit's message"),
        ({"tool": "*"}, "mail.send", "BLOCK", "a tool's name and arguments"),
        ({"answer": "done"}, "It is done.", "BLOCK", "the final answer"),
    ],
)
async def test_a_trial_says_how_it_read_the_sample(tried, rule, sample, verdict, reading):
    assert await tried(rule, sample) == (verdict, f"Read as {reading}.")


async def test_the_person_can_choose_the_reading(tried):
    assert await tried(DIST, "dist/my file.js", read_as="plain") == ("BLOCK", "Read as a path.")
    assert await tried(DIST, "dist/b.js", read_as="shell") == ("PASS", "Read as a shell command.")


async def test_a_command_starts_in_the_situations_folder(tried):
    for folder, verdict in {"dist": "BLOCK", "src": "PASS", r'"a\0b"': "PASS"}.items():
        assert (await tried(DIST, "rm b.js", situation=f"folder: {folder}"))[0] == verdict


async def test_an_absolute_path_is_named_from_the_project_that_holds_it(tried, app, home):
    for sample in ("{shop}/dist/b.js", "rm {shop}/dist/b.js", "dist/b.js"):
        assert (await tried(DIST, sample, project=None))[0] == "BLOCK"
    in_dist = NO_PRINT | {"paths": ["dist/*.py"]}
    assert (await tried(in_dist, "print(1)", sample_file=str(home.shop / "dist/a.py")))[0] == "BLOCK"

    await Agent(app, home.user_home / "other").turn("Hello")  # a project that no setting names
    for sample in ("~/other/dist/b.js", "rm dist/b.js"):
        assert (await tried(DIST, sample, project="other"))[0] == "BLOCK"
    assert (await tried(DIST, "{shop}/dist/b.js", project="other"))[0] == "PASS"


async def test_a_situations_history_is_about_the_projects_files(tried):
    rule = {"command": "^git push", "when": {"changed": "src/**"}}
    for path, verdict in {"src/a.py": "BLOCK", "docs/a.md": "PASS"}.items():
        assert (await tried(rule, "git push", situation=f"history: [{{changed: {path}}}]"))[0] == verdict
