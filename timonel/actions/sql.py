"""Tells SQL that only reads from SQL that may write."""

import re

_STRING = re.compile(r"'[^']*+'")
_WRITE = re.compile(
    r"(?i)\b(?:insert|update|delete|replace\s+into|drop|alter|create|vacuum|reindex)\b"
    r"|\bpragma\s+[\w.]++\s*=|(?<!\w)\.(?:import|restore|read)\b"
)


def may_write(sql: str) -> bool:
    return _WRITE.search(_STRING.sub("", sql)) is not None
