"""The matchers, and the examples that show them, with no project around them."""

import pytest

from tests.support.actions import analyse
from timonel.rules.compiler import compile_rule, example_results, try_on
from timonel.rules.drafts import check_draft
from timonel.rules.engine import RuleSet, evaluate
from timonel.rules.facts import Facts
from timonel.rules.fields import RuleError
from timonel.rules.globs import Scope
from timonel.rules.matchers.registry import MATCHERS
from timonel.rules.wording import in_words

IN_EXCEPT = {"pattern": "logger.error($$$)", "inside": {"kind": "except_clause", "stopBy": "end"}}
UNDOCUMENTED = {
    "kind": "function_definition",
    "not": {"has": {"field": "body", "has": {"kind": "expression_statement", "has": {"kind": "string"}}}},
}


@pytest.fixture
def found(tmp_path, user_home):
    def evaluated(rule, tool="Bash", /, remote=False, **args):
        action = analyse(tool, args, tmp_path, user_home=user_home, remote=remote)
        return evaluate(RuleSet({"rule": compile_rule(rule)}), action, Scope((tmp_path,), user_home), Facts())

    return evaluated


@pytest.mark.parametrize("blank", ["", None, [], " ", [""]])
@pytest.mark.parametrize("key", ["command", "pattern", "tool", "reads", "commit", "answer"])
def test_an_empty_key_of_another_matcher_changes_nothing(found, key, blank):
    assert found({"regex": "print", key: blank}, "Write", file_path="a.py", content="print").hits


@pytest.mark.parametrize(
    ("rule", "line", "is_hit"),
    [
        ({"command": "^uv run", "unless": "--frozen"}, "uv run --frozen pytest", False),
        ({"command": "^uv run", "unless": "--frozen"}, "uv run pytest", True),
        ({"command": "^uv run", "unless": "--frozen"}, "uv run --frozen a; uv run b", True),
        ({"command": "^pytest", "unless": "^uv run"}, "uv run pytest", False),
        ({"command": "^git push", "unless": "-C scratch"}, "git -C scratch push", False),
        ({"command": "^rake", "unless": "^STAGE=test$"}, "STAGE=test rake", False),
        ({"command": "^rake", "unless": "^STAGE=test$"}, "export STAGE=test; rake", False),
        ({"command": "^rake", "unless": "^STAGE=test$"}, "STAGE=test ls; STAGE=live rake", True),
    ],
)
def test_a_command_is_excused_by_any_of_its_spellings(found, rule, line, is_hit):
    assert bool(found(rule, command=line).hits) == is_hit


@pytest.mark.parametrize(
    ("glob", "tool", "is_hit"),
    [
        ("mail.send_*", "mcp__mail__send_email", True),
        ("MAIL.Send_*", "mcp__mail__send_email", True),
        ("mcp__mail__*", "mcp__mail__send_email", True),
        ("my-mail.send", "mcp__my_mail__send", True),
        ("*.send_*", "mcp__a__b__send_it", True),
        ("webfetch", "WebFetch", True),
        ("mail.send_*", "mcp__mail__read_email", False),
        ("mail.send_*", "mcp__gmail__send_email", False),
        (["mail.*", "!mail.read_*"], "mcp__mail__read_email", False),
        (["mail.*", "!mail.read_*"], "mcp__mail__delete", True),
    ],
)
def test_a_tool_goes_by_any_of_its_names(found, glob, tool, is_hit):
    assert bool(found({"tool": glob}, tool).hits) == is_hit


@pytest.mark.parametrize(
    ("wanted", "is_hit"),
    [
        ({"subject": "^Hi"}, True),
        ({"subject": "^Hi", "urgent": "false"}, False),
        ({"urgent": True, "size": "^3$"}, True),
        ({"to": r"^ana@client\.example$"}, True),
        ({"files.name": r"\.pdf$"}, True),
        ({"files.0.name": r"\.pdf$"}, False),
        ({"headers.x.y": "1"}, True),
        ({"options.draft": "false"}, True),
        ({"headers": '"x.y":1'}, True),
        ({"missing": ".*"}, False),
        ({"subject": ["^Bye", "^Hi"]}, True),
    ],
)
def test_every_named_argument_must_match(found, wanted, is_hit):
    args = {
        "subject": "Hi there",
        "urgent": True,
        "size": 3,
        "to": ["me@team.example", "ana@client.example"],
        "files": [{"name": "a.txt"}, {"name": "b.pdf"}],
        "headers": {"x.y": 1},
        "options": '{"draft": false}',
    }
    assert bool(found({"tool": "mail.send", "args": wanted}, "mcp__mail__send", **args).hits) == is_hit


@pytest.mark.parametrize(
    ("tool", "args", "is_hit"),
    [
        ("Read", {"file_path": ".env"}, True),
        ("read_file", {"path": "api/.env.local"}, True),
        ("Read", {"file_path": ".env.example"}, False),
        ("Read", {"file_path": "alias"}, True),
        ("Bash", {"command": "grep API_KEY .env"}, True),
        ("Bash", {"command": "cat ~/.ssh/id_rsa"}, True),
        ("Bash", {"command": "cat .ssh/id_rsa"}, False),
        ("Bash", {"command": "ls -l .env && cp .env.example .env"}, False),
    ],
)
def test_reads_are_what_the_model_would_be_shown(found, tmp_path, tool, args, is_hit):
    (tmp_path / ".env").write_text("API_KEY=1\n")
    (tmp_path / "alias").symlink_to(".env")
    assert bool(found({"reads": [".env*", "!.env.example", "~/.ssh/"]}, tool, **args).hits) == is_hit


@pytest.mark.parametrize(
    ("line", "is_hit"),
    [
        ('git commit -m "Fix" -m "Co-Authored-By: A"', True),
        ("git commit -F - <<'EOF'\nFix\n\nCo-authored-by: A\nEOF", True),
        ("git commit -m \"$(cat <<'EOF'\nFix\n\nCo-Authored-By: A\nEOF\n)\"", True),
        ("echo 'Co-Authored-By: A' > m && git -C . commit -F m", True),
        ("git commit -m Fix && echo Co-Authored-By", False),
        ("git log --grep co-authored-by", False),
    ],
)
def test_a_commit_message_counts_however_it_is_passed(found, line, is_hit):
    hits = found({"commit": "(?i)co-authored-by"}, command=line).hits
    assert ["by: a" in hit.text.lower() for hit in hits] == [True] * is_hit


@pytest.mark.parametrize(
    ("narrowing", "hit_by"),
    [
        ({"change": "create"}, {"new"}),
        ({"change": ["Edit", "delete"]}, {"edit", "delete", "generate"}),
        ({"change": "create, delete"}, {"new", "delete"}),
        ({"by_hand": True}, {"new", "edit", "delete"}),
        ({"by_hand": "no"}, {"new", "edit", "delete", "generate"}),
    ],
)
def test_change_and_by_hand_narrow_paths(found, tmp_path, narrowing, hit_by):
    (tmp_path / "api.gen").write_text("a\n")
    lines = {
        "new": "echo a > new.gen",
        "edit": "sed -i s/a/b/ api.gen",
        "delete": "rm api.gen",
        "generate": "./generate > api.gen",
    }
    assert {
        name for name, line in lines.items() if found({"paths": "*.gen"} | narrowing, command=line).hits
    } == hit_by


def test_on_another_machine_it_is_not_known_whether_a_file_is_new(found):
    result = found({"paths": "*.md", "change": "create"}, "Write", remote=True, file_path="a.md", content="")
    assert not result.hits and "not known whether the file is new" in result.doubts[0].doubt


@pytest.mark.parametrize(
    "pattern",
    [
        IN_EXCEPT,
        [IN_EXCEPT, "eval($A)"],
        {"Pattern": "logger.error($$$)", "INSIDE": {"kind": "except_clause", "stop_by": "end"}},
        {"rule": IN_EXCEPT | {"pattern": "logger.$HOW($$$)"}, "constraints": {"HOW": {"regex": "^error$"}}},
    ],
)
def test_a_rule_object_sees_the_code_around_a_match(found, pattern):
    code = (
        "logger.error(1)\ntry:\n    a()\nexcept E:\n    if b:\n        logger.error(2)\n    logger.info(3)\n"
    )
    hits = found({"pattern": pattern, "language": "python"}, "Write", file_path="a.py", content=code).hits
    assert [hit.line for hit in hits] == [6]


def test_an_edit_inside_an_old_match_of_a_rule_object_is_not_to_blame(found, tmp_path):
    rule = {"pattern": UNDOCUMENTED, "language": "python"}
    (tmp_path / "a.py").write_text('def old():\n    return 1\n\ndef kept():\n    """Why."""\n')

    def edit(old, new):
        return found(rule, "Edit", file_path="a.py", old_string=old, new_string=new).hits

    assert not edit("return 1", "return 2")
    assert edit('"""Why."""', "pass")
    assert edit("def kept", "def new():\n    pass\n\ndef kept")


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ({"command": "a", "when": {"brunch": "main"}}, "`when` has an unknown key, `brunch`. Use: env"),
        ({"command": "a", "when": "main"}, "`when` must be a mapping"),
        ({"command": "a", "when": {"branch": ""}}, "`when.branch` is empty"),
        ({"command": "a", "when": {"branch": "^main$"}}, "`when.branch` has .* no branch"),
        ({"command": "a", "when": {"branch": "!main"}}, "`when.branch` only excludes"),
        ({"command": "a", "when": {"dirty": "maybe"}}, "`when.dirty` is `maybe`. Use `true`"),
        ({"command": "a", "when": {"env": "HUSKY"}}, "`when.env` must map"),
        ({"command": "a", "when": {"env": {"A": "("}}}, "`when.env.A` does not compile"),
        ({"command": "a", "needs": {"ran": "("}}, "`needs.ran` does not compile"),
        ({"command": "a", "needs": {"read": "[a"}}, "`needs.read` is not valid. Use .gitignore"),
        ({"command": "^pip install\b"}, "`command` holds a backspace.*single quotes"),
        ({"command": "a", "args": {"b": "c"}}, "`args` cannot narrow `command`.*`tool`"),
        ({"command": "a", "by_hand": True}, "`by_hand` cannot narrow `command`"),
        ({"tool": "Bash(git push)"}, "can be no tool's name"),
        ({"tool": "a", "args": ["b"]}, "`args` must map"),
        ({"tool": "a", "when": {"env": {"A": "1"}}}, "`when.env` can never hold for `tool`"),
        ({"tool": "a", "reads": "b"}, "both `tool` and `reads`"),
        ({"reads": "!a"}, "`reads` only exclude"),
        ({"paths": "a", "change": "rename"}, "`change` has `rename`"),
        ({"when": {"dirty": True}}, "matches nothing"),
        ({"answer": "", "needs": {"ran": "a"}}, "`answer` is empty"),
        ({"pattern": {"kind": "nope"}, "language": "python"}, "Kind `nope` is invalid"),
        (
            {"pattern": {"kind": "call", "has": {"kynd": "a"}}, "language": "py"},
            "`pattern.has` has an unknown key",
        ),
        (
            {"pattern": {"kind": "call", "inside": "a"}, "language": "py"},
            "`pattern.inside` must be an ast-grep",
        ),
        ({"pattern": {"rule": {"matches": "a"}, "utils": {}}, "language": "py"}, "unknown key, `utils`"),
        ({"command": "a", "bad": {"comand": "a"}}, "`bad` has an unknown key, `comand`"),
        (
            {"command": "a", "bad": {"command": "a", "history": ["b"]}},
            "`bad.history` must be a list of steps",
        ),
        ({"command": "a", "good": {"command": "b", "checks": {"c": "red"}}}, "`good.checks` must map"),
        ({"command": "a", "when": {"branch": "main"}, "good": "a"}, "State the example's situation"),
    ],
)
def test_a_mistake_names_its_key_and_the_remedy(rule, cause, capfd):
    with pytest.raises(RuleError, match=cause):
        compile_rule(rule)
    assert capfd.readouterr().err == ""


COMMIT = {"command": "^git commit"}
LINTED = [{"changed": "a.ts"}, {"ran": "bun run lint"}]
EXAMPLES = [
    ({"removes": "assert"}, "assert a", "a = 1"),
    (
        {"removes": "assert", "paths": "tests/"},
        {"path": "tests/a.py", "code": "assert a"},
        {"path": "a.py", "code": "assert a"},
    ),
    (
        {"removes": "assert", "net": True},
        {"before": "assert a", "code": "a"},
        {"before": "assert a", "code": "assert b"},
    ),
    ({"staged": "TODO.md"}, "TODO.md", "README.md"),
    ({"staged": "TODO.md"}, "git add TODO.md && git commit -m a", "git add a.py && git commit -m a"),
    (
        {"staged": "plans/"},
        {"command": "git commit", "staged": "plans/a.md"},
        {"command": "git commit", "staged": []},
    ),
    ({"paths": "*", "when": {"subagent": False}}, "a.py", {"path": "a.py", "subagent": True}),
    ({"paths": "*", "when": {"loses_data": True}}, ".env", {"path": ".env", "loses_data": False}),
    ({"command": "^rm", "when": {"empty_variable": True}}, "rm -r $A/", "rm -r a/"),
    ({"command": "^rm", "when": {"empty_variable": False}}, "rm -r a/", "rm -r $A/"),
    (COMMIT | {"needs": {"exists": "a"}}, "git commit", {"command": "git commit", "exists": "a"}),
    (COMMIT | {"needs": {"on_branch": "*.md"}}, "git commit", {"command": "git commit", "on_branch": "a.md"}),
    ({"tool": "mail.send*"}, "mcp__mail__send_it", "mail.read"),
    ({"tool": "web", "args": {"url": "paste"}}, 'web {"url": "pastebin"}', {"args": {"url": "docs"}}),
    ({"reads": ".env"}, "grep KEY .env", {"read": ".env.example"}),
    ({"commit": "WIP"}, "git commit -m WIP", {"commit": "Done"}),
    (
        {"answer": "pass", "needs": {"ran": "^pytest"}},
        "They pass.",
        {"answer": "pass", "history": {"ran": "pytest"}},
    ),
    ({"needs": {"changed": "*.lock"}}, {"history": []}, {"history": [{"changed": "uv.lock"}]}),
    ({"paths": "*.md", "change": "create"}, "a.md", {"path": "a.md", "change": "edit"}),
    ({"paths": "*.gen", "by_hand": True}, "a.gen", {"command": "./generate > a.gen"}),
    ({"regex": "print", "paths": "src/"}, {"path": "src/a", "code": "print"}, {"path": "a", "code": "print"}),
    ({"pattern": "eval($A)", "language": "py"}, "eval(a)", {"path": "a.js", "code": "eval(a)"}),
    (
        COMMIT | {"when": {"branch": "<default>"}},
        {"command": "git commit", "branch": "main"},
        "git switch -c a && git commit",
    ),
    (COMMIT | {"when": {"folder": "web/"}}, "git commit", {"command": "git commit", "folder": "api"}),
    (COMMIT | {"when": {"folder": ["*", "!."]}}, "cd web && git commit", "git commit"),
    (COMMIT | {"when": {"dirty": True}}, "git commit", {"command": "git commit", "dirty": False}),
    (COMMIT | {"when": {"loses_work": True}}, "git commit", {"command": "git commit", "loses_work": False}),
    (COMMIT | {"when": {"env": [{"A": 0}, {"B": "^1$"}]}}, "B=1 git commit", "A=1 git commit"),
    (
        COMMIT | {"needs": {"check": "lint"}},
        "git commit",
        {"command": "git commit", "checks": {"lint": "pass"}},
    ),
    (
        COMMIT | {"needs": {"read": "*.md"}},
        "git commit",
        {"command": "git commit", "history": {"read": "a.md"}},
    ),
    (
        COMMIT | {"needs": {"ran": "^bun run lint"}},
        {"command": "git commit", "history": LINTED[::-1]},
        {"command": "git commit", "history": LINTED},
    ),
]


@pytest.mark.parametrize(("rule", "bad", "good"), EXAMPLES)
def test_every_kind_of_rule_has_examples_that_can_fail(rule, bad, good):
    assert try_on(compile_rule(rule | {"bad": [bad], "good": [good]}), bad)
    swapped = example_results(rule | {"bad": [good], "good": [bad]})
    assert any(each.matched != each.should_match for each in swapped)


def test_those_examples_cover_every_matcher():
    assert {type(compile_rule(rule).matcher) for rule, _, _ in EXAMPLES} == set(MATCHERS)


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ({"command": "send_email", "bad": ["mcp__mail__send_email"]}, "Use `tool: mcp__mail__send_email`"),
        ({"command": "send_email", "bad": ["mail.send_email to ana"]}, "is a tool"),
        ({"command": "^WebFetch"}, "is a tool"),
        ({"command": "^Write", "bad": ["Write a.py"]}, "is a tool"),
        ({"command": r"^make test \|\| true"}, "one simple command at a time"),
        ({"tool": "git"}, "is a program"),
        ({"paths": ["a.py", "../b.py"]}, "could never match"),
        ({"paths": "/home/ana/shop/a.py"}, "one machine"),
        ({"paths": "/var/www/shop/a.py"}, "one machine"),
        ({"command": "a", "needs": {"check": "types"}}, r"no check `types` \(lint\)"),
    ],
)
def test_a_draft_that_could_never_fire_is_refused(rule, cause):
    with pytest.raises(RuleError, match=cause):
        check_draft(compile_rule(rule), {"Write", "patch"}, ["lint"])


def test_a_person_may_name_a_folder_at_the_root_but_not_a_home():
    for paths in (["tests/", "!/tmp/"], ["/var/"], ["/var/log/app/"], ["/home/page.tsx"]):
        check_draft(compile_rule({"paths": paths}))
    with pytest.raises(RuleError, match="one machine"):
        check_draft(compile_rule({"paths": "/Users/ana/shop/dist/"}))


@pytest.mark.parametrize(
    "line", ["patch -p1", "pg_dump shop", "manage.py flush", "./deploy_prod.sh", "Rscript a"]
)
def test_a_program_is_not_taken_for_a_tool(line):
    assert check_draft(compile_rule({"command": ".", "bad": [line]}), {"Write", "patch"}) is None


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ({"command": r"^npm\b"}, "Block running `npm`."),
        ({"command": r"^git push\b.* --force\b"}, "Block running `git push … --force`."),
        ({"command": r"^(npm|yarn) install( |$)"}, "Block running `npm install` or `yarn install`."),
        ({"command": "^pip[0-9]+"}, "Block running a command that matches `^pip[0-9]+`."),
        ({"tool": "mail.send_*", "action": "ask"}, "Ask you before calling `mail.send_*`."),
        ({"reads": [".env*", "!.env.example"]}, "Block reading `.env*` (but not `.env.example`)."),
        (
            COMMIT | {"when": {"branch": "main"}, "needs": {"ran": "^bun run lint"}, "action": "remind"},
            "Remind the agent once before running `git commit` when the branch is `main`, "
            "unless `bun run lint` has succeeded since the last change.",
        ),
    ],
)
def test_a_rule_can_be_put_in_plain_words(rule, words):
    assert in_words(compile_rule(rule)) == words


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ({"reads": [".env", "[a"]}, "`reads` is not valid"),
        ({"when": {"changed": "^src/"}, "needs": {"ran": "tsc"}}, "`when.changed` is a regular"),
        ({"command": "a", "when": {"branch": "main,master"}}, "can be no branch"),
        ({"tool": "mail.{send,reply}"}, "can be no tool's name"),
    ],
)
def test_a_glob_that_would_take_nothing_is_named(rule, cause):
    with pytest.raises(RuleError, match=cause):
        compile_rule(rule)


def test_a_draft_may_name_a_file_of_the_system():
    rule = compile_rule({"paths": "/etc/hosts", "bad": ["/etc/hosts"], "good": ["/etc/motd"]})
    assert check_draft(rule) is None


def test_an_idle_glob_does_not_end_a_rule_on_paths_that_is_already_written():
    assert try_on(compile_rule({"paths": ["*.py", "[a"]}), "a.py")


@pytest.mark.parametrize("regex", ["^b$", r"\Ab\z", "(?-m)^b$", "(?i-m:^B$)", r"^\s*b", "^[^ac]+$"])
def test_a_regex_sees_each_added_line_as_a_whole_text(found, regex):
    hits = found({"regex": regex}, "Write", file_path="a.txt", content="a\nb\nc\n").hits
    assert [hit.text for hit in hits] == ["b"]
    assert not found({"regex": r"a\sb"}, "Write", file_path="a.txt", content="a\nb\n").hits
