"""Removes secrets from text that is about to be logged, saved as a note or sent to the judge.

Every user message passes through here, so each pattern is bounded and runs in linear time.
"""

import re
from collections.abc import Iterable
from typing import Any

MASK = "[secret]"

_TOKENS = (
    r"(?:AKIA|ASIA)[A-Z0-9]{16}",
    r"gh[pousr]_[A-Za-z0-9]{30,}",
    r"github_pat_\w{30,}",
    r"glpat-[\w-]{20,}",
    r"(?:sk|xai)-[\w-]{20,}",
    r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}",
    r"xox[abeprs]-[\w-]{10,}",
    r"AIza[\w-]{35}",
    r"(?:hf|npm|gsk)_[A-Za-z0-9]{30,}",
    r"pypi-[\w-]{50,}",
    r"SG\.[\w-]{22}\.[\w-]{43}",
    r"AGE-SECRET-KEY-1[A-Z0-9]{58}",
    r"eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]{8,}",
    r"\d{8,10}:AA[\w-]{33}",
)
_NAME = r"(?:pass(?:word|wd|phrase)|secret|token|(?:api|access|private|secret)[_ -]?key|contraseña|senha)"
# Unquoted, a value needs a digit: `token = next_token()` is code, and "the password is wrong" is prose.
_BARE_VALUE = (
    r"(?=[^\s\"'(\[]{0,80}\d)(?P<secret>[^\s\"'`,;()\[\]{}<>$][^\s\"'`,;()\[\]{}<>]{5,200}+)(?![(\[])"
)
_PATTERNS = tuple(
    re.compile(pattern)
    for pattern in (
        r"(?s)(?P<secret>-----BEGIN [A-Z ]{0,20}PRIVATE KEY.*?(?:-----END [A-Z ]{0,40}-----|\Z))",
        rf"(?<![\w-])(?P<secret>{'|'.join(_TOKENS)})",
        r"://[^\s:/@]{0,100}:(?P<secret>[^\s/@$<{\[][^\s/@]{0,200})@",
        r"(?i)authorization[\"']?[:=] ?[\"']?(?:bearer|basic|token) (?P<secret>[\w.~+/=-]{8,})",
        r"\bBearer (?=[\w.~+/=-]{0,80}\d)(?P<secret>[\w.~+/=-]{16,})",
        rf"(?i){_NAME}[\"']?[ \t]{{0,8}}(?::=|=>|[:=])[ \t]{{0,8}}"
        r"([\"'])(?P<secret>[^\s\"'$<{\[][^\"'\n]{3,200})\1",
        rf"(?i){_NAME}(?:[* \t]{{0,8}}[:=][* \t]{{0,8}}| (?:is|es|é):? )[\"'`“]?{_BARE_VALUE}",
        rf"(?i)--{_NAME} [\"']?{_BARE_VALUE}",
        r"(?:PASSWORD|SECRET|TOKEN|_KEY)=(?P<secret>[^\s\"'`$<{(\[][^\s\"'`]{5,200})",
        rf"(?:_KEY|_PASS|_PWD|SECRET_[A-Z_]{{1,20}})=[\"']?{_BARE_VALUE}",
        r"\bcurl [^\n]{0,200}?(?:-u|--user) [\"']?[^\s:]{1,100}:(?P<secret>[^\s\"'$<{\[][^\s\"']{0,200})",
    )
)


def scrub(text: str, known: Iterable[str] = ()) -> str:
    """Mask what looks like a secret, and each of the `known` secrets wherever it stands."""
    for secret in known:
        if secret:
            text = text.replace(secret, MASK)
    for pattern in _PATTERNS:
        text = pattern.sub(_mask, text)
    return text


def scrub_value(value: Any) -> Any:
    """Scrub every string inside a JSON value, and every value under a key that names a secret."""
    if isinstance(value, str):
        return scrub(value)
    if isinstance(value, dict):
        return {
            key: MASK if isinstance(item, str) and _names_secret(key) else scrub_value(item)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [scrub_value(item) for item in value]
    return value


def holds_secret(text: str) -> bool:
    return scrub(text) != text


def _names_secret(key: object) -> bool:
    return re.search(rf"(?i){_NAME}$", str(key)) is not None


def _mask(match: re.Match[str]) -> str:
    start, end = match.span("secret")
    return match.string[match.start() : start] + MASK + match.string[end : match.end()]
