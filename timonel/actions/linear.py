"""Regular expressions from outside, which RE2 runs in linear time."""

from functools import cache
from typing import Any


class BadRegex(ValueError):
    """RE2 refused the expression. The message says why."""


@cache
def options() -> Any:
    import re2

    chosen = re2.Options()
    chosen.log_errors = False  # RE2 would write to stderr, which a hook's host shows as the block reason
    return chosen


def compile_regex(pattern: str) -> Any:
    import re2

    try:
        return re2.compile(pattern, options())
    except re2.error as error:
        cause = error.args[0]
        raise BadRegex(cause.decode(errors="replace") if isinstance(cause, bytes) else cause) from None
