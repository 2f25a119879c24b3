"""Structural rules: ast-grep patterns, against the code that a change adds."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

from timonel.actions.model import Change
from timonel.policy.languages import language_of_file
from timonel.policy.spec import RuleError, RuleSpec, nfc
from timonel.util.text import one_line

if TYPE_CHECKING:
    from ast_grep_py import SgNode

MAX_MATCHES = 1000  # of one pattern in one file; locating each takes as long as its line

_METAVARIABLE = re.compile(r"\$+[A-Z_][A-Z0-9_]*|\$\$\$")
_WORD = re.compile(r"\w+")


@dataclass(frozen=True)
class CodePattern:
    source: str
    language: str
    words: frozenset[str]  # code that lacks one of them cannot match, and need not be parsed


def compile_patterns(spec: RuleSpec) -> tuple[CodePattern, ...]:
    return tuple(_compile(source, language, spec) for source in spec.sources for language in spec.languages)


def language_of(change: Change) -> str:
    return next(filter(None, (language_of_file(path, change.text) for path in change.paths)), "")


def matching_lines(
    patterns: Sequence[tuple[str, CodePattern]], change: Change
) -> list[tuple[str, tuple[int, str]]]:
    """For each match that touches an added line: its rule, and the first such line."""
    text = nfc(change.text) if patterns else ""
    candidates = [(name, each) for name, each in patterns if all(word in text for word in each.words)]
    words = set(_WORD.findall(text)) if candidates else set()
    trees: dict[str, SgNode] = {}
    found: list[tuple[str, tuple[int, str]]] = []
    for name, pattern in candidates:
        if not pattern.words <= words:
            continue
        is_tsx = pattern.language == "typescript" and change.path.suffix.lower() == ".tsx"
        grammar = "tsx" if is_tsx else pattern.language
        if grammar not in trees:
            trees[grammar] = _parse(text, grammar)
        lines = filter(
            None, (_first_added(node, change) for node in trees[grammar].find_all(pattern=pattern.source))
        )
        found += ((name, line) for line in islice(lines, MAX_MATCHES))
    return found


def _first_added(node: "SgNode", change: Change) -> tuple[int, str] | None:
    span = node.range()
    index = bisect_left(change.added, (span.start.line + 1, ""))
    touches = index < len(change.added) and change.added[index][0] <= span.end.line + 1
    return change.added[index] if touches else None


def _parse(text: str, grammar: str) -> "SgNode":
    from ast_grep_py import SgRoot

    return SgRoot(text, grammar).root()


def _compile(source: str, language: str, spec: RuleSpec) -> CodePattern:
    try:
        tree = _parse(_METAVARIABLE.sub("x", source), language)
        tree.find(pattern=source)
        # ast-grep accepts broken code as a pattern that never matches. A bad example would show that.
        is_valid = bool(spec.bad) or tree.find(kind="ERROR") is None
    except RuntimeError:
        is_valid = False
    if not is_valid:
        raise RuleError(
            f"The rule's pattern `{one_line(source, 80)}` is not one piece of valid {language}. "
            "Write a single expression or statement, with $NAME for any node and $$$ for any list."
        )
    return CodePattern(source, language, frozenset(_WORD.findall(_METAVARIABLE.sub(" ", source))))
