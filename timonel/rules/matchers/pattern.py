"""`pattern`: an ast-grep pattern or rule object, on the code that a change adds."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from typing import Any, Self

from timonel.actions.model import Action, Change, lines_of, plain
from timonel.rules import phrases
from timonel.rules.facts import Facts
from timonel.rules.fields import Fields, RuleError, nfc, unquoted
from timonel.rules.globs import Scope
from timonel.rules.matchers.base import ANY_FILE, Finder, Hit
from timonel.rules.matchers.files import ContentMatcher, Coverage, language_of
from timonel.rules.syntax import BadQuery, Query, Span, Unparsed, find_spans
from timonel.util.immutable import immutable
from timonel.util.text import one_line, to_json
from timonel.util.translatable import gettext

_METAVARIABLE = re.compile(r"\$+[A-Z_][A-Z0-9_]*|\$\$\$")
_WORD = re.compile(r"\w+")
_BROKEN_CODE = {"rule": {"kind": "ERROR"}}
MAX_DEPTH = 20

_RELATIONS = ("inside", "has", "precedes", "follows")
# Not `matches`: it needs `utils`, and a cycle among those crashes ast-grep.
OBJECT_KEYS = ("pattern", "kind", "regex", "nthChild", "range", *_RELATIONS, "all", "any", "not")
_RELATION_KEYS = (*OBJECT_KEYS, "stopBy", "field")


@immutable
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
    query = _read_query(item) if is_object else {"rule": {"pattern": unquoted(nfc(str(item))).strip("\r\n")}}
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
    """Returns the patterns whose words all occur in the change, by grammar."""
    has_word = cache(partial(_has_word, nfc(change.text) if matchers else ""))
    by_grammar: dict[str, _Patterns] = {}
    grammars = None if change.path == ANY_FILE else [_grammar_of(change)]
    for name, matcher in matchers.items():
        for grammar in grammars or matcher.languages:
            for pattern in (each for each in matcher.patterns if all(map(has_word, each.words))):
                by_grammar.setdefault(grammar, []).append((name, pattern))
    return by_grammar


def _has_word(text: str, word: str) -> bool:
    """The word comes first in the expression, since `re` is slow to find one that starts with `\\b`."""
    return word in text and re.search(rf"{word}\b(?<!\w{word})", text) is not None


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
    """Yields the first added line of each match that touches one, with its rule's id."""
    added = [number for number, _ in change.added]
    found = find_spans(nfc(change.text), grammar, [pattern.query for _, pattern in patterns], added)
    for (name, pattern), spans in zip(patterns, found, strict=True):
        fresh = _not_there_before(spans, pattern, grammar, change) if pattern.is_object else spans
        yield from ((change.added[bisect_left(added, first)], name) for first, _ in fresh)


def _not_there_before(spans: Sequence[Span], pattern: _Pattern, grammar: str, change: Change) -> list[Span]:
    """Drops the matches that existed before the edit, as when a rule object matches a whole function."""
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


def _read_query(mapping: Mapping[str, Any]) -> Query:
    """Reads a rule object key by key, because ast-grep ignores some keys that it does not know."""
    if not any(str(key).lower() == "rule" for key in mapping):
        return {"rule": _rule(mapping, "pattern", OBJECT_KEYS)}
    parts = _by_key(mapping, "pattern", ("rule", "constraints"))
    constraints = parts.get("constraints") or {}
    if not isinstance(constraints, Mapping):
        raise RuleError("The rule's `pattern.constraints` must map each metavariable to a rule object.")
    return {
        "rule": _rule(parts["rule"], "pattern.rule", OBJECT_KEYS),
        "constraints": {
            str(name).lstrip("$"): _rule(each, f"pattern.constraints.{name}", OBJECT_KEYS)
            for name, each in constraints.items()
        },
    }


def _rule(value: object, where: str, keys: tuple[str, ...]) -> dict[str, Any]:
    if where.count(".") > MAX_DEPTH:
        raise RuleError(f"The rule's `pattern` is nested more than {MAX_DEPTH} levels deep. Flatten it.")
    return {key: _part(key, part, f"{where}.{key}") for key, part in _by_key(value, where, keys).items()}


def _part(key: str, value: Any, where: str) -> Any:
    if key in ("all", "any"):
        return [_rule(each, where, OBJECT_KEYS) for each in (value if isinstance(value, list) else [value])]
    if key in _RELATIONS:
        return _rule(value, where, _RELATION_KEYS)
    if key == "not" or (key == "stopBy" and not isinstance(value, str)):
        return _rule(value, where, OBJECT_KEYS)
    if key == "regex" and "\b" in str(value):
        raise RuleError(f"The rule's `{where}` holds a backspace. Put the expression in single quotes.")
    return value.strip("\r\n") if isinstance(value, str) else value


def _by_key(value: object, where: str, keys: tuple[str, ...]) -> dict[str, Any]:
    if not isinstance(value, Mapping) or not value:
        raise RuleError(f"The rule's `{where}` must be an ast-grep rule object, such as `{{kind: call}}`.")
    spelled = {key.lower(): key for key in keys}
    found = {}
    for key, part in value.items():
        if not (known := spelled.get(str(key).lower().replace("_", ""))):
            raise RuleError(
                f"The rule's `{where}` has an unknown key, `{one_line(str(key), 40)}`. "
                f"Use: {', '.join(keys)}."
            )
        found[known] = part
    return found
