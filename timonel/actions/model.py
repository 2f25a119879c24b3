"""What a tool call would do, and how text that is only partly known is written."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import field, replace
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Any

from timonel.util.immutable import immutable

FORGOTTEN = "\0"  # starts a line of `Change.before` of which only a hash was kept
EVERY_BRANCH, CURRENT_BRANCH = "*", "HEAD"  # in `Command.named_branches`

# Text that is only partly known carries a placeholder, which follows it through variables, pipes and files.
# The placeholders are Unicode noncharacters, which are reserved for such internal use.
UNKNOWN = "\ufdd0"
HUGE = UNKNOWN + "\ufdd1"
BINARY = UNKNOWN + "\0"


DIVERTED = ">"  # in `Command.filters`: some of the output goes to a file or a variable, or comes too late


class RunResult(StrEnum):
    OK = "ok"
    FAILED = "failed"
    EMPTY = "empty"  # it ran no tests
    UNCLEAR = "unclear"  # its call failed, and another of the call's commands may be the cause
    HIDDEN = "hidden"  # its call's status says nothing about it


@immutable
class Command:
    """One simple command, without its assignments, its wrappers or its program's folder."""

    words: tuple[str, ...]
    folder: Path
    runners: tuple[str, ...] = ()  # such as `uv run`, outermost first
    variants: tuple["Command", ...] = ()  # other spellings: with its wrappers, with its globs expanded, …
    env: tuple[tuple[str, str], ...] = ()  # the variables that the line sets for it
    chained: tuple["Command", ...] = field(default=(), compare=False, repr=False)
    """The commands before it in its `&&` chain, since the chain's last change to a file."""
    can_fail_call: bool = True  # false before a `;`, `|` or `||`, where the call's status is not its own
    may_not_run: bool = False  # the call can succeed without it, as after `||` or `exit 0`
    filters: tuple[str, ...] = ()  # the commands that its output is piped through
    reported: RunResult | None = None  # what the call's output said of it, once the call has ended
    unchecked: tuple[str, ...] = ()  # variables that, if empty, would make one of its paths a wider one
    commit_message: str | None = None  # as much of it as is known, if it makes a commit
    switched_to: str | None = None  # the branch that the line has switched its repository to; "" if unknown
    named_branches: tuple[str, ...] = ()  # acted on in place of the current one, as by `git push origin main`
    erases: tuple[Path, ...] = field(default=(), repr=False)  # files and folders that it deletes or replaces
    order: int = field(default=0, compare=False)  # its place in the call, from 1

    @property
    def text(self) -> str:
        return " ".join(self.words)


@immutable
class Change:
    path: Path  # absolute, with `..` and symlinks resolved
    deleted: bool
    before: str | None  # None: there was no file, or it was not read
    after: str | None  # None: the content cannot be known
    named: Path | None = None  # the path as the call named it, where a symlink makes that differ
    draft: str = ""  # what is known of the content when `after` is None
    carried: str | None = None  # text that is not new although `before` lacks it, as after a move
    is_folder: bool = False
    is_new: bool | None = None  # nothing was at the path before; None if that cannot be known
    by_hand: bool = False  # the agent's own edit, and not the output of a program that it runs
    erases: bool = False  # what was there is deleted or replaced whole, and not edited or moved
    edits: tuple[tuple[str, str], ...] = ()  # each piece of old text and its replacement, if they were given
    is_staged: bool = False  # it is in git's index, for the next commit
    order: int = field(default=0, compare=False)  # that of the command that last wrote it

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


@immutable
class Read:
    """A file whose content the model would be shown."""

    path: Path  # absolute, with `..` and symlinks resolved
    named: Path | None = None
    is_whole: bool = True  # false for a search, which shows only some lines

    @property
    def paths(self) -> tuple[Path, ...]:
        return (self.path, self.named) if self.named else (self.path,)


@immutable
class Search:
    """A search through a folder. Which files it shows is worked out only for a rule that asks."""

    folder: Path  # or one file
    regex: str  # empty if it is not known
    globs: tuple[str, ...] = ()  # as ripgrep's: only these files, less those after a `!`
    types: tuple[str, ...] = ()  # ripgrep's names for kinds of file
    with_hidden: bool = False
    with_ignored: bool = False  # by git


class Unfinished(Exception):
    """A search could not be followed to its end. The message says why."""

    def __init__(self, cause: str, found: Sequence[Read] = ()) -> None:
        super().__init__(cause)
        self.found = found


@immutable
class Action:
    """One tool call, in terms that fit every host."""

    changes: tuple[Change, ...] = ()
    commands: tuple[Command, ...] = ()
    skipped: tuple[str, ...] = ()  # what was not looked at, and why
    reads: tuple[Read, ...] = ()
    searches: tuple[Search, ...] = ()
    tool: str = ""  # the host's own name for it; empty for changes that no call made
    tool_aliases: tuple[str, ...] = ()  # an MCP tool's name as `SERVER.TOOL`
    arguments: Mapping[str, Any] = field(default_factory=dict)
    folder: Path | None = None
    by_subagent: bool | None = None  # None: the host does not say
    plan: str = ""  # what it proposes to the person
    is_cut_short: bool = False  # a limit or a parse error may have hidden something that it runs or writes

    @cached_property
    def moved_away(self) -> set[Path]:
        """The files that leave their path and are not erased."""
        return {each.path for each in self.changes if each.deleted and not each.erases}

    def joined(self, other: "Action") -> "Action":
        """Returns this action plus whatever a second reading of the same call found."""
        known, offset = {(each.words, each.folder) for each in self.commands}, len(self.commands)
        commands = (each for each in other.commands if (each.words, each.folder) not in known)
        facts = {fact for change in self.changes for fact in _facts(change)}
        changes = (each for each in other.changes if not facts.issuperset(_facts(each)))
        return replace(
            self,
            commands=(*self.commands, *(replace(each, order=offset + each.order) for each in commands)),
            changes=(*self.changes, *(replace(each, order=offset + each.order) for each in changes)),
            reads=tuple(dict.fromkeys(self.reads + other.reads)),
            searches=tuple(dict.fromkeys(self.searches + other.searches)),
        )

    def without(self, other: "Action") -> "Action":
        """Returns this action less whatever another reading of the same call found too."""
        known = {(each.words, each.folder) for each in other.commands}
        facts = {fact for change in other.changes for fact in _facts(change)}
        return replace(
            self,
            commands=tuple(each for each in self.commands if (each.words, each.folder) not in known),
            changes=tuple(each for each in self.changes if not facts.issuperset(_facts(each))),
            reads=tuple(each for each in self.reads if each not in other.reads),
            searches=tuple(each for each in self.searches if each not in other.searches),
            skipped=tuple(each for each in self.skipped if each not in other.skipped),
        )


def _facts(change: Change) -> list[tuple[Path, bool | str]]:
    return [(change.path, change.deleted), *((change.path, line) for _, line in change.added)]


def plain(text: str) -> str:
    """Returns the text without a BOM, and with `\\n` line ends."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n")


def lines_of(text: str) -> list[str]:
    # Not splitlines(), which also breaks at form feeds and so disagrees with editors about line numbers.
    return text.removesuffix("\n").split("\n") if text else []


def added_lines(old: list[str], new: list[str]) -> list[tuple[int, str]]:
    """Returns the numbered lines that occur more often in `new` than in `old`. A moved line is not new."""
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


def is_known(text: str) -> bool:
    return UNKNOWN not in text


def if_known(text: str | None) -> str | None:
    return text if text is not None and is_known(text) else None


def shown(text: str) -> str:
    return text.replace(HUGE, "").replace(UNKNOWN, "")


def with_lines(content: str | None, lines: list[str]) -> str:
    """Returns the content after an edit of which only some added lines are known."""
    start = content or ""
    separator = "\n" if lines and shown(start) and not shown(start).endswith("\n") else ""
    return start + separator + UNKNOWN + "".join(f"{line}\n" for line in lines)
