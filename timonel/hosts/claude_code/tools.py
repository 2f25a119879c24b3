"""What each of Claude Code's tools does with its arguments."""

import re
from collections.abc import Mapping
from dataclasses import replace

from timonel.actions.calls import Call, Malformed, Reader, does_nothing
from timonel.hosts.payloads import mcp_aliases

_PROVIDER = re.compile(r"^(?:plugin_[^_.]+|claude_ai)_")
_GLOB = re.compile(r"(?:\{[^{}]*\}|[^\s,])+")  # it takes several, between commas or spaces


def aliases_of(tool: str) -> tuple[str, ...]:
    """A plugin's server, or a connector, also goes by its own name without its provider's."""
    aliases = mcp_aliases(tool)
    return tuple(dict.fromkeys((*aliases, *(_PROVIDER.sub("", alias) for alias in aliases))))


def _edit(call: Call) -> None:
    old, new = call.text("old_string"), call.text("new_string")
    call.edit(call.text("file_path"), old, new, everywhere=call.flag("replace_all"))


def _edit_many(call: Call) -> None:
    steps = call.args.get("edits")
    if not isinstance(steps, list) or not all(isinstance(step, Mapping) for step in steps):
        raise Malformed("its `edits` is not a list of edits")
    for step in steps:
        _edit(replace(call, args={**step, "file_path": call.text("file_path")}))


def _edit_notebook(call: Call) -> None:
    mode = call.text("edit_mode", "replace")
    source = "" if mode == "delete" else call.text("new_source")
    call.edit_cell(call.text("notebook_path"), "" if mode == "insert" else call.text("cell_id", ""), source)


def _grep(call: Call) -> None:
    if call.text("output_mode", "files_with_matches") == "content":
        regex = ("(?i)" if call.flag("-i") else "") + call.text("pattern")
        globs = _GLOB.findall(call.text("glob", ""))
        call.search(call.text("path", "") or ".", regex, globs=globs, kind=call.text("type", ""), hidden=True)


def _exit_worktree(call: Call) -> None:
    if call.text("action", "keep") == "remove" and call.flag("discard_changes"):
        call.run_shell("git worktree remove --force .")


TOOLS: dict[str, Reader] = {
    "Write": lambda call: call.write(call.text("file_path"), call.text("content")),
    "Edit": _edit,
    "MultiEdit": _edit_many,
    "NotebookEdit": _edit_notebook,
    "Bash": lambda call: call.run_shell(call.text("command")),
    "Monitor": lambda call: call.run_shell(call.text("command", "")),  # it may watch a socket instead
    "PowerShell": lambda call: call.run_powershell(call.text("command")),
    "ExitWorktree": _exit_worktree,
    "Read": lambda call: call.read(call.text("file_path")),
    "Grep": _grep,
    "Workflow": does_nothing,  # its script only starts subagents, whose own calls are audited
    **dict.fromkeys(("TodoWrite", "TaskCreate", "TaskUpdate", "ToolSearch"), does_nothing),
}
