"""A note's `rule`: compiled, checked against its own examples, and applied to effects."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from timonel.actions.calls import shell_action
from timonel.actions.model import Change, Command
from timonel.policy.code import CodePattern, compile_patterns, language_of, matching_lines
from timonel.policy.patterns import PathMatcher, RegexSet, check_globs, check_regex
from timonel.policy.spec import RuleError, RuleSpec, nfc, read_spec
from timonel.util.text import one_line

__all__ = ["ExampleResult", "Hit", "Rule", "RuleError", "RuleSet", "compile_rule", "example_results"]

_EXAMPLE_FOLDER = Path("/project")
_EXAMPLE_HOME = Path("/home/user")


@dataclass(frozen=True)
class Hit:
    rule_id: str
    line: int | None
    text: str  # the line, command or path. It may hold a secret: scrub it before it is shown or logged


@dataclass(frozen=True)
class ExampleResult:
    text: str
    should_match: bool
    matched: bool


@dataclass(frozen=True)
class Rule:
    spec: RuleSpec
    regex: Any = None  # of a `command` or `regex` rule
    unless: Any = None
    patterns: tuple[CodePattern, ...] = ()
    allowed_runners: frozenset[str] = frozenset()

    @property
    def action(self) -> str:
        return self.spec.action

    @property
    def fix(self) -> str:
        return self.spec.fix

    @property
    def kind(self) -> str:
        """`command`, `regex`, `pattern` or `paths`."""
        return self.spec.kind

    def try_on(self, text: str) -> list[Hit]:
        """Hits in a pasted command, piece of code or path, whatever file it would be in."""
        if self.kind == "command":
            spellings = (next(self.matching_spellings(command), None) for command in _commands_in(text))
            return [Hit("", None, spelling.text) for spelling in spellings if spelling]
        if self.kind == "paths":
            matcher = PathMatcher({"": self.spec.paths})
            names = (line.strip().removeprefix("./") for line in text.splitlines())
            return [Hit("", None, name) for name in names if matcher.matching(name) and self.counts(name)]
        change = Change(_EXAMPLE_FOLDER, deleted=False, before=None, after=nfc(text))
        if self.kind == "regex":
            lines = [(number, line) for number, line in change.added if self.regex.search(line)]
        else:
            lines = [line for _, line in matching_lines([("", each) for each in self.patterns], change)]
        return [Hit("", number, line) for number, line in sorted(set(lines)) if self.counts(line)]

    def counts(self, text: str) -> bool:
        return self.unless is None or not self.unless.search(nfc(text))

    def matching_spellings(self, command: Command) -> Iterator[Command]:
        if self.counts(command.text):
            for spelling in (command, *command.variants):
                if self.allowed_runners.isdisjoint(spelling.runners) and self.regex.search(
                    nfc(spelling.text)
                ):
                    yield spelling


class RuleSet:
    """Many rules, each kind matched in one pass. Its matchers are built when first needed."""

    def __init__(self, rules: Mapping[str, Rule]) -> None:
        self._rules = dict(rules)

    def check_command(self, command: Command) -> list[Hit]:
        spellings = (command, *command.variants)
        candidates = {name for each in spellings for name in self._commands.matching(nfc(each.text))}
        found = (
            (name, next(self._rules[name].matching_spellings(command), None)) for name in sorted(candidates)
        )
        return [Hit(name, None, spelling.text) for name, spelling in found if spelling]

    def check_change(self, change: Change, root: Path | None) -> list[Hit]:
        """`root` is the project's folder, where `paths` start."""
        placed = self._paths.place(change, root)
        hits = [Hit(name, None, path) for name, path in placed.items() if self._rules[name].kind == "paths"]
        if change.added:
            hits += self._content_hits(change, placed)
        return [hit for hit in hits if self._rules[hit.rule_id].counts(hit.text)]

    def _content_hits(self, change: Change, placed: Mapping[str, str]) -> list[Hit]:
        language = language_of(change)

        def applies(name: str) -> bool:
            spec = self._rules[name].spec
            return (not spec.paths or name in placed) and (not spec.languages or language in spec.languages)

        found = [(name, line) for line in change.added for name in self._lines.matching(nfc(line[1]))]
        patterns = [(name, each) for name, each in self._patterns.get(language, ()) if applies(name)]
        found += matching_lines(patterns, change)
        # An edit that could not be placed in its file has no line numbers.
        is_placed = change.after is not None or change.before is None or change.carried is not None
        hits = sorted({(number, name, text) for name, (number, text) in found if applies(name)})
        return [Hit(name, number if is_placed else None, text) for number, name, text in hits]

    @cached_property
    def _commands(self) -> RegexSet[str]:
        return RegexSet([(name, rule.regex) for name, rule in self._rules.items() if rule.kind == "command"])

    @cached_property
    def _lines(self) -> RegexSet[str]:
        return RegexSet([(name, rule.regex) for name, rule in self._rules.items() if rule.kind == "regex"])

    @cached_property
    def _paths(self) -> PathMatcher:
        return PathMatcher({name: rule.spec.paths for name, rule in self._rules.items()})

    @cached_property
    def _patterns(self) -> dict[str, list[tuple[str, CodePattern]]]:
        by_language: dict[str, list[tuple[str, CodePattern]]] = {}
        for name, rule in self._rules.items():
            for pattern in rule.patterns:
                by_language.setdefault(pattern.language, []).append((name, pattern))
        return by_language


def compile_rule(mapping: Mapping[str, Any]) -> Rule:
    rule = _build(mapping)
    for result in _results(rule):
        example = one_line(result.text, 80)
        if result.should_match and not result.matched:
            raise RuleError(
                f"The rule misses its bad example `{example}`. Widen the rule, or mend the example."
            )
        if result.matched and not result.should_match:
            raise RuleError(
                f"The rule catches its good example `{example}`. Narrow the rule, or mend the example."
            )
    return rule


def example_results(mapping: Mapping[str, Any]) -> list[ExampleResult]:
    """Every example's result, failing ones included. A rule that does not compile raises RuleError."""
    return _results(_build(mapping))


def _build(mapping: Mapping[str, Any]) -> Rule:
    spec = read_spec(mapping)
    check_globs(spec.paths)
    rule = Rule(spec, unless=check_regex("unless", spec.unless) if spec.unless else None)
    if spec.kind == "pattern":
        return replace(rule, patterns=compile_patterns(spec))
    if spec.kind != "paths":
        rule = replace(rule, regex=check_regex(spec.kind, spec.sources))
    return replace(rule, allowed_runners=_runners_in_good_examples(rule)) if spec.kind == "command" else rule


def _runners_in_good_examples(rule: Rule) -> frozenset[str]:
    """`^pytest` with the good example `uv run pytest` asks for that runner, so it must not see through it."""
    spellings = (
        each
        for text in rule.spec.good
        for command in _commands_in(text)
        for each in rule.matching_spellings(command)
    )
    return frozenset(spelling.runners[0] for spelling in spellings if spelling.runners)


def _results(rule: Rule) -> list[ExampleResult]:
    examples = [(text, True) for text in rule.spec.bad] + [(text, False) for text in rule.spec.good]
    return [ExampleResult(text, should_match, bool(rule.try_on(text))) for text, should_match in examples]


@lru_cache(maxsize=64)  # a good example is read twice
def _commands_in(line: str) -> tuple[Command, ...]:
    return shell_action(line, _EXAMPLE_FOLDER, user_home=_EXAMPLE_HOME, remote=True).commands
