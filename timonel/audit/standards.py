"""The notes that an audit enforces: those with a rule, and those that only a judge can apply."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path

from timonel.actions.model import Action, Change
from timonel.audit.findings import Finding, Verdict, excerpt_of, relative, rule_version
from timonel.policy.compiler import compiled
from timonel.policy.engine import RuleSet, evaluate
from timonel.policy.facts import Facts
from timonel.policy.globs import Scope
from timonel.policy.matchers.base import Hit, Matcher, Stop
from timonel.policy.matchers.files import FileMatcher
from timonel.policy.matchers.registry import matcher_of
from timonel.policy.rule import Rule, RuleAction
from timonel.util.text import fold, legible
from timonel.util.translatable import gettext
from timonel.vault.note import Note, NoteStatus, NoteType

JUDGE_TAG = "sentinel-standard"
MAX_TITLE = 160
MAX_FIX = 500
_SECRET_TAGS = {"secret", "secrets"}


def is_in_force(note: Note) -> bool:
    return note.status is NoteStatus.ACTIVE and not note.unverified


def is_held(note: Note) -> bool:
    """The rule of a witnessed correction reminds at once, while it waits for the person's decision."""
    return note.status is NoteStatus.PENDING and bool(note.rule) and note.meta.get("held") is True


def is_for_judge(note: Note) -> bool:
    return not note.rule and (note.type is NoteType.STANDARD or JUDGE_TAG in map(fold, note.tags))


def is_about_secrets(note: Note) -> bool:
    """What its rule matches is never quoted."""
    return not _SECRET_TAGS.isdisjoint(map(fold, note.tags))


@dataclass
class Breaches:
    findings: list[Finding] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # rules that may be broken, and why that is not known
    doubted: set[str] = field(default_factory=set)  # the ids of those
    problems: list[str] = field(default_factory=list)  # rules that cannot be enforced


class _Rules:
    """Those of one kind."""

    def __init__(self, results: Mapping[str, Rule | str]) -> None:
        self.set = RuleSet({name: rule for name, rule in results.items() if isinstance(rule, Rule)})
        self.problems = [
            gettext("The rule of {name} is not enforced. {cause}", name=name, cause=cause)
            for name, cause in results.items()
            if isinstance(cause, str)
        ]


class Standards:
    """Those of one project. A one-shot hook compiles only the kinds of rule that its call can break."""

    def __init__(self, project: str, notes: Iterable[Note], proven: Collection[Path] = ()) -> None:
        """The rules in the `proven` files have passed their examples as they stand."""
        self._proven = proven
        self._project = legible(project)
        enforced = (note for note in notes if is_in_force(note) or is_held(note))
        self._notes = {note.id: note for note in map(_with_legible_id, enforced)}
        self.for_judge = [note for note in self._notes.values() if is_for_judge(note)]
        self._by_kind: dict[type[Matcher] | None, list[Note]] = {}
        for note in self._notes.values():
            if note.rule:
                self._by_kind.setdefault(matcher_of(note.rule), []).append(note)
        self._compiled: dict[type[Matcher] | None, _Rules] = {}

    def note(self, note_id: str) -> Note | None:
        return self._notes.get(note_id)

    @cached_property
    def has_file_rules(self) -> bool:
        return any(kind and issubclass(kind, FileMatcher) for kind in self._by_kind)

    @cached_property
    def has_stop_rules(self) -> bool:
        return any(kind and kind.concerns(Stop(answer="any")) for kind in self._by_kind)

    @cached_property
    def follows_changes(self) -> bool:
        """Whether some rule asks what the conversation has changed, which scripts do unseen."""
        notes = (note for note in self._notes.values() if {"when", "needs"} & (note.rule or {}).keys())
        rules = (rule for rule in map(self._rule_of, notes) if isinstance(rule, Rule))
        return any(condition.follows_changes for rule in rules for condition in rule.conditions)

    def check(self, action: Action, scope: Scope, facts: Facts, whole: Action | None = None) -> Breaches:
        found = Breaches()
        for rules in self._concerned(action):
            evaluation = evaluate(rules.set, action, scope, facts, whole)
            found.findings += (
                self._finding(hit, rules.set.rules[hit.rule_id], scope) for hit in evaluation.hits
            )
            found.skipped += (
                gettext("the rule {name} was not applied: {cause}", name=hit.rule_id, cause=hit.doubt)
                for hit in evaluation.doubts
            )
            found.doubted.update(hit.rule_id for hit in evaluation.doubts)
            found.problems += rules.problems
        found.findings = _hiding_secrets(found.findings)
        return found

    def _concerned(self, action: Action) -> Iterator[_Rules]:
        for kind, notes in self._by_kind.items():
            if kind is None or kind.concerns(action):
                if kind not in self._compiled:
                    self._compiled[kind] = _Rules({note.id: self._rule_of(note) for note in notes})
                yield self._compiled[kind]

    def _rule_of(self, note: Note) -> Rule | str:
        rule = compiled(note.rule or {}, is_proven=note.path in self._proven)
        return replace(rule, action=RuleAction.REMIND) if isinstance(rule, Rule) and is_held(note) else rule

    def _finding(self, hit: Hit, rule: Rule, scope: Scope) -> Finding:
        note = self._notes[hit.rule_id]
        title, fix, is_secret, version = _wording(note, rule.fix)
        return Finding(
            note.id,
            title,
            Verdict.WARN if rule.action is RuleAction.WARN else Verdict.BLOCK,
            rule.matcher.about,
            self._project,
            hit.text,
            path=relative(hit.path, scope) if hit.path else "",
            line=hit.line,
            reason=hit.reason,
            fix=fix,
            is_secret=is_secret,
            change=hit.subject if isinstance(hit.subject, Change) else None,
            action=rule.action,
            has_conditions=bool(rule.conditions),
            rule_version=version,
        )


def _with_legible_id(note: Note) -> Note:
    return note if note.id.isascii() else replace(note, id=legible(note.id))


@lru_cache(maxsize=1024)
def _wording(note: Note, fix: str) -> tuple[str, str, bool, str]:
    """A rule with no `fix` has its note's text for one."""
    title, fix = excerpt_of(note.title, MAX_TITLE), excerpt_of(fix or note.body, MAX_FIX)
    return title, fix, is_about_secrets(note), rule_version(note.rule or {})


def _hiding_secrets(findings: list[Finding]) -> list[Finding]:
    """A line that one rule calls a secret must not be quoted by another, nor the call that carries it."""
    secrets = {finding.text for finding in findings if finding.is_secret and not finding.names_a_file}
    return [
        replace(each, is_secret=True) if each.text in secrets or (secrets and each.quotes_the_call) else each
        for each in findings
    ]
