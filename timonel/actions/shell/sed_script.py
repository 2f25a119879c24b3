"""Reads the everyday part of sed's language: s, d, p, a, i and c, with addresses and ranges."""

import re
from dataclasses import dataclass

_DELIMITED = r"(?:\\.|(?!(?P={0}))[^\\])*+"
_ADDRESS = r"[0-9]{1,9}|\$|/(?:\\.|[^\\/\n])*+/I?"
_COMMAND = re.compile(
    rf"[\s;]*+(?:(?P<first>{_ADDRESS})(?:,(?P<last>{_ADDRESS}))?)?[ \t]*+(?P<negated>!?)[ \t]*+(?:"
    rf"s(?P<mark>[^\\\n])(?P<pattern>{_DELIMITED.format('mark')})(?P=mark)"
    rf"(?P<replacement>{_DELIMITED.format('mark')})(?P=mark)(?P<flags>\w*+)"
    r"|(?P<verb>[aic])[ \t]*+(?:\\\n|\\(?=[ \t]))?(?P<text>(?:\\.|[^\\\n])*+)"
    r"|(?P<simple>[dp])(?=[\s;]|$))",
    re.DOTALL,
)
_REGEX_TOKEN = re.compile(r"\[\^?\]?(?:\[:\w+:\]|[^\]])*+\]?|\\.|.", re.DOTALL)
_REPLACEMENT_TOKEN = re.compile(r"\\.|&|[^\\&]+", re.DOTALL)
_SEPARATOR = re.compile(r"[;{\n]")
_LONGEST_RETRIED = 2000
_SWAPPED = "(){}+?|"  # special in a basic expression only after a backslash
_CONTROLS = {"n": "\n", "t": "\t"}


@dataclass(frozen=True)
class Instruction:
    verb: str
    first: str  # an address: a number, `$`, or `/` and an RE2 expression
    last: str
    is_negated: bool
    pattern: str = ""
    template: tuple[str | int, ...] = ()  # text, and the numbers of groups
    flags: str = ""

    @property
    def literal_text(self) -> str:
        return "".join(part for part in self.template if isinstance(part, str))


def read_script(script: str, *, extended: bool) -> tuple[list[Instruction], bool]:
    """The instructions that were understood, and whether that is all of them."""
    instructions = []
    position, end, is_whole = 0, len(script.rstrip("; \t\n")), True
    while position < end:
        if found := _COMMAND.match(script, position):
            instructions.append(_instruction(found, extended))
            position = found.end()
        else:
            is_whole = False
            # Each retry may scan the rest, so only a short script is searched for more instructions.
            separator = _SEPARATOR.search(script, position) if end < _LONGEST_RETRIED else None
            position = separator.end() if separator else end
    return instructions, is_whole


def _instruction(found: re.Match[str], extended: bool) -> Instruction:
    where = _address(found["first"], extended), _address(found["last"], extended), bool(found["negated"])
    if found["simple"]:
        return Instruction(found["simple"], *where)
    if found["verb"]:
        text = re.sub(
            r"(?s)\\(.)", lambda pair: _CONTROLS.get(pair[1], pair[1]), found["text"].removeprefix("\\")
        )
        return Instruction(found["verb"], *where, template=(text,))
    case = "(?i)" if "i" in found["flags"].lower() else ""
    pattern = case + as_re2(found["pattern"], extended=extended, mark=found["mark"])
    template = tuple(map(_template_part, _REPLACEMENT_TOKEN.findall(found["replacement"])))
    return Instruction("s", *where, pattern, template, found["flags"])


def _address(text: str | None, extended: bool) -> str:
    if not text or not text.startswith("/"):
        return text or ""
    body, _, flag = text[1:].rpartition("/")
    return ("/(?i)" if flag else "/") + as_re2(body, extended=extended)


def as_re2(pattern: str, *, extended: bool, mark: str = "/") -> str:
    """From a POSIX expression, in which the delimiter `mark` is escaped."""

    def translate(token: str) -> str:
        if token in ("\\<", "\\>"):
            return r"\b"
        if token == f"\\{mark}":
            return re.escape(mark)
        if not extended and token[-1] in _SWAPPED and not token.startswith("["):
            return token[-1] if token.startswith("\\") else f"\\{token}"
        return token

    return "".join(map(translate, _REGEX_TOKEN.findall(pattern)))


def _template_part(token: str) -> str | int:
    if token == "&":
        return 0
    if not token.startswith("\\"):
        return token
    return int(token[1]) if token[1] in "0123456789" else _CONTROLS.get(token[1], token[1])
