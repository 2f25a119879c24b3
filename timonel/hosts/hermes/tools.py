"""What each of Hermes's tools does with its arguments."""

from urllib.parse import unquote

from timonel.actions.calls import Call, Reader, does_nothing


def _patch(call: Call) -> None:
    if call.text("mode", "replace") == "patch":
        call.patch(call.text("patch"))
    else:
        old, new = call.text("old_string"), call.text("new_string")
        call.edit(call.text("path"), old, new, everywhere=call.flag("replace_all"))


def _process(call: Call) -> None:
    """What is typed into a background process may be for a shell."""
    if call.text("action") in ("write", "submit"):
        call.run_shell(call.text("data", ""))


def _search(call: Call) -> None:
    is_content = call.text("target", "content") in ("content", "grep")
    if is_content and call.text("output_mode", "content") == "content":
        globs = [glob] if (glob := call.text("file_glob", "")) else []
        call.search(call.text("path", "") or ".", call.text("pattern"), globs=globs)


def _show_local_file(call: Call, key: str, *, takes_paths: bool) -> None:
    address = call.text(key, "")
    if address.startswith("file://"):
        call.read(unquote(address.removeprefix("file://")))
    elif takes_paths and address and not address.startswith(("http:", "https:", "data:")):
        call.read(address)


def _speak(call: Call) -> None:
    if name := call.text("output_path", ""):
        call.generate(name)


TOOLS: dict[str, Reader] = {
    "write_file": lambda call: call.write(call.text("path"), call.text("content")),
    "patch": _patch,
    "terminal": lambda call: call.run_shell(call.text("command"), call.text("workdir", "")),
    "execute_code": lambda call: call.run_python(call.text("code")),
    "process": _process,
    "read_file": lambda call: call.read(call.text("path")),
    "search_files": _search,
    "vision_analyze": lambda call: _show_local_file(call, "image_url", takes_paths=True),
    "video_analyze": lambda call: _show_local_file(call, "video_url", takes_paths=True),
    "browser_navigate": lambda call: _show_local_file(call, "url", takes_paths=False),
    "text_to_speech": _speak,
    "todo": does_nothing,
}
