import re
from pathlib import Path

import pytest
import yaml

from timonel.dashboard.rule_fields import FIELDS, MATCHERS
from timonel.dashboard.rule_form import form_of, rule_of
from timonel.rules.compiler import compile_rule
from timonel.rules.conditions.registry import NEEDS, WHEN
from timonel.rules.matchers import registry
from timonel.rules.wording import in_words
from timonel.util.errors import TimonelError

ROOT = Path(__file__).parents[2]
COOKBOOK = [
    yaml.safe_load(text)
    for text in re.findall(r"(?s)```yaml\n(.*?)```", (ROOT / "docs" / "rules.md").read_text(encoding="utf-8"))
]
SHIPPED = [
    rule
    for path in sorted((ROOT / "timonel" / "packs").glob("*/*.md"))
    if (rule := yaml.safe_load(path.read_text(encoding="utf-8").split("---\n")[1]).get("rule"))
]
ODD = [
    {"comand": "^npm", "when": "main"},
    {"command": "\bnpm", "paths": ["*.py"], "action": "blok"},
    {"regex": "x", "by-hand": "yes", "when": {"Branch": "main", "env": [{"A": "1"}, {"B": "2"}]}},
    {"regex": "path", "bad": ['{"path": 1}', "a\n---\npath"], "good": ["{code: x}"], "unless": ""},
    {"tool": "a", "args": {"a=b": "c", "d": ["e", 1]}, "needs": {}},
]


def test_every_key_of_a_rule_has_a_field():
    assert {each.key for each in registry.MATCHERS} == MATCHERS.keys() - {""}
    keys = {key for each in registry.MATCHERS for key in each.options}
    assert keys | {f"when.{it.key}" for it in WHEN} | {f"needs.{it.key}" for it in NEEDS} <= FIELDS.keys()


def test_an_edit_of_one_field_leaves_the_rest_of_any_rule_as_it_was():
    for rule in COOKBOOK + SHIPPED + ODD:
        edited = rule_of(form_of(rule) | {"fix": "Do better."}, rule)
        assert list(edited.items()) == list((rule | {"fix": "Do better."}).items())


def test_any_rule_can_be_typed_anew_from_its_fields():
    for rule in COOKBOOK + SHIPPED:
        typed = rule_of(form_of(rule), None)
        assert form_of(typed) | {"fix": ""} == form_of(rule) | {"fix": ""}
        assert in_words(compile_rule(typed)) == in_words(compile_rule(rule))
    assert not any(form_of(rule)["other"] for rule in COOKBOOK)


def test_a_text_example_that_looks_like_a_mapping_stays_text():
    rule = {"regex": "path", "bad": ['{"path": 1}']}
    bad = form_of(rule)["bad"] + "\n{path: a.py, code: path}\n{other: path}"
    expected = ['{"path": 1}', {"path": "a.py", "code": "path"}, "{other: path}"]
    assert rule_of(form_of(rule) | {"bad": bad}, rule)["bad"] == expected


def test_another_matcher_keeps_the_conditions_and_drops_what_it_cannot_take():
    rule = {"regex": "npm", "paths": ["*.sh"], "when": {"branch": "main"}}
    assert rule_of(form_of(rule) | {"matcher": "command"}, rule) == {
        "when": {"branch": "main"},
        "command": "npm",
    }


@pytest.mark.parametrize(
    ("typed", "problem"),
    [
        ({"args": "to"}, "“Arguments”: write each line as"),
        ({"other": "a: ["}, "“Other keys”: broken YAML"),
        ({"bad": "{tool: [a}"}, "“It must catch”: broken YAML"),
        ({"matcher": "paths", "needs.ran": "x"}, "Fill in its paths"),
    ],
)
def test_a_slip_names_its_field(typed, problem):
    with pytest.raises(TimonelError, match=problem):
        rule_of(form_of({"tool": "a"}) | typed, {"tool": "a"})
