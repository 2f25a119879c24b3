"""The parts of a rule, as they are quoted in a sentence."""

from collections.abc import Iterable, Mapping, Sequence

from timonel.policy.literals import literals
from timonel.policy.regexes import Regex
from timonel.util.text import one_line
from timonel.util.translatable import gettext, joined

AND, OR = gettext(" and "), gettext(" or ")
_SHOWN = 4
_MAX_CHARS = 100


def any_of(texts: Iterable[str], joint: str = OR, words: Mapping[str, str] | None = None) -> str:
    """`words` are said in place of the texts that stand for something."""
    quoted = [(words or {}).get(text) or f"`{one_line(text, _MAX_CHARS)}`" for text in texts]
    if len(quoted) > _SHOWN:
        quoted[_SHOWN:] = [gettext("{number} more", number=len(quoted) - _SHOWN)]
    *first, last = quoted
    return joined(", ", first) + joint + last if first else last


def globs(lines: Sequence[str], words: Mapping[str, str] | None = None) -> str:
    taken = [line for line in lines if not line.startswith("!")]
    spared = [line[1:] for line in lines if line.startswith("!")]
    return (
        gettext(
            "{taken} (but not {spared})", taken=any_of(taken, words=words), spared=any_of(spared, words=words)
        )
        if spared
        else any_of(taken, words=words)
    )


def by_hand(deed: str) -> str:
    return gettext("{deed} by hand", deed=deed)


def command(regex: Regex) -> str:
    plain = literals(regex.sources)
    return (
        any_of(plain)
        if plain
        else gettext("a command that matches {patterns}", patterns=any_of(regex.sources))
    )


def text(regex: Regex) -> str:
    """Completes "a line that …"."""
    plain = literals(regex.sources)
    return (
        gettext("holds {texts}", texts=any_of(plain))
        if plain
        else gettext("matches {patterns}", patterns=any_of(regex.sources))
    )


def files(names: Iterable[str]) -> str:
    listed = sorted(names)
    shown, more = ", ".join(one_line(name, _MAX_CHARS) for name in listed[:_SHOWN]), len(listed) - _SHOWN
    return gettext("{items} and {number} more", items=shown, number=more) if more > 0 else shown
