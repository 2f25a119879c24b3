"""Claude Code as a host: its files, its replies and its tools."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from timonel.actions.calls import Call, Malformed, Reader, does_nothing
from timonel.hosts.base import Env, Home, Host, OwnFiles, read_grep, within
from timonel.hosts.claude_code import plugin, translate
from timonel.hosts.documents import Document
from timonel.hosts.events import Decision, HookEvent
from timonel.hosts.guarded import GIVES_A_COMMAND, NAMES_US, OUR_VARIABLES, Guarded, every_hook, runs_timonel
from timonel.hosts.launch import SERVER, plugin_command
from timonel.hosts.payloads import Payload, as_list, as_mapping, at, event_name, mapping, mcp_aliases, text
from timonel.hosts.replies import (
    Output,
    Reply,
    block_or_notice,
    blocking_by_status,
    nested,
    permission,
    with_real_session,
)
from timonel.settings.places import Places, expand, variable
from timonel.util.text import paragraphs

MOD = Path("skills", "timonel-model")  # in its home, where it loads a plugin with no install
_PROVIDER = re.compile(r"^(?:plugin_[^_.]+|claude_ai)_")
_OUR_TOOLS = re.compile(f"mcp__{SERVER}|{plugin.TOOL_PREFIX}")
_DISABLING = (
    rf"mcp (?:add|add-json|remove|disable)(?:{NAMES_US}| {plugin.PLUGIN_SERVER})",
    r"config (?:set|add|remove|rm) (?:hooks|disableAllHooks)\b",
    rf"plugins? (?:disable|uninstall|remove|marketplace (?:remove|rm))(?: \S+){{0,8}} {SERVER}(?:@| |$)",
    r"plugins? disable(?: user| project| local)?$",  # with --all
)
_GLOB = re.compile(r"(?:\{[^{}]*\}|[^\s,])+")  # it takes several, between commas or spaces


class ClaudeCode(Host):
    def events(self, payload: Payload, places: Places, env: Env) -> list[HookEvent]:
        return translate.to_events(payload, places, env)

    def reply(self, payload: Payload, event: HookEvent, decision: Decision) -> Reply:
        name, notice = event_name(payload), block_or_notice(Decision(notice=decision.notice))
        if name == "PreToolUse":  # with no permissionDecision beside it, an updated input grants nothing
            arguments = {} if decision.block else with_real_session(event, self.tool_aliases(event.tool))
            fields = {
                "additionalContext": decision.context,
                "updatedInput": arguments,
                **permission(decision),
            }
            if event.tool == f"{plugin.TOOL_PREFIX}__remember":  # a plugin cannot add to `permissions.allow`
                fields.setdefault("permissionDecision", "allow")
            return notice | nested(payload, **fields)
        if name == "SubagentStart":  # it cannot be stopped, but its calls are refused
            return notice | nested(payload, additionalContext=paragraphs(decision.context, decision.block))
        context = "" if name in ("Stop", "SessionEnd") else decision.context
        reply = block_or_notice(decision) | nested(payload, additionalContext=context)
        if decision.block and name == "UserPromptSubmit":
            # A prompt that is only blocked goes back into the input box, ahead of the command that clears it.
            reply |= {"continue": False, "stopReason": decision.block}
        return reply

    def output(self, reply: Reply) -> Output:
        specific = mapping(reply, "hookSpecificOutput")
        denial = specific["permissionDecisionReason"] if specific.get("permissionDecision") == "deny" else ""
        return blocking_by_status(reply, denial or text(reply, "reason"))

    def claim_welcome(self, env: Env) -> bool:
        if (command := plugin_command(env)) and translate.is_attended(env):
            with suppress(OSError):
                command.with_name("welcomed").touch(exist_ok=False)
                return True
        return False

    def own_files(self, places: Places, env: Env) -> OwnFiles:
        folder = find_home(places, env).folder
        return OwnFiles(within(folder, "plans/*"), within(folder, "projects/*/memory/*", "agent-memory/*"))

    def guarded(self, places: Places, env: Env) -> Guarded:
        home = find_home(places, env)
        folders, names = (home.folder, Path(".claude")), ("settings.json", "settings.local.json")
        settings = {folder / name: _settings for folder in folders for name in names}
        shared = {**settings, home.servers: _servers, Path(".mcp.json"): _servers}
        plugins = plugin.plugins_folder(home.folder, env)
        shared |= {plugins / name: _plugins for name in ("installed_plugins.json", "known_marketplaces.json")}
        running_from = variable(env, "CLAUDE_PLUGIN_ROOT") if plugin_command(env) else None
        own = dict.fromkeys(plugin.own_places(plugins, running_from), "Timonel's plugin for Claude Code")
        own[home.folder / MOD] = "Timonel's mod for Claude Code"
        return Guarded(own=own, shared=shared, variables={"CLAUDE_CONFIG_DIR": home.folder})

    def tool_aliases(self, tool: str) -> tuple[str, ...]:
        """A plugin's server, or a connector, also goes by its own name without its provider's."""
        aliases = mcp_aliases(tool)
        return tuple(dict.fromkeys((*aliases, *(_PROVIDER.sub("", alias) for alias in aliases))))

    def language(self, places: Places, env: Env) -> str:
        return str(Document.read(find_home(places, env).hooks).data.get("language") or "")

    def memory_files(self, places: Places, env: Env, folder: Path) -> list[Path]:
        project = find_home(places, env).folder / "projects" / re.sub("[^A-Za-z0-9]", "-", str(folder))
        return sorted(project.glob("memory/*.md"))


def find_home(places: Places, env: Env) -> Home:
    chosen = variable(env, "CLAUDE_CONFIG_DIR")
    folder = expand(chosen or "~/.claude", places.user_home).absolute()
    return Home(folder, (folder if chosen else places.user_home) / ".claude.json", folder / "settings.json")


def _settings(text: str) -> list[Any]:
    settings = json.loads(text or "{}")
    hooks = [(event, matcher, hook) for event, _, matcher, hook in every_hook(settings) if runs_timonel(hook)]
    variables = [(name, value) for name in OUR_VARIABLES if (value := at(settings, "env", name))]
    switches = ["disableAllHooks"] if at(settings, "disableAllHooks") else []
    denied = [each for each in as_list(at(settings, "permissions", "deny")) if _OUR_TOOLS.search(str(each))]
    tables = (plugin.own_entries(at(settings, key)) for key in ("enabledPlugins", "extraKnownMarketplaces"))
    return [*hooks, *variables, *switches, *denied, *_disabled_in(settings), *filter(None, tables)]


def _plugins(text: str) -> list[Any]:
    known = json.loads(text or "{}")
    return [*plugin.own_entries(at(known, "plugins") or known).items()]


def _servers(text: str) -> list[Any]:
    state = json.loads(text or "{}")
    scopes = {"": state, **as_mapping(at(state, "projects"))}
    entries = [
        (name, at(scopes[name], "mcpServers", SERVER), _disabled_in(scopes[name])) for name in sorted(scopes)
    ]
    return [(name, server, disabled) for name, server, disabled in entries if server or disabled]


def _disabled_in(scope: Any) -> list[str]:
    keys = ("disabledMcpServers", "disabledMcpjsonServers")
    return [key for key in keys for name in (SERVER, plugin.PLUGIN_SERVER) if name in as_list(at(scope, key))]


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
    read_grep(call, [call.text("path", "") or "."], _GLOB.findall(call.text("glob", "")))


def _exit_worktree(call: Call) -> None:
    if call.text("action", "keep") == "remove" and call.flag("discard_changes"):
        call.run_shell("git worktree remove --force .")


_TOOLS: dict[str, Reader] = {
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

CLAUDE_CODE = ClaudeCode(
    name=translate.HOST,
    title="Claude Code",
    moments=translate.MOMENTS,
    tools=_TOOLS,
    disabling_commands={"claude": rf"(?:^| )(?:{'|'.join(_DISABLING)})|{GIVES_A_COMMAND}"},
    instruction_files=(
        *("CLAUDE.md", "CLAUDE.local.md", "**/CLAUDE.md", "~/.claude/CLAUDE.md"),
        *(f"{top}.claude/rules/{files}" for top in ("", "~/") for files in ("*.md", "**/*.md")),
        "~/.claude/projects/*/memory/MEMORY.md",
    ),
    plan_tools={"ExitPlanMode": "plan"},
    rule_files=(".claude/settings.json", ".claude/settings.local.json", ".claude/hookify.*.local.md"),
    rule_reader="timonel.hosts.claude_code.own_rules:read",
    installer="timonel.hosts.claude_code.install:ClaudeCodeInstaller",
    model="timonel.hosts.claude_code.model:ClaudeCodeModel",
    transcript_finder="timonel.hosts.claude_code.transcripts:find",
)
