"""Regular expressions from outside, which RE2 runs in linear time."""

from typing import Any

import re2

_OPTIONS = re2.Options()
_OPTIONS.log_errors = False  # RE2 would write to stderr, which a hook's host shows as the block reason


class BadRegex(ValueError):
    """RE2 refused the expression. The message says why."""


def compile_regex(pattern: str) -> Any:
    try:
        return re2.compile(pattern, _OPTIONS)
    except re2.error as error:
        cause = error.args[0]
        raise BadRegex(cause.decode(errors="replace") if isinstance(cause, bytes) else cause) from None
