"""Finds the rules that block what another rule asks for. It needs no model, and does no I/O."""

from collections.abc import Iterator, Mapping
from typing import Generic, TypeVar

from timonel.actions.model import Action
from timonel.rules.engine import RuleSet, evaluate
from timonel.rules.facts import Facts
from timonel.rules.matchers.base import EXAMPLE_SCOPE, About, example_shell
from timonel.rules.matchers.files import ContentMatcher
from timonel.rules.rule import Rule, RuleAction
from timonel.util.immutable import immutable

Key = TypeVar("Key")


@immutable
class Conflict(Generic[Key]):
    blocker: Key
    blocked: Key
    text: str  # what the blocked rule asks for
    is_fix: bool  # its `fix` recommends that. Otherwise it is a good example


def conflicts(blockers: Mapping[Key, Rule], others: Mapping[Key, Rule]) -> Iterator[Conflict[Key]]:
    """Only a certain block counts, since the agent can get past a question, a reminder or a condition."""
    keys = {str(at): key for at, key in enumerate(blockers) if blockers[key].action is RuleAction.BLOCK}
    rules = RuleSet({name: blockers[key] for name, key in keys.items()})
    for blocked, rule in others.items():
        for text, action, facts, is_fix in _asked_for(rule):
            hits = evaluate(rules, action, EXAMPLE_SCOPE, facts).hits
            for name in dict.fromkeys(hit.rule_id for hit in hits):
                if keys[name] != blocked and _may_meet(rules.rules[name], rule):
                    yield Conflict(keys[name], blocked, text, is_fix)


def _asked_for(rule: Rule) -> Iterator[tuple[str, Action, Facts, bool]]:
    from timonel.language.mind_changes import recommendations  # 6 ms, which a tool call's hook is spared

    own = RuleSet({"": rule})
    for text, is_quoted in recommendations(rule.fix):
        readings = [Action(commands=example_shell(text).commands)]
        if rule.matcher.about is About.LINE or (is_quoted and rule.matcher.about is About.PATH):
            readings.append(rule.matcher.example(text))
        for action in readings:
            if not evaluate(own, action, EXAMPLE_SCOPE, Facts()).hits:  # a fix may also name the mistake
                yield text, action, Facts(), True
    for example in (each for each in rule.examples if not each.should_match):
        yield example.call, example.action, example.facts, False


def _may_meet(blocker: Rule, blocked: Rule) -> bool:
    """Code that is given without a path is in any file, but two rules on lines may be for different ones."""
    one, other = blocker.matcher, blocked.matcher
    if not isinstance(other, ContentMatcher):
        return True
    if not isinstance(one, ContentMatcher):
        return one.about is not About.PATH
    scopes = (one.languages, other.languages), (one.globs, other.globs)
    return all(not (mine and theirs) or set(mine) & set(theirs) for mine, theirs in scopes)
