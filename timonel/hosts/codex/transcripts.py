"""Codex's past conversations: a file of JSON lines for each, and for each subagent."""

import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

from timonel.hosts.base import Env
from timonel.hosts.codex.host import CODEX, SHELL, find_home, without_editor_context
from timonel.hosts.events import HookEvent, Moment, Origin, output_end
from timonel.hosts.payloads import (
    Payload,
    as_list,
    as_mapping,
    folder,
    mapping,
    text,
    text_parts,
    without_empty,
)
from timonel.hosts.transcripts import Step, StepMaker, Transcript, line_files
from timonel.settings.places import Places

_SHELL_TOOLS = ("exec_command", "shell_command", "shell")
_FAILED = r'(?m)^(?:Process exited with code|Exit code:) -?[1-9]|"exit_code":-?[1-9]|^apply_patch .*failed'
_REFUSED = r"blocked by PreToolUse hook|rejected by user"
_LOOKED_AT = 300  # a result's status comes before its output


def find(places: Places, env: Env, paths: Sequence[Path]) -> list[Transcript]:
    own = [find_home(places, env).folder / name for name in ("sessions", "archived_sessions")]
    return line_files(paths, own, _read, lambda row: row.get("type") == "session_meta")


def _read(path: Path) -> Iterator[Step | None]:
    return StepMaker(HookEvent(Moment.TURN_START, CODEX.name, path.stem)).read(path, _steps)


def _steps(past: StepMaker, row: Payload) -> Iterator[Step]:
    kind, payload = text(row, "type"), mapping(row, "payload")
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
    start, (header, has_output, printed) = result[:_LOOKED_AT], result.partition("\nOutput:\n")
    in_background = "\nProcess running with session ID" in header[:_LOOKED_AT]
    return past.end_call(
        call_id,
        refused=bool(re.search(_REFUSED, start)),
        failed=in_background or bool(re.search(_FAILED, start)),
        in_background=in_background,
        output=output_end(printed) if has_output else None,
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
    """Yields the steps of a completed item, which is the only record of a call made by a model's script."""
    call_id = text(item, "id")
    match text(item, "type"):
        case "UserMessage":
            yield from past.prompt(without_editor_context(text_parts(item, "content")))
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
    status = item.get("status")
    output = output_end(text(item, "aggregated_output")) if "aggregated_output" in item else None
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
