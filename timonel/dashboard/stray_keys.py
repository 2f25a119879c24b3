"""Tells when a key was pasted into a field that is saved in clear, shown, and perhaps sent to the team."""

import re

from timonel.util.scrub import MASK, holds_secret, scrub
from timonel.util.secret_values import is_opaque

_VARIABLE = re.compile(r"(?=.{1,100}$)(?!\d)(?:[A-Za-z0-9]{0,19}_)*[A-Za-z0-9]{1,19}")
_LONG_RUN = re.compile(r"[A-Za-z0-9]{20,}|[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
_LOGIN = re.compile(r"(?<=://)[^/?#]*(?=@)")
_KEY_PARAMETER = re.compile(r"(?i)([?&#;][^=&]*(?:key|token|secret|pass|auth|sig|code)[^=&]*=)[^&]+")
_HOST = re.compile(r"(?:\w+://[^/?#]*)?")


def is_variable(name: str) -> bool:
    """A variable's name is made of short words. Nothing at all is no key either."""
    return not name or (bool(_VARIABLE.fullmatch(name)) and not is_opaque(name) and not holds_secret(name))


def masked_name(name: str) -> str:
    return _LONG_RUN.sub(lambda run: MASK if is_opaque(run[0]) else run[0], scrub(name))


def masked_address(address: str) -> str:
    """A host's name may well look random."""
    address = _KEY_PARAMETER.sub(rf"\1{MASK}", _LOGIN.sub(MASK, address))
    host = _HOST.match(address)
    end = host.end() if host else 0
    return scrub(address[:end]) + masked_name(address[end:])
