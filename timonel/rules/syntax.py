"""The only calls to ast-grep on behalf of rules.

Its parsers are native code: some text aborts them, some takes them minutes, and meanwhile no other thread
runs. So they work in a process of their own, one for each thread that needs one at the same moment.
"""

import atexit
import json
import marshal
import re
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

SECONDS = 2.0  # for one file
_SECONDS_PER_MILLION_CHARS = 4.0  # on top of that
_KEPT_WORKERS = 2
_WORKER = Path(__file__).with_name("syntax_worker.py")
_OUT_OF_TIME = 1  # the worker's exit status

Query = Mapping[str, Any]  # an ast-grep config: `rule`, and maybe `constraints`
Span = tuple[int, int]  # a match's first and last line, from 1
_Worker = subprocess.Popen[bytes]

_idle: list[_Worker] = []


class BadQuery(ValueError):
    """ast-grep refused the query. The message says why."""


class Unparsed(Exception):
    """The parser crashed, ran out of time or did not start. The message says which."""


def find_spans(text: str, grammar: str, queries: Sequence[Query], lines: Sequence[int]) -> list[list[Span]]:
    """For each query, its matches that touch one of the lines, which are in order."""
    seconds = SECONDS + _SECONDS_PER_MILLION_CHARS * len(text) / 1e6
    plain_queries = json.loads(json.dumps(queries))  # marshal takes only the built-in types themselves
    request = marshal.dumps((text, str(grammar), plain_queries, list(lines), seconds))
    worker, answer = _free_worker(), None
    try:
        answer = _ask(worker, request)
    finally:
        if answer is None or len(_idle) >= _KEPT_WORKERS:
            _end(worker)
        else:
            _idle.append(worker)
    if answer is None:
        is_late = worker.returncode == _OUT_OF_TIME
        raise Unparsed(f"the {grammar} parser " + (f"took over {seconds:.0f} s" if is_late else "crashed"))
    if isinstance(answer, str):
        raise BadQuery(_cause(answer))
    return answer


def _free_worker() -> _Worker:
    with suppress(IndexError):
        while (worker := _idle.pop()).poll() is not None:  # something killed it while it was idle
            _end(worker)
        return worker
    # Without `site` it starts sooner. It is told where the library is instead.
    library = find_spec("ast_grep_py")
    places = [str(Path(library.origin).parents[1])] if library and library.origin else []
    command = [sys.executable, "-I", "-S", str(_WORKER), *places]
    try:
        return subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
    except OSError as error:
        raise Unparsed(f"the parser did not start ({error.strerror})") from None


def _ask(worker: _Worker, request: bytes) -> list[list[Span]] | str | None:
    """Returns the worker's answer, or None if it has died."""
    assert worker.stdin and worker.stdout
    try:
        worker.stdin.write(len(request).to_bytes(8) + request)
        worker.stdin.flush()
        answer: list[list[Span]] | str = marshal.loads(
            worker.stdout.read(int.from_bytes(worker.stdout.read(8)))
        )
    except (OSError, EOFError):
        worker.wait()
        return None
    return answer


def _end(worker: _Worker) -> None:
    with suppress(OSError), worker:
        worker.kill()


@atexit.register
def _end_idle() -> None:
    while _idle:
        _end(_idle.pop())


def _cause(message: str) -> str:
    """Returns the last of the numbered causes in ast-grep's error."""
    causes = message.partition("\n\nStack backtrace")[0].strip()
    return " ".join(re.split(r"\n +\d+: ", causes)[-1].split())
