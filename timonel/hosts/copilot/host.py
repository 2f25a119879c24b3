"""GitHub Copilot CLI as a host. What its payloads lack is looked up in the conversation's transcript."""

import json
import re
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from timonel.actions.calls import Call, Reader
from timonel.hosts.base import Env, Home, Host, OwnFiles, read_grep, within
from timonel.hosts.commented_json import loads
from timonel.hosts.events import Decision, HookEvent, Moment, Origin, output_end
from timonel.hosts.guarded import GIVES_A_COMMAND, NAMES_US, Guarded
from timonel.hosts.launch import SERVER
from timonel.hosts.payloads import (
    Payload,
    as_last_stop,
    as_list,
    as_subagent,
    as_typed,
    at,
    event_name,
    joined_aliases,
    mapping,
    newest_first,
    plain_event,
    text,
    with_call_id,
    without_empty,
)
from timonel.hosts.replies import SENT_BACK, Output, Reply, nested, permission, with_real_session
from timonel.settings.places import Places, expand, variable

PROJECT_SETTINGS = (".github/copilot/settings.json", ".github/copilot/settings.local.json")
TRANSCRIPT = "session-state/{}/events.jsonl"
FROM_HOST = ("<system_notification>", "[Scheduled prompt")

_MOMENTS = {
    "SessionStart": Moment.CONVERSATION_START,
    "UserPromptSubmit": Moment.TURN_START,
    "PreToolUse": Moment.BEFORE_TOOL,
    "PostToolUse": Moment.AFTER_TOOL,
    "PostToolUseFailure": Moment.AFTER_TOOL,
    "Stop": Moment.STOP,
    "PreCompact": Moment.COMPACTED,
    "SessionEnd": Moment.CONVERSATION_END,
}
_STATUS_LINE = r"<[^<>]*\bshellId: [^<>]*>\s*$"
_FLUSH_SECONDS, _POLL_SECONDS = 2.0, 0.01
_REMEMBER = "timonel-remember"
_NOTICE = "notice"  # our own key, which `output` turns into a line before the reply
_PATCH = "patch"


class Copilot(Host):
    def events(self, payload: Payload, places: Places, env: Env) -> list[HookEvent]:
        event = plain_event(payload, self.name, self.moments)
        if parent := text(payload, "parent_agent_id"):
            event = as_subagent(event, parent)
        if event.tool:
            event = with_call_id(replace(event, args=arguments_of(payload, "tool_input")))
        transcript = find_home(places, env).folder / TRANSCRIPT.format(parent or event.session_id)
        match event.moment:
            case Moment.TURN_START if not parent:
                return _read_prompt(event, transcript)
            case Moment.BEFORE_TOOL:
                return [replace(event, can_ask=not _is_unattended(transcript))]
            case Moment.AFTER_TOOL:
                result, is_error = text(payload, "error"), event_name(payload) == "PostToolUseFailure"
                result = result or text(mapping(payload, "tool_result"), "text_result_for_llm")
                return [replace(event, **call_result(event.tool, result, is_error=is_error))]
            case Moment.STOP if parent:
                return [replace(event, moment=Moment.CONVERSATION_END)]
            case Moment.STOP:
                _wait_for_stop(transcript, text(payload, "timestamp"))
                return as_last_stop(event, _answer(transcript))
        return [event]

    def reply(self, payload: Payload, event: HookEvent, decision: Decision) -> Reply:
        """A call and a prompt each ignore the other's form of a refusal."""
        if event.moment is Moment.COMMAND:
            return {"handled": True, "responseContent": decision.block}
        notice = without_empty({_NOTICE: decision.notice})
        if event.moment is Moment.BEFORE_TOOL:
            arguments = with_real_session(event, self.tool_aliases(event.tool))
            fields = {"additionalContext": decision.context, "updatedInput": arguments}
            if event.tool == _REMEMBER:  # its settings can allow a tool only folder by folder
                fields["permissionDecision"] = "allow"
            return notice | nested(payload, **({} if decision.block else fields) | permission(decision))
        if decision.block:
            reason = f"{decision.block}\n{SENT_BACK}" if event.moment is Moment.STOP else decision.block
            return notice | {"decision": "block", "reason": reason}
        return notice | without_empty({"additionalContext": decision.context})

    def output(self, reply: Reply) -> Output:
        lines = [{"type": "progress", "message": reply[_NOTICE]}] if _NOTICE in reply else []
        lines.append({key: value for key, value in reply.items() if key != _NOTICE})
        return Output("\n".join(map(json.dumps, lines)))

    def own_files(self, places: Places, env: Env) -> OwnFiles:
        return OwnFiles(within(find_home(places, env).folder, "session-state/*/plan.md"))

    def guarded(self, places: Places, env: Env) -> Guarded:
        home = find_home(places, env)
        settings = dict.fromkeys((*user_settings(home), *map(Path, PROJECT_SETTINGS)), _switches)
        shared = {**settings, home.servers: _server, Path(".github/mcp.json"): _server}
        return Guarded({home.hooks: "Timonel's hooks in Copilot CLI"}, shared, {"COPILOT_HOME": home.folder})

    def tool_aliases(self, tool: str) -> tuple[str, ...]:
        return joined_aliases(tool, "-")


def find_home(places: Places, env: Env) -> Home:
    folder = expand(variable(env, "COPILOT_HOME") or "~/.copilot", places.user_home).absolute()
    hooks = folder / "hooks" / "timonel.json"
    return Home(folder, folder / "mcp-config.json", hooks, own=hooks)


def user_settings(home: Home) -> tuple[Path, ...]:
    return home.folder / "settings.json", home.folder / "config.json"


def _is_unattended(transcript: Path) -> bool:
    """Only its system prompt says so. If that is missed, Copilot itself refuses what nobody can answer."""
    prompts = (it for it in newest_first(transcript, '"type":"system.message"') if "agentId" not in it)
    return "running in non-interactive mode" in text(mapping(next(prompts, {}), "data"), "content")[:300]


def _read_prompt(event: HookEvent, transcript: Path) -> list[HookEvent]:
    prompt = event.message.strip()
    if prompt.startswith("Timonel") and prompt.endswith(SENT_BACK):
        return []  # the same turn goes on
    if prompt and prompt == _last_stop_reason(transcript):  # another hook's, alone or joined to ours
        return [] if SENT_BACK in prompt else [replace(event, origin=Origin.SCHEDULED)]
    return [
        replace(event, origin=Origin.SCHEDULED) if prompt.startswith(FROM_HOST) else as_typed(event, prompt)
    ]


def _last_stop_reason(transcript: Path) -> str:
    ends = (record for record in newest_first(transcript, '"agentStop"') if record.get("type") == "hook.end")
    return str(at(next(ends, {}), "data", "output", "reason") or "").strip()


def call_result(tool: str, result: str, *, is_error: bool) -> dict[str, Any]:
    """Returns an event's fields for what the model was told of a call. A shell's status comes last."""
    if tool != "Bash" or not result:
        return {"failed": is_error}
    status = "".join(re.findall(_STATUS_LINE, result[-1000:]))
    return {
        "failed": is_error or not result.rstrip().endswith("completed with exit code 0>"),
        "in_background": bool(status) and "exit code" not in status,
        "output": output_end(result.removesuffix(status)),
    }


def _wait_for_stop(transcript: Path, stopped_at: str) -> None:
    """Copilot writes its transcript in batches, so the answer may not be there when the hook starts."""
    deadline = time.monotonic() + _FLUSH_SECONDS
    while transcript.exists() and time.monotonic() < deadline:
        if text(next(newest_first(transcript, '"agentStop"'), {}), "timestamp") >= stopped_at:
            return
        time.sleep(_POLL_SECONDS)


def _answer(transcript: Path) -> str:
    records = newest_first(transcript, '"assistant.message"')
    own = (
        record for record in records if record.get("type") == "assistant.message" and "agentId" not in record
    )
    return text(mapping(next(own, {}), "data"), "content")


def _switches(text: str) -> list[Any]:
    settings = loads(text)
    is_server_off = SERVER in as_list(at(settings, "disabledMcpServers"))
    switches = [bool(at(settings, "disableAllHooks")), at(settings, "disabledHooks") or None, is_server_off]
    return switches if any(switches) else []


def _server(text: str) -> list[Any]:
    return list(filter(None, [at(loads(text), "mcpServers", SERVER)]))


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
    paths, glob = call.args.get("paths") or ".", call.text("glob", "")
    read_grep(call, as_list(paths) or [paths], [glob] if glob else [])


# By the names that its hooks get, which are not the model's.
_TOOLS: dict[str, Reader] = {
    "Bash": lambda call: call.run_shell(call.text("command")),
    "write_bash": lambda call: call.run_shell(call.text("input", "")),  # it may be typing into a shell
    "Write": lambda call: call.write(call.text("path"), call.text("file_text")),
    "Edit": _edit,
    "Read": lambda call: call.read(call.text("path")),
    "Grep": _grep,
}

COPILOT = Copilot(
    name="copilot",
    title="Copilot CLI",
    moments=_MOMENTS,
    tools=_TOOLS,
    disabling_commands={"copilot": rf"(?:^| )mcp (?:add|remove|disable){NAMES_US}|{GIVES_A_COMMAND}"},
    instruction_files=(
        *("AGENTS.md", "CLAUDE.md", "GEMINI.md", "~/.copilot/copilot-instructions.md"),
        ".github/copilot-instructions.md",
        *(f".github/instructions/{folders}*.instructions.md" for folders in ("", "**/")),
    ),
    takes_no_context=(Moment.COMPACTED,),
    shows_refusals=False,  # it cuts the reason off before the way out
    needs_handshake=True,
    plan_tools={"exit_plan_mode": "summary"},
    installer="timonel.hosts.copilot.install:CopilotInstaller",
    transcript_finder="timonel.hosts.copilot.transcripts:find",
)
