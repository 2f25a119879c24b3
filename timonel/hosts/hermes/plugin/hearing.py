"""Reads Hermes's tool results and history: how a call ended, what a person typed, and any compaction."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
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
    result: dict[str, Any]  # the few fields that Timonel reads
    words: str = ""  # that a person typed
    is_refusal: bool = False


def outcome(tool: str, result: Any, status: str | None) -> Outcome:
    """Reads only the fields that Hermes itself writes. A tool's output can say anything."""
    fields = _fields(result) if tool in _READ_RESULTS_OF or status == "blocked" else {}
    if tool == "clarify" and status != "blocked":
        return Outcome(status, {}, "\n".join(_typed_answers(fields)))
    if tool == "execute_code" and fields.get("status") in ("error", "timeout", "interrupted"):
        return Outcome("error", {})  # its `error` is the script's
    kept = {name: fields.get(name) for name in ("exit_code", "session_id")}  # the latter, of a background job
    if tool == "terminal" and isinstance(fields.get("output"), str):
        kept["output"] = fields["output"][-_OUTPUT_CHARS:]
    denial = _DENIAL.match(str(fields.get("error")))
    return Outcome(status, kept, denial[1] if denial else "", bool(denial))


def without_command(message: str) -> str:
    return _COMMAND.sub("", message).strip()


def summary_digest(history: Sequence[Any]) -> str:
    """Returns nothing until the conversation has been compacted."""
    texts = (_text(message) for message in history if message.get("role") in ("user", "assistant"))
    summaries = "".join(text for text in texts if any(opening in text for opening in _SUMMARY))
    return hashlib.sha256(summaries.encode(errors="replace")).hexdigest()[:16] if summaries else ""


class Steers:
    """Finds each `/steer` once. Hermes 0.19 adds it to a tool's result, and later ones put it after that."""

    def __init__(self) -> None:
        self._is_plain: dict[str, bool] = {}  # by call: its own output has nothing that looks like a steer
        self._heard: dict[str, int] = {}

    def note_result(self, call_id: str, result: Any) -> None:
        if call_id:
            self._is_plain.setdefault(call_id, _STEER_OPENING.lower() not in str(result).lower())

    def new_in(self, history: Sequence[Any]) -> list[str]:
        at = next((at for at in reversed(range(len(history))) if history[at].get("role") == "tool"), None)
        if at is None or (call_id := history[at].get("tool_call_id")) not in self._is_plain:
            return []
        result = _text(history[at])
        steers = _STEER.findall(result) if self._is_plain[call_id] and _FILE_HINT not in result else []
        steers += filter(None, map(steer_in, history[at + 1 :]))
        heard, self._heard[call_id] = self._heard.get(call_id, 0), len(steers)
        return steers[heard:]


def steer_in(message: Mapping[str, Any]) -> str:
    """Returns the words of a `/steer` that has a message of its own."""
    found = _STEER.match(_text(message)) if message.get("role") == "user" else None
    return found[1] if found else ""


def _typed_answers(fields: dict[str, Any]) -> Iterator[str]:
    """Later versions ask several questions at once, and take several answers to each."""
    for response in fields.get("responses") or [fields]:
        given, choices = response.get("user_response") or [], response.get("choices_offered") or ()
        for answer in map(str, given if isinstance(given, list) else [given]):
            # A choice is the model's wording, and Hermes answers by itself when nobody does.
            if answer not in choices and not answer.startswith(("[", "The user did not")):
                yield answer


def _fields(result: Any) -> dict[str, Any]:
    try:
        fields = json.loads(result)
    except (TypeError, ValueError):
        return {}
    return fields if isinstance(fields, dict) else {}


def _text(message: Mapping[str, Any]) -> str:
    content = message.get("content")
    if isinstance(content, list):
        return "\n".join(str(part.get("text", "")) for part in content if isinstance(part, dict))
    return content if isinstance(content, str) else ""
