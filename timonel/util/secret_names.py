"""Secrets that are known by the name in front of them, as in `password = "…"`."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from timonel.util.secret_values import is_odd, is_opaque, is_reference

CUES = ("pass", "pw", "secret", "token", "key", "cred", "auth", "contrase", "senha", "clave", "chave")

# After these words in lower case, `pass` is a round of work or its result.
_ROUNDS = (
    "first second third 1st 2nd 3rd last next final tests specs checks lint build did does must should "
    "review cleanup refactor render forward backward"
)
_NO_ROUND = "".join(f"(?<!(?-i:{word}).pass)" for word in _ROUNDS.split())
_PASSWORD = (
    r"pass(?:word|wd|phrase|code)|contrase[ñn]a|senha|(?<=_)pwd?"
    rf"|(?:(?<=[_-])|(?<=require)|(?<=store))pass{_NO_ROUND}"
)
_CERTAIN = (
    rf"{_PASSWORD}|secret(?:[_ -]?key(?:_base)?)?|(?:api|access|auth|bot|refresh)[_ -]?token"
    r"|(?:api|access|private|signing|encryption|master|account|licen[sc]e)[_ -]?key"
)
# These also name things that are no secret: a parser's token, a dictionary's key.
_DOUBTFUL = r"token|key|credentials?|auth(?:orization)?|\bpass|\bpwd?|clave|chave"
_NAME = (
    rf"(?i)(?=[abceklmprst])(?:(?P<certain>{_CERTAIN})|(?P<doubtful>{_DOUBTFUL}))(?!(?<=\[secret)\])"
    r"(?:_?(?:\d|prod|production|live|dev|test|staging|value))?(?=[\s\"'`\\\]\[*:=?!<>(])"
)
SECRET_KEY = rf"(?i)(?:{_CERTAIN}|token)$"

_QUOTED = (
    r"(?:[bru@]|br)?(?P<quote>\"\"\"|\\?[\"'`]|[“‘])"
    r"(?P<quoted>(?:(?!(?P=quote))[^\n“”‘’]){4,4000}+)(?:(?P=quote)|[”’])"
)
_IN_WORD = r"[^\s\"'`,;()\[\]{}<>&]"
_BARE = (
    rf"[\"'`]?(?P<bare>(?!=){_IN_WORD}{{4,2000}}+(?:&(?!&|\w{{1,40}}=){_IN_WORD}{{0,200}}+){{0,5}}+)(?![(\[])"
)
_VALUE = rf"(?:{_QUOTED}|{_BARE})"
_SPACE = r"[ \t]{0,30}+"
_OWNER = r"(?: (?:for|of|on|de|do|da|para)(?: \S{1,40}){1,3}?)"
_CLOSE = r"(?:\\?[\"'`])?[\]*]{0,2}"
_TYPE = r"(?: ?: ?[&\w'][\w.\[\]|?&' ]{0,40}?| string|\[\d{0,4}\])"
_WRAPPER = r"(?:(?:new )?(?:Secret\w{0,6}|Field|String(?:::from)?|Some|\[\]byte)\((?:default=)?)"
# What may stand between a name and its value, by the name of each way to write it.
_JOINTS = {
    "typed": rf"{_TYPE} ?= ?{_WRAPPER}?{_QUOTED}",
    "fallback": rf"{_CLOSE}\)? (?:or|\|\||\?\?|\?:) {_QUOTED}",
    "expansion": r":[-=](?P<bare>[^\s}]{4,200})\}",
    "assigned": rf"{_CLOSE}{_SPACE}(?P<sign>=>|[:?!=]?==?|<-|:)\*{{0,2}}{_SPACE}{_WRAPPER}?{_VALUE}",
    "argument": rf"(?:[\"'],\s{{0,30}}(?:default=)?|\(){_QUOTED}",
    "element": r">(?P<quoted>[^<>\n]{4,4000}+)</",
    "attribute": rf"[\"']?,?\s{{1,30}}[\"']?value[\"']?(?:=|: ){_VALUE}",
    "said": rf"{_OWNER}? (?:is|was|to|es|é)(?: now)?:? {_VALUE}",
    "spaced": rf"[ \t]{{1,8}}{_VALUE}",
}
# After these, the next word is the value even if it is a plain one.
_DECLARED = r"(?:\b(?:ENV|ARG|setenv|setx) \w*|(?i:\b(?:with|encrypted|login) ))$"
_NOT_A_VALUE = (
    r"(?i)pass|secret|token|key|cred|^(?:str(?:ing)?|bytes|bool(?:ean)?|number|object|required|optional"
    r"|default|hidden|unknown|missing|invalid|expired|changed|value|write|inherit)$"
)
_IDENTIFIER = (
    r"[A-Za-z_]\w*(?:(?:\??\.|->|::)[A-Za-z_]\w*)+[!?:]?|[a-z]+(?:_[a-z]+\d?)+|\w*[a-z](?:Key|Token)\w*"
)
_OPTION = r"(?:[;?&]|-[-D])[\w.-]*$"
_HARMLESS = r"(?i)(?:public|pub|publickey|cache|idempotency|primary|partition)[_ -]?$"
_LOOKED_AT = 60


class _Candidate(NamedTuple):
    before: str  # the name's line, up to the name
    name: str
    way: str
    found: re.Match[str]  # of the joint
    value: str  # its start, which is enough to judge it
    is_quoted: bool


def named_secrets(text: str) -> Iterator[tuple[int, int]]:
    """Where each one starts and ends."""
    done = 0
    for name in re.finditer(_NAME, text):
        if name.start() >= done and (span := _value_after(name)):
            done = span[1]
            yield span


@cache
def _joints() -> list[tuple[str, re.Pattern[str]]]:
    return [(way, re.compile(joint)) for way, joint in _JOINTS.items()]


def _value_after(name: re.Match[str]) -> tuple[int, int] | None:
    text, (start, end) = name.string, name.span()
    for way, joint in _joints():
        if not (found := joint.match(text, end)):
            continue
        group = found.lastgroup or ""
        value = found[group] if group == "quoted" else found[group].rstrip(".:*\\")
        before = text[max(start - _LOOKED_AT, 0) : start].rpartition("\n")[2]
        candidate = _Candidate(before, name[0], way, found, value[:_LOOKED_AT], group == "quoted")
        is_variable = name[0] == "TOKEN" or name[0].startswith("TOKEN_")
        is_secret = _is_secret if name["certain"] or is_variable else _is_secret_in_doubt
        if is_secret(candidate) and not is_reference(candidate.value):
            return found.start(group), found.start(group) + len(value)
    return None


def _is_secret(candidate: _Candidate) -> bool:
    before, name, way, _, value, is_quoted = candidate
    if way == "spaced" and (is_quoted or name.isupper()) and re.search(_DECLARED, before):
        return True
    if is_quoted:
        return _is_quoted_secret(name, way, value)
    if way == "expansion" or (way in ("assigned", "attribute") and _is_setting(candidate)):
        return is_odd(value) or (len(value) > 5 and not re.search(_NOT_A_VALUE, value))
    if way == "said" and _is_password(name) and value.count("-") > 2:
        return True
    if not is_odd(value) or _is_code(value):
        return False
    is_variable = "_" in name or re.search(r"\w_[\w-]*$", before)
    is_label = value.startswith("#")
    is_option = (is_variable and not is_label) or re.search(r"(?:-|require|login \S+ )[\w-]*$", before)
    is_password = _is_password(name) and re.fullmatch(r"[A-Za-z]{3}[^/.-]*", value)
    return way != "spaced" or bool(is_option or is_password) or is_opaque(value)


def _is_secret_in_doubt(candidate: _Candidate) -> bool:
    before, name, way, _, value, _ = candidate
    if " " in value or value.startswith("#") or not is_odd(value) or re.search(_HARMLESS, before):
        return False
    is_token = name.lower().startswith(("token", "clave"))
    if way in ("spaced", "argument", "said") and not is_token:
        return len(value) >= 20 and is_opaque(value) and (way == "said" or before.endswith(("_", "-")))
    if is_token or name.lower().startswith("p") or (name.isupper() and before.endswith("_")):
        is_prose = way == "spaced" and not before.endswith("-")
        is_verdict = name == "PASS" and way != "typed" and "=" not in candidate.found[0]
        return not is_verdict and (is_opaque(value) or not (is_prose or _is_code(value) or value.isdigit()))
    return len(value) >= 16 and is_opaque(value)


def _is_code(value: str) -> bool:
    return re.fullmatch(_IDENTIFIER, value) is not None and not is_opaque(value)


def _is_quoted_secret(name: str, way: str, value: str) -> bool:
    if " " in value:  # a passphrase, unless it is a label, a message or the code between two strings
        is_phrase = re.fullmatch(r"[^\sA-Z,+)][^,:(]*[^\s.+]", value) and not re.search(_NOT_A_VALUE, value)
        return way in ("assigned", "typed") and bool(is_phrase)
    if way in ("argument", "spaced"):
        is_name = re.search(r"(?i)key|/", value) and not is_opaque(value)
        return not is_name and (is_odd(value) or (name.isupper() and not value.isupper()))
    if way == "said":
        return is_odd(value) or (_is_password(name) and not re.search(_NOT_A_VALUE, value))
    return is_odd(value) or not re.fullmatch(rf"(?i)[\w.-]*(?:{_CERTAIN}|token)|str(?:ing)?", value)


def _is_setting(candidate: _Candidate) -> bool:
    """In a variable, an option, an address or YAML, a bare word is a value. In code it is a name."""
    before, name, way, found, value, _ = candidate
    sign, after = found.groupdict().get("sign"), found.string[found.end() : found.end() + 1]
    if sign == "=" and " " not in found[0]:
        return after not in (",", ")") and bool(name.isupper() or re.search(_OPTION, before))
    is_last = not found.string[found.end() : found.end() + _LOOKED_AT].partition("\n")[0].strip()
    is_line = sign == ":" and is_last and re.fullmatch(r"[\s-]*[\w.]*", before)
    return way == "attribute" or (bool(is_line) and value.isalpha() and value.islower())


def _is_password(name: str) -> bool:
    return name.lower().startswith(("pass", "contrase", "senha"))
