"""Edits to a file: replacements, notebook cells, V4A patches and unified diffs."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from timonel.actions.limits import MAX_FILE_CHARS
from timonel.actions.model import HUGE, UNKNOWN, added_lines, is_known, lines_of, with_lines
from timonel.actions.workspace import Workspace

LONG_PATCH = f"its patch is longer than {MAX_FILE_CHARS:,} characters, so it was not audited in full"

_HEADER = re.compile(r"\*\*\*\s*(Update|Add|Delete|Move)\s+File:(.+)")
_MOVE_TO = re.compile(r"\*\*\*\s*Move\s+to:(.+)")
_TRANSFER = re.compile(r"(rename|copy) (from|to) (.+)")
_GIT_HEADER = re.compile(r'diff --git ("?a/.+?) ("?b/.+)')
_LONGEST_HEADER = 2000
_HEADER_VERBS = {"new file mode": "Add", "deleted file mode": "Delete", "new mode": "Update"}
_END = re.compile(r"\*\*\* ?End Patch")


def replace(content: str | None, old: str, new: str, *, everywhere: bool = False) -> str:
    """Returns the content after the edit."""
    if not old and not content:
        return new
    if not old or content is None or old not in content:
        return with_lines(content, _new_lines(content, old, new))
    times = content.count(old) if everywhere else 1
    if len(content) + times * (len(new) - len(old)) > MAX_FILE_CHARS:
        return HUGE + new
    return content.replace(old, new, times)


def edit_cell(workspace: Workspace, path: Path, cell_id: str, source: str) -> None:
    """A notebook is audited as the code of the cell, not as the JSON that holds it."""
    old = _cell_source(workspace.read(path) or "", cell_id)
    workspace.edit(path, UNKNOWN + source, carried=old, edits=[(old, source)])


def _new_lines(content: str | None, old: str, new: str) -> list[str]:
    """Returns the lines that an unplaced edit would add. Hosts match loosely, so it may still land."""
    kept = [line.strip() for line in lines_of(old)]
    if content and is_known(content):
        # A loose match also writes the lines that `old` only claimed were there.
        present = {line.strip() for line in lines_of(content)}
        kept = [line for line in kept if line in present]
    lines = lines_of(new)
    return [lines[number - 1] for number, _ in added_lines(kept, [line.strip() for line in lines])]


def _cell_source(notebook: str, cell_id: str) -> str:
    try:
        cells = json.loads(notebook)["cells"]
        named = (cell for index, cell in enumerate(cells) if cell_id in (cell.get("id"), f"cell-{index}"))
        return "".join(next(named)["source"])
    except (ValueError, LookupError, TypeError, AttributeError, StopIteration, RecursionError):
        return ""  # no such cell, so every line is new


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
    target: str = ""  # where the file is moved or copied to, before its hunks apply
    hunks: list[Hunk] = field(default_factory=lambda: [Hunk()])


def read_v4a(patch: str) -> list[Operation]:
    """Parses a V4A patch. As in Hermes, the Begin and End lines and a context line's space are optional."""
    operations: list[Operation] = []
    for line in patch.split("\n"):
        if _END.match(line):
            break
        if header := _HEADER.match(line):
            name, _, target = header[2].partition("->") if header[1] == "Move" else (header[2], "", "")
            operations.append(Operation(header[1], name.strip(), target.strip()))
        elif operations and (moved := _MOVE_TO.match(line)):
            operations[-1].target = moved[1].strip()
        elif line.startswith("*** End of File"):
            continue
        elif operations and line.startswith("@@"):
            hint, closed, _ = line[2:].partition("@@")
            operations[-1].hunks.append(Hunk(hint.strip() if closed else ""))
        elif operations:
            operations[-1].hunks[-1].take(line)
    return operations


def read_unified(patch: str, workspace: Workspace) -> list[Operation]:
    if HUGE in patch:
        workspace.skip(LONG_PATCH)
    operations: list[Operation] = []
    lines = patch.split("\n")
    is_in_hunk, name = False, ""
    for previous, line, following in zip(["", *lines], lines, [*lines[1:], ""], strict=False):
        if line.startswith("diff ") or (line.startswith("--- ") and following.startswith("+++ ")):
            is_in_hunk = False
            name = _diff_name(header[2]) if (header := _GIT_HEADER.match(line[:_LONGEST_HEADER])) else name
        elif line.startswith("+++ ") and previous.startswith("--- "):
            operations.append(_unified_operation(_diff_name(previous[4:]), _diff_name(line[4:])))
        elif operations and line.startswith("@@"):
            operations[-1].hunks.append(Hunk())
            is_in_hunk = True
        elif is_in_hunk:
            operations[-1].hunks[-1].take(line)
        elif (transfer := _TRANSFER.match(line)) and transfer[2] == "from":
            operations.append(
                Operation("Move" if transfer[1] == "rename" else "Copy", _unquoted(transfer[3]))
            )
        elif transfer and operations:
            operations[-1].target = _unquoted(transfer[3])
        elif name and (verb := _HEADER_VERBS.get(line.rstrip("01234567 "))):
            operations.append(Operation(verb, name))  # an empty or binary file has no `+++` line
    return operations


def apply_patch(operations: list[Operation], workspace: Workspace, place: Callable[[str], Path]) -> None:
    for operation in operations:
        workspace.step()
        if operation.target:
            transfer = workspace.copy if operation.verb == "Copy" else workspace.move
            transfer(place(operation.name), place(operation.target))
            if operation.verb == "Update":
                _update(workspace, place(operation.target), operation.hunks)
        elif operation.verb == "Delete":
            workspace.remove(place(operation.name))
        elif operation.verb == "Add":
            lines = (line for hunk in operation.hunks for line in hunk.added)
            workspace.write(place(operation.name), "\n".join(lines))
        elif operation.verb == "Update":
            _update(workspace, place(operation.name), operation.hunks)


def _update(workspace: Workspace, path: Path, hunks: list[Hunk]) -> None:
    content = workspace.read(path) or ""
    for hunk in hunks:
        if hunk.old != hunk.new:
            workspace.step()
            workspace.spend(len(content))
            content = _patched(content, hunk)
    workspace.edit(path, content, edits=[("\n".join(hunk.old), "\n".join(hunk.new)) for hunk in hunks])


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


def _diff_name(text: str) -> str:
    return re.sub("^[ab]/", "", _unquoted(text.partition("\t")[0]))


def _unquoted(name: str) -> str:
    """git quotes a name with accents, and writes their bytes in octal."""
    name = name.strip()
    if not name.startswith('"'):
        return name
    data = re.sub(rb"\\([0-3][0-7]{2})", lambda code: bytes([int(code[1], 8)]), name[1:-1].encode())
    return data.decode(errors="replace").replace('\\"', '"')


def _unified_operation(old: str, new: str) -> Operation:
    if new == "/dev/null":
        return Operation("Delete", old)
    return Operation("Add" if old == "/dev/null" else "Update", new)
