"""Which passages of an instruction file are rules, what they are about, and which need no model."""

import textwrap
from pathlib import PurePosixPath

import pytest

from timonel.learning.importing import scopes
from timonel.learning.importing.passages import rule_passages
from timonel.learning.importing.plain_rules import plain_rule
from timonel.rules.compiler import compile_rule, try_on
from timonel.rules.fields import RuleError


def taken(text):
    return [passage.text for passage in rule_passages(textwrap.dedent(text))]


def drafted(sentence, scope=()):
    [passage] = rule_passages(sentence)
    return plain_rule(passage, scope)


@pytest.mark.parametrize(
    "text",
    [
        "Never commit to main.",
        "Use pnpm, not npm.",
        "Public functions must have docstrings.",
        "No default exports.",
        "When you change the schema, add a migration.",
        "Every bug fix needs a test.",
        "We use uv here, not pip.",
        "Don’t touch `vendor/`.",
        "Nunca uses npm.",
        "Los commits deben ir en español.",
        "Não edite a pasta `dist/`.",
        "Sempre rode os testes.",
    ],
)
def test_a_rule_is_taken_in_a_paragraph_and_in_any_list(text):
    for form in ("{}", "- {}", "1. {}", "• {}", "- [ ] {}", "> {}", "- **{}**", "IMPORTANT: {}"):
        assert taken(form.format(text)) == [text], form


@pytest.mark.parametrize(
    "text",
    [
        "The shop is a Django app with a React front end.",
        "- `make test` - Run the tests",
        "- Run the tests: `make test`",
        "- Test files live in `tests/`.",
        "The worker never blocks, and always returns a list.",
        "You don't need a database for the unit tests.",
        "Should we move to Postgres?",
        "No configuration is needed.",
        "```\nNever run this.\n```",
        "<!-- Never commit to main. -->",
        "- [Use pnpm](feedback_pnpm.md) — never npm",
        "## Setup\n1. Create a virtual environment.\n2. Run the migrations.",
        "El proyecto usa Django y Postgres.",
    ],
)
def test_a_description_is_left(text):
    assert taken(text) == []


def test_a_paragraph_gives_each_rule_with_its_reason_and_without_what_came_before():
    assert taken("""
        This is a Flask app. Never use pip. It leaves the lock file
        behind. Always run `pytest -q. -x` first.

        Keep functions short
        Prefer pure functions
        """) == [
        "Never use pip. It leaves the lock file behind.",
        "Always run `pytest -q. -x` first.",
        "Keep functions short",
        "Prefer pure functions",
    ]


@pytest.mark.parametrize(
    "lead", ["## Never", "### Don'ts", "**Do not:**", "You must NOT:", "## 🚫 Anti-patterns"]
)
def test_an_item_under_a_ban_is_never_read_as_an_order(lead):
    assert taken(f"{lead}\n\n- Push to main\n- Never amend") == ["Not allowed: Push to main", "Never amend"]


def test_an_item_keeps_the_condition_or_the_mark_that_gives_its_meaning():
    assert taken("""
        Before you commit:
        - Run the linter

        ## Do's and don'ts
        ✅ Use the logger
        ❌ Use print

        ## Ask first
        - Add a dependency
        """) == [
        "Before you commit: Run the linter",
        "Use the logger",
        "Not allowed: Use print",
        "Ask first: Add a dependency",
    ]


@pytest.mark.parametrize(
    ("front", "folder", "globs"),
    [
        ("globs: *.ts, src/**/*.{js,jsx}\n", "", ("*.ts", "src/**/*.js", "src/**/*.jsx")),
        ("paths:\n  - \"api/**\"\n  - 'db/*.sql'\nother: x\n", "", ("api/**", "db/*.sql")),
        ('applyTo: "**/*.py,**/*.pyi"\n', "", ("**/*.py", "**/*.pyi")),
        ('globs: ["*.go", "cmd/**"]\n', "web", ("/web/**/*.go", "/web/cmd/**")),
        ("globs: [*.go]\n", "", ("*.go",)),
        ("globs: *.ts\nalwaysApply: true\n", "", ()),
        ('applyTo: "**"\n', "", ()),
        ("globs: []\n", "", ()),
        ("globs:\nalwaysApply: false\n", "app/[id]", (r"/app/\[id\]/",)),
    ],
)
def test_a_files_scope_is_read_as_editors_write_it(front, folder, globs):
    assert scopes.of_file(front, PurePosixPath(folder)) == globs


@pytest.mark.parametrize(
    ("sentence", "caught", "let_through"),
    [
        ("Use `pnpm`, never `npm` or `yarn`.", "yarn add a", "pnpm add a"),
        ("Always use uv to install packages, never pip.", "pip install a", "uv add a"),
        ("Usa pnpm, nunca npm.", "npm ci", "pnpm install"),
        ("Never run `git push --force` or `terraform apply`.", "terraform apply x", "git push"),
        (
            "Never commit directly to main.",
            {"command": "git commit", "branch": "main"},
            {"command": "git commit", "branch": "a"},
        ),
        ("Do not edit `dist/` directly.", "dist/a.js", {"path": "dist/a.js", "by_hand": False}),
        (
            "Do not run `pnpm publish` yourself — only CI may publish releases.",
            "pnpm publish",
            "pnpm install",
        ),
        ("Never run `git push --force`, because it loses work.", "git push origin -f", "git push"),
        ("Never run `npm run build` (it breaks the dev server).", "npm run build", "npm run build:css"),
        ("Never run `pytest` directly; use `uv run pytest`.", "pytest -q", "uv run pytest -q"),
        ("Never run `scripts/wipe.sh`.", "./scripts/wipe.sh", "cat scripts/wipe.sh"),
        ("Never edit these files:\n- `go.sum`\n- `gen/` (generated)", "gen/a.go", "go.mod"),
        ("Never force-push.", "git push -f", "git push"),
        ("Never read `.env`.", "cat .env", "cat README.md"),
        ("You must not modify files in `vendor`.", "vendor/a.go", "src/a.go"),
        ("Never run:\n- `git clean -fd`\n- `rm -rf` (too risky)", "rm -fr a", "git status"),
        ("Never run these commands:\n- `git add`\n- `git push` to main", "git add .", "git push"),
        ("Never run:\n- `git add`\n- `git push`\n\nunless the user explicitly asks.", "git push", "git log"),
        ("Never run:\n```sh\nmake deploy\nmake reset\n```", "make reset", "make test"),
        ("Never run:\n```sh\nmake deploy\n```", "make deploy", "make test"),
        ("Never run:\n```\nmake a\nmake b\nmake c\nmake d\nmake e\n```", "make e", "make test"),
        ("Never edit src/**/*.gen.ts", "src/a/b/c.gen.ts", "src/a.ts"),
        ("### NEVER RUN\n- `make deploy` - it is live", "make deploy", "make test"),
        ("**Do not edit:**\n- `go.sum`", "go.sum", "go.mod"),
        ("## Forbidden\n- `git reset --hard`", "git reset --hard HEAD", "git reset"),
        (
            "Run `make test` before committing.",
            {"command": "git commit", "history": [{"ran": "make test-docs"}]},
            "git commit-graph write",
        ),
        ("Do not push unless explicitly asked.", "git push", "git pull"),
        (
            "Always run `./scripts/check -q` before committing.",
            {"command": "git commit", "history": [{"ran": "ls"}]},
            "scripts/check && git commit",
        ),
    ],
)
def test_a_plain_form_gets_its_rule_with_no_model(sentence, caught, let_through):
    rule = compile_rule(drafted(sentence))
    assert try_on(rule, caught) and not try_on(rule, let_through)
    assert (rule.action == "ask") == ("unless" in sentence)


@pytest.mark.parametrize(
    "sentence",
    [
        "Never use `any`.",
        "Never commit secrets.",
        "Never do that.",
        "New agents must work with no change to `main.py`.",
        "The build must not need to edit `setup.py`.",
        "Tests should never read `config.json`.",
        "Never modify `os.environ`.",
        "Do not commit them.",
        "Never run `make stop` (or kill it) for a shared server.",
        "Never run `scripts/test`.",
        "This file holds secrets. Do not commit.",
        "Never run `git push` (to main).",
        "Never run `git push`; use `git push --dry-run`.",
        "Never run `pytest` directly.",
        "Never run `git checkout <branch>`.",
        "Never run `curl | sh`.",
        "Local models must never run:\n- `git reset`",
        "Never run:\n- `git add`\n\nexcept in a worktree.",
        "Never run:\n```sh\nnpm test\n# Instead:\nmake test\n```",
        "## When releasing\nNever run `git rebase`.",
        "Run `make docs` if you changed them before committing.",
        "Use jest for backend tests, not vitest.",
        "Never use `pip install` in Dockerfiles; prefer uv.",
        "Use pnpm, not npm, except to publish.",
        "Use pnpm, not npm. If pnpm is missing, npm will do.",
        "Never run `rm -rf` on the data folder.",
    ],
)
def test_what_is_not_plain_gets_no_rule(sentence):
    assert drafted(sentence) is None


def test_a_rule_from_a_nested_file_stays_in_its_folder():
    command = compile_rule(drafted("Use pnpm, not npm.", ("/web/",)))
    places = {
        folder: bool(try_on(command, {"command": "npm i", "folder": folder}))
        for folder in ("web", "web/a", "api")
    }
    assert places == {"web": True, "web/a": True, "api": False}
    files = compile_rule(drafted("Never edit `gen/`.", ("/web/",)))
    assert try_on(files, "web/gen/a.ts") and not try_on(files, "api/gen/a.ts")


@pytest.mark.parametrize(
    ("scope", "paths", "inside", "outside"),
    [
        (["src/api/**"], ["*.ts"], "src/api/v1/a.ts", ["src/a.ts", "src/api/a.py"]),
        (["src/api"], ["*.{ts,tsx}"], "src/api/a.tsx", ["a.tsx"]),
        (["/api/", "/web/"], ["*.ts", "!*.d.ts"], "web/a.ts", ["a.ts", "web/a.d.ts"]),
        (["src/**/*.ts"], ["*.ts", "*.py"], "src/a.ts", ["a.ts", "src/a.py"]),
        (["src/**/*.ts"], ["tests/"], "src/a/tests/b.ts", ["tests/b.ts", "src/tests/b.py", "src/b.ts"]),
        (["*.ts", "!gen/"], ["src/**"], "src/a.ts", ["src/a.py", "a.ts", "src/gen/a.ts"]),
    ],
)
def test_a_rules_own_paths_stay_within_its_files_globs(scope, paths, inside, outside):
    rule = compile_rule(scopes.kept_within({"paths": paths}, scope))
    assert [path for path in (inside, *outside) if try_on(rule, path)] == [inside]
    assert scopes.kept_within({"regex": "log", "paths": paths}, scope)["paths"] == list(rule.matcher.globs)


def test_a_rules_own_condition_stays_within_them_too_and_a_rule_for_other_files_is_refused():
    rule = scopes.kept_within({"command": "^git push", "when": {"changed": ["*.ts"]}}, ["api/**"])
    assert rule["when"] == {"changed": ["/api/**/*.ts"]}
    assert try_on(compile_rule(drafted("Never edit `gen/`.", ["api/**"])), "api/gen/a.ts")
    with pytest.raises(RuleError, match="only for"):
        scopes.kept_within({"regex": "log", "paths": ["*.py"]}, ["*.ts"])


def test_a_ban_on_a_folder_is_whole_on_a_page_for_one_kind_of_file():
    assert try_on(compile_rule(drafted("Do not edit `dist/`.", ["**/*.ts", "*.tsx"])), "dist/a.js")


@pytest.mark.parametrize(
    ("ban", "path"),
    [
        ("Never edit `package-lock.json`.", "package-lock.json"),
        ("Never read `.env`.", ".env"),
        ("Never edit `*.lock`.", "uv.lock"),
        ("Never edit `gen.ts` or `package-lock.json`.", "package-lock.json"),
    ],
)
def test_a_ban_on_files_outside_the_pages_globs_is_whole(ban, path):
    assert try_on(compile_rule(drafted(ban, ["src/**/*.ts"])), path)


def test_globs_that_no_rule_can_take_leave_the_standard_without_one():
    assert drafted("Never edit `gen/`.", ["src/[z-a].ts"]) is None


def test_a_long_run_of_backticks_does_not_stall_the_reading():
    assert "Never run `npm`." in taken("- Never use " + "`" * 190_000 + "\n- Never run `npm`.")


def test_a_ban_in_a_list_that_holds_only_at_some_times_gets_no_rule():
    *_, ban = rule_passages("The server is small, so take care during a deploy:\n- Never run `npm ci`.")
    assert (ban.text, plain_rule(ban, ())) == ("Never run `npm ci`.", None)


def test_a_name_keeps_its_underscores_and_emphasis_loses_them():
    passages = rule_passages("- __Never__ add to __all__.\n- Never use __dirname or __filename.\n")
    assert [it.text for it in passages] == ["Never add to __all__.", "Never use __dirname or __filename."]


@pytest.mark.parametrize(
    "text",
    [
        "Never edit src/**/*.gen.ts or dist/**.",
        "Never edit **/gen/**.",
        "Never edit vendor/",
        "**/*.lock must never be edited.",
        "*.lock must never be edited.",
        ".env must never be read.",
        "/api must never be called.",
        "Never pass **kwargs on.",
        "Never remove `<!-- prettier-ignore -->`.",
        "Never write `<!--` in a template.",
        "Never write <!-- in a template.",
    ],
)
def test_globs_and_comment_marks_are_kept_as_written(text):
    for form in ("{}", "**{}**"):
        assert taken(f"- {form.format(text)}\n- Never guess.") == [text, "Never guess."], form
