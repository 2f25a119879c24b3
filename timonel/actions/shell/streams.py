"""Programs that print text which can be known beforehand."""

import posixpath
import re

from timonel.actions.limits import check_size
from timonel.actions.shell.escapes import unescape
from timonel.actions.shell.invocation import Invocation
from timonel.actions.shell.options import parse
from timonel.actions.unknown import UNKNOWN

_DIRECTIVE = re.compile(r"(%[-+ #0-9.]{0,20}[a-zA-Z%])")


def echo(call: Invocation) -> str:
    words = call.arguments
    start = next((at for at, word in enumerate(words) if not re.fullmatch("-[neE]+", word)), len(words))
    flags, text = "".join(words[:start]), " ".join(words[start:])
    return (unescape(text) if "e" in flags else text) + ("" if "n" in flags else "\n")


def printf(call: Invocation) -> str:
    options = parse(call.arguments, "-v", leading=True) if call.arguments[:1] in (["--"], ["-v"]) else None
    if options and options.has("-v"):
        return ""
    template, *values = (options.operands if options else call.arguments) or [""]
    pieces = _DIRECTIVE.split(template)
    slots = sum(piece != "%%" for piece in pieces[1::2])
    rounds = max(1, -(-len(values) // slots)) if slots else 1  # the format is reused until values run out
    check_size(rounds * len(template))
    rest = iter(values)
    return "".join(
        unescape(piece) if index % 2 == 0 else "%" if piece == "%%" else _formatted(piece, next(rest, ""))
        for _ in range(rounds)
        for index, piece in enumerate(pieces)
    )


def cat(call: Invocation) -> str:
    options = parse(call.arguments)
    return (UNKNOWN if options.given else "") + call.read_all(options.operands)


def tee(call: Invocation) -> str:
    options = parse(call.arguments)
    for name in options.operands:
        call.write(name, call.stdin, append=options.has("-a --append"), by_hand=call.is_fed_by_hand)
    return call.stdin


def sort(call: Invocation) -> str:
    """Its lines are known, though not their order."""
    options = parse(call.arguments, "-o --output -k -t -S -T")
    lines = UNKNOWN + call.read_all(options.operands)
    call.write(options.value("-o --output"), lines, by_hand=call.is_fed_by_hand)
    return lines


def pass_through(call: Invocation) -> str:
    return UNKNOWN + call.stdin


def pwd(call: Invocation) -> str:
    return f"{call.folder.as_posix()}\n"


def dirname(call: Invocation) -> str:
    return "".join(f"{posixpath.dirname(name.rstrip('/')) or '.'}\n" for name in call.arguments)


def which(call: Invocation) -> str:
    """Enough for `$(which pip) install` to be read as pip."""
    return "".join(f"{UNKNOWN}{name}\n" for name in parse(call.arguments).operands)


def silent(call: Invocation) -> str:
    return ""


def _formatted(directive: str, value: str) -> str:
    if directive == "%b":
        return unescape(value)
    return value if directive in ("%s", "%d") else UNKNOWN + value
