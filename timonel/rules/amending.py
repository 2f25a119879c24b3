"""New versions of a rule: one with an exception, and one that takes over an earlier version's examples."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from timonel.rules.compiler import WrittenRule, try_on
from timonel.rules.fields import RuleError, is_blank, plain_key
from timonel.rules.matchers.command import CommandMatcher

Additions = Mapping[str, Sequence[Any]]  # by a rule's key: the items to append


class LostExample(NamedTuple):
    """An earlier example that no new rule agrees with."""

    call: str
    was_stopped: bool


def extended(rule: WrittenRule, additions: Additions) -> WrittenRule:
    keys = {plain_key(key): value for key, value in rule.keys.items()}
    matcher = rule.parsed and rule.parsed.matcher
    # A first good example changes how a space at the end of an expression is read.
    is_at_risk = "good" in additions and any(str(it).endswith(" ") for it in _items(keys.get("command")))
    if is_at_risk and isinstance(matcher, CommandMatcher):
        keys["command"] = list(matcher.regex.sources)
    for key, items in additions.items():
        present = _items(keys.get(key)) or (["*"] if key == "paths" else [])
        keys[key] = [*present, *(item for item in items if item not in present)]
    return WrittenRule(keys)


def with_examples_of(old: Sequence[WrittenRule], new: Sequence[WrittenRule]) -> tuple[WrittenRule, ...]:
    """Returns the new rules with each earlier example that they pass, so that it binds later versions too."""
    rules = list(new)
    for kind, key, item in ((rule.kind, *pair) for rule in old for pair in _examples(rule)):
        for place, rule in enumerate(rules):
            if rule.kind is kind and (key, item) not in _examples(rule):
                with_example = extended(rule, {key: [item]})
                rules[place] = with_example if with_example.parsed else rule
    return tuple(rules)


def lost_examples(old: Sequence[WrittenRule], new: Sequence[WrittenRule]) -> list[LostExample]:
    """Returns the old rules' examples that would change sides."""
    lost = []
    for rule in old:
        examples = rule.parsed.examples if rule.parsed else ()
        for example, (_, item) in zip(examples, _examples(rule), strict=False):
            alike = (each for each in new if each.kind and rule.kind and each.kind.about is rule.kind.about)
            if any(catches(each, item) for each in alike) != example.should_match:
                lost.append(LostExample(example.call, example.should_match))
    return list(dict.fromkeys(lost))


def stops_every_good_example(new: Sequence[WrittenRule], old: Sequence[WrittenRule]) -> bool:
    good = (item for rule in old for key, item in _examples(rule) if key == "good")
    return all(any(catches(rule, item) for rule in new) for item in good)


def catches(rule: WrittenRule, example: Any) -> bool:
    with suppress(RuleError):
        return bool(try_on(rule.checked(), example))
    return False


def _examples(rule: WrittenRule) -> Iterator[tuple[str, Any]]:
    keys = {plain_key(key): value for key, value in rule.keys.items()}
    return ((key, item) for key in ("bad", "good") for item in _items(keys.get(key)))


def _items(value: Any) -> list[Any]:
    return [item for item in (value if isinstance(value, list | tuple) else [value]) if not is_blank(item)]
