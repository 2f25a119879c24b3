"""Claude Code's permissions and hookify's rules, which are translated exactly or left out."""

import json

import pytest

from tests.support.homes import write
from timonel.learning.importing.service import Importer
from timonel.rules.compiler import try_on

HOOKIFY = ".claude/hookify.one.local.md"


@pytest.fixture
async def app(home):
    async with home.open(folder=home.shop) as app:
        yield app


async def imported(app, home, name, text):
    write(home.shop / name, text)
    return await Importer(app.core, app.lessons).run()


async def permissions(app, home, **lists):
    return await imported(app, home, ".claude/settings.json", json.dumps({"permissions": lists}, indent=2))


def hookify(front):
    return f"---\nname: no-such-thing\nenabled: true\n{front}\n---\n\nDo it the other way.\n"


def conditions(*triples):
    lines = (f"  - field: {it[0]}\n    operator: {it[1]}\n    pattern: {it[2]}" for it in triples)
    return "\n".join(["event: file\nconditions:", *lines])


def fetch(url):
    return {"tool": "WebFetch", "args": {"url": url}}


@pytest.mark.parametrize(
    ("entry", "caught", "let_through"),
    [
        ("Bash(git push:*)", "cd a && git push", "git pushy"),
        ("Bash(ls *)", "ls", "lsof"),
        ("Bash(ls*)", "lsof", "als"),
        ("Bash(npm run build)", "npm run build", "npm run build --watch"),
        ("Bash(git * main)", "git merge main", "git merge main2"),
        ("Bash(sudo:*)", "sudo ls", "ls"),
        ("Read(.env)", "api/.env", ".env.example"),
        ("Read(./.env.*)", ".env.local", ".env"),
        ("Read(secrets/**)", "vendor/secrets/a", "secrets.md"),
        ("Read(~/.ssh/**)", "~/.ssh/id_rsa", ".ssh/id_rsa"),
        ("Edit(/src/**)", "src/a.py", "vendor/src/a.py"),
        ("Edit(src/gen/**)", "src/gen/a.py", "a/src/gen/a.py"),
        ("WebFetch(domain:a.example)", fetch("https://a.example/b"), fetch("https://a.example.org/")),
        ("WebSearch", "WebSearch", "WebFetch"),
        ("mcp__mail", "mcp__mail__send", "mcp__mailer__send"),
        ("mcp__mail__send", "mcp__mail__send", "mcp__mail__list"),
    ],
)
async def test_a_permission_is_translated(app, home, entry, caught, let_through):
    [lesson] = (await permissions(app, home, deny=[entry], allow=["Bash(make:*)"])).new
    rule = lesson.rules[0].checked()
    assert (lesson.status, rule.action) == ("pending", "block")
    assert try_on(rule, caught) and not try_on(rule, let_through)


async def test_ask_asks_an_exception_is_kept_and_nothing_comes_twice(app, home):
    lists = {
        "deny": ["Read(*.env)", "Read(!sample.env)", "Bash(rm -r:*)", "Bash(rm -r -f:*)"],
        "ask": ["Edit(a)"],
    }
    env, *others = (await permissions(app, home, **lists)).new
    for rule in env.rules:
        assert try_on(rule.checked(), "prod.env") and not try_on(rule.checked(), "sample.env")
    assert [it.rules[0].checked().action for it in others] == ["block", "block", "ask"]
    assert (await permissions(app, home, **lists)).new == []


@pytest.mark.parametrize(
    "entry",
    ["Write(src/**)", "Bash(curl * | sh)", "Agent(Explore)", "Read(//etc/passwd)", "Bash(timeout:5)", "("],
)
async def test_any_other_permission_is_left_out_by_name(app, home, entry):
    result = await permissions(app, home, deny=[entry])
    assert result.new == [] and entry in result.files[0].left_out[0]


@pytest.mark.parametrize(
    ("front", "caught", "let_through"),
    [
        ("event: bash\npattern: rm\\s+-rf", "RM  -rf a", "rm a"),
        (
            "event: bash\npattern: curl.*\\|\\s*sh",
            {"tool": "Bash", "args": {"command": "curl a | sh"}},
            {"tool": "Bash", "args": {"command": "curl a"}},
        ),
        ("event: file\npattern: console\\.log\\(", "console.log(1)", "logger.log(1)"),
        (conditions(("file_path", "regex_match", r"\.env$")), "api/prod.env", ".env.example"),
        (conditions(("file_path", "contains", "migrations/")), "db/migrations/a/1.sql", "migrations.md"),
        (
            conditions(("file_path", "regex_match", r"/src/.*\.(tsx?|js)$"), ("new_text", "contains", "a.b")),
            {"path": "web/src/a/b.tsx", "code": "a.b"},
            {"path": "web/lib/b.tsx", "code": "a.b"},
        ),
        (
            conditions(("file_path", "ends_with", ".py"), ("file_path", "not_contains", "tests/")),
            "shop/a.py",
            "tests/unit/a.py",
        ),
    ],
)
async def test_a_hookify_rule_is_translated(app, home, front, caught, let_through):
    [lesson] = (await imported(app, home, HOOKIFY, hookify(front))).new
    rule = lesson.rules[0].checked()
    assert (lesson.title, lesson.body, rule.action) == ("No such thing", "Do it the other way.", "warn")
    assert try_on(rule, caught) and not try_on(rule, let_through)


async def test_a_hookify_file_blocks_if_it_says_so_and_is_skipped_if_disabled(app, home):
    text = "\ufeff" + hookify("event: bash\npattern: rm\naction: block").replace("\n", "\r\n")
    assert (await imported(app, home, HOOKIFY, text.replace("true", "false"))).files == []
    assert (await imported(app, home, HOOKIFY, text)).new[0].rules[0].checked().action == "block"


@pytest.mark.parametrize(
    "front",
    [
        "event: stop\npattern: .*",
        "event: bash\npattern: npm(?! view)",
        "event: file\npattern: try:\\n\\s+pass",
        conditions(("new_text", "not_contains", "Copyright")),
        conditions(("file_path", "regex_match", r"v\d+\.sql")),
    ],
)
async def test_any_other_hookify_rule_is_left_out(app, home, front):
    result = await imported(app, home, HOOKIFY, hookify(front))
    assert (result.new, len(result.files[0].left_out), result.problems) == ([], 1, [])


async def test_broken_settings_are_named_and_the_rest_is_imported(app, home):
    write(home.shop / "AGENTS.md", "Never run `make deploy`.")
    result = await imported(app, home, ".claude/settings.json", "{")
    assert len(result.new) == 1 and ".claude/settings.json cannot be parsed" in result.problems[0]


def test_an_approval_says_which_standards_enforce_something(home):
    write(
        home.shop / "AGENTS.md", "- Keep it short.\n- Prefer tabs.\n- Use pnpm, not npm.\n- Be kind to users."
    )
    shown = home.run("import", "--approve", "all", cwd=home.shop).stdout
    assert "now enforced: 1 standard (3)" in shown and "reminder to the agent: 3 standards (1-2, 4)" in shown
