"""Codex's past conversations: a file of JSON lines for each, and for each subagent."""

import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

from timonel.hosts.codex.home import CodexHome
from timonel.hosts.codex.translate import HOST, SHELL, without_editor_context
from timonel.hosts.events import HookEvent, Moment, Origin, output_end
from timonel.hosts.guarded import as_list, as_mapping
from timonel.hosts.payloads import Payload, folder, mapping, records, text, without_empty
from timonel.hosts.step_maker import StepMaker, line_files
from timonel.hosts.transcripts import Step, Transcript, json_lines
from timonel.util.text import paragraphs

_SHELL_TOOLS = ("exec_command", "shell_command", "shell")
_FAILED = r'(?m)^(?:Process exited with code|Exit code:) -?[1-9]|"exit_code":-?[1-9]|^apply_patch .*failed'
_REFUSED = r"blocked by PreToolUse hook|rejected by user"
_LOOKED_AT = 300  # a result's status comes before its output


def transcripts(home: CodexHome, paths: Sequence[Path]) -> list[Transcript]:
    own = [home.folder / "sessions", home.folder / "archived_sessions"]
    return line_files(paths, "*.jsonl", lambda row: row.get("type") == "session_meta", _read, otherwise=own)


def _read(path: Path) -> Iterator[Step | None]:
    past = StepMaker(HookEvent(Moment.TURN_START, HOST, path.stem))
    with path.open("rb") as file:
        for row in json_lines(file):
            if row is None:
                yield None
            else:
                past.set_time(row)
                yield from _steps(past, text(row, "type"), mapping(row, "payload"))
    yield from past.unanswered()


def _steps(past: StepMaker, kind: str, payload: Payload) -> Iterator[Step]:
    match text(payload, "type") if kind in ("event_msg", "response_item") else kind:
        case "session_meta":
            _begin(past, payload)
        case "turn_context":
            past.update(folder=folder(payload))
        case "compacted":
            yield past.step(Moment.COMPACTED)
        case "user_message":  # as earlier releases record it
            yield from past.prompt(without_editor_context(text(payload, "message")))
        case "task_complete":
            yield from past.answer(text(payload, "last_agent_message"))
        case "function_call" | "custom_tool_call" if payload.get("name") != "exec":  # a script of other calls
            past.begin_call(text(payload, "call_id"), *_as_hooks_see(payload))
        case "function_call_output" | "custom_tool_call_output":
            yield from _result(past, text(payload, "call_id"), text(payload, "output"))
        case "item_completed":
            yield from _item(past, mapping(payload, "item"))


def _result(past: StepMaker, call_id: str, result: str) -> Iterator[Step]:
    start = result[:_LOOKED_AT]
    in_background = "\nProcess running with session ID" in start.partition("\nOutput:\n")[0]
    return past.end_call(
        call_id,
        refused=bool(re.search(_REFUSED, start)),
        failed=in_background or bool(re.search(_FAILED, start)),
        in_background=in_background,
        output=output_end(result.partition("\nOutput:\n")[2]),
    )


def _begin(past: StepMaker, meta: Payload) -> None:
    past.update(session_id=text(meta, "session_id") or text(meta, "id"), folder=folder(meta))
    past.branch = text(mapping(meta, "git"), "branch")
    if meta.get("thread_source") == "subagent" or "subagent" in as_mapping(meta.get("source")):
        past.update(origin=Origin.SUBAGENT, parent_session_id=past.event.session_id)


def _as_hooks_see(call: Payload) -> tuple[str, Payload]:
    name, args = text(call, "name"), mapping(call, "arguments")
    if name in _SHELL_TOOLS:
        command = _line(args.get("cmd") or args.get("command"))
        return SHELL, without_empty({"command": command, "workdir": args.get("workdir")})
    if name == "apply_patch":
        return name, {"command": text(call, "input") or text(args, "input")}
    server = text(call, "namespace")
    return f"{server.removesuffix('__')}__{name}" if server.startswith("mcp__") else name, args


def _item(past: StepMaker, item: Payload) -> Iterator[Step]:
    """A call from one of the model's scripts is recorded only here."""
    call_id = text(item, "id")
    match text(item, "type"):
        case "UserMessage":
            said = paragraphs(*(text(part, "text") for part in records(item, "content")))
            yield from past.prompt(without_editor_context(said))
            return
        case "CommandExecution":
            place = unquote(text(item, "cwd").removeprefix("file://"))
            past.begin_call(call_id, SHELL, {"command": _line(item.get("command")), "workdir": place})
        case "FileChange":
            past.begin_call(call_id, "apply_patch", {"command": _patch(mapping(item, "changes"))})
        case "McpToolCall":
            tool = f"mcp__{text(item, 'server').replace('-', '_')}__{text(item, 'tool')}"
            past.begin_call(call_id, tool, mapping(item, "arguments"))
        case _:
            return
    status, output = item.get("status"), output_end(text(item, "aggregated_output"))
    yield from past.end_call(
        call_id, failed=status != "completed", refused=status == "declined", output=output
    )


def _line(command: object) -> str:
    if isinstance(command, str):
        return command
    words = [str(word) for word in as_list(command)]
    return words[2] if len(words) == 3 and words[1] in ("-c", "-lc") else shlex.join(words)


def _patch(changes: Payload) -> str:
    lines = ["*** Begin Patch"]
    for path, change in ((path, as_mapping(change)) for path, change in changes.items()):
        lines.append(f"*** {text(change, 'type').title()} File: {path}")
        if moved := text(change, "move_path"):
            lines.append(f"*** Move to: {moved}")
        if change.get("type") == "add":
            lines += [f"+{line}" for line in text(change, "content").splitlines()]
        lines += [re.sub("^@@.*", "@@", line) for line in text(change, "unified_diff").splitlines()]
    return "\n".join([*lines, "*** End Patch"])
