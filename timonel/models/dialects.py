"""Each endpoint's address, the request that it takes and the reply that it gives. Nothing here does I/O."""

import json
import re
from collections.abc import Mapping
from dataclasses import field
from typing import Any

from timonel.models.base import Prompt, Unanswered, Unavailable
from timonel.settings.schema import JudgeSettings
from timonel.util.immutable import immutable
from timonel.util.scrub import MASK, scrub
from timonel.util.text import one_line

_CHAT, _RESPONSES = "/chat/completions", "/responses"
_MESSAGE_TOKENS = 100  # what a model's template adds
# Each of these is seldom more than one token. It counts high, since a prompt that is cut is not judged.
_TOKEN = re.compile(r"[A-Za-z][a-z]{0,4}| {2,8}|[^ ]")
_KEY_PART = 4  # as many characters as vendors quote
_ABOUT_THE_KEY = re.compile(r"(?i)api[ _-]?key")
_WRONG_KEY = "it refused the key"
_REFUSALS = {
    401: _WRONG_KEY,
    402: "the account has no credit",
    403: "it denied access: check the account's credit, its tier, its region and the key's permissions",
    404: "it knows no such model or address: check `model` and `base_url`",
    429: "its rate limit or quota is used up",
}
# The parameters that a model can do without, and the word by which its refusal names each.
OPTIONAL = {name: name for name in ("temperature", "top_p", "response_format", "max_tokens", "reasoning")}
OPTIONAL["text"] = "format"


@immutable
class Preset:
    base_url: str = ""
    needs_key: bool = True
    route: str = _CHAT
    token_limit: str = "max_tokens"  # its name on the chat route
    sampling: Mapping[str, float] = field(default_factory=lambda: {"temperature": 0})
    takes_schema: bool = True
    timeout_ms: int | None = None  # in place of the setting's default


PRESETS = {
    "custom": Preset(needs_key=False),
    "openai": Preset("https://api.openai.com/v1", token_limit="max_completion_tokens"),
    # Its chat route is deprecated, and does not count reasoning. It advises against a low temperature.
    "xai": Preset("https://api.x.ai/v1", route=_RESPONSES, token_limit="max_completion_tokens", sampling={}),
    "mistral": Preset("https://api.mistral.ai/v1", sampling={"temperature": 0, "top_p": 1}),
    "anthropic": Preset("https://api.anthropic.com/v1", takes_schema=False),  # documented as ignored
    # A local model is slow, and a host waits 30 s for a hook.
    "ollama": Preset("http://localhost:11434/v1", needs_key=False, timeout_ms=25_000),
}


def seconds_for(settings: JudgeSettings) -> float:
    preset = None if "timeout_ms" in settings.model_fields_set else PRESETS[settings.provider].timeout_ms
    return (preset or settings.timeout_ms) / 1000


def url_of(settings: JudgeSettings) -> str:
    """A `base_url` that ends in a route keeps it."""
    preset = PRESETS[settings.provider]
    base, mark, query = (settings.base_url or preset.base_url).partition("?")
    base = base.rstrip("/")
    return f"{base}{'' if base.endswith((_CHAT, _RESPONSES)) else preset.route}{mark}{query}"


def fits(prompt: Prompt, context: int | None) -> bool:
    """Whether a context of that many tokens holds the prompt and a reply. None is no known limit."""
    if context is None:
        return True
    text = prompt.instructions + prompt.text
    beyond_ascii = len(text.encode(errors="replace")) - len(text)  # a rare character is split into bytes
    return (
        len(_TOKEN.findall(text)) + beyond_ascii + _MESSAGE_TOKENS + _reply_tokens(prompt, context) <= context
    )


def request_for(settings: JudgeSettings, prompt: Prompt, context: int | None) -> dict[str, Any]:
    """A schema that strict mode would refuse is left to the instructions, and only JSON is demanded."""
    preset, tokens = PRESETS[settings.provider], _reply_tokens(prompt, context)
    messages = [{"role": "system", "content": prompt.instructions}, {"role": "user", "content": prompt.text}]
    schema = {"name": "reply", "strict": True, "schema": prompt.schema} if is_strict(prompt.schema) else {}
    kind = {"type": "json_schema" if schema else "json_object"}
    request: dict[str, Any] = {"model": settings.model, **preset.sampling}
    if _uses_responses(settings):
        return request | {
            "input": messages,
            "max_output_tokens": tokens,
            "reasoning": {"effort": "low"},
            "store": False,  # or the vendor keeps the request for 30 days
            "text": {"format": kind | schema},
        }
    if preset.takes_schema:
        request["response_format"] = kind | ({"json_schema": schema} if schema else {})
    return request | {preset.token_limit: tokens, "messages": messages}


def is_strict(schema: Mapping[str, Any]) -> bool:
    """Whether each value has one type, and each object requires all of its keys and allows no other."""
    kind = schema.get("type")
    if kind == "object":
        properties = schema.get("properties", {})
        requires_all = set(schema.get("required", ())) == set(properties)
        is_closed = requires_all and schema.get("additionalProperties") is False
        return is_closed and all(map(is_strict, properties.values()))
    if kind == "array":
        return is_strict(schema.get("items", {}))
    return kind in ("string", "integer", "number", "boolean")


def cause_of_refusal(status: int, body: str, key: str) -> str:
    """Known causes leave the body out: it changes with each call, and may quote part of the key."""
    if status in _REFUSALS:
        return f"{_REFUSALS[status]} (HTTP {status})"
    if status >= 500 or not body.strip():
        return f"it answered HTTP {status}"
    if _ABOUT_THE_KEY.search(body):  # xAI answers a wrong key with 400
        return f"{_WRONG_KEY} (HTTP {status})"
    ends = (key[:_KEY_PART], key[-_KEY_PART:]) if key else ()
    words = scrub(body, [key]).split()
    said = " ".join(MASK if any(end in word for end in ends) else word for word in words)
    return f"it answered HTTP {status}: {one_line(said, 200)}"


def text_of(settings: JudgeSettings, prompt: Prompt, context: int | None, body: str) -> str:
    """Returns the text of a reply, or raises Unavailable."""
    try:
        reply = json.loads(body)
        content, ending = _response(reply) if _uses_responses(settings) else _completion(reply)
        was_cut = context and (reply.get("usage") or {}).get("prompt_tokens", 0) >= context - 1
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise Unavailable("its reply is not a chat completion") from None
    text = content.strip() if isinstance(content, str) else ""
    if ending == "error":
        raise Unanswered("it failed while it was answering")
    if was_cut:
        raise Unavailable(f"its context of {context} tokens cut the question: raise OLLAMA_CONTEXT_LENGTH")
    if ending in ("length", "model_length") and not _is_json(text):
        raise Unavailable(
            f"its reply was cut off at the length limit of {_reply_tokens(prompt, context)} tokens: "
            "choose a model that thinks less before it answers"
        )
    if not text:
        raise Unavailable(
            "it declined to read this content" if ending == "content_filter" else "its reply is empty"
        )
    return text


def _completion(reply: Any) -> tuple[Any, Any]:
    """Returns the content, and the reason that it ended."""
    choice = reply["choices"][0]
    message = choice.get("message") or {}
    content = message.get("content")
    if isinstance(content, list):  # Mistral's reasoning models answer in parts
        content = "".join(part["text"] for part in content if part["type"] == "text")
    return content, "content_filter" if message.get("refusal") else choice.get("finish_reason")


def _response(reply: Any) -> tuple[str, str]:
    """Returns the same as `_completion`, in its words."""
    parts = [part for item in reply["output"] if item["type"] == "message" for part in item["content"]]
    text = "".join(part["text"] for part in parts if part["type"] == "output_text")
    reason = (reply.get("incomplete_details") or {}).get("reason")
    if reason == "content_filter" or any(part["type"] == "refusal" for part in parts):
        return text, "content_filter"
    return text, {"failed": "error", "incomplete": "length"}.get(reply.get("status"), "stop")


def _uses_responses(settings: JudgeSettings) -> bool:
    return url_of(settings).partition("?")[0].endswith(_RESPONSES)


def _reply_tokens(prompt: Prompt, context: int | None) -> int:
    return min(prompt.reply_tokens, context // 4) if context else prompt.reply_tokens


def _is_json(text: str) -> bool:
    """Some models finish the object, and then write blanks up to the limit."""
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True
