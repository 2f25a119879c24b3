"""What each of OpenCode's tools does with its arguments."""

from timonel.actions.calls import Call, Reader


def _edit(call: Call) -> None:
    old, new = call.text("oldString"), call.text("newString")
    call.edit(call.text("filePath"), old, new, everywhere=call.flag("replaceAll"))


def _grep(call: Call) -> None:
    globs = [glob] if (glob := call.text("include", "")) else []
    call.search(call.text("path", "") or ".", call.text("pattern"), globs=globs, hidden=True)


TOOLS: dict[str, Reader] = {
    "bash": lambda call: call.run_shell(call.text("command"), call.text("workdir", "")),
    "write": lambda call: call.write(call.text("filePath"), call.text("content")),
    "edit": _edit,
    "apply_patch": lambda call: call.patch(call.text("patchText")),
    "read": lambda call: call.read(call.text("filePath")),
    "grep": _grep,
}
