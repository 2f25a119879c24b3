"""Braces in globs, which .gitignore syntax lacks."""

import re

MAX_GLOBS = 1000
_BRACES = re.compile(r"(?<!\\)\{[^{},]*,[^{}]*\}")


def without_braces(line: str) -> list[str]:
    """Returns `*.ts` and `*.tsx` for `*.{ts,tsx}`. It stops once there are more than `MAX_GLOBS`."""
    done, waiting = list[str](), [line]
    while waiting and len(done) + len(waiting) <= MAX_GLOBS:
        glob = waiting.pop()
        if braces := _BRACES.search(glob):
            choices = reversed(braces[0][1:-1].split(","))
            waiting += (glob[: braces.start()] + each.strip() + glob[braces.end() :] for each in choices)
        else:
            done.append(glob)
    return done + waiting
