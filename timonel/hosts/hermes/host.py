"""Hermes Agent as a host: its replies, its guarded files and its tools."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from timonel.actions.calls import Call, Reader, does_nothing
from timonel.actions.model import Change
from timonel.hosts.base import Env, Host, OwnFiles, within
from timonel.hosts.documents import Document
from timonel.hosts.events import Decision, HookEvent, Moment
from timonel.hosts.guarded import GIVES_A_COMMAND, NAMES_US, Guarded, dotenv
from timonel.hosts.hermes import translate
from timonel.hosts.hermes.profiles import find_home
from timonel.hosts.hermes.soul_text import TITLE
from timonel.hosts.launch import SERVER
from timonel.hosts.payloads import Payload, as_list, as_mapping, at, mcp_aliases, text, without_empty
from timonel.hosts.replies import Output, Reply, blocking_by_status
from timonel.settings.places import Places, variable
from timonel.util.errors import TimonelError
from timonel.util.text import paragraphs

_HALTED = "Timonel halted this one turn. If you are reading this in it, do no work, and tell the user:"
# Hermes renamed these tools after 0.19.
_RENAMED = {"process": "process_manage", "todo": "todo_list", "cronjob": "cronjob_manage"}
_OTHER_NAME = _RENAMED | {new: old for old, new in _RENAMED.items()}


class Hermes(Host):
    def events(self, payload: Payload, places: Places, env: Env) -> list[HookEvent]:
        return translate.to_events(payload, places)

    def memory_changes(
        self, event: HookEvent, changes: Sequence[Change], places: Places, env: Env
    ) -> list[Change]:
        if event.tool == "skill_manage":
            written = (text(event.args, key) for key in ("content", "new_string", "file_content"))
            skill = find_home(places, env).folder / "skills" / text(event.args, "name") / "SKILL.md"
            return [Change(skill, False, None, "".join(written), by_hand=True)]
        if event.tool != "memory":
            return super().memory_changes(event, changes, places, env)
        name = "USER.md" if event.args.get("target") == "user" else "MEMORY.md"
        operations = map(as_mapping, as_list(event.args.get("operations")) or [dict(event.args)])
        entries = "\n\n".join(each["content"] for each in operations if isinstance(each.get("content"), str))
        return [Change(find_home(places, env).folder / "memories" / name, False, None, entries, by_hand=True)]

    def reply(self, payload: Payload, event: HookEvent, decision: Decision) -> Reply:
        reply = {"context": decision.context, "notice": decision.notice, "ask": decision.ask}
        if decision.block:
            reply |= {
                "action": "continue" if event.moment is Moment.STOP else "block",
                "message": decision.block,
            }
        if event.moment is Moment.TURN_START:
            reply |= {"origin": event.origin.value, "still_halted": decision.still_halted}
            if decision.block:  # for shell hooks, and any API mode that the plugin cannot halt
                reply["context"] = paragraphs(decision.context, _HALTED, decision.block)
        return without_empty(reply)

    def output(self, reply: Reply) -> Output:
        """Hermes reads stdout whatever the status."""
        return blocking_by_status(reply, text(reply, "message"))

    def own_files(self, places: Places, env: Env) -> OwnFiles:
        return OwnFiles(
            ("*/.hermes/plans/*",), within(places.hermes_home, "memories/*", "profiles/*/memories/*")
        )

    def guarded(self, places: Places, env: Env) -> Guarded:
        root = places.hermes_home
        homes = (root, (root.parent if root.parent.name == "profiles" else root / "profiles") / "*")
        files = {"config.yaml": _config, "SOUL.md": _soul_section, ".env": dotenv}
        return Guarded(
            own={home / "plugins" / SERVER: "Timonel's plugin for Hermes" for home in homes},
            shared={home / name: entries for home in homes for name, entries in files.items()},
            variables={"HERMES_HOME": root},
        )

    def tool_aliases(self, tool: str) -> tuple[str, ...]:
        return (_OTHER_NAME[tool],) if tool in _OTHER_NAME else mcp_aliases(tool)

    def language(self, places: Places, env: Env) -> str:
        if chosen := variable(env, "HERMES_LANGUAGE"):
            return chosen
        return str(at(Document.read(find_home(places, env).servers).data, "display", "language") or "")


def _config(text: str) -> list[Any]:
    try:
        config = Document(Path("config.yaml"), text).data
    except TimonelError:
        raise ValueError from None
    switches = [key for key in ("enabled", "disabled") if SERVER in as_list(at(config, "plugins", key))]
    entries = [at(config, "mcp_servers", SERVER), at(config, "plugins", SERVER)]
    return list(filter(None, [*switches, *entries, at(config, "plugins", "hook_callback_timeout") == 0]))


def _soul_section(text: str) -> list[Any]:
    _, title, rest = text.partition(TITLE)
    body, seal, _ = rest.partition(f"<!-- {SERVER} ")
    return [title, *(body if seal else body.partition("\n#")[0]).split(), seal] if title else []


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


def _drive_browser(call: Call) -> None:
    """Its code is Python, which runs on this machine and can open any local file as a page."""
    call.run_python(call.text("code"))
    for name in re.findall(r"""['"]file://([^'"\n]+)""", call.text("code")):
        call.read(unquote(name))


_TOOLS: dict[str, Reader] = {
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
    "browser_exec": _drive_browser,
    "text_to_speech": _speak,
    "todo": does_nothing,
}

HERMES = Hermes(
    name=translate.HOST,
    title="Hermes",
    moments=translate.MOMENTS,
    tools=_TOOLS | {new: _TOOLS[old] for old, new in _RENAMED.items() if old in _TOOLS},
    disabling_commands={
        "hermes": rf"(?:^| )plugins? (?:disable|remove|rm|uninstall){NAMES_US}"
        rf"|(?:^| )mcp (?:add|remove|rm|configure|disable){NAMES_US}"
        r"|(?:^| )config (?:un)?set (?:mcp_servers(?:\.timonel\b| |$)|TIMONEL_)"
        r"|(?:^| )config (?:un)?set plugins(?:\.(?:enabled|disabled|hook_callback_timeout)\b| |$)"
        rf"|^uninstall\b|{GIVES_A_COMMAND}",
        "deploy_soul.sh": "",  # it is `timonel soul`, whatever follows
    },
    # It reads CLAUDE.md or Cursor's rules too, but only in a project that has none of the first three.
    instruction_files=(
        ".hermes.md",
        "HERMES.md",
        "AGENTS.md",
        "~/.hermes/SOUL.md",
        "~/.hermes/memories/*.md",
    ),
    command_prefix="/timonel",
    installer="timonel.hosts.hermes.install:HermesInstaller",
    model="timonel.hosts.hermes.model:HermesModel",
    transcript_finder="timonel.hosts.hermes.transcripts:find",
    cli_commands={"soul": "timonel.hosts.hermes.soul:command"},
)
