"""Edits that replace one piece of a file with another."""

import json
from pathlib import Path

from timonel.actions.limits import MAX_FILE_CHARS
from timonel.actions.model import added_lines, lines_of
from timonel.actions.unknown import HUGE, UNKNOWN, is_known, with_lines
from timonel.actions.workspace import Workspace


def replace(content: str | None, old: str, new: str, *, everywhere: bool = False) -> str:
    """The content after the edit."""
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
    workspace.edit(path, UNKNOWN + source, carried=_cell_source(workspace.read(path) or "", cell_id))


def _new_lines(content: str | None, old: str, new: str) -> list[str]:
    """Hosts match loosely, so an edit that we cannot place may still land."""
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
