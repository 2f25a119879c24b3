"""One question to an OpenAI-compatible endpoint."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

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
_MAX_KEY_BYTES = 16 * 1024
_SHORTEST_SECRET = 12  # local servers take a stand-in, such as "none"
_TUNING = ("temperature", "response_format", "max_tokens")  # a model may refuse these, and do without


@dataclass(frozen=True)
class Preset:
    base_url: str = ""
    needs_key: bool = True
    token_limit: str = "max_tokens"
    takes_schema: bool = True


PRESETS = {
    "custom": Preset(needs_key=False),
    "openai": Preset("https://api.openai.com/v1", token_limit="max_completion_tokens"),
    "xai": Preset("https://api.x.ai/v1", token_limit="max_completion_tokens"),
    "mistral": Preset("https://api.mistral.ai/v1"),
    "anthropic": Preset("https://api.anthropic.com/v1", takes_schema=False),  # documented as ignored
    "ollama": Preset("http://localhost:11434/v1", needs_key=False),
}


@dataclass(frozen=True)
class Question:
    instructions: str
    material: str
    schema: Mapping[str, Any]
    identity: str  # equal for questions that must get the same verdict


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

    async def ask(self, settings: JudgeSettings, key: str, question: Question) -> str:
        """The reply's text. Raises BackendError."""
        if len(key) >= _SHORTEST_SECRET:  # the agent may have written this very key into a file
            question = replace(question, material=question.material.replace(key, MASK))
        try:
            with anyio.fail_after(settings.timeout_ms / 1000):
                status, body = await self._post_adapting(settings, key, question)
        except TimeoutError:
            raise BackendError(f"it gave no answer within {settings.timeout_ms} ms") from None
        except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError) as error:
            raise BackendError(f"it cannot be reached ({scrub(describe(error), [key])})") from None
        if status != httpx.codes.OK:
            raise BackendError(_refusal(status, scrub(body, [key])))
        return _text_of(body)

    async def aclose(self) -> None:
        if self._http:
            await self._http.aclose()
            self._http = None

    async def _post_adapting(self, settings: JudgeSettings, key: str, question: Question) -> tuple[int, str]:
        """Reasoning models answer 400 to a temperature, and name the parameter."""
        url = endpoint(settings)
        refused = self._refused.setdefault((url, settings.model), set())
        while True:
            request = {
                name: value for name, value in _request(settings, question).items() if name not in refused
            }
            status, body = await self._post(url, key, request)
            named = {name for name in _TUNING if name in request and name in body}
            if status not in (httpx.codes.BAD_REQUEST, httpx.codes.UNPROCESSABLE_ENTITY) or not named:
                return status, body
            refused |= named

    async def _post(self, url: str, key: str, request: Mapping[str, Any]) -> tuple[int, str]:
        self._http = self._http or new_http_client()
        headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {key}"} if key else {})
        body = bytearray()
        async with self._http.stream("POST", url, content=json.dumps(request), headers=headers) as response:
            async for chunk in response.aiter_bytes():
                body += chunk
                if len(body) > MAX_REPLY_BYTES:
                    raise BackendError(f"its reply is larger than {MAX_REPLY_BYTES:,} bytes")
        return response.status_code, body.decode(errors="replace")


def _request(settings: JudgeSettings, question: Question) -> dict[str, Any]:
    preset = PRESETS[settings.provider]
    request: dict[str, Any] = {
        "model": settings.model,
        "temperature": 0,
        preset.token_limit: MAX_TOKENS,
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


def _text_of(body: str) -> str:
    try:
        content = json.loads(body)["choices"][0]["message"]["content"]
        if isinstance(content, list):  # Mistral's reasoning models answer in parts
            content = "".join(part["text"] for part in content if part["type"] == "text")
    except (ValueError, LookupError, TypeError, RecursionError):
        raise BackendError("its reply is not a chat completion") from None
    if not isinstance(content, str) or not content.strip():
        raise BackendError("its reply is empty")
    return content
