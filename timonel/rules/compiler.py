"""From a note's `rule` to a rule that has passed its own examples."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any

from timonel.rules.conditions.call import Folder
from timonel.rules.engine import RuleSet, evaluate
from timonel.rules.example import Example, read_example
from timonel.rules.fields import RuleError
from timonel.rules.matchers.base import EXAMPLE_FOLDER, EXAMPLE_SCOPE, Hit, Matcher
from timonel.rules.matchers.registry import matcher_of
from timonel.rules.rule import Rule, parse_rule
from timonel.util.immutable import immutable
from timonel.util.text import digest, one_line, to_json

_NOT_WHAT_IT_MATCHES = ("action", "fix", "bad", "good")


@immutable
class ExampleResult:
    text: str
    should_match: bool
    matched: bool


class WrittenRule:
    """A rule as a note has it. This is the one place where it is parsed, and that happens on first use.

    Most hooks need only some of the rules, and a one-shot process could not afford to parse them all.
    """

    def __init__(self, keys: Mapping[str, Any], *, is_proven: bool = False) -> None:
        """One that `is_proven` has passed its examples before, and does not run them again."""
        self.keys, self._is_proven = keys, is_proven

    @property
    def parsed(self) -> Rule | None:
        """None if it cannot be enforced."""
        return self._result if isinstance(self._result, Rule) else None

    @property
    def problem(self) -> str:
        """Why it cannot be enforced, or nothing."""
        return self._result if isinstance(self._result, str) else ""

    def checked(self) -> Rule:
        """Raises RuleError if it cannot be enforced."""
        if isinstance(self._result, str):
            raise RuleError(self._result)
        return self._result

    @property
    def kind(self) -> type[Matcher] | None:
        return matcher_of(self.keys)

    @property
    def has_conditions(self) -> bool:
        return not {"when", "needs"}.isdisjoint(self.keys)

    @property
    def fix(self) -> str:
        return str(self.keys.get("fix") or "")

    @property
    def texts(self) -> list[str]:
        """Every value in it, however deep."""
        return list(_texts_in(self.keys))

    @cached_property
    def version(self) -> str:
        return digest(json.dumps(self.keys, sort_keys=True, default=str))[:12]

    def example_results(self) -> list[ExampleResult]:
        """Empty for a rule that cannot even be parsed."""
        try:
            return example_results(self.keys)
        except RuleError:
            return []

    def with_keys(self, **keys: object) -> "WrittenRule":
        return WrittenRule({**self.keys, **keys})

    def matches_like(self, other: "WrittenRule") -> bool:
        """Whether the two catch the same calls, whatever they then do or say."""
        mine, others = (
            {key: value for key, value in rule.keys.items() if key not in _NOT_WHAT_IT_MATCHES}
            for rule in (self, other)
        )
        return mine == others

    def acts_like(self, other: "WrittenRule") -> bool:
        actions = {str(rule.keys.get("action") or "block").lower() for rule in (self, other)}
        return len(actions) == 1 and self.matches_like(other)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, WrittenRule) and self.keys == other.keys

    def __hash__(self) -> int:
        return hash(self.version)

    def __repr__(self) -> str:
        return f"WrittenRule({self.version})"

    @cached_property
    def _result(self) -> Rule | str:
        return _compiled(to_json(self.keys), self._is_proven)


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


def example_results(mapping: Mapping[str, Any]) -> list[ExampleResult]:
    """Every example's result, failing ones included. A rule that does not compile raises RuleError."""
    rule = parse_rule(mapping)
    rules = RuleSet({"": rule})
    return [ExampleResult(each.text, each.should_match, bool(_hits(rules, each))) for each in rule.examples]


def try_on(rule: Rule, example: str | Mapping[str, Any]) -> list[Hit]:
    """The rule's hits in something that is written like one of its bad examples. Raises RuleError."""
    return _hits(RuleSet({"": rule}), read_example(example, rule.matcher))


def _texts_in(value: object) -> Iterator[str]:
    if isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts_in(item)
    elif value is not None:
        yield str(value)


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
    found = evaluate(rules, action, EXAMPLE_SCOPE, example.facts)
    return found.hits + found.doubts


def first_problem(rules: Iterable[WrittenRule]) -> str:
    return next(filter(None, (rule.problem for rule in rules)), "")
