"""What each of Hermes's tools does with its arguments."""

from timonel.actions.calls import Call, Reader


def _patch(call: Call) -> None:
    if call.text("mode", "replace") == "patch":
        call.patch(call.text("patch"))
    else:
        old, new = call.text("old_string"), call.text("new_string")
        call.edit(call.text("path"), old, new, everywhere=call.flag("replace_all"))


TOOLS: dict[str, Reader] = {
    "write_file": lambda call: call.write(call.text("path"), call.text("content")),
    "patch": _patch,
    "terminal": lambda call: call.run_shell(call.text("command"), call.text("workdir", "")),
    "execute_code": lambda call: call.run_python(call.text("code")),
}
