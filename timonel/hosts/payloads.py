"""Reading a host's payload, in which any field may be missing, null or of the wrong type."""

import json
import mmap
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from timonel.hosts.events import HookEvent, Moment, Origin
from timonel.util.text import digest, paragraphs, without_half_pairs

Payload = Mapping[str, Any]

# What hosts and editors add comes in elements such as <system-reminder> and <ide_selection>. Each is
# dropped up to the last closing tag of its name, because what it quotes may hold that tag too. With none,
# all the rest is dropped if the name is a host's or the tag begins a line.
_ELEMENT_NAME = re.compile(r"[a-z]{1,30}(?:[-_][a-z]{1,30}){1,4}")
_ELEMENT = rf"({_ELEMENT_NAME.pattern})(?:\s[^<>]{{0,500}})?>(?:.*</\1[^<>]*>|.*)"
_HOSTS_NAMES = "system-|system_notif|ide_|pasted_|bash-|local-command|task-notif|[a-z]{1,30}_context"
_NAMED_ADDITION = re.compile(rf"<(?={_HOSTS_NAMES}){_ELEMENT}", re.S)
# A tag that closes itself, such as <v-btn />, holds nothing. So it is dropped alone.
_SELF_CLOSING = rf'{_ELEMENT_NAME.pattern}\s(?:"[^"<]*+"|[^<>"/])*+/>'
_SELF_CLOSING_TAGS = re.compile(rf"^(?:[ \t]*+<{_SELF_CLOSING})+", re.M)
_LINE_ADDITION = re.compile(rf"^[ \t]*+<(?!{_SELF_CLOSING}){_ELEMENT}", re.S | re.M)
_MAX_ELEMENTS = 20
_TAIL_BYTES = 4 * 2**20


def text(payload: Payload, name: str) -> str:
    value = payload.get(name)
    return value if isinstance(value, str) else ""


def mapping(payload: Payload, name: str) -> dict[str, Any]:
    return as_mapping(parsed(payload.get(name)))


def records(payload: Payload, name: str) -> list[dict[str, Any]]:
    """Returns the mappings in a list."""
    return [item for item in as_list(parsed(payload.get(name))) if isinstance(item, dict)]


def parsed(value: Any) -> Any:
    """Returns text as the JSON that it holds, or None. Some hooks send an object as text."""
    try:
        return json.loads(without_half_pairs(value)) if value and isinstance(value, str) else value
    except (ValueError, RecursionError):
        return None


def at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = as_mapping(value).get(key)
    return value


def as_mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def without_empty(fields: Payload) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}


def text_parts(holder: Payload, name: str) -> str:
    """Returns a field that is either text or a list of parts that have text."""
    return text(holder, name) or paragraphs(*(text(part, "text") for part in records(holder, name)))


def folder(payload: Payload) -> Path | None:
    cwd = text(payload, "cwd")
    return _as_path(cwd) if cwd else None


_as_path = lru_cache(maxsize=64)(Path)  # each line of a transcript names its folder again


def event_name(payload: Payload) -> str:
    return text(payload, "hook_event_name")


def plain_event(payload: Payload, host: str, moments: Mapping[str, Moment]) -> HookEvent:
    """Reads the fields that most hosts name alike."""
    return HookEvent(
        moment=moments[event_name(payload)],
        host=host,
        session_id=text(payload, "session_id"),
        turn_id=text(payload, "turn_id") or text(payload, "prompt_id"),
        folder=folder(payload),
        message=text(payload, "prompt"),
        tool=text(payload, "tool_name"),
        args=mapping(payload, "tool_input"),
        call_id=text(payload, "tool_use_id"),
        transcript=_as_path(name) if (name := text(payload, "transcript_path")) else None,
    )


def as_typed(event: HookEvent, words: str) -> HookEvent:
    """Returns the event of a turn that a person started. `words` may still hold what the host added."""
    return replace(event, message=without_additions(words), typed=typed_part(words), prompt=words)


def as_subagent(event: HookEvent, parent_session_id: str, subagent_id: str = "") -> HookEvent:
    return replace(
        event, origin=Origin.SUBAGENT, parent_session_id=parent_session_id, subagent_id=subagent_id
    )


def with_call_id(event: HookEvent) -> HookEvent:
    """Makes up an id from the call itself, for a host that gives none."""
    return replace(event, call_id=digest(event.tool, json.dumps(event.args, sort_keys=True)))


def as_last_stop(event: HookEvent, answer: str) -> list[HookEvent]:
    """Returns a stop and then the turn's end, for a host that has no event for the latter."""
    return [replace(event, moment=moment, message=answer) for moment in (Moment.STOP, Moment.TURN_END)]


def briefed_apart(event: HookEvent) -> list[HookEvent]:
    """Briefs a subagent in a conversation of its own. That ends at once: its calls count in its parent's."""
    start = replace(event, session_id=event.subagent_id)
    return [start, replace(start, moment=Moment.CONVERSATION_END)]


def typed_part(prompt: str) -> str:
    if "<" in prompt:  # each drop leaves a line end, so that an element right after it begins a line
        prompt = _LINE_ADDITION.sub("\n", _NAMED_ADDITION.sub("\n", prompt))
        prompt = _LINE_ADDITION.sub("\n", _SELF_CLOSING_TAGS.sub("\n", without_additions(prompt)))
    return without_quoted_lines(prompt).strip()


def without_additions(prompt: str) -> str:
    """Returns the prompt for the gates. An unclosed element, such as `<user_id>`, is likely the person's."""
    closed = set(re.findall(r"</([a-z_-]{1,150})[\s>]", prompt))
    for name in sorted(filter(_ELEMENT_NAME.fullmatch, closed))[:_MAX_ELEMENTS]:
        start, end = prompt.find(f"<{name}"), prompt.rfind(f"</{name}")
        before, after = prompt[:start], prompt[end:].partition(">")[2]
        if 0 <= start < end and not (before.endswith("`") and after.startswith("`")):
            prompt = f"{before}\n{after}"
    return prompt.strip()


def without_quoted_lines(message: str) -> str:
    """A line that starts with `>` holds someone else's words."""
    return re.sub(r"(?m)^[ \t]*>.*\n?", "", message)


def mcp_aliases(tool: str) -> tuple[str, ...]:
    return joined_aliases(tool.removeprefix("mcp__"), "__") if tool.startswith("mcp__") else ()


def joined_aliases(tool: str, separator: str) -> tuple[str, ...]:
    """Returns `SERVER.TOOL` for each way to split the name, since both parts may contain the separator."""
    parts = tool.split(separator)
    return tuple(
        f"{separator.join(parts[:cut])}.{separator.join(parts[cut:])}" for cut in range(1, len(parts))
    )


def newest_first(path: Path, needle: str) -> Iterator[dict[str, Any]]:
    """Yields the JSON lines near the end of a host's log that contain the text, for facts that hooks lack."""
    if not needle:
        return
    with (
        suppress(OSError, ValueError),
        open(path, "rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
    ):
        floor, end = max(len(content) - _TAIL_BYTES, 0), len(content)
        while (found := content.rfind(needle.encode(), floor, end)) >= 0:
            line_end, end = content.find(b"\n", found), content.rfind(b"\n", 0, found) + 1
            with suppress(ValueError, RecursionError):  # the last line may be half written
                record = json.loads(content[end : line_end if line_end >= 0 else None])
                yield record if isinstance(record, dict) else {}
