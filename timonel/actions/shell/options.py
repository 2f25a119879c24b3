"""Splits a program's arguments into options and operands.

Unlike getopt, it needs to know only the options that take a value, and accepts any other.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass
class Options:
    given: list[tuple[str, str]] = field(default_factory=list)
    operands: list[str] = field(default_factory=list)

    def has(self, names: str) -> bool:
        return bool(self.values(names))

    def values(self, names: str) -> list[str]:
        wanted = names.split()
        return [value for name, value in self.given if name in wanted]

    def value(self, names: str) -> str:
        return next(reversed(self.values(names)), "")


def parse(
    arguments: Sequence[str], valued: str = "", *, attached: str = "", leading: bool = False
) -> Options:
    """`valued` options take a value, `attached` ones only in the same word. `leading` stops at an operand."""
    options = Options()
    takes_value = valued.split()
    rest = iter(arguments)
    for argument in rest:
        if argument == "--":
            options.operands += rest
        elif argument == "-" or not argument.startswith("-"):
            options.operands += [argument, *rest] if leading else [argument]
        elif argument.startswith("--") or argument in takes_value:
            name, equals, value = argument.partition("=")
            options.given.append((name, next(rest, "") if name in takes_value and not equals else value))
        else:
            for end, letter in enumerate(argument[1:], 2):
                name = f"-{letter}"
                if name in takes_value or name == attached:
                    options.given.append(
                        (name, argument[end:] or ("" if name == attached else next(rest, "")))
                    )
                    break
                options.given.append((name, ""))
    return options
