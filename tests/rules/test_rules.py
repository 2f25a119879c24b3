import subprocess
import sys
import unicodedata

import pytest

from tests.support.actions import analyse
from tests.support.tools import bare_env
from timonel.rules.compiler import ExampleResult, compile_rule, example_results, try_on
from timonel.rules.engine import RuleSet, evaluate
from timonel.rules.facts import Facts
from timonel.rules.fields import RuleError
from timonel.rules.globs import Scope
from timonel.rules.languages import LANGUAGES
from timonel.rules.matchers.base import Hit

PIP = {"command": r"^pip3? install\b"}
EVAL = {"pattern": "eval($A)", "language": "python"}


@pytest.fixture
def hits(tmp_path):
    def check(rule, tool="Bash", **args):
        rules = RuleSet({"rule": compile_rule(rule)})
        action = analyse(tool, args, tmp_path, user_home=tmp_path / "user")
        return evaluate(rules, action, Scope((tmp_path,)), Facts()).hits

    return check


@pytest.mark.parametrize("rule", [EVAL, {"regex": r"\beval\("}])
@pytest.mark.parametrize(
    "line", ["cat > a.py <<EOF\neval(x)\nEOF", "echo 'eval(x)' | tee a.py", "sed -i s/parse/eval/ a.py"]
)
def test_a_write_retried_through_the_shell_gets_the_same_hit(hits, tmp_path, rule, line):
    (tmp_path / "a.py").write_text("parse(x)\n")
    direct = hits(rule, "Write", file_path="a.py", content="eval(x)\n")
    assert hits(rule, command=line) == direct == [Hit("rule", 1, "eval(x)")]


def test_a_command_in_a_heredoc_counts_only_when_a_shell_reads_it(hits):
    assert hits(PIP, command="cat > notes.md <<EOF\npip install x\nEOF") == []
    assert hits(PIP, command="cat <<EOF | sh\npip install x\nEOF") == [Hit("rule", None, "pip install x")]


@pytest.mark.parametrize("rule", [EVAL, {"regex": r"\beval\("}])
def test_an_edit_to_a_clean_line_of_a_broken_file_is_allowed(hits, tmp_path, rule):
    (tmp_path / "a.py").write_text("eval(x)\nclean = 1\n")
    assert hits(rule, "Edit", file_path="a.py", old_string="= 1", new_string="= 2") == []


def test_accents_match_under_any_locale(tmp_path):
    code = (
        "from timonel.rules.compiler import compile_rule, try_on\n"
        f"print(len(try_on(compile_rule({ {'regex': 'migración ⚠️'}!a}), {'# migración ⚠️'!a})))"
    )
    env = bare_env(tmp_path, LANG="C", LC_ALL="C", PYTHONUTF8=0, PYTHONCOERCECLOCALE=0)
    assert subprocess.check_output([sys.executable, "-c", code], env=env).strip() == b"1"


@pytest.mark.parametrize(("rule_form", "text_form"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_accents_match_however_they_are_composed(hits, rule_form, text_form):
    wanted, written = (unicodedata.normalize(form, "migración") for form in (rule_form, text_form))
    assert hits({"regex": wanted, "paths": f"{wanted}/"}, "Write", file_path=f"{written}/a", content=written)


def test_a_pattern_needs_its_language_and_real_code(hits, tmp_path):
    assert hits(EVAL, "Write", file_path="a.js", content="eval(x)") == []
    assert hits(EVAL, "Write", file_path="a.py", content="# eval(x)\ns = 'eval(x)'") == []
    assert hits(EVAL, "Write", file_path="tool", content="#!/usr/bin/env python\neval(x)")
    assert hits(EVAL, "NotebookEdit", notebook_path="a.ipynb", new_source="eval(x)")
    assert hits(EVAL | {"language": "TS"}, "Write", file_path="a.tsx", content="<b>{eval(x)}</b>")
    (tmp_path / "a.py").write_text("eval(\n  x\n)\n")
    assert hits(EVAL, "Edit", file_path="a.py", old_string="x", new_string="y") == [Hit("rule", 2, "  y")]


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_listed_language_has_a_grammar(language):
    with pytest.raises(RuleError, match=r"misses|not one piece"):
        compile_rule({"pattern": "absent", "language": language, "bad": "other"})


@pytest.mark.parametrize(
    ("line", "is_hit"),
    [
        ("echo > db/migrations/1.sql", True),
        ("mv db/migrations/1.sql old.sql", True),
        ("rm -r db", True),
        ("echo > alias/1.sql", True),
        ("echo > db/migrations/draft.sql", False),
        ("echo > other/db/migrations/1.sql", False),
        ("cat db/migrations/1.sql", False),
    ],
)
def test_paths_alone_forbid_any_write_move_or_deletion(hits, tmp_path, line, is_hit):
    (tmp_path / "db/migrations").mkdir(parents=True)
    (tmp_path / "db/migrations/1.sql").touch()
    (tmp_path / "alias").symlink_to("db/migrations")
    assert bool(hits({"paths": ["./db/migrations/*.sql", "!draft.sql"]}, command=line)) == is_hit


def test_paths_language_and_unless_narrow_a_regex(hits):
    rule = {"regex": "print", "paths": "src/", "language": "py", "unless": "# allowed"}
    assert hits(rule, "Write", file_path="src/a.py", content="print # allowed\nprint") == [
        Hit("rule", 2, "print")
    ]
    assert hits(rule, "Write", file_path="tools/a.py", content="print") == []
    assert hits(rule, "Write", file_path="src/a.md", content="print") == []


@pytest.mark.parametrize(
    ("regex", "line"),
    [
        (r"^sudo\b", "sudo ls"),
        ("^npx ", "npx cowsay"),
        ("^git push", "git -C api push"),
        (r"^rm -r \*$", "rm -r *"),
        (r"^ls \$HOME$", "ls ~"),
        ("^ls ~$", 'ls "$HOME"'),
    ],
)
def test_a_command_matches_in_any_of_its_spellings(hits, regex, line):
    assert len(hits({"command": regex}, command=line)) == 1


def test_a_good_example_can_ask_for_a_runner(hits):
    rule = {"command": r"^pytest\b", "bad": ["pytest"], "good": ["uv run pytest"]}
    assert hits(rule, command="uv run python -m pytest -q") == []
    assert hits(rule, command="python -m pytest -q")


def test_keys_and_values_may_be_in_any_case():
    rule = compile_rule({"Action": "WARN", "PATTERN": "eval($A)\n", "Language": "Python", "Fix": "Parse it."})
    assert (rule.action, rule.fix, len(try_on(rule, "eval(1)"))) == ("warn", "Parse it.", 1)
    assert compile_rule(PIP).action == "block"


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("pip", "must be a mapping"),
        ({}, "matches nothing"),
        ({"comand": "a"}, "unknown key, `comand`"),
        ({"regex": "a", "command": "b"}, "both"),
        ({"regex": "", "paths": "src/"}, "is empty"),
        ({"regex": "(?=a)"}, "look-around"),
        ({"regex": "("}, r"missing \)"),
        ({"regex": "a" * 10_001}, "longer than"),
        ({"regex": r"\pL{200}"}, "too large"),
        ({"regex": {"a": 1}}, "must be text"),
        ({"regex": "a", "action": "deny"}, "`block` or `warn`"),
        ({"pattern": "a"}, "needs its `language`"),
        ({"pattern": "a", "language": "cobol"}, "is unknown"),
        ({"pattern": "a\nb", "language": "python"}, "not one piece"),
        ({"pattern": "eval(", "language": "python"}, "not one piece"),
        ({"paths": "!a"}, "only exclude"),
        ({"paths": "[a"}, "gitignore"),
        (PIP | {"paths": "a"}, "cannot narrow"),
        (PIP | {"bad": ["uv add x"]}, "misses its bad example `uv add x`"),
        (PIP | {"good": ["sudo pip install x"]}, "catches its good example"),
    ],
)
def test_a_broken_rule_names_its_cause_and_prints_nothing(rule, cause, capfd):
    with pytest.raises(RuleError, match=cause):
        compile_rule(rule)
    assert capfd.readouterr().err == ""


def test_failing_examples_can_be_listed():
    assert example_results({"paths": "*.lock", "bad": ["a/uv.lock", "a.txt"], "good": "b"}) == [
        ExampleResult("a/uv.lock", True, True),
        ExampleResult("a.txt", True, False),
        ExampleResult("b", False, False),
    ]


def test_an_expression_that_would_backtrack_for_ever_returns(hits):
    rule = {"regex": "(a+)+$", "paths": "*a*a*a*a*a*a*a*a*a*a*a*a*b"}
    assert hits(rule, "Write", file_path="a" * 200, content="a" * 100_000 + "!") == []


def test_rules_too_large_for_one_set_all_count(tmp_path):
    rules = RuleSet({f"r{n}": compile_rule({"command": rf"^tool{n} .{{0,900}}$"}) for n in range(30)})
    action = analyse("Bash", {"command": "tool0 a; tool29 b"}, tmp_path, user_home=tmp_path)
    assert [hit.rule_id for hit in evaluate(rules, action, Scope(), Facts()).hits] == ["r0", "r29"]


def test_a_pattern_with_countless_matches_on_one_line_reports_the_line(hits):
    assert [hit.line for hit in hits(EVAL, "Write", file_path="a.py", content="eval(é);" * 50_000)] == [1]
