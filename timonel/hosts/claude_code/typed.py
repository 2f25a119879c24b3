"""Which prompts, and which parts of them, a person typed into Claude Code."""

import re
from typing import Any

from timonel.hosts.payloads import Payload, records, text
from timonel.hosts.typed import typed_part

_REFUSAL_OPENINGS = (
    "The user doesn't want to proceed with this tool use.",
    "Permission for this tool use was denied.",
)
_REJECTED = "The tool use was rejected"
_WORDS_FOLLOW = re.compile(r"[Tt]he user (?:said|provided the following reason for the rejection):")
_HOST_NOTE = "\n\nNote: The user's next message"
_HOST_TAGS = "task-notification|teammate-message|cross-session-message|agent-message|channel|wake|relay|tick"
_FROM_HOST = re.compile(rf"\s*(?:\[[^\]\n]{{1,80}}\]\s*)?<(?:{_HOST_TAGS})[\s>]")


def is_from_host(prompt: str) -> bool:
    return bool(_FROM_HOST.match(prompt))


def may_hold_refusal(results: str) -> bool:
    return _REJECTED in results


def refusal_words(result: str) -> str | None:
    """What the person typed when refusing a call. None if the result is no refusal."""
    if not result.startswith(_REFUSAL_OPENINGS) or _REJECTED not in result[:200]:
        return None
    words = _WORDS_FOLLOW.split(result, maxsplit=1)[1:]
    return typed_part(words[0].partition(_HOST_NOTE)[0]) if words else ""


def own_answers(questions: list[dict[str, Any]], answers: Payload) -> str:
    """Without the choices that the model offered, which are its words."""
    own = []
    for question in questions:
        answer = f", {text(answers, text(question, 'question'))}, "
        for option in records(question, "options"):
            answer = answer.replace(f", {text(option, 'label')}, ", ", ")
        own.append(typed_part(answer[2:-2]))
    return "\n".join(filter(None, own))
