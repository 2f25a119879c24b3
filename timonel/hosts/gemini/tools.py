"""What each of Gemini CLI's tools does with its arguments."""

import re

from timonel.actions.calls import Call, Reader
from timonel.hosts.guarded import as_list


def _replace(call: Call) -> None:
    old, new = call.text("old_string"), call.text("new_string")
    call.edit(call.text("file_path"), old, new, everywhere=call.flag("allow_multiple"))


def _read_many(call: Call) -> None:
    left_out = [f"!{glob}" for glob in as_list(call.args.get("exclude"))]
    for name in map(str, as_list(call.args.get("include"))):
        if re.search(r"[*?\[{]", name):
            call.search(".", "", globs=[name, *left_out], hidden=True)
        elif call.workspace.is_folder(call.place(name)):
            call.search(name, "", globs=left_out, hidden=True)
        else:
            call.read(name)


def _search(call: Call) -> None:
    if not call.flag("names_only"):
        pattern = re.escape(call.text("pattern")) if call.flag("fixed_strings") else call.text("pattern")
        regex = pattern if call.flag("case_sensitive") else f"(?i){pattern}"
        globs = [glob] if (glob := call.text("include_pattern", "")) else []
        call.search(call.text("dir_path", "") or ".", regex, globs=globs, hidden=True)


TOOLS: dict[str, Reader] = {
    "run_shell_command": lambda call: call.run_shell(call.text("command"), call.text("dir_path", "")),
    "write_file": lambda call: call.write(call.text("file_path"), call.text("content")),
    "replace": _replace,
    "read_file": lambda call: call.read(call.text("file_path")),
    "read_many_files": _read_many,
    "grep_search": _search,
}
