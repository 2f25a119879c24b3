"""What Ollama needs before it is asked.

It loads a model on first use, and abandons that when the caller hangs up. It also cuts a prompt that is
longer than the model's context, without a word, and its OpenAI-compatible route cannot enlarge that context.
"""

import asyncio
import json
from contextlib import suppress

import anyio

from timonel.models.base import Unanswered, Unavailable
from timonel.models.client import Client
from timonel.models.dialects import url_of
from timonel.settings.schema import JudgeSettings
from timonel.util.background import Background

USUAL_CONTEXT = 4096  # in tokens, for a server that does not say
LOAD_SECONDS = 300  # Ollama's own limit


class Ollama:
    def __init__(self, client: Client, background: Background) -> None:
        self._client, self._background = client, background
        self._loads: dict[tuple[str, str], asyncio.Task[None]] = {}

    async def context_size(self, settings: JudgeSettings, key: str, deadline: float) -> int:
        """Loads the model, and returns its context. In a server, loading goes on past the deadline."""
        is_loading = False
        with anyio.CancelScope(deadline=deadline):
            if size := await self._loaded_context(settings, key):
                return size
            is_loading = True
            await asyncio.shield(self._loading(settings, key))
            return await self._loaded_context(settings, key) or USUAL_CONTEXT
        if is_loading:
            raise Unanswered("Ollama is still loading its model; OLLAMA_KEEP_ALIVE keeps one loaded")
        raise Unanswered("Ollama does not answer")

    async def _loaded_context(self, settings: JudgeSettings, key: str) -> int | None:
        """Returns None if the model is not loaded."""
        reply = await self._client.send(_route(settings, "ps"), key)
        names = (settings.model.lower(), f"{settings.model.lower()}:latest")
        try:
            models = [each for each in json.loads(reply.body)["models"] if each["name"].lower() in names]
            return int(models[0].get("context_length") or USUAL_CONTEXT) if models else None
        except (ValueError, LookupError, TypeError, AttributeError):  # a proxy may offer only the chat route
            return USUAL_CONTEXT

    def _loading(self, settings: JudgeSettings, key: str) -> asyncio.Task[None]:
        name = url_of(settings), settings.model
        if name not in self._loads or self._loads[name].done():
            self._loads[name] = self._background.spawn(self._load(settings, key))
        return self._loads[name]

    async def _load(self, settings: JudgeSettings, key: str) -> None:
        """A request with no prompt only loads. If it fails, the question will say why."""
        with suppress(Unavailable), anyio.move_on_after(LOAD_SECONDS):
            await self._client.send(_route(settings, "generate"), key, {"model": settings.model})


def _route(settings: JudgeSettings, name: str) -> str:
    base = url_of(settings).partition("?")[0].removesuffix("/chat/completions").removesuffix("/v1")
    return f"{base}/api/{name}"
