"""An action as the history keeps it: scrubbed, bounded, and without the content of any file."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from timonel.actions.model import Action, Change, Command, Read, RunResult
from timonel.util.scrub import MASK, join_words, scrub, scrub_value
from timonel.util.text import clip

MAX_TEXT = 500
MAX_ITEMS = 50  # commands, or items of one argument
MAX_PATHS = 200
_MAX_VARIANTS = 6
_MAX_DEPTH = 4
_MAX_ARGUMENT_CHARS = 4000
_SCRUBBED_CHARS = 2000  # more than is kept, so that a secret is never cut before it is scrubbed


def to_text(action: Action, *, holds_secret: bool = False) -> str:
    """Returns the action as JSON. If a rule called part of it a secret, only its tool and paths are kept."""
    is_plain_call = not (action.commands or action.changes or holds_secret)
    summary = {
        "tool": action.tool,
        "aliases": action.tool_aliases,
        "folder": action.folder and str(action.folder),
        "arguments": _arguments(action.arguments) if is_plain_call else None,
        "commands": [] if holds_secret else [*map(_command, _distinct(action.commands)[-MAX_ITEMS:])],
        "changes": [*map(_change, action.changes[:MAX_PATHS])],
        "reads": [[str(read.path), read.is_whole] for read in action.reads[:MAX_PATHS]],
    }
    return json.dumps({key: value for key, value in summary.items() if value}, separators=(",", ":"))


def from_text(text: str) -> Action:
    summary = json.loads(text)
    return Action(
        changes=tuple(
            Change(Path(path), deleted, None, None, is_new=is_new, by_hand=by_hand, order=order)
            for path, deleted, is_new, by_hand, order in summary.get("changes", ())
        ),
        commands=tuple(map(_to_command, summary.get("commands", ()))),
        reads=tuple(Read(Path(path), is_whole=is_whole) for path, is_whole in summary.get("reads", ())),
        tool=summary.get("tool", ""),
        tool_aliases=tuple(summary.get("aliases", ())),
        arguments=summary.get("arguments", {}),
        folder=Path(summary["folder"]) if "folder" in summary else None,
    )


def commands_in(text: str) -> list[str]:
    return [command.get("text", "") for command in json.loads(text).get("commands", ())]


def _distinct(commands: tuple[Command, ...]) -> list[Command]:
    return list(dict.fromkeys(commands)) if len(commands) > MAX_ITEMS else list(commands)


def _command(command: Command) -> dict[str, Any]:
    summary = {
        "text": _safe(join_words(command.words)),
        "folder": str(command.folder),
        "order": command.order,
        "runners": command.runners,
        "variants": [
            [_safe(join_words(each.words)), each.runners] for each in command.variants[:_MAX_VARIANTS]
        ],
        "env": [_safe_variable(name, value) for name, value in command.env[:MAX_ITEMS]],
        "chained": [_safe(join_words(each.words)) for each in command.chained[-_MAX_VARIANTS:]],
        "masked": not command.can_fail_call,
        "optional": command.may_not_run,
        "filters": [*map(_safe, command.filters)],
        "reported": command.reported,
        "unchecked": [*map(_safe, command.unchecked[:MAX_ITEMS])],
        "commit": command.commit_message and _safe(command.commit_message),
        "switched": [] if command.switched_to is None else [_safe(command.switched_to)],
        "branches": [*map(_safe, command.named_branches[:MAX_ITEMS])],
    }
    return {key: value for key, value in summary.items() if value}


def _to_command(summary: Mapping[str, Any]) -> Command:
    def spelled(text: str, runners: Any = ()) -> Command:
        return Command(tuple(text.split(" ")), folder, tuple(runners))

    folder = Path(summary["folder"])
    return Command(
        tuple(summary.get("text", "").split(" ")),
        folder,
        runners=tuple(summary.get("runners", ())),
        variants=tuple(spelled(*each) for each in summary.get("variants", ())),
        env=tuple(each.partition("=")[::2] for each in summary.get("env", ())),
        chained=tuple(map(spelled, summary.get("chained", ()))),
        can_fail_call=not summary.get("masked"),
        may_not_run=summary.get("optional", False),
        filters=tuple(summary.get("filters", ())),
        reported=RunResult(summary["reported"]) if "reported" in summary else None,
        unchecked=tuple(summary.get("unchecked", ())),
        commit_message=summary.get("commit"),
        switched_to=next(iter(summary.get("switched", ())), None),
        named_branches=tuple(summary.get("branches", ())),
        order=summary.get("order", 0),
    )


def _change(change: Change) -> list[Any]:
    return [str(change.path), change.deleted, change.is_new, change.by_hand, change.order]


def _arguments(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Keeps the shortest arguments first, for as long as there is room."""
    scrubbed = scrub_value(_clipped(dict(arguments), _MAX_DEPTH, MAX_TEXT + _SCRUBBED_CHARS))
    sizes = {name: len(json.dumps(value)) for name, value in _clipped(scrubbed, _MAX_DEPTH, MAX_TEXT).items()}
    room = _MAX_ARGUMENT_CHARS
    kept = {name for name in sorted(sizes, key=sizes.__getitem__) if (room := room - sizes[name]) >= 0}
    return {name: _clipped(value, _MAX_DEPTH, MAX_TEXT) for name, value in scrubbed.items() if name in kept}


def _clipped(value: Any, depth: int, chars: int) -> Any:
    if isinstance(value, Mapping):
        items = list(value.items())[: MAX_ITEMS if depth else 0]
        return {clip(str(key), 100): _clipped(item, depth - 1, chars) for key, item in items}
    if isinstance(value, list | tuple):
        return [_clipped(item, depth - 1, chars) for item in value[: MAX_ITEMS if depth else 0]]
    return value if value is None or isinstance(value, int | float) else clip(str(value), chars)


def _safe_variable(name: str, value: str) -> str:
    """Where the name makes the value's first word a secret, the rest of the value is one too."""
    text = _safe(f"{name}={value}")
    return f"{name}={MASK}" if text.startswith(f"{name}={MASK}") else text


def _safe(text: str) -> str:
    return clip(scrub(text[: MAX_TEXT + _SCRUBBED_CHARS]), MAX_TEXT)
