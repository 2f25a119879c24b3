"""How often Timonel asks the model to record a correction, in real conversations.

    python -m benchmarks.corrections [CONVERSATIONS_FILE]

The phrases were tuned on one source, and the others are reported apart. The labels are model-labelled.
"""

import hashlib
import sys
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.harness import Row, at_least, at_most, table
from testkit.conversations import NOT_MEASURED, Conversation, load_conversations
from timonel.language.corrections import Correction, find_correction

TUNED_ON = "entireio/cli"
ASKING_TARGET = 8
RECALL_TARGET = 85
_LABELS = tomllib.loads((Path(__file__).parent / "data" / "corrections.toml").read_text("utf-8"))


@dataclass(frozen=True)
class Message:
    is_prompt: bool
    label: str  # lasting, doubtful or empty
    found: Correction | None


def measure(path: str | None = None) -> list[Row]:
    if not (conversations := load_conversations(path)):
        return [Row("Corrections noticed", NOT_MEASURED)]
    tuning = [it for it in conversations if it.source == TUNED_ON]
    others = [it for it in conversations if it.source != TUNED_ON]
    return _rows("the tuning source", _messages(tuning)) + _rows("the other sources", _messages(others))


def _messages(conversations: Sequence[Conversation]) -> list[Message]:
    return [
        Message(bool(step.prompt), _label(text), find_correction(text, at_refusal=not step.prompt))
        for conversation in conversations
        for step in conversation.steps
        if (text := step.prompt or step.refused_with)
    ]


def _label(text: str) -> str:
    key = hashlib.sha256(text.encode()).hexdigest()[:12]
    return next((label for label, keys in _LABELS.items() if key in keys), "")


def _rows(part: str, messages: Sequence[Message]) -> list[Row]:
    asked, of_prompts = _share([it for it in messages if it.is_prompt])
    noticed, of_lasting = _share([it for it in messages if it.label == "lasting"])
    clear = [it for it in messages if it.found and it.found.is_clear]
    return [
        at_most(f"Prompts that ask for `remember`, {part}", asked, ASKING_TARGET, "%", of_prompts),
        at_least(f"Lasting corrections that ask for it, {part}", noticed, RECALL_TARGET, "%", of_lasting),
        Row(f"Doubtful ones that do, {part}", _share([it for it in messages if it.label == "doubtful"])[1]),
        Row(
            f"Messages left pending with no model, {part}",
            f"{len(clear)} of {len(messages)}, {sum(not it.label for it in clear)} of them no correction",
        ),
    ]


def _share(messages: Sequence[Message]) -> tuple[float, str]:
    found = sum(it.found is not None for it in messages)
    return 100 * found / max(len(messages), 1), f"{found} of {len(messages)}"


if __name__ == "__main__":
    print(table(measure(*sys.argv[1:2])))
