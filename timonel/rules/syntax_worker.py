"""The process that runs ast-grep for syntax.py. It imports nothing of Timonel, so that it starts fast."""

import faulthandler
import marshal
import os
import sys
from bisect import bisect_left
from itertools import islice
from typing import Any

MAX_MATCHES = 1000  # of one query in one file; locating each takes as long as its line


def spans_of(root: Any, query: Any, lines: list[int]) -> list[tuple[int, int]]:
    def touches(span: tuple[int, int]) -> bool:
        index = bisect_left(lines, span[0])
        return index < len(lines) and lines[index] <= span[1]

    spans = ((at.start.line + 1, at.end.line + 1) for at in (node.range() for node in root.find_all(query)))
    return list(islice(filter(touches, spans), MAX_MATCHES))


def all_spans(root: Any, queries: list[Any], lines: list[int]) -> list[list[tuple[int, int]]]:
    """Most code matches nothing, which one walk of the tree can show for all the plain patterns."""
    plain = [query for query in queries if query.keys() == {"rule"} and query["rule"].keys() == {"pattern"}]
    if len(plain) < 2 or root.find({"rule": {"any": [query["rule"] for query in plain]}}):
        plain = []
    return [[] if query in plain else spans_of(root, query, lines) for query in queries]


def serve() -> None:
    """Answers each request with the spans, or with the text of ast-grep's refusal."""
    from ast_grep_py import SgRoot  # only now is its folder on the path

    while size := int.from_bytes(sys.stdin.buffer.read(8)):
        text, grammar, queries, lines, seconds = marshal.loads(sys.stdin.buffer.read(size))
        # This timer ends the process with status 1, even inside native code and with no parent left.
        faulthandler.dump_traceback_later(seconds, exit=True)
        root = SgRoot(text, grammar).root()
        try:
            answer = marshal.dumps(all_spans(root, queries, lines))
        except Exception as error:  # it raises that very class for some mistakes
            answer = marshal.dumps(str(error))
        sys.stdout.buffer.write(len(answer).to_bytes(8) + answer)
        sys.stdout.buffer.flush()
        # Both take time, which the caller need not wait for.
        faulthandler.cancel_dump_traceback_later()
        del root


if __name__ == "__main__":
    sys.path += sys.argv[1:]
    try:
        serve()
    except BaseException:  # a panic of Rust's is no Exception
        os._exit(2)
