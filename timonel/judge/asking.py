"""Gets a verdict from the endpoint in `[audit.judge]`, on a question that its context holds."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

import anyio

from timonel.core import Core
from timonel.core.waits import Waits
from timonel.judge import breaches
from timonel.judge.breaches import Breach
from timonel.models.base import Prompt, Unavailable
from timonel.models.calls import NO_LIMIT, Call, Caller, FailedCall, Limit
from timonel.models.dialects import fits, seconds_for, url_of
from timonel.models.endpoint import EndpointModel, Endpoints, too_small
from timonel.models.ollama import LOAD_SECONDS
from timonel.models.replies import object_in
from timonel.policy.findings import Verdict
from timonel.settings.schema import JudgeSettings
from timonel.store.events import PERSON, Event
from timonel.store.state import JUDGE_CALLS
from timonel.util.immutable import immutable
from timonel.util.text import count, digest, to_json

EARLIER = "earlier_cases"


@immutable
class Question:
    standards: Sequence[Mapping[str, Any]]
    material: Mapping[str, Any]

    @property
    def prompt(self) -> Prompt:
        return breaches.prompt(self.standards, self.material)

    @property
    def asked(self) -> dict[str, Collection[str]]:
        return {file["path"]: [each["id"] for each in self.standards] for file in self.material["files"]}

    @property
    def identity(self) -> str:
        """A finding adds to its standard's earlier cases, and that must not make a retry a new question."""
        lasting = [{key: value for key, value in each.items() if key != EARLIER} for each in self.standards]
        return to_json(["breaches", lasting, self.material])


class Asker:
    """Its methods raise Unavailable."""

    def __init__(self, core: Core) -> None:
        self._core, self._caller, self._endpoints = core, Caller(core), Endpoints(core)

    async def verdict(
        self, questions: Iterable[Question], settings: JudgeSettings, session_id: str, project: str
    ) -> list[Breach]:
        """Judges the first of the ever shorter `questions` that fits."""
        event = Event(
            "judge_asked", settings.model, to_state=Verdict.SKIP, session_id=session_id, project=project
        )
        try:
            return await self._verdict(questions, settings, event)
        except FailedCall:
            raise
        except Unavailable as error:
            await self._core.store.record(replace(event, kind="judge_unavailable", cause=str(error)))
            raise

    async def _verdict(
        self, questions: Iterable[Question], settings: JudgeSettings, event: Event
    ) -> list[Breach]:
        deadline, model = anyio.current_time() + seconds_for(settings), None
        for question in questions:
            key = digest(url_of(settings), settings.model, question.identity)
            if (known := await self._caller.cached(key)) is not None:
                return _verdict_from(known)
            model = model or await self._endpoints.model(settings).loaded(deadline)
            if fits(question.prompt, model.context):
                call = replace(_call(model, question, deadline, event), cache_key=key)
                return _verdict_from(await self._caller.call(call))
        raise too_small(model.context if model else None)

    async def trial(self, question: Question, settings: JudgeSettings) -> list[Breach]:
        """Skips the cache and the back-off. No tool call is waiting, so a model has time to load."""
        model = await self._endpoints.model(settings).loaded(anyio.current_time() + LOAD_SECONDS)
        deadline = anyio.current_time() + seconds_for(settings)
        event = Event("judge_asked", settings.model, actor=PERSON)  # if it fails, no audit was skipped
        call = replace(_call(model, question, deadline, event), outage_key="")
        try:
            return _verdict_from(await self._caller.call(call))
        except FailedCall as error:
            if not error.retry_after:
                raise
            end = datetime.fromtimestamp(
                Waits(self._core).end_of(error.retry_after), self._core.clock().tzinfo
            )
            raise Unavailable(f"{error}. It asks for no more calls until {end:%H:%M:%S}") from None

    async def aclose(self) -> None:
        await self._endpoints.aclose()


def _call(model: EndpointModel, question: Question, deadline: float, event: Event) -> Call:
    def answered(fields: Any) -> Event:
        reasons = " ".join(each.reason for each in _verdict_from(fields))
        return replace(event, to_state=Verdict.BLOCK if fields else Verdict.PASS, cause=reasons)

    calls = model.settings.daily_limit
    used_up = f"today's limit of {count(calls, 'call')} is used up (audit.judge.daily_limit)"
    return Call(
        model,
        question.prompt,
        # Prose may quote a verdict that was planted in the change.
        read=lambda reply: breaches.read(object_in(reply, allows_prose=False), question.asked),
        limits=[Limit(JUDGE_CALLS, calls or NO_LIMIT, used_up)],
        deadline=deadline,
        late=f"it gave no answer within {seconds_for(model.settings) * 1000:.0f} ms",
        event=event,
        answered=answered,
        outage_key=f"judge {model.identity}",
    )


def _verdict_from(fields: Any) -> list[Breach]:
    return [Breach(*each) for each in fields]
