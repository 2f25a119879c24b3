"""The model that a person lends to Timonel. Its replies are untrusted input."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from enum import StrEnum
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import anyio

from timonel.core import Core
from timonel.hosts.registry import HOSTS
from timonel.models.base import OUTAGE_SECONDS, Model, Prompt, Unavailable
from timonel.models.calls import NO_LIMIT, Call, Caller, Limit
from timonel.models.host import LentByHost
from timonel.models.programs import IN_MODEL, CommandModel
from timonel.models.replies import object_in
from timonel.settings.schema import ModelSettings
from timonel.store.events import PERSON, Event
from timonel.store.state import MODEL_CALLS
from timonel.util.diagnosis import Diagnosis
from timonel.util.errors import StoreError
from timonel.util.immutable import immutable
from timonel.util.scrub import scrub_value
from timonel.util.text import count, digest, to_json

if TYPE_CHECKING:
    from timonel.models.endpoint import Endpoints

__all__ = ["Models", "Purpose", "Request", "Unavailable"]

_REPLY_TOKENS = 8000  # a batch of past messages can give many lessons
_FORMAT = "Reply with one JSON object that fits this JSON Schema, and nothing else:"
_SAMPLE_SCHEMA = {"type": "object", "properties": {"word": {"type": "string"}}, "required": ["word"]}


class Purpose(StrEnum):
    READ = "read"
    JUDGE = "judge"


@immutable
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
        return not self._why_not_lent(host)

    async def calls_left(self, host: str, purpose: Purpose) -> int:
        """Returns 0 while the model is off, over its limit or in an outage."""
        try:
            if await self._caller.outage(_outage_key(self._model(host))):
                return 0
            return await self.calls_left_today(purpose)
        except (Unavailable, StoreError):
            return 0

    async def calls_left_today(self, purpose: Purpose) -> int:
        limits = _limits(self._core.settings.model, purpose)
        return max(min([limit.calls - await self._caller.used(limit) for limit in limits]), 0)

    async def status(self) -> dict[str, Any]:
        settings, calls, problems = self._core.settings.model, 0, []
        with suppress(StoreError):
            calls = await self._caller.used(_limits(settings, Purpose.JUDGE)[0])
        for host in filter(self.is_lent, HOSTS):
            try:
                problems.append(await self._caller.outage(_outage_key(self._model(host))))
            except Unavailable as error:
                problems.append(str(error))
        return {
            "provider": settings.provider,
            "calls": calls,
            "daily_limit": settings.daily_limit,
            "problems": list(dict.fromkeys(filter(None, problems))),
        }

    async def ask(self, request: Request) -> dict[str, Any]:
        """Returns the reply's JSON object, with each list that the schema requires. Raises Unavailable."""
        call = self._call(request)
        key = digest(call.model.identity, call.prompt.instructions, request.text)
        answer: dict[str, Any] | None = await self._caller.cached(key)
        return await self._caller.call(replace(call, cache_key=key)) if answer is None else answer

    async def check(self, host: str) -> Diagnosis:
        """Sends a sample, past the cache and any back-off."""
        is_hosts = self._core.settings.model.provider == "host"
        name = f"{HOSTS[host].title} model" if is_hosts else "model"
        try:
            call = self._call(
                Request("Give the text's last word.", "One two", _SAMPLE_SCHEMA, Purpose.JUDGE, host)
            )
            await self._caller.end_outage(call.outage_key)
            await self._caller.call(replace(call, event=replace(call.event, actor=PERSON, to_state="")))
        except Unavailable as error:
            return Diagnosis(
                name, False, f"It is unavailable: {error}.", "Mend that, or [model] in the settings."
            )
        return Diagnosis(name, True, "It answered a sample.")

    async def aclose(self) -> None:
        if "_endpoints" in vars(self):
            await self._endpoints.aclose()

    @cached_property
    def _endpoints(self) -> "Endpoints":
        from timonel.models.endpoint import Endpoints  # httpx would slow every prompt's hook

        return Endpoints(self._core)

    def _call(self, request: Request) -> Call:
        model = self._model(request.host, request.seconds)
        instructions = f"{request.instructions}\n\n{_FORMAT}\n{to_json(request.schema)}"
        event = Event(
            "model_asked",
            model.name,
            session_id=request.session_id,
            project=request.project,
            data={"purpose": request.purpose},
        )
        return Call(
            model,
            Prompt(instructions, request.text, request.schema, _REPLY_TOKENS),
            read=partial(_masked_object_in, request.schema),
            limits=_limits(self._core.settings.model, request.purpose),
            deadline=anyio.current_time() + request.seconds,
            late=f"it gave no answer within {request.seconds:g} s",
            event=replace(event, to_state="SKIP"),
            answered=lambda _: replace(event, to_state="PASS"),
            outage_key=_outage_key(model),
            outage_seconds=OUTAGE_SECONDS,
        )

    def _why_not_lent(self, host: str) -> str:
        provider = self._core.settings.model.provider
        if provider == "off" or IN_MODEL in self._core.env:
            return "it is off: `timonel model on` turns it on"
        if provider == "host" and not (host in HOSTS and HOSTS[host].model):
            title = HOSTS[host].title if host in HOSTS else "this host"
            return f'{title} cannot lend its own: set model.provider to "command" or "judge"'
        return ""

    def _model(self, host: str, seconds: float = Request.seconds) -> Model:
        if cause := self._why_not_lent(host):
            raise Unavailable(cause)
        settings, judge = self._core.settings.model, self._core.settings.audit.judge
        if settings.provider == "host":
            return LentByHost(self._core, HOSTS[host], settings.name or "", seconds)
        if settings.provider == "command":
            return CommandModel(self._core, settings.command)
        assert judge  # the person's own file must have one, and it replaces a team's whole
        return self._endpoints.model(judge.model_copy(update={"model": settings.name or judge.model}))


def _outage_key(model: Model) -> str:
    return f"model {model.identity}"


def _masked_object_in(schema: Mapping[str, Any], reply: str) -> Any:
    """A reply without its list fails here, or the cache would give it to every later try."""
    try:
        found = scrub_value(object_in(reply))
    except RecursionError:
        raise Unavailable("its reply is nested too deeply") from None
    for key in schema.get("required", ()):
        if schema["properties"][key]["type"] == "array" and not isinstance(found.get(key), list):
            raise Unavailable(f"its reply has no list of {key}")
    return found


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
