"""Codex CLI as a host. What its payloads lack is looked up in the conversation's transcript."""

import json
import tomllib
from dataclasses import replace
from pathlib import Path
from typing import Any

from timonel.actions.calls import Reader
from timonel.hosts.base import Env, Home, Host, OwnFiles, within
from timonel.hosts.events import Decision, HookEvent, Moment, output_end
from timonel.hosts.guarded import GIVES_A_COMMAND, NAMES_US, Guarded, dotenv, every_hook, runs_timonel
from timonel.hosts.launch import SERVER
from timonel.hosts.payloads import (
    Payload,
    as_last_stop,
    as_mapping,
    as_subagent,
    as_typed,
    at,
    briefed_apart,
    event_name,
    mapping,
    mcp_aliases,
    newest_first,
    plain_event,
    text,
    without_empty,
)
from timonel.hosts.replies import Reply, block_or_notice, nested, permission, with_real_session
from timonel.settings.places import Places, expand, variable

SHELL = "Bash"

_MOMENTS = {
    "SessionStart": Moment.CONVERSATION_START,
    "UserPromptSubmit": Moment.TURN_START,
    "PreToolUse": Moment.BEFORE_TOOL,
    "PostToolUse": Moment.AFTER_TOOL,
    "Stop": Moment.STOP,
    "SessionEnd": Moment.CONVERSATION_END,
}
# It reads and searches through the shell.
_TOOLS: dict[str, Reader] = {
    "Bash": lambda call: call.run_shell(call.text("command"), call.text("workdir", "")),
    "apply_patch": lambda call: call.patch(call.text("command")),
    "view_image": lambda call: call.read(call.text("path")),
}
_REQUEST_FOLLOWS = "## My request for Codex:"  # its editor extension puts open files and selections first
_ID_CHARS = 36


class Codex(Host):
    def events(self, payload: Payload, places: Places, env: Env) -> list[HookEvent]:
        event = plain_event(payload, self.name, self.moments)
        transcript = event.transcript or Path()
        if agent_id := text(payload, "agent_id") or _other_thread(transcript.stem, event.session_id):
            event = as_subagent(event, event.session_id, agent_id)
        match event.moment:
            case Moment.CONVERSATION_START if text(payload, "source") == "compact":
                return [event, replace(event, moment=Moment.COMPACTED)]
            case Moment.TURN_START if agent_id:
                return briefed_apart(event)
            case Moment.TURN_START:
                typed = as_typed(event, without_editor_context(event.message))
                # With a null transcript, nothing tells a subagent's prompt from the person's.
                return [typed if payload.get("transcript_path", "") is not None else replace(typed, typed="")]
            case Moment.BEFORE_TOOL if event.tool == SHELL:
                return [_with_folder(event, transcript)]
            case Moment.AFTER_TOOL if event.tool == SHELL:
                return [_with_result(event, payload, transcript)]
            case Moment.STOP:
                return as_last_stop(event, text(payload, "last_assistant_message"))
        return [event]

    def reply(self, payload: Payload, event: HookEvent, decision: Decision) -> Reply:
        """One key that Codex does not expect at this event voids the whole reply."""
        context = "" if event_name(payload) in ("Stop", "SessionEnd") else decision.context
        if event.moment is not Moment.BEFORE_TOOL:
            return block_or_notice(decision) | nested(payload, additionalContext=context)
        arguments = with_real_session(event, self.tool_aliases(event.tool))
        allowed = {"permissionDecision": "allow", "updatedInput": arguments} if arguments else {}
        notice = without_empty({"systemMessage": decision.notice})
        return notice | nested(payload, additionalContext=context, **(permission(decision) or allowed))

    def own_files(self, places: Places, env: Env) -> OwnFiles:
        return OwnFiles(memory=within(find_home(places, env).folder, "memories/*"))

    def guarded(self, places: Places, env: Env) -> Guarded:
        home = find_home(places, env)
        shared = {home.hooks: _hooks, home.servers: _config, Path(".codex/config.toml"): _config}
        return Guarded({}, {**shared, home.folder / ".env": dotenv}, {"CODEX_HOME": home.folder})

    def tool_aliases(self, tool: str) -> tuple[str, ...]:
        """Codex writes a `-` in a server's name as `_`."""
        aliases = mcp_aliases(tool)
        dashed = (
            f"{server.replace('_', '-')}.{name}" for server, name in (it.split(".", 1) for it in aliases)
        )
        return tuple(dict.fromkeys((*aliases, *dashed)))


def find_home(places: Places, env: Env) -> Home:
    folder = expand(variable(env, "CODEX_HOME") or "~/.codex", places.user_home).absolute()
    return Home(folder, folder / "config.toml", folder / "hooks.json")


def without_editor_context(prompt: str) -> str:
    return prompt.rpartition(_REQUEST_FOLLOWS)[2]


def _other_thread(name: str, session_id: str) -> str:
    """A hook to a server cannot ask for `agent_id`, because it fails whenever an event lacks that field."""
    return name[-_ID_CHARS:] if name.startswith("rollout-") and session_id not in name else ""


def _with_folder(event: HookEvent, transcript: Path) -> HookEvent:
    """Codex 0.177 sends a command's own folder as `cwd`, and earlier ones the turn's. This suits both."""
    calls = (as_mapping(record.get("payload")) for record in newest_first(transcript, event.call_id))
    call = next((call for call in calls if call.get("call_id") == event.call_id), {})
    if not (workdir := text(mapping(call, "arguments"), "workdir")):
        return event
    turns = (it for it in newest_first(transcript, '"turn_context"') if it.get("type") == "turn_context")
    place = Path(text(mapping(next(turns, {}), "payload"), "cwd"), workdir)
    return replace(event, args={**event.args, "workdir": str(place)}) if place.is_absolute() else event


def _with_result(event: HookEvent, payload: Payload, transcript: Path) -> HookEvent:
    items = (at(record, "payload", "item") for record in newest_first(transcript, event.call_id))
    run: Payload = next((item for item in items if at(item, "id") == event.call_id), {})
    printed = run.get("aggregated_output", payload.get("tool_response"))
    output = output_end(printed) if isinstance(printed, str) else None
    return replace(event, failed=bool(run.get("exit_code")), output=output)


def turns_hooks_off(config: Any) -> bool:
    return any(at(config, "features", name) is False for name in ("hooks", "codex_hooks"))


def _hooks(text: str) -> list[Any]:
    """Returns our hooks with their positions, because a hook that moves loses its trust."""
    return [found for found in every_hook(json.loads(text or "{}")) if runs_timonel(found[-1])]


def _config(text: str) -> list[Any]:
    """Which hooks are trusted is the person's to say, whoever's they are."""
    config = tomllib.loads(text)
    entries = [at(config, "mcp_servers", SERVER), at(config, "hooks", "state"), turns_hooks_off(config)]
    return entries if any(entries) else []


CODEX = Codex(
    name="codex",
    title="Codex",
    moments=_MOMENTS,
    tools=_TOOLS,
    disabling_commands={
        "codex": rf"(?:^| )mcp (?:add|remove){NAMES_US}|(?:^| )features disable \w*hooks\b|{GIVES_A_COMMAND}"
    },
    instruction_files=("AGENTS.md", "**/AGENTS.md", "AGENTS.override.md", "~/.codex/AGENTS.md"),
    needs_handshake=True,
    installer="timonel.hosts.codex.install:CodexInstaller",
    model="timonel.hosts.codex.model:CodexModel",
    transcript_finder="timonel.hosts.codex.transcripts:find",
)
