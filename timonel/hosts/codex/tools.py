"""What each of Codex's tools does with its arguments. It reads and searches through the shell."""

from timonel.actions.calls import Reader

TOOLS: dict[str, Reader] = {
    "Bash": lambda call: call.run_shell(call.text("command"), call.text("workdir", "")),
    "apply_patch": lambda call: call.patch(call.text("command")),
    "view_image": lambda call: call.read(call.text("path")),
}
