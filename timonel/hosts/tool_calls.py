"""A host's tool call, as an action."""

import re
from dataclasses import replace
from pathlib import Path

from timonel.actions.calls import Call, analyse
from timonel.actions.model import Action
from timonel.hosts.events import HookEvent, Origin
from timonel.hosts.launch import SERVER
from timonel.hosts.registry import HOSTS
from timonel.util.text import one_line

_RUNS = {"command", "commands", "cmd", "commandline", "shellcommand", "script", "code", "argv"}
_READS = re.compile(r"(?<![a-z])read_(?:[a-z]+_)?files?$")
_PATHS = {"path", "filepath", "relativepath"}
_CONTENTS = {"content", "contents", "filecontent", "filetext", "newstring", "newtext", "edits", "patch"}


def action_of(event: HookEvent, folder: Path, user_home: Path) -> Action:
    host = HOSTS[event.host]
    is_known, aliases = event.tool in host.tools, host.tool_aliases(event.tool)
    if is_known or _READS.search(event.tool):
        reader = host.tools.get(event.tool, _read_paths)
        action = analyse(reader, event.tool, event.args, folder, user_home=user_home, remote=event.remote)
    else:
        action = Action(tool=event.tool, arguments=event.args, folder=folder.absolute())
    skipped = () if is_known else _not_audited(event, aliases)
    by_subagent = event.origin is Origin.SUBAGENT or (False if host.shows_subagents else None)
    return replace(action, skipped=action.skipped + skipped, tool_aliases=aliases, by_subagent=by_subagent)


def _read_paths(call: Call) -> None:
    """The reader for the tools of MCP file servers, such as `read_text_file` and `read_multiple_files`."""
    for key, value in call.args.items():
        if _spelling(key).removesuffix("s") in _PATHS:
            for name in value if isinstance(value, list) else [value]:
                if name and isinstance(name, str):
                    call.read(replace(call, args={key: name}).text(key))


def _not_audited(event: HookEvent, aliases: tuple[str, ...]) -> tuple[str, ...]:
    """Returns a warning if an unknown tool seems to write or run. It never varies, so it is said once."""
    given = {_spelling(key) for key, value in event.args.items() if value and isinstance(value, str | list)}
    is_ours = any(alias.startswith(f"{SERVER}.") for alias in aliases)
    writes = given & _PATHS and given & _CONTENTS and not is_ours
    if not (writes or given & _RUNS):
        return ()
    what = "the files that it writes" if writes else "the commands that it runs"
    return (f"Timonel does not know the tool {one_line(event.tool, 80)}, so {what} are not audited",)


def _spelling(key: str) -> str:
    return key.lower().replace("_", "")
