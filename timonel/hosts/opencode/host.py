"""OpenCode as a host. Its hooks are JavaScript, so the payloads and replies are those of our own plugin."""

from dataclasses import replace
from pathlib import Path

from timonel.actions.calls import Call, Reader
from timonel.hosts.base import Env, Home, Host, OwnFiles, within
from timonel.hosts.events import Decision, HookEvent, Moment, Origin, output_end
from timonel.hosts.guarded import GIVES_A_COMMAND, Guarded
from timonel.hosts.payloads import (
    Payload,
    as_last_stop,
    as_subagent,
    as_typed,
    joined_aliases,
    plain_event,
    text,
    without_empty,
)
from timonel.hosts.replies import Reply, with_real_session
from timonel.settings.places import Places, variable

_MOMENTS = {
    "message": Moment.TURN_START,
    "before_tool": Moment.BEFORE_TOOL,
    "after_tool": Moment.AFTER_TOOL,
    "stop": Moment.STOP,
    "interrupted": Moment.TURN_END,
    "compacted": Moment.COMPACTED,
    "closed": Moment.CONVERSATION_END,
}


class OpenCode(Host):
    def events(self, payload: Payload, places: Places, env: Env) -> list[HookEvent]:
        event = replace(plain_event(payload, self.name, self.moments), failed=payload.get("failed") is True)
        if isinstance(payload.get("output"), str):
            event = replace(event, output=output_end(payload["output"]))
        if parent := text(payload, "parent_session_id"):
            return [as_subagent(event, parent)]
        if event.moment is Moment.TURN_START:
            is_typed = payload.get("synthetic") is not True
            return [as_typed(event, event.message) if is_typed else replace(event, origin=Origin.SCHEDULED)]
        return as_last_stop(event, text(payload, "answer")) if event.moment is Moment.STOP else [event]

    def reply(self, payload: Payload, event: HookEvent, decision: Decision) -> Reply:
        texts = {"block": decision.block, "context": decision.context, "notice": decision.notice}
        arguments = with_real_session(event, self.tool_aliases(event.tool))
        return without_empty({**texts, "args": arguments, "answered": event.moment is Moment.COMMAND})

    def own_files(self, places: Places, env: Env) -> OwnFiles:
        return OwnFiles(("*/.opencode/plans/*", *within(places.user_home, ".local/share/opencode/plans/*")))

    def guarded(self, places: Places, env: Env) -> Guarded:
        home = find_home(places, env)
        own = {home.hooks: "Timonel's plugin in OpenCode"}
        return Guarded(own, shared={}, variables={"XDG_CONFIG_HOME": home.folder.parent})

    def tool_aliases(self, tool: str) -> tuple[str, ...]:
        return () if tool in self.tools else joined_aliases(tool, "_")


def find_home(places: Places, env: Env) -> Home:
    """The plugin is all that an install writes. It adds the MCP server as OpenCode starts."""
    folder = Path(variable(env, "XDG_CONFIG_HOME") or places.user_home / ".config").absolute() / "opencode"
    plugin = folder / "plugins" / "timonel.js"
    return Home(folder, plugin, plugin, own=plugin)


def _edit(call: Call) -> None:
    old, new = call.text("oldString"), call.text("newString")
    call.edit(call.text("filePath"), old, new, everywhere=call.flag("replaceAll"))


def _grep(call: Call) -> None:
    globs = [glob] if (glob := call.text("include", "")) else []
    call.search(call.text("path", "") or ".", call.text("pattern"), globs=globs, hidden=True)


_TOOLS: dict[str, Reader] = {
    "bash": lambda call: call.run_shell(call.text("command"), call.text("workdir", "")),
    "write": lambda call: call.write(call.text("filePath"), call.text("content")),
    "edit": _edit,
    "apply_patch": lambda call: call.patch(call.text("patchText")),
    "read": lambda call: call.read(call.text("filePath")),
    "grep": _grep,
}

OPENCODE = OpenCode(
    name="opencode",
    title="OpenCode",
    moments=_MOMENTS,
    tools=_TOOLS,
    disabling_commands={"opencode": rf"^uninstall\b|{GIVES_A_COMMAND}"},
    # It reads CLAUDE.md only where there is no AGENTS.md.
    instruction_files=("AGENTS.md", "~/.config/opencode/AGENTS.md"),
    takes_no_context=(Moment.BEFORE_TOOL, Moment.COMPACTED),
    shows_refusals=False,  # it shows a refused edit with no reason
    installer="timonel.hosts.opencode.install:OpenCodeInstaller",
    transcript_finder="timonel.hosts.opencode.transcripts:find",
)
