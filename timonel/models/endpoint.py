"""The model at the endpoint in `[audit.judge]`, and its key."""

import math
from dataclasses import replace
from http import HTTPStatus
from pathlib import Path

from timonel.core import Core
from timonel.models import dialects
from timonel.models.base import OUTAGE_SECONDS, Prompt, Unanswered, Unavailable
from timonel.models.client import Client
from timonel.models.ollama import Ollama
from timonel.settings.places import variable
from timonel.settings.schema import JudgeSettings
from timonel.util.errors import TimonelError, describe
from timonel.util.files import read_text
from timonel.util.immutable import immutable
from timonel.util.scrub import MASK
from timonel.util.text import digest

_MAX_KEY_BYTES = 16 * 1024
_SHORTEST_SECRET = 12  # local servers take a stand-in, such as "none"


class Endpoints:
    """The connections that all calls to endpoints share."""

    def __init__(self, core: Core) -> None:
        self._core, self.client = core, Client()
        self.ollama = Ollama(self.client, core.background)

    def model(self, settings: JudgeSettings) -> "EndpointModel":
        """Raises Unavailable if its key is missing."""
        return EndpointModel(self, settings, key_of(settings, self._core))

    async def aclose(self) -> None:
        await self.client.aclose()


@immutable(repr=False)
class EndpointModel:
    endpoints: Endpoints
    settings: JudgeSettings
    key: str
    context: int | None = None  # in tokens, once it is known

    @property
    def name(self) -> str:
        return self.settings.model

    @property
    def identity(self) -> str:
        return digest(dialects.url_of(self.settings), self.settings.model, self.key)

    async def loaded(self, deadline: float) -> "EndpointModel":
        """Returns it with its context. Only Ollama's is needed: the others refuse too long a prompt."""
        if self.context or self.settings.provider != "ollama":
            return self
        return replace(
            self, context=await self.endpoints.ollama.context_size(self.settings, self.key, deadline)
        )

    async def answer(self, prompt: Prompt) -> str:
        settings, key, context = self.settings, self.key, (await self.loaded(math.inf)).context
        if len(key) >= _SHORTEST_SECRET:  # the agent may have written this very key into a file
            prompt = replace(prompt, text=prompt.text.replace(key, MASK))
        if not dialects.fits(prompt, context):
            raise too_small(context)
        request = dialects.request_for(settings, prompt, context)
        reply = await self.endpoints.client.send_adapting(dialects.url_of(settings), key, request)
        if reply.status != HTTPStatus.OK:
            wait = reply.retry_after or (
                OUTAGE_SECONDS if reply.status == HTTPStatus.TOO_MANY_REQUESTS else ""
            )
            raise Unanswered(dialects.cause_of_refusal(reply.status, reply.body, key), wait)
        return dialects.text_of(settings, prompt, context, reply.body)


def too_small(context: int | None) -> Unanswered:
    return Unanswered(f"its context of {context} tokens is too small: raise OLLAMA_CONTEXT_LENGTH")


def key_of(settings: JudgeSettings, core: Core) -> str:
    """Returns "" for an endpoint that needs none."""
    key = variable(core.env, settings.api_key_env).strip() if settings.api_key_env else ""
    if not key and settings.api_key_file:
        key = _key_in(core.places.resolve(settings.api_key_file), settings)
    if not key and (source := settings.api_key_file or settings.api_key_env):
        raise Unavailable(f"its key is missing: {source} is empty or not set")
    if not key and dialects.PRESETS[settings.provider].needs_key:
        raise Unavailable("its key is missing: set audit.judge.api_key_env")
    if not (key.isascii() and key.isprintable()):
        raise Unavailable("its key holds a line break or an accent: copy it again")
    return key


def _key_in(path: Path, settings: JudgeSettings) -> str:
    """A team's key has a second line with its address, since it may arrive before that is trusted."""
    try:
        key, _, address = read_text(path, _MAX_KEY_BYTES).strip().partition("\n")
    except (OSError, TimonelError) as error:
        raise Unavailable(f"its key cannot be read ({describe(error)})") from None
    if address and address != settings.address:
        raise Unavailable("its key is for another address: run `timonel trust`, or share the key again")
    return key
