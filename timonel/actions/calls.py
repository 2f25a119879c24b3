"""From a tool call to its action. Nothing is ever run or written."""

# The shell is imported where it is used: it takes 30 ms to load, which a one-shot hook for a write is spared.

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from timonel.actions import edits
from timonel.actions.limits import MAX_FILE_CHARS, PastLimit
from timonel.actions.model import UNKNOWN, Action, Search, plain
from timonel.actions.scripts import FreshScripts, Version
from timonel.actions.workspace import Workspace, locate, tidy
from timonel.settings.places import expand
from timonel.util.immutable import immutable

_SURROGATES = re.compile("[\ud800-\udfff]")


class Malformed(PastLimit):
    """The arguments are not what the tool takes."""


@immutable
class Call:
    """A call's arguments, and the operations in which a host says what its tool does with them."""

    args: Mapping[str, Any]
    folder: Path
    workspace: Workspace

    def text(self, key: str, default: str | None = None) -> str:
        value = self.args.get(key)
        value = default if value is None else value
        if not isinstance(value, str):
            raise Malformed(f"its `{key}` is missing or is not text")
        # JSON can hold half a surrogate pair, which neither the parsers nor the file system accept.
        return plain(value if value.isascii() else _SURROGATES.sub("\ufffd", value))

    def flag(self, key: str) -> bool:
        return str(self.args.get(key)).lower() in ("true", "1")

    def place(self, name: str) -> Path:
        return locate(str(expand(name, self.workspace.user_home)), self.folder)

    def read(self, name: str) -> None:
        self.workspace.flow.printed.append(self.workspace.as_read(self.place(name)))

    def search(
        self, name: str, regex: str, *, globs: Sequence[str], kind: str = "", hidden: bool = False
    ) -> None:
        """Shows the matching lines of a file, or of a folder's files that git does not ignore."""
        path, workspace = self.place(name), self.workspace
        if name == "." or workspace.is_folder(path):
            search = Search(workspace.resolve(path), regex, tuple(globs), (kind,) if kind else (), hidden)
            workspace.flow.printed.append(search)
        else:
            workspace.flow.printed.append(workspace.as_read(path, is_whole=False))

    def write(self, name: str, content: str) -> None:
        self.workspace.write(self.place(name), content)

    def generate(self, name: str) -> None:
        self.workspace.write(self.place(name), UNKNOWN, by_hand=False)

    def edit(self, name: str, old: str, new: str, *, everywhere: bool = False) -> None:
        self.workspace.step()
        path = self.place(name)
        content = edits.replace(self.workspace.read(path), old, new, everywhere=everywhere)
        self.workspace.edit(path, content, edits=[(old, new)])

    def edit_cell(self, name: str, cell_id: str, source: str) -> None:
        edits.edit_cell(self.workspace, self.place(name), cell_id, source)

    def patch(self, text: str) -> None:
        """Applies a patch in the V4A format. Of an oversized one, only the paths are read."""
        if len(text) > MAX_FILE_CHARS:
            self.workspace.cut_short(edits.LONG_PATCH)
            text = "".join(f"{header}\n+{UNKNOWN}\n" for header in re.findall(r"(?m)^\*\*\*.*", text))
        edits.apply_patch(edits.read_v4a(text), self.workspace, self.place)

    def run_shell(self, line: str, folder: str = "") -> None:
        from timonel.actions.shell.interpreter import run_script

        run_script(line, self.workspace, tidy(self.place(folder) if folder else self.folder))

    def run_powershell(self, line: str) -> None:
        from timonel.actions.powershell import as_bash  # few hosts need it, and it would slow every hook

        self.run_shell(as_bash(line, self.workspace))

    def run_python(self, code: str) -> None:
        from timonel.actions.shell.interpreter import Shell

        Shell(self.workspace, self.folder).run_python(code)


Reader = Callable[[Call], None]
"""Says what one tool does, by calling the operations of `Call`."""


def does_nothing(call: Call) -> None:
    """The reader of a tool that is known to be harmless, whatever its arguments are called."""


def analyse(
    reader: Reader, tool: str, args: Mapping[str, Any], folder: Path, *, user_home: Path, remote: bool = False
) -> Action:
    """Returns what the call would do in `folder`. With `remote`, the local disk is not read."""
    folder = folder.absolute()
    scripts = FreshScripts(folder, user_home)

    def read_with(version: Version) -> Action:
        scripts.version = version
        workspace = Workspace(user_home, tool, remote=remote, scripts=None if remote else scripts)
        with workspace.within_limits():
            reader(Call(args, folder, workspace))
        return workspace.action()

    action = read_with(Version.PRESENT)
    if scripts.are_edited:  # what their committed versions did already is not this call's doing
        action = action.without(read_with(Version.COMMITTED).without(read_with(Version.NONE)))
    return replace(action, tool=tool, arguments=args, folder=folder)


def shell_action(line: str, folder: Path, *, user_home: Path, remote: bool = False) -> Action:
    def run(call: Call) -> None:
        call.run_shell(call.text("command"))

    return analyse(run, "shell", {"command": line}, folder, user_home=user_home, remote=remote)


def write_action(name: str, content: str, folder: Path, *, user_home: Path) -> Action:
    def write(call: Call) -> None:
        call.write(call.text("path"), call.text("content"))

    return analyse(write, "write", {"path": name, "content": content}, folder, user_home=user_home)
