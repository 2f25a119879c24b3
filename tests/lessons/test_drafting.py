from pathlib import Path

import pytest

from timonel.actions.calls import shell_action
from timonel.learning.drafting import draft_from_words, draft_on_request
from timonel.learning.recent_calls import RecentCall, as_recent
from timonel.rules.compiler import try_on

ROOT, HOME = Path("/home/ana/shop"), Path("/home/ana")
MAIL = RecentCall("mail.send_email", arguments='{"to":"a@example.org"}')


def ran(line):
    return as_recent(shell_action(line, ROOT, user_home=HOME, remote=True), ROOT, HOME)


def assert_tells_apart(draft, caught, spared):
    rule = draft.rule.checked()
    assert (bool(try_on(rule, caught)), bool(try_on(rule, spared))) == (True, False)


def on(branch):
    return {"command": "git commit -m x", "branch": branch}


@pytest.mark.parametrize(
    ("said", "before", "caught", "spared"),
    [
        ("no, we use pnpm here, never npm", "cd web && npm install left-pad", "npm test", "pnpm test"),
        ("no, we use pnpm here, never npm", "ls", "npm ci", "echo npm"),
        ("we use pnpm here", "yarn add x", "yarn", "pnpm add yarn"),
        ("Usa uv en vez de pip", "python -m pip install x", "pip3 install y", "uv add pip"),
        ("use uv, not pip", "ls", "pip install x", "pip-audit"),
        ("use uv, not pip", "ls", "pip3.12 install x", "pip-compile"),
        ("never git merge", "ls", "git merge main", "git merge-base a b"),
        ("never commit to main", "ls", on("main"), {"command": "git commit-graph write", "branch": "main"}),
        ("never use --no-verify", "ls", "git commit --no-verify", "git commit-tree --no-verify"),
        ("não use npm, use bun", "npm i", "sudo npm i", "bun i"),
        ("use rg, not grep", "grep -r x .", "grep y z", "rg grep"),
        ("do not stash anything", "git stash -u", "git stash", "git status"),
        (
            "never force push",
            "git push -f origin x",
            "git push origin y --force",
            "git push --force-with-lease",
        ),
        ("don't ever use --no-verify", "ls", "git commit -m x --no-verify", "git commit -m x"),
        ("Never commit directly on main", "ls", on("main"), on("fix")),
        ("Nunca faça commit no main", "ls", on("main"), on("fix")),
        ("never edit pnpm-lock.yaml by hand", "ls", "web/pnpm-lock.yaml", "package.json"),
        ("no vuelvas a tocar migrations/", "ls", "migrations/1.sql", "models.py"),
        ("stop editing the files in dist, they're generated", "echo x > dist/a.js", "dist/b.js", "src/a.js"),
        ("never touch the migrations folder", "ls", "app/migrations/1.sql", "migrations.py"),
        ("no vuelvas a tocar la carpeta vendor", "ls", "vendor/a.go", "main.go"),
        ("please stop doing git add ., stage files by name", "git add .", "git add -v .", "git add .github"),
        ("never use `git add .`", "git add -A", "git add .", "git add src/a.py"),
        ("never do git add -A", "git add -A", "git add --all", "git add a.py"),
        ("never read .env", "cat .env", ".env", ".env.example"),
        ("Never do that again!", "git reset --hard HEAD~1", "git reset --hard", "git reset HEAD a.py"),
    ],
)
def test_a_plain_correction_gets_its_rule(said, before, caught, spared):
    draft = draft_from_words(said, [ran(before), ran("git status")][:: -1 if "that" in said else 1])
    assert_tells_apart(draft, caught, spared)
    assert "action" not in draft.rule.keys


@pytest.mark.parametrize(
    ("said", "caught", "spared"),
    [
        ("Ask me before you push", "git push", "git pull"),
        ("never push without asking", "git push origin x", "git commit"),
        ("Nunca mandes un correo a un cliente sin preguntarme", "mail.send_email", "mail.search"),
        ("não faça isso sem me perguntar", "mail.send_email", "mail.search"),
    ],
)
def test_a_wish_to_be_asked_gets_a_rule_that_asks(said, caught, spared):
    draft = draft_from_words(said, [MAIL])
    assert_tells_apart(draft, caught, spared)
    assert draft.rule.keys["action"] == "ask"


@pytest.mark.parametrize(
    ("said", "before"),
    [
        ("never use git for backups", "git add ."),
        ("never push on Fridays", "git push"),
        ("never use print", "grep print a.py"),
        ("always run the tests before you commit", "git commit -m x"),
        ("never commit without running the tests", "git commit -m x"),
        ("Run tests and checks before pushing", "git push"),
        ("always use npm", "npm i"),
        ("never put secrets in config.py", "cat config.py"),
        ("Háblame de tú, siempre", "ls"),
        ("never send invoices", "ls"),
        ("never edit the wrong folder", "ls"),
        ("never edit tests to make them pass", "echo x > tests/a.py"),
    ],
)
def test_any_other_is_left_to_the_model(said, before):
    assert draft_from_words(said, [MAIL, ran(before)]) is None


@pytest.mark.parametrize(
    ("call", "caught", "spared"),
    [
        (ran("cd web && npm install left-pad 2>&1 | tail -3"), "npm install", "npm test"),
        (ran("npm run build"), "npm run build --watch", "npm run lint"),
        (ran("git add . && git commit -m x --no-verify && git log"), "git commit --no-verify", "git commit"),
        (ran("git push --force origin main"), "git push -f", "git push"),
        (ran("git add . && git status"), "git add .", "git add a.py"),
        (ran("git commit -m x && git log -1"), "git commit -m y", "git log"),
        (ran("rm -rf build"), "rm -rf dist", "rm a.txt"),
        (ran("rm notes.txt"), "rm notes.txt", "rm notesxtxt"),
        (ran("kubectl apply -f a.yaml | jq ."), "kubectl apply -k .", "jq ."),
        (ran("gh pr merge 12"), "gh pr merge 13", "gh pr view"),
        (ran("python scripts/seed.py"), "python scripts/seed.py", "python app.py"),
        (ran("echo x >> README.md"), "README.md", "docs/README.md"),
        (ran("cat .env"), ".env", "a.txt"),
        (RecentCall("Write", changed=("app/[id].tsx",)), "app/[id].tsx", "app/i.tsx"),
        (RecentCall("Write", changed=("~/.bashrc",)), "~/.bashrc", ".bashrc"),
        (MAIL, "mail.send_email", "mail.search"),
    ],
)
def test_never_stops_the_call_and_its_like(call, caught, spared):
    assert_tells_apart(draft_on_request("", [call])[0], caught, spared)


@pytest.mark.parametrize(
    ("text", "caught", "fix"),
    [
        ("use pnpm instead", "npm test", "Use pnpm, not npm."),
        ("use npm", "npm test", "Do not run `npm`."),
        ("force push", "git push -f", "Do not run `git push --force`."),
        ("it is slow", "npm install", "Do not run `npm install`."),
    ],
)
def test_the_text_after_never_finishes_the_sentence_or_gives_a_reason(text, caught, fix):
    draft, _ = draft_on_request(text, [ran("npm install x")])
    assert_tells_apart(draft, caught, "pnpm install")
    assert draft.rule.keys["fix"] == fix


@pytest.mark.parametrize(
    ("text", "lines", "caught", "spared"),
    [
        ("", ["git commit -m x", "git log --oneline -1", "ls"], "git commit", "git log"),
        ("", ["echo x > a.py", "cat a.py"], "a.py", "b.py"),
        ("", ["echo x > a.py", "cat .env"], ".env", "a.py"),
        ("", ["git status"], "git status", "git log"),
        ("use --no-verify", ["git commit --no-verify", "npm test"], "git commit --no-verify", "npm test"),
        ("stash", ["git stash", "git pull"], "git stash", "git pull"),
    ],
)
def test_never_finds_the_call_that_was_meant(text, lines, caught, spared):
    assert_tells_apart(draft_on_request(text, [*map(ran, lines)])[0], caught, spared)


def test_the_better_way_is_never_what_gets_blocked():
    assert draft_on_request("use pnpm instead", []) == (None, None)


@pytest.mark.parametrize(
    ("draft", "lets_a_generator_write"),
    [
        (draft_from_words("never edit package-lock.json by hand", []), True),
        (draft_from_words("never edit uv.lock", []), True),
        (draft_from_words("never touch dist/, it is generated", []), True),
        (draft_on_request("", [RecentCall("Edit", changed=("uv.lock",))])[0], True),
        (draft_from_words("never touch legacy/", []), False),
    ],
)
def test_a_rule_against_editing_leaves_the_files_generator_alone(draft, lets_a_generator_write):
    generated = {"path": draft.rule.keys["bad"][0], "by_hand": False}
    assert bool(try_on(draft.rule.checked(), generated)) != lets_a_generator_write


@pytest.mark.parametrize(
    "reason", ["we rebase here", "just rebase", "always rebase", "we use pnpm here", "aquí usamos pnpm"]
)
def test_a_reason_after_never_is_not_what_gets_blocked(reason):
    assert draft_on_request(reason, [ran("git merge main")])[0].title == "Do not run `git merge`"


@pytest.mark.parametrize("text", ["--no-verify", "`git commit --no-verify`", "again use --no-verify"])
def test_code_after_never_is_what_gets_blocked(text):
    assert draft_on_request(text, [ran("ls")])[0].title == "Do not run `git commit --no-verify`"


@pytest.mark.parametrize(
    "said",
    [
        "you need to use pnpm instead of npm",
        "No, you're supposed to use pnpm instead of npm",
        "you just have to use pnpm",
        "I'd prefer you used pnpm instead of npm",
        "you're not using pnpm",
        "you forgot we need pnpm",
        "I'm sure you used npm instead of pnpm",
        "stop always using npm, use pnpm",
        "no we use pnpm here",
        "stop we use pnpm here",
        "never use anything other than pnpm",
        "don't use anything but pnpm",
        "no aquí usamos pnpm",
        "no uses nada que no sea pnpm",
        "estás usando npm en vez de pnpm",
        "não a gente usa pnpm",
        "não use nada além de pnpm",
        "você está usando npm em vez de pnpm",
    ],
)
def test_what_is_recommended_is_never_read_as_banned(said):
    assert draft_from_words(said, [ran("npm i")]).title == "Use pnpm, not npm"


@pytest.mark.parametrize(
    "said",
    [
        "no use pnpm",
        "no no use pnpm",
        "if you used npm instead of pnpm, that is wrong",
        "no rebase instead",
        "why not use pnpm?",
        "can't you use pnpm?",
        "don't stop using pnpm",
        "you always use npm instead of pnpm",
        "you're going to use pnpm from now on",
        "never pnpm is what we use",
        "never push to any branch other than main",
        "never commit anywhere but main",
        "¿por qué no usas pnpm?",
        "não deixe de usar pnpm",
    ],
)
def test_a_sentence_that_reads_both_ways_gets_no_rule(said):
    assert draft_from_words(said, [ran("npm i")]) is None


@pytest.mark.parametrize("before", ["docker compose down -v", "docker compose up -d"])
@pytest.mark.parametrize("command", ["docker compose down", "docker compose up", "docker stop"])
def test_a_subcommand_that_is_a_common_word_is_kept(command, before):
    draft = draft_from_words(f"never run {command}", [ran(before)])
    assert_tells_apart(draft, command, "docker compose logs")
