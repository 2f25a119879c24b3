"""The model that a person lends to Timonel. Its replies are untrusted input."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

import anyio

from timonel.core import Core
from timonel.models.base import OUTAGE_SECONDS, Model, Prompt, Unavailable
from timonel.models.calls import NO_LIMIT, Call, Caller, Limit
from timonel.models.programs import IN_MODEL, CommandModel
from timonel.models.replies import object_in
from timonel.settings.model import ModelSettings
from timonel.store.events import Event
from timonel.store.state import HomeValue
from timonel.util.errors import StoreError
from timonel.util.scrub import scrub_value
from timonel.util.text import count, digest, to_json

__all__ = ["Models", "Purpose", "Request", "Unavailable"]

MODEL_CALLS = HomeValue[Mapping[str, int]]("model-calls ", {})


class Purpose(StrEnum):
    READ = "read"
    JUDGE = "judge"


@dataclass(frozen=True)
class Request:
    instructions: str
    text: str
    schema: Mapping[str, Any]
    purpose: Purpose
    host: str  # that had the conversation. No other host's model may see it
    session_id: str = ""
    project: str = ""
    seconds: float = 60


class Models:
    def __init__(self, core: Core) -> None:
        self._core, self._caller = core, Caller(core)

    def is_lent(self, host: str) -> bool:
        """Reads only the settings, since it runs on every prompt."""
        try:
            self._model(host)
        except Unavailable:
            return False
        return True

    async def calls_left(self, host: str, purpose: Purpose) -> int:
        """Returns 0 while the model is off, over its limit or in an outage."""
        try:
            if await self._caller.outage(self._model(host)):
                return 0
            limits = _limits(self._core.settings.model, purpose)
            return max(min([limit.calls - await self._caller.used(limit) for limit in limits]), 0)
        except (Unavailable, StoreError):
            return 0

    async def ask(self, request: Request) -> dict[str, Any]:
        """Returns the reply's JSON object, which may not fit the schema. Raises Unavailable."""
        model = self._model(request.host)
        key = digest(model.identity, request.instructions, request.text, to_json(request.schema))
        answer: dict[str, Any] | None = await self._caller.cached(key)
        if answer is None:
            answer = await self._caller.call(replace(self._call(model, request), cache_key=key))
        return answer

    def _call(self, model: Model, request: Request) -> Call:
        event = Event(
            "model_asked",
            model.name,
            session_id=request.session_id,
            project=request.project,
            data={"purpose": request.purpose},
        )
        return Call(
            model,
            Prompt(request.instructions, request.text, request.schema),
            read=lambda reply: scrub_value(object_in(reply)),
            limits=_limits(self._core.settings.model, request.purpose),
            deadline=anyio.current_time() + request.seconds,
            late=Unavailable(f"it gave no answer within {request.seconds:g} s", OUTAGE_SECONDS),
            event=replace(event, to_state="SKIP"),
            answered=lambda _: replace(event, to_state="PASS"),
        )

    def _model(self, host: str) -> Model:
        settings = self._core.settings.model
        if settings.provider != "command" or IN_MODEL in self._core.env:
            raise Unavailable("it is off: `timonel model on` turns it on")
        return CommandModel(self._core, settings.command)


def _limits(settings: ModelSettings, purpose: Purpose) -> list[Limit]:
    """Reading leaves a third of the day's calls for judging."""
    calls, reads = settings.daily_limit, settings.daily_limit - settings.daily_limit // 3
    used_up = "today's limit of {} is used up (model.daily_limit)".format
    limits = [Limit(MODEL_CALLS.about("all"), calls or NO_LIMIT, used_up(count(calls, "call")))]
    if calls and purpose is Purpose.READ:
        limits.append(
            Limit(MODEL_CALLS.about(purpose), reads, used_up(f"{count(reads, 'call')} for reading"))
        )
    return limits
