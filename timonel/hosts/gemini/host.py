"""Gemini CLI as a host.

Its prompt event also fires for any stop hook's reason, with nothing to tell the two apart. But its
interactive interface logs each thing that is typed, and a run under `--prompt` has only one prompt.
"""

import json
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from timonel.actions.calls import Call, Reader
from timonel.hosts.base import Env, Home, Host, OwnFiles, within
from timonel.hosts.commented_json import loads
from timonel.hosts.events import Decision, HookEvent, Moment, Origin, output_end
from timonel.hosts.guarded import (
    GIVES_A_COMMAND,
    NAMES_US,
    OUR_VARIABLES,
    Guarded,
    dotenv,
    every_hook,
    runs_timonel,
)
from timonel.hosts.launch import SERVER
from timonel.hosts.memos import DAY, Memos
from timonel.hosts.payloads import (
    Payload,
    as_last_stop,
    as_list,
    as_mapping,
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
from timonel.hosts.replies import SENT_BACK, Reply, nested, with_real_session
from timonel.settings.places import Places, variable
from timonel.util.text import paragraphs

POLICY = "policies/timonel.toml"
SERVER_SWITCHES = "mcp-server-enablement.json"  # written by `gemini mcp disable`

_MOMENTS = {
    "SessionStart": Moment.CONVERSATION_START,
    "BeforeAgent": Moment.TURN_START,
    "BeforeTool": Moment.BEFORE_TOOL,
    "AfterTool": Moment.AFTER_TOOL,
    "AfterAgent": Moment.STOP,
    "PreCompress": Moment.COMPACTED,
    "SessionEnd": Moment.CONVERSATION_END,
}
_AROUND_OUTPUT = (
    r"(?m)\A(?:<untrusted_context>\n)?(?:Output: (?:\(empty\)$)?)?"
    r"|\n(?:(?:Exit Code|Signal|Background PIDs|Process Group PGID): .*|</untrusted_context>)$"
)
_BAD_END = r"(?m)^(?:Exit Code: -?[1-9]\d*|Signal: \w+)$|^Command was (?:automatically )?cancelled"
_STARTED, _ATTENDED, _UNATTENDED = "started", "attended", "unattended"
_FILES_FOLLOW = "--- Content from referenced files ---"


class Gemini(Host):
    def events(self, payload: Payload, places: Places, env: Env) -> list[HookEvent]:
        event = plain_event(payload, self.name, self.moments)
        event = with_call_id(event) if event.tool else event
        match event.moment:
            case Moment.CONVERSATION_START:
                _note(event.session_id, _STARTED, text(payload, "timestamp"), places)
            case Moment.TURN_START:
                if (words := _typed_words(event.session_id, payload, places)) is not None:
                    return [as_typed(event, words)]
                return [] if SENT_BACK in event.message else [replace(event, origin=Origin.SCHEDULED)]
            case Moment.BEFORE_TOOL:  # with nobody there, a question would wait for ever
                return [replace(event, can_ask=_state(event.session_id, places)[0] == _ATTENDED)]
            case Moment.AFTER_TOOL:
                response = mapping(payload, "tool_response")
                said, is_error = text(response, "llmContent"), bool(response.get("error"))
                return [replace(event, **call_result(event.tool, event.args, said, is_error=is_error))]
            case Moment.STOP:
                return as_last_stop(event, _answer(payload))
            case Moment.COMPACTED if text(payload, "trigger") != "manual":  # fired before every model request
                return []
        return [event]

    def reply(self, payload: Payload, event: HookEvent, decision: Decision) -> Reply:
        reply, reason = without_empty({"systemMessage": decision.notice}), decision.block
        if reason and event_name(payload) == "BeforeAgent":  # a halt would show the message in its place
            reply, reason = {}, paragraphs(reason, decision.notice)
        elif reason and event.moment is Moment.STOP:
            reason = f"{reason}\n{SENT_BACK}"
        if reason:
            reply |= {"decision": "deny", "reason": reason}
        elif decision.ask:  # its prompt shows the message, and not the reason
            reply = {"decision": "ask", "systemMessage": paragraphs(decision.ask, decision.notice)}
        arguments = with_real_session(event, self.tool_aliases(event.tool))
        return reply | nested(payload, additionalContext=decision.context, tool_input=arguments)

    def own_files(self, places: Places, env: Env) -> OwnFiles:
        folder = find_home(places, env).folder
        return OwnFiles(within(folder, "tmp/*/plans/*"), within(folder, "tmp/*/memory/*"))

    def guarded(self, places: Places, env: Env) -> Guarded:
        home = find_home(places, env)
        shared = {
            home.hooks: _settings,
            home.folder / SERVER_SWITCHES: lambda text: list(filter(None, [at(loads(text), SERVER)])),
            trusted_folders(home, env): lambda text: sorted(as_mapping(loads(text)).items()),
            Path(".gemini/settings.json"): _settings,
            Path(".gemini/.env"): dotenv,
        }
        own = {home.folder / POLICY: "Timonel's policy in Gemini CLI"}
        return Guarded(own, shared, variables={"GEMINI_CLI_HOME": home.folder.parent})

    def tool_aliases(self, tool: str) -> tuple[str, ...]:
        return joined_aliases(tool.removeprefix("mcp_"), "_") if tool.startswith("mcp_") else ()


def find_home(places: Places, env: Env) -> Home:
    folder = Path(variable(env, "GEMINI_CLI_HOME") or places.user_home).absolute() / ".gemini"
    return Home(folder, folder / "settings.json", folder / "settings.json", own=folder / POLICY)


def trusted_folders(home: Home, env: Env) -> Path:
    chosen = variable(env, "GEMINI_CLI_TRUSTED_FOLDERS_PATH")
    return Path(chosen).absolute() if chosen else home.folder / "trustedFolders.json"


def _typed_words(session_id: str, payload: Payload, places: Places) -> str | None:
    """Returns None if no person gave this prompt."""
    (state, since), prompt = _state(session_id, places), text(payload, "prompt")
    if state and (entry := _logged(session_id, payload, since)):
        _note(session_id, _ATTENDED, text(entry, "timestamp"), places)
        return text(entry, "message")
    if state == _STARTED:
        _note(session_id, _UNATTENDED, since, places)
    elif state or SENT_BACK in prompt:  # in an editor there is no start event, and so no state
        return None
    return without_context(prompt)


def without_context(prompt: str) -> str:
    return re.sub(r"(?s)<hook_context>.*</hook_context>", "", prompt).partition(_FILES_FOLLOW)[0].strip()


def _logged(session_id: str, payload: Payload, since: str) -> Payload | None:
    """Returns the log's entry for this prompt. Slash commands are logged too, but not all become prompts."""
    prompt = text(payload, "prompt").strip()
    with suppress(OSError, ValueError, IndexError):
        log = Path(text(payload, "transcript_path")).parents[1] / "logs.json"
        entries = map(as_mapping, as_list(json.loads(log.read_bytes())))
        new: list[Payload] = [entry for entry in entries if text(entry, "timestamp") > since]
        for entry in reversed(new):
            is_ours = text(entry, "sessionId") == session_id and SENT_BACK not in prompt
            if is_ours or text(entry, "message") == prompt:
                return entry
    return None


def _state(session_id: str, places: Places) -> tuple[str, str]:
    """Returns the conversation's state, and the time of the last thing that was typed in it."""
    state, _, since = (Memos(places, "gemini").get(session_id) or "").partition(" ")
    return state, since


def _note(session_id: str, state: str, since: str, places: Places) -> None:
    Memos(places, "gemini").put(session_id, f"{state} {since}", 3 * DAY)


def call_result(tool: str, args: Payload, result: str, *, is_error: bool) -> dict[str, Any]:
    """Returns an event's fields for what the model was told of a call."""
    if tool != "run_shell_command":
        return {"failed": is_error}
    in_background = bool(args.get("is_background")) or result.startswith("Command moved to background")
    return {
        "failed": is_error or in_background or bool(re.search(_BAD_END, result)),
        "in_background": in_background,
        "output": output_end(re.sub(_AROUND_OUTPUT, "", result)) if result else None,
    }


def _answer(payload: Payload) -> str:
    """The payload joins all that the model said in this turn, with the answers that were sent back."""
    records = newest_first(Path(text(payload, "transcript_path")), '"type":"gemini"')
    last = next((text(record, "content") for record in records if record.get("type") == "gemini"), "")
    whole = text(payload, "prompt_response")
    return last if last and whole.rstrip().endswith(last.strip()) else whole


def hook_switches(settings: Any) -> list[str]:
    """Returns the keys that keep our hooks from running."""
    is_named = any(SERVER in str(name) for name in as_list(at(settings, "hooksConfig", "disabled")))
    keys = {
        "hooksConfig.enabled": at(settings, "hooksConfig", "enabled") is False,
        "hooksConfig.disabled": is_named,
    }
    return [key for key, is_set in keys.items() if is_set]


def server_switches(settings: Any) -> list[str]:
    allowed, excluded = (as_list(at(settings, "mcp", key)) for key in ("allowed", "excluded"))
    keys = {"mcp.allowed": allowed and SERVER not in allowed, "mcp.excluded": SERVER in excluded}
    return [key for key, is_set in keys.items() if is_set]


def _settings(text: str) -> list[Any]:
    settings = loads(text)
    hooks = [
        (event, matcher, hook)
        for event, _, matcher, hook in every_hook(settings)
        if runs_timonel(hook) or at(hook, "name") == SERVER
    ]
    shut_out = filter(as_list(at(settings, "advanced", "excludedEnvVars")).__contains__, OUR_VARIABLES)
    server = filter(None, [at(settings, "mcpServers", SERVER)])
    return [*hooks, *server, *shut_out, *hook_switches(settings), *server_switches(settings)]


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


_TOOLS: dict[str, Reader] = {
    "run_shell_command": lambda call: call.run_shell(call.text("command"), call.text("dir_path", "")),
    "write_file": lambda call: call.write(call.text("file_path"), call.text("content")),
    "replace": _replace,
    "read_file": lambda call: call.read(call.text("file_path")),
    "read_many_files": _read_many,
    "grep_search": _search,
}

GEMINI = Gemini(
    name="gemini",
    title="Gemini CLI",
    moments=_MOMENTS,
    tools=_TOOLS,
    disabling_commands={"gemini": rf"(?:^| )mcp (?:add|remove|disable){NAMES_US}|{GIVES_A_COMMAND}"},
    instruction_files=("GEMINI.md", "**/GEMINI.md", "~/.gemini/GEMINI.md"),
    takes_no_context=(Moment.BEFORE_TOOL, Moment.COMPACTED),
    shows_refusals=False,  # by default it hides a call that failed
    shows_subagents=False,
    installer="timonel.hosts.gemini.install:GeminiInstaller",
    transcript_finder="timonel.hosts.gemini.transcripts:find",
)
