"""Patches: the V4A format of Hermes's `patch` tool, and unified diffs."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from timonel.actions.edits import replace
from timonel.actions.unknown import is_known, with_lines
from timonel.actions.workspace import Workspace

_HEADER = re.compile(r"\*\*\*\s*(Update|Add|Delete|Move)\s+File:(.+)")
_END = re.compile(r"\*\*\* ?End Patch")


@dataclass
class Hunk:
    hint: str = ""
    old: list[str] = field(default_factory=list)
    new: list[str] = field(default_factory=list)
    added: list[str] = field(default_factory=list)

    def take(self, line: str) -> None:
        if line.startswith("+"):
            self.new.append(line[1:])
            self.added.append(line[1:])
        elif line.startswith("-"):
            self.old.append(line[1:])
        elif line and not line.startswith("\\"):
            self.old.append(line.removeprefix(" "))
            self.new.append(line.removeprefix(" "))


@dataclass
class Operation:
    verb: str
    name: str
    hunks: list[Hunk] = field(default_factory=lambda: [Hunk()])


def read_v4a(patch: str) -> list[Operation]:
    """As lenient as Hermes: the Begin and End lines are optional, and so is a context line's space."""
    operations: list[Operation] = []
    for line in patch.split("\n"):
        if _END.match(line):
            break
        if header := _HEADER.match(line):
            operations.append(Operation(header[1], header[2].strip()))
        elif operations and line.startswith("@@"):
            hint, closed, _ = line[2:].partition("@@")
            operations[-1].hunks.append(Hunk(hint.strip() if closed else ""))
        elif operations:
            operations[-1].hunks[-1].take(line)
    return operations


def read_unified(patch: str) -> list[Operation]:
    operations: list[Operation] = []
    lines = patch.split("\n")
    is_in_hunk = False
    for previous, line, following in zip(["", *lines], lines, [*lines[1:], ""], strict=False):
        if line.startswith("diff ") or (line.startswith("--- ") and following.startswith("+++ ")):
            is_in_hunk = False
        elif line.startswith("+++ ") and previous.startswith("--- "):
            operations.append(_unified_operation(_diff_name(previous), _diff_name(line)))
        elif operations and line.startswith("@@"):
            operations[-1].hunks.append(Hunk())
            is_in_hunk = True
        elif is_in_hunk:
            operations[-1].hunks[-1].take(line)
    return operations


def apply(operations: list[Operation], workspace: Workspace, place: Callable[[str], Path]) -> None:
    for operation in operations:
        workspace.step()
        if operation.verb == "Move":
            source, _, target = operation.name.partition("->")
            if target:
                workspace.move(place(source.strip()), place(target.strip()))
        elif operation.verb == "Delete":
            workspace.remove(place(operation.name))
        elif operation.verb == "Add":
            lines = (line for hunk in operation.hunks for line in hunk.added)
            workspace.write(place(operation.name), "\n".join(lines))
        else:
            _update(workspace, place(operation.name), operation.hunks)


def _update(workspace: Workspace, path: Path, hunks: list[Hunk]) -> None:
    content = workspace.read(path) or ""
    for hunk in hunks:
        if hunk.old != hunk.new:
            workspace.step()
            workspace.spend(len(content))
            content = _patched(content, hunk)
    workspace.write(path, content)


def _patched(content: str, hunk: Hunk) -> str:
    if hunk.old:
        return replace(content, "\n".join(hunk.old), "\n".join(hunk.new))
    if not is_known(content):
        return with_lines(content, hunk.new)
    text = "\n".join(hunk.new) + "\n"
    hint_at = content.find(hunk.hint) if hunk.hint else -1
    if hint_at >= 0 and (cut := content.find("\n", hint_at) + 1):
        return content[:cut] + text + content[cut:]
    return content.rstrip("\n") + "\n" + text


def _diff_name(line: str) -> str:
    return re.sub("^[ab]/", "", line[4:].partition("\t")[0].strip())


def _unified_operation(old: str, new: str) -> Operation:
    if new == "/dev/null":
        return Operation("Delete", old)
    return Operation("Add" if old == "/dev/null" else "Update", new)
