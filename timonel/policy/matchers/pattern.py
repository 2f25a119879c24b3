"""`pattern`: an ast-grep pattern or rule object, on the code that a change adds."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from timonel.actions.model import Action, Change, lines_of, plain
from timonel.policy import phrases
from timonel.policy.facts import Facts
from timonel.policy.fields import Fields, RuleError, nfc
from timonel.policy.globs import Scope
from timonel.policy.matchers.base import ANY_FILE, Finder, Hit
from timonel.policy.matchers.files import ContentMatcher, Coverage, language_of
from timonel.policy.matchers.rule_objects import read_query
from timonel.policy.syntax import BadQuery, Query, Span, Unparsed, find_spans
from timonel.util.text import one_line, to_json
from timonel.util.translatable import gettext

_METAVARIABLE = re.compile(r"\$+[A-Z_][A-Z0-9_]*|\$\$\$")
_WORD = re.compile(r"\w+")
_BROKEN_CODE = {"rule": {"kind": "ERROR"}}


@dataclass(frozen=True)
class _Pattern:
    query: Query
    is_object: bool
    words: frozenset[str]  # code that lacks one of them cannot match, and need not be parsed


_Patterns = list[tuple[str, _Pattern]]  # each with the id of its rule


class PatternMatcher(ContentMatcher):
    key = "pattern"

    def __init__(self, fields: Fields) -> None:
        super().__init__(fields)
        if not self.languages:
            raise RuleError("A `pattern` needs its `language`. Add one, such as `language: python`.")
        self.patterns = [_read(item) for item in fields.items(self.key)]
        self._has_bad_example = fields.has("bad")

    def check(self) -> None:
        for pattern in self.patterns:
            for language in self.languages:
                _check(pattern, language, has_bad_example=self._has_bad_example)

    @classmethod
    def finder(cls, matchers: Mapping[str, Self]) -> Finder:
        coverage = Coverage(matchers)

        def find(action: Action, scope: Scope, facts: Facts) -> Iterator[Hit]:
            for change in (change for change in action.changes if change.added):
                covering = {name: matchers[name] for name in coverage.of(change, scope)}
                for grammar, patterns in _worth_trying(covering, change).items():
                    yield from _hits(matchers, patterns, grammar, change)

        return find

    def in_words(self) -> str:
        rules = [(each.query["rule"], each.is_object) for each in self.patterns]
        shapes = (to_json(rule) if is_object else rule["pattern"] for rule, is_object in rules)
        return self.with_place(gettext("adding code like {shapes}", shapes=phrases.any_of(shapes)))


def _read(item: Any) -> _Pattern:
    is_object = isinstance(item, Mapping)
    if isinstance(item, list):
        raise RuleError("The rule's `pattern` must be text, a rule object, or a list of those.")
    query = read_query(item) if is_object else {"rule": {"pattern": nfc(str(item)).strip("\r\n")}}
    source = query["rule"].get("pattern")
    words = _WORD.findall(_METAVARIABLE.sub(" ", source)) if isinstance(source, str) else []
    return _Pattern(query, is_object, frozenset(words))


def _check(pattern: _Pattern, language: str, *, has_bad_example: bool) -> None:
    source = "" if pattern.is_object else pattern.query["rule"]["pattern"]
    code = _METAVARIABLE.sub("x", source)
    try:
        errors = find_spans(code, language, [pattern.query, _BROKEN_CODE], range(1, code.count("\n") + 2))[1]
        # ast-grep accepts broken code as a pattern that never matches. A bad example would show that.
        if has_bad_example or not errors:
            return
    except Unparsed as cause:
        raise RuleError(f"The rule's `pattern` cannot be tried: {cause}. Make it simpler.") from None
    except BadQuery as cause:
        if pattern.is_object:
            raise RuleError(
                f"The rule's `pattern` is no valid rule object for {language}: "
                f"{one_line(str(cause), 200).rstrip('.')}. Mend it by ast-grep's rule reference."
            ) from None
    raise RuleError(
        f"The rule's pattern `{one_line(source, 80)}` is not one piece of valid {language}. "
        "Write a single expression or statement, with $NAME for any node and $$$ for any list."
    )


def _worth_trying(matchers: Mapping[str, PatternMatcher], change: Change) -> dict[str, _Patterns]:
    """By grammar."""
    words = set(_WORD.findall(nfc(change.text))) if matchers else set()
    by_grammar: dict[str, _Patterns] = {}
    grammars = None if change.path == ANY_FILE else [_grammar_of(change)]
    for name, matcher in matchers.items():
        for grammar in grammars or matcher.languages:
            for pattern in (each for each in matcher.patterns if each.words <= words):
                by_grammar.setdefault(grammar, []).append((name, pattern))
    return by_grammar


def _hits(
    matchers: Mapping[str, PatternMatcher], patterns: _Patterns, grammar: str, change: Change
) -> Iterator[Hit]:
    try:
        for line, name in sorted(set(_matching_lines(patterns, grammar, change))):
            yield from matchers[name].line_hit(name, change, line)
    except (Unparsed, BadQuery) as cause:  # a newer ast-grep may refuse what an older one took
        doubt = f"{cause} on {one_line(change.path.name, 80)}"
        yield from (Hit(name, None, "", change, change.path, doubt=doubt) for name in dict(patterns))


def _matching_lines(
    patterns: _Patterns, grammar: str, change: Change
) -> Iterator[tuple[tuple[int, str], str]]:
    """For each match that touches an added line: the first such line, and its rule."""
    added = [number for number, _ in change.added]
    found = find_spans(nfc(change.text), grammar, [pattern.query for _, pattern in patterns], added)
    for (name, pattern), spans in zip(patterns, found, strict=True):
        fresh = _not_there_before(spans, pattern, grammar, change) if pattern.is_object else spans
        yield from ((change.added[bisect_left(added, first)], name) for first, _ in fresh)


def _not_there_before(spans: Sequence[Span], pattern: _Pattern, grammar: str, change: Change) -> list[Span]:
    """A rule object may match a whole function. An edit inside an old one is not to blame for that."""
    added = {number for number, _ in change.added}
    if not change.before or all(first in added for first, _ in spans):
        return list(spans)
    before = plain(change.before)
    old_lines, new_lines = lines_of(before), lines_of(change.text)
    old_spans = find_spans(nfc(before), grammar, [pattern.query], range(1, len(old_lines) + 1))[0]
    old_starts = {old_lines[first - 1] for first, _ in old_spans}
    return [span for span in spans if span[0] in added or new_lines[span[0] - 1] not in old_starts]


def _grammar_of(change: Change) -> str:
    language = language_of(change)
    return "tsx" if language == "typescript" and change.path.suffix.lower() == ".tsx" else language
