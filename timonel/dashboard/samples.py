"""Pasted text as the call that it stands for. Files are read as a hook reads them, and nothing is run."""

import os
import re
from dataclasses import replace
from functools import cache
from pathlib import Path

from timonel.actions.calls import analyse, shell_action
from timonel.actions.model import Action, Command, Read
from timonel.actions.workspace import tidy
from timonel.hosts.registry import HOSTS
from timonel.rules.matchers.base import EXAMPLE_FOLDER, EXAMPLE_HOME, About, Matcher
from timonel.settings.places import expand
from timonel.util.immutable import immutable

SHELL, PLAIN = "shell", "plain"
# What a sample is, by the rule's matcher, if it is no shell command.
PLAIN_READINGS = {
    "regex": "code",
    "pattern": "code",
    "removes": "removed code",
    "staged": "a path in a commit",
    "paths": "a path",
    "reads": "a path",
    "tool": "a tool's name and arguments",
    "commit": "a commit's message",
    "answer": "the final answer",
    "needs": "the final answer",
}
_SHELL_SYNTAX = re.compile(r"\S[ \t]+\S|[<>|;&]")
_TOOL_CALL = re.compile(r"[^\s({]+\s*(?:[({].*)?", re.DOTALL)
_COMMON_PROGRAM = re.compile(
    r"(?:awk|bash|cat|cd|chmod|cp|curl|echo|find|git|grep|head|ls|make|mkdir|mv|node|npm|npx|perl|pip3?|pnpm"
    r"|printf|python3?|rg|rm|sed|sh|sudo|tail|tee|touch|uv) +[^\s=(:+]"
)


@immutable
class Sample:
    text: str
    reading: str  # SHELL, PLAIN, or empty to have it worked out
    file: str
    situation: str  # in the keys of a rule's examples


def looks_like_a_command(sample: Sample, matcher: Matcher) -> bool:
    text = sample.text.strip()
    if matcher.about in (About.PATH, About.READ):
        return bool(_SHELL_SYNTAX.search(text))
    if matcher.about is About.TOOL:
        return not _TOOL_CALL.fullmatch(text)
    is_for_a_file = matcher.about is About.LINE and sample.file
    return not is_for_a_file and bool(_COMMON_PROGRAM.match(text))


def as_command(sample: Sample, folder: Path, user_home: Path) -> list[Action]:
    """Once for each name that a host gives its shell, since a rule on a tool goes by that name."""
    action = shell_action(sample.text, folder, user_home=user_home)
    if not action.changes:  # an edit of a missing file changes nothing, but a person may make up a name
        supposed = shell_action(sample.text, folder, user_home=user_home, remote=True).changes
        action = replace(action, changes=tuple(each for each in supposed if not os.path.lexists(each.path)))
    return [replace(action, tool=name) for name in _shell_tools()]


def as_plain(sample: Sample, matcher: Matcher, folder: Path, user_home: Path) -> Action:
    def place(name: str) -> Path:
        return folder / expand(name, user_home)

    names = [line.strip() for line in sample.text.splitlines() if line.strip()]
    if matcher.about is About.READ:
        return Action(reads=tuple(Read(*_real_and_named(place(name))) for name in names), folder=folder)
    if matcher.about is About.COMMAND:
        commit = Command(("git", "commit"), folder, commit_message=sample.text)
        return Action(commands=(commit,), folder=folder)
    action = replace(matcher.example(sample.text), folder=folder)
    if matcher.about is About.LINE and not sample.file:
        return action
    files = [sample.file] if matcher.about is About.LINE else names
    paths = (_real_and_named(place(name)) for name in files)
    changes = (
        replace(change, path=real, named=named)
        for change, (real, named) in zip(action.changes, paths, strict=False)
    )
    return replace(action, changes=tuple(changes))


def _real_and_named(path: Path) -> tuple[Path, Path | None]:
    path = Path(str(path).replace("\0", ""))
    real, named = Path(os.path.realpath(path)), tidy(path)
    return real, None if named == real else named


@cache
def _shell_tools() -> list[str]:
    """Each host's first tool that runs its `command`."""
    names = []
    for host in HOSTS.values():
        calls = (
            analyse(reader, name, {"command": "true"}, EXAMPLE_FOLDER, user_home=EXAMPLE_HOME, remote=True)
            for name, reader in host.tools.items()
        )
        names += [call.tool for call in calls if [each.text for each in call.commands] == ["true"]][:1]
    return list(dict.fromkeys(names))
