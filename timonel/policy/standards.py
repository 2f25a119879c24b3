"""One project's rules, ready to be checked against a call, and the standards that only a judge can apply."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path

from timonel.actions.model import Action, Change
from timonel.lessons.model import READER, Lesson
from timonel.policy.findings import Finding, Verdict, excerpt_of, relative
from timonel.policy.status import AppliedRule, Here, applied_rules, is_judged
from timonel.rules.engine import RuleSet, evaluate
from timonel.rules.facts import Facts
from timonel.rules.globs import Scope
from timonel.rules.matchers.base import Hit, Matcher, Stop
from timonel.rules.matchers.files import FileMatcher
from timonel.rules.matchers.paths import PathsMatcher
from timonel.rules.rule import Rule, RuleAction
from timonel.util.text import legible
from timonel.util.translatable import gettext

MAX_TITLE = 160
MAX_FIX = 500


@dataclass
class Breaches:
    findings: list[Finding] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # rules that may be broken, and why that is not known
    doubted: set[str] = field(default_factory=set)  # the ids of their lessons
    problems: list[str] = field(default_factory=list)  # rules that cannot be enforced


class _ParsedRules:
    """The rules of one kind of matcher."""

    def __init__(self, rules: Mapping[str, AppliedRule]) -> None:
        self.set = RuleSet(
            {
                name: replace(rule, action=RuleAction.REMIND) if each.only_reminds else rule
                for name, each in rules.items()
                if (rule := each.rule.parsed)
            }
        )
        self.problems = [
            gettext(
                "The rule of {name} is not enforced. {cause}", name=each.lesson.id, cause=each.rule.problem
            )
            for each in rules.values()
            if each.rule.problem
        ]


class Standards:
    """Only the kinds of rule that a call can break are parsed, which a one-shot hook depends on."""

    def __init__(self, project: str, lessons: Iterable[Lesson], here: Here) -> None:
        self._project, legibles = legible(project), [*map(_with_legible_id, lessons)]
        self.for_judge = [lesson for lesson in legibles if is_judged(lesson, here)]
        applied = (each for lesson in legibles for each in applied_rules(lesson, here))
        self._rules = {str(number): each for number, each in enumerate(applied)}
        self._by_kind: dict[type[Matcher] | None, dict[str, AppliedRule]] = {}
        for name, each in self._rules.items():
            self._by_kind.setdefault(each.rule.kind, {})[name] = each
        self._parsed: dict[type[Matcher] | None, _ParsedRules] = {}

    @cached_property
    def lessons(self) -> dict[str, Lesson]:
        """By id, those of which a rule is applied."""
        return {each.lesson.id: each.lesson for each in self._rules.values()}

    @cached_property
    def has_file_rules(self) -> bool:
        return any(kind and issubclass(kind, FileMatcher) for kind in self._by_kind)

    @cached_property
    def has_stop_rules(self) -> bool:
        return any(kind and kind.concerns(Stop(answer="any")) for kind in self._by_kind)

    @cached_property
    def follows_changes(self) -> bool:
        """Whether some rule asks what the conversation has changed, which scripts do unseen."""
        rules = filter(None, (each.rule.parsed for each in self._rules.values() if each.rule.has_conditions))
        return any(condition.follows_changes for rule in rules for condition in rule.conditions)

    def check(self, action: Action, scope: Scope, facts: Facts, whole: Action | None = None) -> Breaches:
        found = Breaches()
        for rules in self._concerned(action):
            evaluation = evaluate(rules.set, action, scope, facts, whole)
            found.findings += (
                self._finding(hit, rules.set.rules[hit.rule_id], scope) for hit in evaluation.hits
            )
            for hit in evaluation.doubts:
                found.doubted.add(name := self._rules[hit.rule_id].lesson.id)
                found.skipped.append(
                    gettext("the rule {name} was not applied: {cause}", name=name, cause=hit.doubt)
                )
            found.problems += rules.problems
        found.findings = _hiding_secrets(_gravest_of_each(found.findings))
        return found

    def matches(self, action: Action, scope: Scope) -> list[Finding]:
        """Returns what the rules' matchers find, whatever their conditions."""
        found = (each for rules in self._concerned(action) for each in self._matches(rules, action, scope))
        return _hiding_secrets(list(found))

    def reminders_for(self, path: Path, scope: Scope) -> list[Finding]:
        """Returns the rules on paths alone that would remind of, or judge, any edit of the file."""
        if not self._soft_paths.set.rules:
            return []
        edit = Change(path, False, None, None, is_new=False, by_hand=True)
        return list(self._matches(self._soft_paths, Action((edit,)), scope))

    @cached_property
    def _soft_paths(self) -> _ParsedRules:
        soft = RuleAction.JUDGE, RuleAction.REMIND
        return _ParsedRules(
            {
                name: each
                for name, each in self._by_kind.get(PathsMatcher, {}).items()
                if each.only_reminds or str(each.rule.keys.get("action")).lower() in soft
                if not each.rule.has_conditions
            }
        )

    def _matches(self, rules: _ParsedRules, action: Action, scope: Scope) -> Iterator[Finding]:
        hits = (hit for find in rules.set.finders(action) for hit in find(action, scope, Facts()))
        return (self._finding(hit, rules.set.rules[hit.rule_id], scope) for hit in hits if not hit.doubt)

    def _concerned(self, action: Action) -> Iterator[_ParsedRules]:
        for kind, rules in self._by_kind.items():
            if kind is None or kind.concerns(action):
                if kind not in self._parsed:
                    self._parsed[kind] = _ParsedRules(rules)
                yield self._parsed[kind]

    def _finding(self, hit: Hit, rule: Rule, scope: Scope) -> Finding:
        applied = self._rules[hit.rule_id]
        lesson, waiting = applied.lesson, applied.lesson.proposal if applied.only_reminds else None
        title, reason, fix = _excerpt(lesson.title, MAX_TITLE), hit.reason, rule.fix or lesson.body
        # A file may have steered the reader, and nobody has approved its words.
        if waiting and waiting.author == READER:
            title = f'The user said: "{_excerpt(waiting.quote or lesson.quote, MAX_FIX)}"'
            reason = fix = ""
        return Finding(
            lesson.id,
            title,
            Verdict.WARN if rule.action is RuleAction.WARN else Verdict.BLOCK,
            rule.matcher.about,
            self._project,
            hit.text,
            path=relative(hit.path, scope) if hit.path else "",
            line=hit.line,
            reason=reason,
            fix=_excerpt(fix, MAX_FIX),
            is_secret=lesson.is_about_secrets,
            change=hit.subject if isinstance(hit.subject, Change) else None,
            action=rule.action,
            has_conditions=bool(rule.conditions),
            rule_version=applied.rule.version,
            former_ids=lesson.former_ids,
            lesson=lesson,
        )


# A generated file can break one rule on every line, and masking is slow.
_excerpt = lru_cache(maxsize=1024)(excerpt_of)


def _with_legible_id(lesson: Lesson) -> Lesson:
    return lesson if lesson.id.isascii() else replace(lesson, id=legible(lesson.id))


def _gravest_of_each(findings: list[Finding]) -> list[Finding]:
    """Where several rules of one lesson catch the same text, the gravest speaks for them."""
    kept: dict[tuple[object, ...], Finding] = {}
    for each in findings:
        key = each.standard, each.about, each.path, each.line, each.text
        if key not in kept or each.mildness < kept[key].mildness:
            kept[key] = each
    return list(kept.values())


def _hiding_secrets(findings: list[Finding]) -> list[Finding]:
    """A line that one rule calls a secret must not be quoted by another, nor the call that carries it."""
    secrets = {finding.text for finding in findings if finding.is_secret and not finding.names_a_file}
    return [
        replace(each, is_secret=True) if each.text in secrets or (secrets and each.quotes_the_call) else each
        for each in findings
    ]
