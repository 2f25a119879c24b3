"""Judges a value by its looks: a reference to a secret, plain words, or something that nobody would say."""

import re

from timonel.util.text import fold

# Words with a digit in them that people use when they talk about secrets.
_TECHNICAL = (
    r"(?i)(?<![a-z\d])(?:(?:base|sha|md|utf|aes|rsa|[ehpr]s|pkcs|ipv|u?int|float|oauth|argon|pbkdf|blake"
    r"|http|tls|uuidv?|iso|rfc|crc|chacha|[vxp])-?\d{1,4}(?:url|id|[a-d])?|(?:ed|x|curve)25519"
    r"|secp\d{3}[kr]1|k8s|e2e|i18n|s3|ec2|2fa|auth0|1password|\d{1,4}(?:-\d{1,4})?-?"
    r"(?:bit|byte|char|character|digit|second|minute|hour|day|[smhd])s?)(?![a-z\d])"
)
_REFERENCE = (
    r"\$[{(\w]|[<{\[(]|%[({\w]|[#@]\{|\\|[*x•.…_-]+$|[A-Z]+(?:_[A-Z]+\d?)+$|\w{2,10}://|id=\w+$"
    r"|(?i:(?:your|my)[-_ ][a-z_ -]+$|(?:true|false|null|none|nil|undefined|redacted)$)|.{0,12}(?:\.\.\.|…)$"
)
# What follows "the password is", or an option's name, in a sentence that gives no secret away.
_COMMON_WORDS = frozenset(
    """
    a an the this that these those it its is are was be been not no yes and or but if when then so as at by
    for from in into of off on out over to up via with without here there now still too also just only same
    can will must should may has have does gets takes needs works means instead like such what which where
    mine yours ours one any all both each either other else below above again always never none nothing
    option options flag flags argument arguments arg args parameter parameters param switch value field
    name text string str bytes number file path variable input prompt stdin env hash plaintext cleartext
    password passwd pass passphrase pwd secret token key ascii unicode utf binary hex json numeric random
    wrong right correct incorrect bad good fine ok okay valid invalid weak strong long short empty blank
    safe unsafe secure insecure public private plain clear simple easy hard complex old new stale fresh
    set unset reset sent kept lost gone known unknown hidden shown given stolen broken forgotten written
    read taken chosen unique default mandatory necessary unnecessary temporary ready false true null
    present absent different important irrelevant optional identical equal special critical case common
    enough garbage junk static dynamic local global done todo wip next later progress open fake dummy
    el la los las un una y o es son de del en con sin para por que se si su muy ya aqui esta este
    e os um uma do da em com sem nao sim sua muito ja opcion opcao bandera argumento parametro valor
    mala buena misma otra corta larga debil fuerte vacia nueva vieja segura insegura correcta incorrecta
    erronea secreta publica unica facil dificil hecho listo pendiente texto antigua
    ruim boa mesma outra curta longa fraca forte vazia nova velha correta incorreta feito pronto antiga
    """.split()  # noqa: SIM905
)
# Participles, adjectives and adverbs, in English, Spanish and Portuguese.
_DESCRIPTIVE = r"[a-z-]{2,}(?:ed|ing|[ai]ble|less|ly|ive|ous|[ai]d[ao]|[oa]ria|[ai]vel|iva|nte|ional)"
_SIGN = r"\d|[!@#$%^&*+=?~]\w|\w[@#$%^&+=]"
_PIECE = r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+"
_NO_VOWEL = r"(?i)[b-df-hj-np-tv-xz]{7}"
_LONGEST_WORD = 21


def is_reference(value: str) -> bool:
    """A variable, a placeholder or a path stands for a secret, and is not one."""
    is_path = value.startswith(("/", "./", "../", "~/")) and not is_opaque(value)
    return is_path or re.match(_REFERENCE, value) is not None


def is_common_word(word: str) -> bool:
    """Whether it is a word of talk about secrets, such as `option` or `wrong`."""
    return fold(word).strip(".,:!?) \t") in _COMMON_WORDS


def is_description(text: str) -> bool:
    """Whether it says something about a secret, as `expired` and `not set yet` do, rather than being one."""
    words = text.split()
    plain = [word for word in words if is_common_word(word) or re.fullmatch(_DESCRIPTIVE, fold(word))]
    return 2 * len(plain) >= len(words) and not any(map(is_odd, words))


def is_odd(value: str) -> bool:
    """Not made of words alone: `hunter2` is odd, and `base64-encoded` is not."""
    if len(value) < 6:
        return False
    has_sign = re.search(_SIGN, value) and re.search(_SIGN, re.sub(_TECHNICAL, "", value))
    return bool(has_sign) or is_opaque(value)


def is_opaque(value: str) -> bool:
    """Whether it looks drawn at random, so that it may be a key whatever stands beside it."""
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
