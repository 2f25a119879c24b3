"""From a host's tool call to its effects. Nothing is ever run or written."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from timonel.actions import edits, patches
from timonel.actions.limits import MAX_FILE_CHARS, PastLimit
from timonel.actions.model import Action, plain
from timonel.actions.workspace import Workspace, locate, tidy
from timonel.settings.places import expand

_SURROGATES = re.compile("[\ud800-\udfff]")


class _Malformed(Exception):
    """The arguments are not what the tool takes."""


@dataclass(frozen=True)
class _Call:
    args: Mapping[str, Any]
    folder: Path
    workspace: Workspace

    def text(self, key: str, default: str | None = None) -> str:
        value = self.args.get(key)
        value = default if value is None else value
        if not isinstance(value, str):
            raise _Malformed(f"its `{key}` is missing or is not text")
        # JSON can hold half a surrogate pair, which neither the parsers nor the file system accept.
        return plain(value if value.isascii() else _SURROGATES.sub("\ufffd", value))

    def flag(self, key: str) -> bool:
        return str(self.args.get(key)).lower() in ("true", "1")

    def place(self, name: str) -> Path:
        return locate(str(expand(name, self.workspace.user_home)), self.folder)

    @property
    def path(self) -> Path:
        key = next((key for key in ("file_path", "notebook_path") if key in self.args), "path")
        return self.place(self.text(key))


def acts(tool: str) -> bool:
    """Whether the tool may write a file or run a command."""
    return tool in _READERS


def analyse(
    tool: str, args: Mapping[str, Any], folder: Path, *, user_home: Path, remote: bool = False
) -> Action:
    """What the call would do in `folder`. With `remote`, the local disk is not read."""
    if not acts(tool):
        return Action()
    workspace = Workspace(user_home, remote=remote)
    try:
        _READERS[tool](_Call(args, folder.absolute(), workspace))
    except (PastLimit, _Malformed) as cause:
        workspace.skip(f"the {tool} call was not audited in full: {cause}")
    except RecursionError:
        workspace.skip(f"the {tool} call was not audited in full: it is nested too deeply")
    return workspace.action()


def _write(call: _Call) -> None:
    call.workspace.write(call.path, call.text("content"))


def _edit(call: _Call) -> None:
    call.workspace.step()
    old, new = call.text("old_string"), call.text("new_string")
    content = edits.replace(call.workspace.read(call.path), old, new, everywhere=call.flag("replace_all"))
    call.workspace.write(call.path, content)


def _edit_many(call: _Call) -> None:
    steps = call.args.get("edits")
    if not isinstance(steps, list) or not all(isinstance(step, Mapping) for step in steps):
        raise _Malformed("its `edits` is not a list of edits")
    for step in steps:
        _edit(_Call({**step, "file_path": call.text("file_path")}, call.folder, call.workspace))


def _edit_notebook(call: _Call) -> None:
    mode = call.text("edit_mode", "replace")
    source = "" if mode == "delete" else call.text("new_source")
    edits.edit_cell(call.workspace, call.path, "" if mode == "insert" else call.text("cell_id", ""), source)


def _patch(call: _Call) -> None:
    if call.text("mode", "replace") != "patch":
        _edit(call)
    elif len(patch := call.text("patch")) > MAX_FILE_CHARS:
        raise PastLimit(f"its patch is longer than {MAX_FILE_CHARS:,} characters")
    else:
        patches.apply(patches.read_v4a(patch), call.workspace, call.place)


def _run_shell(call: _Call) -> None:
    from timonel.actions.shell.interpreter import Shell  # a one-shot hook for a write should not load it

    Shell(call.workspace, tidy(call.place(call.text("workdir", "")))).run(call.text("command"))


def _run_python(call: _Call) -> None:
    from timonel.actions.shell.interpreter import Shell

    Shell(call.workspace, call.folder).run_python(call.text("code"))


_READERS: dict[str, Callable[[_Call], None]] = {
    # Hermes
    "write_file": _write,
    "patch": _patch,
    "terminal": _run_shell,
    "execute_code": _run_python,
    # Claude Code
    "Write": _write,
    "Edit": _edit,
    "MultiEdit": _edit_many,
    "NotebookEdit": _edit_notebook,
    "Bash": _run_shell,
}
