"""Backslash escapes, as `$'…'`, `echo -e` and `printf` read them."""

import re

_ESCAPE = re.compile(
    r"\\(?:x([0-9a-fA-F]{1,2})|u([0-9a-fA-F]{4})|(0[0-7]{0,3}|[1-7][0-7]{0,2})|(.))", re.DOTALL
)
_LETTERS = dict(zip("abefnrtv\\'\"", "\a\b\x1b\f\n\r\t\v\\'\"", strict=True))


def unescape(text: str) -> str:
    return _ESCAPE.sub(_character, text)


def _character(escape: re.Match[str]) -> str:
    byte, code_point, octal, letter = escape.groups()
    if letter:
        return _LETTERS.get(letter, escape[0])
    number = int(octal, 8) if octal else int(byte or code_point, 16)
    return "\ufffd" if 0xD800 <= number <= 0xDFFF else chr(number)
