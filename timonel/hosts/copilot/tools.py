"""What each of Copilot CLI's tools does with its arguments. The names are those that its hooks get."""

from timonel.actions.calls import Call, Reader
from timonel.hosts.payloads import Payload, mapping, text, without_empty

_PATCH = "patch"


def arguments_of(holder: Payload, name: str) -> Payload:
    """A patch comes as bare text."""
    return mapping(holder, name) or without_empty({_PATCH: text(holder, name)})


def _edit(call: Call) -> None:
    """`apply_patch` comes under this name too."""
    if patch := call.text(_PATCH, "") or call.text("input", ""):
        call.patch(patch)
    else:
        call.edit(call.text("path"), call.text("old_str"), call.text("new_str", ""))


def _grep(call: Call) -> None:
    if call.text("output_mode", "files_with_matches") == "content":
        regex = ("(?i)" if call.flag("-i") else "") + call.text("pattern")
        globs = [glob] if (glob := call.text("glob", "")) else []
        given = call.args.get("paths") or "."
        for path in given if isinstance(given, list) else [given]:
            call.search(str(path), regex, globs=globs, kind=call.text("type", ""), hidden=True)


TOOLS: dict[str, Reader] = {
    "Bash": lambda call: call.run_shell(call.text("command")),
    "write_bash": lambda call: call.run_shell(call.text("input", "")),  # it may be typing into a shell
    "Write": lambda call: call.write(call.text("path"), call.text("file_text")),
    "Edit": _edit,
    "Read": lambda call: call.read(call.text("path")),
    "Grep": _grep,
}
