"""A finished answer to hand to Hermes in place of the model's, in the shape of each API mode."""

import re
from collections.abc import Callable
from types import SimpleNamespace as Shape


def _chat_completion(text: str) -> Shape:
    message = Shape(role="assistant", content=text, tool_calls=None)
    return Shape(choices=[Shape(index=0, message=message, finish_reason="stop")], usage=None)


def _anthropic_message(text: str) -> Shape:
    return Shape(content=[Shape(type="text", text=text)], stop_reason="end_turn", usage=None)


def _codex_response(text: str) -> Shape:
    content = [Shape(type="output_text", text=text)]
    message = Shape(type="message", role="assistant", status="completed", content=content)
    return Shape(output=[message], status="completed", usage=None)


ANSWERS: dict[str, Callable[[str], Shape]] = {
    "chat_completions": _chat_completion,
    "anthropic_messages": _anthropic_message,
    "codex_responses": _codex_response,
    "bedrock_converse": _chat_completion,  # Hermes converts Bedrock's replies before middleware sees them
}


def as_prompt(command: str) -> str:
    """A command starts no turn. So one that ends a halt is sent as a prompt, which Timonel obeys as well."""
    found = re.fullmatch(r"(?is)/timonel(?:@\w+)?\s+((?:pass|snooze)(?:\s+\w?\d.*)?)\s*", command)
    return f"timonel {found[1]}" if found else ""
