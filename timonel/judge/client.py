"""One question to an OpenAI-compatible endpoint."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import anyio
import httpx

from timonel.audit.findings import excerpt_of
from timonel.core import Core
from timonel.settings.audit import JudgeSettings
from timonel.settings.places import variable
from timonel.util.errors import BackendError, TimonelError, describe
from timonel.util.files import read_text
from timonel.util.http import new_http_client
from timonel.util.scrub import MASK, scrub

MAX_REPLY_BYTES = 256 * 1024
MAX_TOKENS = 2000  # a verdict needs a tenth of this, but a reasoning model's thoughts count too
_MESSAGE_TOKENS = 100  # what a model's template adds
# Each of these is seldom more than one token. It counts high, since a prompt that is cut is not judged.
_TOKEN = re.compile(r"[A-Za-z][a-z]{0,4}| {2,8}|[^ ]")
_MAX_KEY_BYTES = 16 * 1024
_SHORTEST_SECRET = 12  # local servers take a stand-in, such as "none"
_TUNING = ("temperature", "response_format", "max_tokens")  # a model may refuse these, and do without


@dataclass(frozen=True)
class Preset:
    base_url: str = ""
    needs_key: bool = True
    token_limit: str = "max_tokens"
    takes_schema: bool = True
    timeout_ms: int | None = None  # in place of the setting's default


PRESETS = {
    "custom": Preset(needs_key=False),
    "openai": Preset("https://api.openai.com/v1", token_limit="max_completion_tokens"),
    "xai": Preset("https://api.x.ai/v1", token_limit="max_completion_tokens"),
    "mistral": Preset("https://api.mistral.ai/v1"),
    "anthropic": Preset("https://api.anthropic.com/v1", takes_schema=False),  # documented as ignored
    # A local model is slow, and a host waits 30 s for a hook.
    "ollama": Preset("http://localhost:11434/v1", needs_key=False, timeout_ms=25_000),
}


@dataclass(frozen=True)
class Question:
    instructions: str
    material: str
    schema: Mapping[str, Any]
    identity: str  # equal for questions that must get the same verdict

    def fits(self, context: int | None) -> bool:
        """Whether a context of that many tokens holds it and a reply. None is no known limit."""
        if context is None:
            return True
        text = self.instructions + self.material
        beyond_ascii = len(text.encode(errors="replace")) - len(text)  # a rare character is split into bytes
        return len(_TOKEN.findall(text)) + beyond_ascii + _MESSAGE_TOKENS + _reply_tokens(context) <= context


@dataclass(frozen=True)
class Reply:
    status: int
    body: str
    retry_after: str


class Unanswered(BackendError):
    """The endpoint could not be reached, or turned the call down, so no model worked on it."""

    def __init__(self, cause: str, retry_after: str = "") -> None:
        super().__init__(cause)
        self.retry_after = retry_after


def seconds_for(settings: JudgeSettings) -> float:
    preset = None if "timeout_ms" in settings.model_fields_set else PRESETS[settings.provider].timeout_ms
    return (preset or settings.timeout_ms) / 1000


def endpoint(settings: JudgeSettings) -> str:
    base, mark, query = (settings.base_url or PRESETS[settings.provider].base_url).partition("?")
    return f"{base.rstrip('/').removesuffix('/chat/completions')}/chat/completions{mark}{query}"


def _key_in(path: Path, settings: JudgeSettings) -> str:
    """A team's key has a second line with its address, since it may arrive before that is trusted."""
    try:
        key, _, address = read_text(path, _MAX_KEY_BYTES).strip().partition("\n")
    except (OSError, TimonelError) as error:
        raise BackendError(f"its key cannot be read ({describe(error)})") from None
    if address and address != settings.address:
        raise BackendError("its key is for another address: run `timonel trust`, or share the key again")
    return key


def key_of(settings: JudgeSettings, core: Core) -> str:
    """Empty for an endpoint that needs none."""
    key = variable(core.env, settings.api_key_env).strip() if settings.api_key_env else ""
    if not key and settings.api_key_file:
        key = _key_in(core.places.resolve(settings.api_key_file), settings)
    if not key and (source := settings.api_key_file or settings.api_key_env):
        raise BackendError(f"its key is missing: {source} is empty or not set")
    if not key and PRESETS[settings.provider].needs_key:
        raise BackendError("its key is missing: set audit.judge.api_key_env")
    if not (key.isascii() and key.isprintable()):
        raise BackendError("its key holds a line break or an accent: copy it again")
    return key


class JudgeClient:
    def __init__(self) -> None:
        self._http: httpx.AsyncClient | None = None
        self._refused: dict[tuple[str, str], set[str]] = {}

    async def ask(
        self, settings: JudgeSettings, key: str, question: Question, context: int | None, deadline: float
    ) -> str:
        """The reply's text. Raises BackendError."""
        if len(key) >= _SHORTEST_SECRET:  # the agent may have written this very key into a file
            question = replace(question, material=question.material.replace(key, MASK))
        try:
            with anyio.fail_after(deadline - anyio.current_time()):
                reply = await self._send_adapting(settings, key, _request(settings, question, context))
        except TimeoutError:
            raise BackendError(f"it gave no answer within {seconds_for(settings) * 1000:.0f} ms") from None
        if reply.status != httpx.codes.OK:
            raise Unanswered(_refusal(reply.status, scrub(reply.body, [key])), reply.retry_after)
        return _text_of(reply.body, context)

    async def send(self, url: str, key: str, request: Mapping[str, Any] | None = None) -> Reply:
        """With no request, it is a GET. Raises BackendError."""
        self._http = self._http or new_http_client()
        headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {key}"} if key else {})
        method, content = ("POST", json.dumps(request)) if request else ("GET", None)
        body = bytearray()
        try:
            _ = urlsplit(url).port  # httpx leaves one that is out of range to crash the socket
            async with self._http.stream(method, url, content=content, headers=headers) as response:
                async for chunk in response.aiter_bytes():
                    body += chunk
                    if len(body) > MAX_REPLY_BYTES:
                        raise BackendError(f"its reply is larger than {MAX_REPLY_BYTES:,} bytes")
        except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError) as error:
            kind = BackendError if isinstance(error, httpx.ReadError | httpx.ProtocolError) else Unanswered
            raise kind(f"it cannot be reached ({scrub(describe(error), [key])})") from None
        return Reply(response.status_code, body.decode(errors="replace"), _retry_after(response.headers))

    async def aclose(self) -> None:
        if self._http:
            await self._http.aclose()
            self._http = None

    async def _send_adapting(self, settings: JudgeSettings, key: str, whole: Mapping[str, Any]) -> Reply:
        """Reasoning models answer 400 to a temperature, and name the parameter."""
        url = endpoint(settings)
        refused = self._refused.setdefault((url, settings.model), set())
        while True:
            request = {name: value for name, value in whole.items() if name not in refused}
            reply = await self.send(url, key, request)
            named = {name for name in _TUNING if name in request and name in reply.body}
            if reply.status not in (httpx.codes.BAD_REQUEST, httpx.codes.UNPROCESSABLE_ENTITY) or not named:
                return reply
            refused |= named


def _retry_after(headers: httpx.Headers) -> str:
    """OpenAI and Azure also give it in milliseconds."""
    exact = headers.get("retry-after-ms", "")
    return f"{float(exact) / 1000:f}" if exact.isdecimal() else str(headers.get("retry-after", ""))


def _reply_tokens(context: int | None) -> int:
    return min(MAX_TOKENS, context // 4) if context else MAX_TOKENS


def _request(settings: JudgeSettings, question: Question, context: int | None) -> dict[str, Any]:
    preset = PRESETS[settings.provider]
    request: dict[str, Any] = {
        "model": settings.model,
        "temperature": 0,
        preset.token_limit: _reply_tokens(context),
        "messages": [
            {"role": "system", "content": question.instructions},
            {"role": "user", "content": question.material},
        ],
    }
    if preset.takes_schema:
        schema = {"name": "verdict", "strict": True, "schema": question.schema}
        request["response_format"] = {"type": "json_schema", "json_schema": schema}
    return request


def _refusal(status: int, body: str) -> str:
    """Known statuses leave the body out: it changes with each call, and may quote part of the key."""
    causes = {
        401: "it refused the key",
        403: "it refused the key",
        404: "it knows no such model or address: check `model` and `base_url`",
        429: "its rate limit or quota is used up",
    }
    if status in causes:
        return f"{causes[status]} (HTTP {status})"
    return f"it answered HTTP {status}" + (f": {excerpt_of(body)}" if status < 500 and body.strip() else "")


def _text_of(body: str, context: int | None) -> str:
    try:
        completion = json.loads(body)
        choice = completion["choices"][0]
        content, ending = choice["message"].get("content"), choice.get("finish_reason")
        if isinstance(content, list):  # Mistral's reasoning models answer in parts
            content = "".join(part["text"] for part in content if part["type"] == "text")
        was_cut = context and (completion.get("usage") or {}).get("prompt_tokens", 0) >= context - 1
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise BackendError("its reply is not a chat completion") from None
    text = content.strip() if isinstance(content, str) else ""
    if was_cut:
        raise BackendError(f"its context of {context} tokens cut the question: raise OLLAMA_CONTEXT_LENGTH")
    if ending in ("length", "model_length") and not _is_json(text):
        raise BackendError(
            f"its reply was cut off at the length limit of {_reply_tokens(context)} tokens: "
            "choose a model that thinks less before it answers"
        )
    if not text:
        is_refusal = ending == "content_filter" or choice["message"].get("refusal")
        raise BackendError("it declined to judge this content" if is_refusal else "its reply is empty")
    return text


def _is_json(text: str) -> bool:
    """Some models finish the verdict, and then write blanks up to the limit."""
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True
