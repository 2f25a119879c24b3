"""The one evaluation of rules. It does no I/O: what it needs from outside, it asks of `Facts`."""

from collections.abc import Iterator, Mapping
from dataclasses import field, replace

from timonel.actions.model import Action
from timonel.rules.conditions.base import Case
from timonel.rules.facts import Facts, Unknown
from timonel.rules.globs import Scope
from timonel.rules.matchers.base import Finder, Hit, Matcher
from timonel.rules.rule import Rule
from timonel.util.immutable import immutable

_MANY_CHANGES = 100


@immutable
class Evaluation:
    hits: list[Hit] = field(default_factory=list)  # each breaks its rule
    doubts: list[Hit] = field(default_factory=list)  # each might, and its `doubt` says what is not known


class RuleSet:
    """Rules by id. Each kind is matched in one pass, by a finder that is built when first needed."""

    def __init__(self, rules: Mapping[str, Rule]) -> None:
        self.rules = dict(rules)
        self._matchers: dict[type[Matcher], dict[str, Matcher]] = {}
        for name, rule in rules.items():
            self._matchers.setdefault(type(rule.matcher), {})[name] = rule.matcher
        self._finders: dict[type[Matcher], Finder] = {}

    def finders(self, action: Action) -> Iterator[Finder]:
        for kind, matchers in self._matchers.items():
            if kind.concerns(action):
                if kind not in self._finders:
                    self._finders[kind] = kind.finder(matchers)
                yield self._finders[kind]


def evaluate(
    rules: RuleSet, action: Action, scope: Scope, facts: Facts, whole: Action | None = None
) -> Evaluation:
    """If `action` is one project's part of a call, `whole` is that call, for the conditions to look at."""
    found = Evaluation()
    # A file's lines share their conditions.
    decided: dict[tuple[str, int, object], tuple[str | None, str]] = {}
    settled: set[str] = set()
    is_large = len(action.changes) > _MANY_CHANGES
    for hit in (hit for find in rules.finders(action) for hit in find(action, scope, facts)):
        if hit.rule_id in settled:
            continue
        rule = rules.rules[hit.rule_id]
        key = hit.rule_id, id(hit.subject), hit.path
        if key not in decided:
            decided[key] = _decide(rule, Case(hit, whole or action, scope, facts))
        reason, doubt = decided[key]
        if reason is not None:
            hit = replace(
                hit,
                reason=(hit.reason + " " + reason if hit.reason and reason else hit.reason or reason),
                doubt=hit.doubt or doubt,
            )
            (found.doubts if hit.doubt else found.hits).append(hit)
            if is_large and not hit.doubt and any(each.one_is_enough for each in rule.when):
                settled.add(hit.rule_id)
    return found


def _decide(rule: Rule, case: Case) -> tuple[str | None, str]:
    """Returns why the match breaks the rule (None if it does not), and any doubt about that."""
    reasons, doubts = [], []
    for condition in rule.when:
        try:
            if (reason := condition.against(case)) is None:
                return None, ""
            reasons.append(reason)
        except Unknown as cause:
            doubts.append(f"`when.{condition.key}` cannot be worked out: {cause}")
    missing: list[str] = []
    unknown_needs = []
    for need in rule.needs:
        try:
            if not (need.is_slow and missing) and (lack := need.against(case)) is not None:
                missing.append(lack)
        except Unknown as cause:
            unknown_needs.append(f"`needs.{need.key}` cannot be worked out: {cause}")
    if rule.needs and not missing and not unknown_needs:
        return None, ""
    doubts += [] if missing else unknown_needs
    return " ".join(filter(None, [*reasons, *missing])), next(iter(doubts), "")
