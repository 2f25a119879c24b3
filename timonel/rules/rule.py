"""A rule: a matcher, conditions and an action."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Any

from timonel.rules.conditions.base import Condition
from timonel.rules.conditions.check import NeedsCheck
from timonel.rules.conditions.registry import NEEDS, WHEN
from timonel.rules.example import Example, read_examples
from timonel.rules.fields import Fields, RuleError
from timonel.rules.matchers.base import Matcher
from timonel.rules.matchers.registry import MATCHERS, matcher_of
from timonel.util.immutable import immutable
from timonel.util.text import one_line

_COMMON_KEYS = ("when", "needs", "unless", "action", "fix", "bad", "good")
_MATCHER_KEYS = tuple(
    dict.fromkeys(key for each in MATCHERS for key in (each.key, *each.options) if key not in _COMMON_KEYS)
)
_OWN_KEYS = tuple(each.key for each in MATCHERS if each.key not in _COMMON_KEYS)
_NARROWING_KEYS = {key for each in MATCHERS for key in each.options}


class RuleAction(StrEnum):
    """What happens to a call that breaks the rule. Gravest first."""

    BLOCK = "block"
    ASK = "ask"
    JUDGE = "judge"  # a model decides whether the lesson is broken. With none, it reminds
    REMIND = "remind"
    WARN = "warn"

    @property
    def stops(self) -> bool:
        """Whether a match alone keeps the call from running."""
        return self in (RuleAction.BLOCK, RuleAction.ASK)


@immutable
class Rule:
    matcher: Matcher
    when: tuple[Condition, ...] = ()
    needs: tuple[Condition, ...] = ()
    action: RuleAction = RuleAction.BLOCK
    fix: str = ""
    examples: tuple[Example, ...] = ()

    @property
    def conditions(self) -> tuple[Condition, ...]:
        return self.when + self.needs

    @property
    def checks(self) -> tuple[str, ...]:
        """The names under `needs.check`, of which one must pass."""
        return tuple(name for need in self.needs if isinstance(need, NeedsCheck) for name in need.names)


def parse_rule(mapping: Mapping[str, Any], *, is_proven: bool = False) -> Rule:
    """Raises RuleError. Its examples are read, and not yet tried."""
    fields = Fields(mapping, (*_MATCHER_KEYS, *_COMMON_KEYS))
    matcher = _matcher_class(mapping, fields)(fields)
    if not is_proven:
        matcher.check()
    when = fields.section("when", [each.key for each in WHEN])
    needs = fields.section("needs", [each.key for each in NEEDS])
    examples = read_examples(fields, matcher)
    matcher.learn_from_good(lambda: (example.action for example in examples if not example.should_match))
    return Rule(
        matcher,
        _conditions(WHEN, when, when, matcher),
        _conditions(NEEDS, needs, when, matcher),
        _action(fields),
        fields.text("fix"),
        examples,
    )


def _matcher_class(mapping: Mapping[str, Any], fields: Fields) -> type[Matcher]:
    matcher = matcher_of(mapping)
    if not matcher:
        raise RuleError(f"The rule matches nothing. Give it one of: {', '.join(_OWN_KEYS)}.")
    for key in (
        key for key in _MATCHER_KEYS if fields.has(key) and key not in (matcher.key, *matcher.options)
    ):
        if key in _NARROWING_KEYS:
            takers = " or ".join(
                f"`{each.key}`" for each in MATCHERS if key in each.options and each.key != key
            )
            raise RuleError(f"`{key}` cannot narrow `{matcher.key}`. Remove it, or use it with {takers}.")
        raise RuleError(f"The rule has both `{matcher.key}` and `{key}`. Put each in a note of its own.")
    # Left alone, the rule would forbid every write to its paths, or every stop.
    if matcher.key in (*_NARROWING_KEYS, *_COMMON_KEYS):
        for key in (key for key in _OWN_KEYS if key in fields and not fields.has(key)):
            raise fields.error(key, "is empty. Fill it in, or remove the key.")
    return matcher


def _conditions(
    kinds: Sequence[type[Condition]], section: Fields, when: Fields, matcher: Matcher
) -> tuple[Condition, ...]:
    given = [kind for kind in kinds if kind.key in section]
    for kind in given:
        if not section.has(kind.key):
            raise section.error(kind.key, "is empty. Fill it in, or remove the key.")
        if kind.only_about and matcher.about not in kind.only_about:
            raise section.error(
                kind.key, f"can never hold for `{matcher.key}`. Remove it, or match a `command`."
            )
    return tuple(kind(section, when) for kind in given)


def _action(fields: Fields) -> RuleAction:
    typed = fields.text("action").lower() or RuleAction.BLOCK
    if typed not in list(RuleAction):
        raise fields.error(
            "action", f"is `{one_line(typed, 40)}`. Use `ask`, `judge`, `remind`, `block` or `warn`."
        )
    return RuleAction(typed)
