"""A rule as people really type it is read as it was meant, or refused with the cause."""

import pytest
import yaml

from timonel.rules.compiler import compile_rule, try_on
from timonel.rules.fields import RuleError
from timonel.rules.wording import in_words


def rule(text):
    """`<` and `>` stand for curly single quotes, and `<<` and `>>` for double ones."""
    for plain, curly in {"<<": "\u201c", ">>": "\u201d", "<": "\u2018", ">": "\u2019"}.items():
        text = text.replace(plain, curly)
    return compile_rule(yaml.safe_load(text))


@pytest.mark.parametrize(
    ("text", "bad", "good"),
    [
        (r"command: <^npm\b>", "npm i", "pnpm i"),
        ("{command: <<^npm i>>, action: <<ask>>, bad: [<<npm i a>>]}", "npm i", "npm test"),
        (r"regex: <print\(>", "print(1)", "printer"),
        ("{pattern: <eval($A)>, language: <python>}", "eval(a)", "a"),
        ("paths: [<<dist/>>, <*.lock>]", "uv.lock", "a.py"),
        ("tool: <<mail.send_*>>", "mail.send_email", "mail.search"),
        ("{command: ^git, when: {branch: <main>}}", {"command": "git a", "branch": "main"}, "ls"),
        ("{command: ^npm, unless: <view>}", "npm i", "npm view"),
        ("command: ' ^npm'", "npm i", "pnpm i"),
        ("command: '^ npm'", "npm i", "pnpm i"),
        ("command: ' npm i'", "npm i", "pnpm i"),
        ("command: '^git push --force '", "git push --force", "git push --force-with-lease"),
        ("{command: '^git tag ', good: git tag}", "git tag v1", "git tag"),
        ("command: '^git  push$ '", "git push", "git push -n"),
        ('command: "^git\\_push"', "git push", "git pull"),
        ("command: '^npm | ^yarn'", "yarn add", "pnpm add"),
        ("command: '^(npm | yarn) add'", "yarn add", "pnpm add"),
        ("command: /^NPM/i", "npm i", "pnpm i"),
        ("""command: "'^npm'" """, "npm i", "pnpm i"),
        ("command: '^rm -rf $OUT'", "rm -rf $OUT", "rm -rf out"),
        ("regex: 'TODO$ '", "# TODO", "# TODO: a"),
        ("regex: '[ ^]a[$ ]b'", " a b", "a b"),
        ("regex: <<|>>", "\u201ca", "a"),
        ("paths: dist/, build/", "build/a.js", "src/a.js"),
        ("paths: dist, build", "dist/a.js", "src/a.js"),
        ("paths: '*.js;*.ts'", "a.ts", "a.py"),
        ("paths: dist/ build/", "build/a.js", "src/a.js"),
        ("paths: dist/ and uv.lock", "uv.lock", "and"),
        ("paths: Report, final.docx", "Report, final.docx", "a.docx"),
        ("paths: My Notes/", "My Notes/a.md", "Notes/a.md"),
        ("paths: 'a[,;]b'", "a,b", "a"),
        ("paths: 'src/*.{ts,tsx}'", "src/a.tsx", "a.tsx"),
        (r"paths: db\migrations\*.sql", "db/migrations/1.sql", "db/1.sql"),
        ("reads: ['.env*, *.pem', '! .env.example']", "a.pem", ".env.example"),
    ],
)
def test_a_plain_slip_is_read_as_it_was_meant(text, bad, good):
    assert try_on(rule(text), bad) and not try_on(rule(text), good)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("regex: <<.*>>", "curly quotes.*Use straight"),
        (r"command: <<^npm\\b>>", "curly quotes.*Use straight"),
        ("paths: [<dist/, build/>]", "split it at a comma"),
        ("command: ^npm, ^yarn", "as a list"),
        (r"paths: ^src/.*\.py$", "is a regular expression"),
        ("paths: dist /a", "space beside a slash"),
        ("paths: ../dist/", "could never match"),
        ("paths: '" + "{a,b}" * 40 + "'", "more than 1,000 globs"),
    ],
)
def test_an_unclear_slip_is_named(text, cause):
    with pytest.raises(RuleError, match=cause):
        rule(text)


def test_the_plain_words_say_what_is_enforced():
    assert in_words(rule("paths: dist/, build/")) == "Block changing `dist/` or `build/`."
    assert in_words(rule("command: < npm i >")) == "Block running `npm i`."


def test_a_rule_lists_its_checks():
    assert rule("{command: a, needs: {check: [lint, types]}}").checks == ("lint", "types")
    assert rule("command: a").checks == ()
