"""From a note's `rule` to a rule that has passed its own examples."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from timonel.policy.conditions.call import Folder
from timonel.policy.engine import RuleSet, evaluate
from timonel.policy.example import Example, read_example
from timonel.policy.fields import RuleError
from timonel.policy.globs import Scope
from timonel.policy.matchers.base import EXAMPLE_FOLDER, EXAMPLE_HOME, Hit
from timonel.policy.rule import Rule, parse_rule
from timonel.util.text import one_line, to_json

_SCOPE = Scope((EXAMPLE_FOLDER,), EXAMPLE_HOME)


@dataclass(frozen=True)
class ExampleResult:
    text: str
    should_match: bool
    matched: bool


def compile_rule(mapping: Mapping[str, Any]) -> Rule:
    """Raises RuleError."""
    rule = parse_rule(mapping)
    rules = RuleSet({"": rule})
    for example in rule.examples:
        hits, shown = _hits(rules, example), one_line(example.text, 80)
        if example.should_match and not hits:
            raise RuleError(
                f"The rule misses its bad example `{shown}`. Widen the rule, or mend the example."
            )
        if hits and not example.should_match:
            remedy = "Narrow the rule, or mend the example."
            if all(hit.doubt for hit in hits):
                remedy = (
                    "State the example's situation, as in `{command: git commit, branch: fix, history: []}`."
                )
            raise RuleError(f"The rule catches its good example `{shown}`. {remedy}")
    return rule


def compiled(mapping: Mapping[str, Any], *, is_proven: bool = False) -> Rule | str:
    """The rule, or why it cannot be enforced. One that `is_proven` has passed its examples before."""
    return _compiled(to_json(mapping), is_proven)


def example_results(mapping: Mapping[str, Any]) -> list[ExampleResult]:
    """Every example's result, failing ones included. A rule that does not compile raises RuleError."""
    rule = parse_rule(mapping)
    rules = RuleSet({"": rule})
    return [ExampleResult(each.text, each.should_match, bool(_hits(rules, each))) for each in rule.examples]


def try_on(rule: Rule, example: str | Mapping[str, Any]) -> list[Hit]:
    """The rule's hits in something that is written like one of its bad examples. Raises RuleError."""
    return _hits(RuleSet({"": rule}), read_example(example, rule.matcher))


@lru_cache(maxsize=8192)
def _compiled(text: str, is_proven: bool) -> Rule | str:
    try:
        mapping = json.loads(text)
        return parse_rule(mapping, is_proven=True) if is_proven else compile_rule(mapping)
    except RuleError as error:
        return str(error)


def _hits(rules: RuleSet, example: Example) -> list[Hit]:
    """What an example leaves unsaid counts against the call, so a good one has to say why it is good."""
    rule, action = rules.rules[""], example.action
    if (
        example.should_match
        and not example.has_folder
        and {each.folder for each in action.commands} <= {EXAMPLE_FOLDER}
    ):
        anywhere = tuple(each for each in rule.when if not isinstance(each, Folder))
        rules = rules if anywhere == rule.when else RuleSet({"": replace(rule, when=anywhere)})
    found = evaluate(rules, action, _SCOPE, example.facts)
    return found.hits + found.doubts
