"""Judges a value by its looks: a reference to a secret, plain words, or something that nobody would say."""

import re

# Words with a digit in them that people use when they talk about secrets.
_TECHNICAL = (
    r"(?i)(?<![a-z\d])(?:(?:base|sha|md|utf|aes|rsa|[ehpr]s|pkcs|ipv|u?int|float|oauth|argon|pbkdf|blake"
    r"|http|tls|uuidv?|iso|rfc|crc|chacha|[vxp])-?\d{1,4}(?:url|id|[a-d])?|(?:ed|x|curve)25519"
    r"|secp\d{3}[kr]1|k8s|e2e|i18n|s3|ec2|2fa|auth0|1password|\d{1,4}(?:-\d{1,4})?-?"
    r"(?:bit|byte|char|character|digit|second|minute|hour|day|[smhd])s?)(?![a-z\d])"
)
_REFERENCE = (
    r"\$[{(\w]|[<{\[(]|%[({\w]|[#@]\{|\\|[*x•.…_-]+$|[A-Z]+(?:_[A-Z]+\d?)+$|\w{2,10}://"
    r"|(?i:(?:your|my)[-_ ][a-z_ -]+$|(?:true|false|null|none|nil|undefined|redacted)$)|.{0,12}(?:\.\.\.|…)$"
)
_SIGN = r"\d|[!@#$%^&*+=?~]\w|\w[@#$%^&+=]"
_PIECE = r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+"
_NO_VOWEL = r"(?i)[b-df-hj-np-tv-xz]{7}"
_LONGEST_WORD = 21


def is_reference(value: str) -> bool:
    """A variable, a placeholder or a path stands for a secret, and is not one."""
    is_path = value.startswith(("/", "./", "../", "~/")) and not is_opaque(value)
    return is_path or re.match(_REFERENCE, value) is not None


def is_odd(value: str) -> bool:
    """Not made of words alone: `hunter2` is odd, and `base64-encoded` is not."""
    if len(value) < 6:
        return False
    has_sign = re.search(_SIGN, value) and re.search(_SIGN, re.sub(_TECHNICAL, "", value))
    return bool(has_sign) or is_opaque(value)


def is_opaque(value: str) -> bool:
    """It looks drawn at random, so it may be a key whatever stands beside it."""
    runs = re.findall(r"[A-Za-z\d]{8,}|(?:[A-Za-z\d]{4,7}-){3,}[A-Za-z\d]{4,}", value)
    return any(map(_is_random, runs))


def _is_random(run: str) -> bool:
    """Between changes of case and digits, words have long pieces and random text has short ones."""
    pieces = re.findall(_PIECE, re.sub(_TECHNICAL, "", run))
    if any(len(piece) > _LONGEST_WORD or re.search(_NO_VOWEL, piece) for piece in pieces):
        return len(set(run)) > 2
    numbers = sum(map(str.isdigit, pieces))
    if not run.isalnum():  # short groups, as in a licence key
        return len(pieces) >= 8 and 3 <= numbers < len(pieces) and len(run) < 3 * len(pieces)
    is_hexadecimal = len(run) >= 12 and numbers and re.fullmatch(r"[a-f\d]+|[A-F\d]+", run)
    return bool(is_hexadecimal) or (
        len(pieces) >= 4 and len(run) < (3.4 if numbers > 1 else 2.6) * len(pieces)
    )
