"""Puts context into a model request, where Hermes has no way to add it or has lost it.

Hermes drops a plugin's context from a message with an image, and from the first one after `/compress`.
"""

from dataclasses import dataclass
from typing import Any

_LOOKED_AT = 3  # messages, from the end
_TEXT_PARTS: dict[str, dict[str, str]] = {"codex_responses": {"type": "input_text"}, "bedrock_converse": {}}


@dataclass
class _Addition:
    text: str
    lasting: bool  # later turns need it too
    index: int | None = None  # of its message. It stays there, so that the provider's cache holds


class Additions:
    def __init__(self) -> None:
        self._all: list[_Addition] = []

    def add(self, text: str | None, *, lasting: bool = False) -> None:
        if text:
            self._all.append(_Addition(text.strip(), lasting))

    def move_to_end(self) -> None:
        for addition in self._all:
            addition.index = None

    def lasting(self) -> str:
        """What was only ever in this turn's requests, and so is missing from the history."""
        return "\n\n".join(addition.text for addition in self._all if addition.lasting)

    def put_in(self, request: dict[str, Any], api_mode: str) -> dict[str, Any] | None:
        """A copy of the request with the additions, or None if there is nothing to add."""
        key = "messages" if "messages" in request else "input"
        if not self._all or not request.get(key) or not isinstance(request[key], list):
            return None
        messages = list(request[key])
        latest = messages[-_LOOKED_AT:]
        self._all = [it for it in self._all if it.index is not None or not _holds(latest, it.text)]
        for addition in self._all:
            if addition.index is None or addition.index >= len(messages):
                addition.index = len(messages) - 1
            messages[addition.index] = _with_text(messages[addition.index], addition.text, api_mode)
        return {**request, key: messages} if self._all else None


def _holds(value: Any, text: str) -> bool:
    if isinstance(value, dict | list):
        return any(_holds(item, text) for item in (value.values() if isinstance(value, dict) else value))
    return isinstance(value, str) and text in value


def _with_text(message: dict[str, Any], text: str, api_mode: str) -> dict[str, Any]:
    key = "output" if "output" in message else "content"
    content = message.get(key) or ""
    if isinstance(content, list):
        return {**message, key: [*content, {**_TEXT_PARTS.get(api_mode, {"type": "text"}), "text": text}]}
    return {**message, key: f"{content}\n\n{text}"}
