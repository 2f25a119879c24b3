"""What a tool call would do."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path


@dataclass(frozen=True)
class Command:
    """One simple command, without its assignments, its wrappers or its program's folder."""

    words: tuple[str, ...]
    folder: Path
    runners: tuple[str, ...] = ()  # such as `uv run`, outermost first
    variants: tuple["Command", ...] = ()  # other spellings: with its wrappers, with its globs expanded, …

    @property
    def text(self) -> str:
        return " ".join(self.words)


@dataclass(frozen=True)
class Change:
    path: Path  # absolute, with `..` and symlinks resolved
    deleted: bool
    before: str | None  # None: there was no file, or it was not read
    after: str | None  # None: the content cannot be known
    named: Path | None = None  # the path as the call named it, where a symlink makes that differ
    draft: str = ""  # what is known of the content when `after` is None
    carried: str | None = None  # text that is not new although `before` lacks it, as after a move
    is_folder: bool = False

    @property
    def paths(self) -> tuple[Path, ...]:
        return (self.path, self.named) if self.named else (self.path,)

    @cached_property
    def text(self) -> str:
        """As much of the new content as is known."""
        return plain(self.draft if self.after is None else self.after)

    @cached_property
    def added(self) -> Sequence[tuple[int, str]]:
        """The new lines, numbered from 1."""
        old = self.before if self.carried is None else self.carried
        return added_lines(lines_of(plain(old or "")), lines_of(self.text))


@dataclass(frozen=True)
class Action:
    changes: tuple[Change, ...] = ()
    commands: tuple[Command, ...] = ()
    skipped: tuple[str, ...] = ()  # what was not looked at, and why


def plain(text: str) -> str:
    """Without a BOM, and with `\\n` line ends."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n")


def lines_of(text: str) -> list[str]:
    # Not splitlines(), which also breaks at form feeds and so disagrees with editors about line numbers.
    return text.removesuffix("\n").split("\n") if text else []


def added_lines(old: list[str], new: list[str]) -> list[tuple[int, str]]:
    """Lines that occur more often than they did. Linear, and a line that only moved is not new."""
    start = _common_start(old, new)
    end = _common_start(old[start:][::-1], new[start:][::-1])
    spare = Counter(old[start : len(old) - end])
    added = []
    for number, line in enumerate(new[start : len(new) - end], start + 1):
        if spare.get(line):
            spare[line] -= 1
        else:
            added.append((number, line))
    return added


def _common_start(old: list[str], new: list[str]) -> int:
    differences = (index for index, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differences, min(len(old), len(new)))
