"""The parts of a rule, as they are quoted in a sentence."""

from collections.abc import Iterable, Sequence

from timonel.policy.literals import literals
from timonel.policy.regexes import Regex
from timonel.util.text import one_line

_SHOWN = 4
_MAX_CHARS = 100


def any_of(texts: Iterable[str], joint: str = "or") -> str:
    quoted = [f"`{one_line(text, _MAX_CHARS)}`" for text in texts]
    *first, last = quoted if len(quoted) <= _SHOWN else [*quoted[:_SHOWN], f"{len(quoted) - _SHOWN} more"]
    return f"{', '.join(first)} {joint} {last}" if first else last


def globs(lines: Sequence[str]) -> str:
    taken = [line for line in lines if not line.startswith("!")]
    spared = [line[1:] for line in lines if line.startswith("!")]
    return any_of(taken) + (f" (but not {any_of(spared)})" if spared else "")


def command(regex: Regex) -> str:
    plain = literals(regex.sources)
    return any_of(plain) if plain else f"a command that matches {any_of(regex.sources)}"


def text(regex: Regex) -> str:
    """Completes "a line that …"."""
    plain = literals(regex.sources)
    return f"holds {any_of(plain)}" if plain else f"matches {any_of(regex.sources)}"


def files(names: Iterable[str]) -> str:
    listed = sorted(names)
    more = f" and {len(listed) - _SHOWN} more" if len(listed) > _SHOWN else ""
    return ", ".join(one_line(name, _MAX_CHARS) for name in listed[:_SHOWN]) + more
