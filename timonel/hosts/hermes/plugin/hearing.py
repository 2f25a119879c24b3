"""Reads Hermes's tool results and history: how a call ended, what a person typed, and any compaction."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

_SUMMARY = ("[CONTEXT COMPACTION", "[CONTEXT SUMMARY]")
_STEER_OPENING = "[OUT-OF-BAND USER MESSAGE"
_STEER = re.compile(r"\[OUT-OF-BAND USER MESSAGE[^\]\n]*\]\n(.*?)\n\[/OUT-OF-BAND USER MESSAGE\]", re.DOTALL)
_FILE_HINT = "[Subdirectory context"  # a project's file, which Hermes adds to a result in the same way
_DENIAL = re.compile(
    r'BLOCKED: [\w ]+ denied by user\. Reason given by the user: "(.*)"\. The user', re.DOTALL
)
_COMMAND = re.compile(r"\A/\w+(?:@\w+)?\s+(?:all\s+)?")
_OUTPUT_CHARS = 20_000
_READ_RESULTS_OF = ("terminal", "execute_code", "clarify")


class Outcome(NamedTuple):
    status: str | None
    exit_code: Any = None
    words: str = ""  # that a person typed
    is_refusal: bool = False
    output: str = ""  # the end of what a command printed

    @property
    def result(self) -> dict[str, Any]:
        """The few fields of a result that Timonel reads."""
        return {"exit_code": self.exit_code, "output": self.output}


def outcome(tool: str, result: Any, status: str | None) -> Outcome:
    """Only from fields that Hermes itself writes. A tool's output can say anything."""
    fields = _fields(result) if tool in _READ_RESULTS_OF or status == "blocked" else {}
    if tool == "clarify" and status != "blocked":
        answer = str(fields.get("user_response") or "")
        return Outcome(status, words="" if _is_not_typed(answer, fields.get("choices_offered")) else answer)
    if tool == "execute_code" and fields.get("status") in ("error", "timeout", "interrupted"):
        return Outcome("error")  # its `error` is the script's
    denial = _DENIAL.match(str(fields.get("error")))
    output = str(fields.get("output") or "")[-_OUTPUT_CHARS:] if tool == "terminal" else ""
    return Outcome(status, fields.get("exit_code"), denial[1] if denial else "", bool(denial), output)


def without_command(message: str) -> str:
    return _COMMAND.sub("", message).strip()


def summary_digest(history: Sequence[Any]) -> str:
    """Empty until the conversation has been compacted."""
    texts = (_text(message) for message in history if message.get("role") in ("user", "assistant"))
    summaries = "".join(text for text in texts if any(mark in text for mark in _SUMMARY))
    return hashlib.sha256(summaries.encode(errors="replace")).hexdigest()[:16] if summaries else ""


class Steers:
    """Hermes adds a `/steer` to a tool's result, after the plugin has seen that result."""

    def __init__(self) -> None:
        self._heard: dict[str, int] = {}  # by call; only calls whose own output holds no such marker

    def note_result(self, call_id: str, result: Any) -> None:
        if call_id and _STEER_OPENING.lower() not in str(result).lower():
            self._heard.setdefault(call_id, 0)

    def new_in(self, history: Sequence[Any]) -> Iterator[str]:
        last: Any = next((message for message in reversed(history) if message.get("role") == "tool"), {})
        if (call_id := last.get("tool_call_id")) in self._heard and _FILE_HINT not in _text(last):
            steers = _STEER.findall(_text(last))
            heard, self._heard[call_id] = self._heard[call_id], len(steers)
            yield from steers[heard:]


def _is_not_typed(answer: str, choices: Any) -> bool:
    """A choice is the model's wording, and Hermes answers by itself when nobody does."""
    return answer in (choices or ()) or answer.startswith(("[", "The user did not"))


def _fields(result: Any) -> dict[str, Any]:
    try:
        fields = json.loads(result)
    except (TypeError, ValueError):
        return {}
    return fields if isinstance(fields, dict) else {}


def _text(message: dict[str, Any]) -> str:
    content = message.get("content")
    if isinstance(content, list):
        return "\n".join(str(part.get("text", "")) for part in content if isinstance(part, dict))
    return content if isinstance(content, str) else ""
