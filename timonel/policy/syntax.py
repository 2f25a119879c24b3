"""The only calls to ast-grep on behalf of rules."""

import re
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

MAX_MATCHES = 1000  # of one query in one file; locating each takes as long as its line

Query = Mapping[str, Any]  # an ast-grep config: `rule`, and maybe `constraints`
Span = tuple[int, int]  # a match's first and last line, from 1


class BadQuery(ValueError):
    """ast-grep refused the query. The message says why."""


def find_spans(text: str, grammar: str, queries: Sequence[Query], lines: Sequence[int]) -> list[list[Span]]:
    """For each query, its matches that touch one of the lines, which are in order."""
    from ast_grep_py import SgRoot  # a native library that most hooks never need

    def touches(span: Span) -> bool:
        index = bisect_left(lines, span[0])
        return index < len(lines) and lines[index] <= span[1]

    root, found = SgRoot(text, grammar).root(), []
    for query in queries:
        try:
            nodes = root.find_all(query)  # type: ignore[call-overload]
        except Exception as error:  # it raises that very class for some mistakes
            raise BadQuery(_cause(str(error))) from None
        spans = ((at.start.line + 1, at.end.line + 1) for at in (node.range() for node in nodes))
        found.append(list(islice(filter(touches, spans), MAX_MATCHES)))
    return found


def _cause(message: str) -> str:
    """The deepest of its numbered causes."""
    causes = message.partition("\n\nStack backtrace")[0].strip()
    return " ".join(re.split(r"\n +\d+: ", causes)[-1].split())
