"""Gets a verdict: from the cache, or from the judge within its daily limit, its waits and its context."""

import time
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from dataclasses import astuple, replace
from functools import partial

import anyio

from timonel.audit.findings import Verdict
from timonel.core import Core
from timonel.core.waits import Waits
from timonel.judge import prompts
from timonel.judge.client import JudgeClient, Question, Unanswered, endpoint, key_of, seconds_for
from timonel.judge.ollama import LOAD_SECONDS, Ollama
from timonel.judge.prompts import JudgeVerdict
from timonel.settings.audit import JudgeSettings
from timonel.store import answers, state
from timonel.store.database import Transaction
from timonel.store.events import PERSON, Event
from timonel.util.errors import BackendError, StoreError
from timonel.util.text import count, digest


class _FailedCall(BackendError):
    """The judge was called, and that is on record."""


class Asker:
    """Its methods raise BackendError."""

    def __init__(self, core: Core) -> None:
        self._core, self._client, self._waits = core, JudgeClient(), Waits(core)
        self._ollama = Ollama(self._client, core.background)

    async def verdict(
        self, questions: Iterable[Question], settings: JudgeSettings, session_id: str, project: str
    ) -> JudgeVerdict:
        """On the first of the ever shorter `questions` that the model's context holds."""
        event = Event(
            "judge_asked", settings.model, to_state=Verdict.SKIP, session_id=session_id, project=project
        )
        try:
            return await self._verdict(questions, settings, event)
        except _FailedCall:
            raise
        except BackendError as error:
            await self._core.store.record(replace(event, kind="judge_unavailable", cause=str(error)))
            raise

    async def _verdict(
        self, questions: Iterable[Question], settings: JudgeSettings, event: Event
    ) -> JudgeVerdict:
        deadline, context = anyio.current_time() + seconds_for(settings), None
        for question in questions:
            name = digest(endpoint(settings), settings.model, question.identity)
            if known := await self._recall(name):
                return known
            context = context or await self._context_size(settings, deadline)
            if question.fits(context):
                judged = await self._ask(question, settings, context, deadline, event)
                with suppress(StoreError):
                    await self._core.store.write(partial(_remember, name=name, judged=judged))
                return judged
        raise BackendError(f"its context of {context} tokens is too small: raise OLLAMA_CONTEXT_LENGTH")

    async def trial(self, question: Question, settings: JudgeSettings) -> JudgeVerdict:
        """Never from the cache. A person is waiting, and no tool call, so a model has time to load."""
        context = await self._context_size(settings, anyio.current_time() + LOAD_SECONDS)
        deadline = anyio.current_time() + seconds_for(settings)
        event = Event("judge_asked", settings.model, actor=PERSON)  # if it fails, no audit was skipped
        return await self._ask(question, settings, context, deadline, event)

    async def aclose(self) -> None:
        await self._client.aclose()

    async def _context_size(self, settings: JudgeSettings, deadline: float) -> int | None:
        """Other providers refuse a prompt that is too long, so theirs need not be known."""
        if settings.provider != "ollama":
            return None
        return await self._ollama.context_size(settings, key_of(settings, self._core), deadline)

    async def _recall(self, name: str) -> JudgeVerdict | None:
        with suppress(StoreError):
            if fields := await self._core.store.read(lambda db: answers.model_answer(db, name)):
                verdict, *rest = fields
                return JudgeVerdict(Verdict(verdict), *rest)
        return None

    async def _ask(
        self, question: Question, settings: JudgeSettings, context: int | None, deadline: float, event: Event
    ) -> JudgeVerdict:
        """`event` is recorded as it is if the call fails."""
        key, started = key_of(settings, self._core), None
        try:
            async with self._heeding_waits(settings, key), self._counted(settings.daily_limit):
                started = time.perf_counter()
                reply = await self._client.ask(settings, key, question, context, deadline)
                judged = prompts.read_verdict(reply, question)
        except BackendError as error:
            if started is None:
                raise
            await self._record(replace(event, cause=str(error)), started)
            raise _FailedCall(str(error)) from None
        await self._record(replace(event, to_state=judged.verdict, cause=judged.reason), started)
        return judged

    async def _record(self, event: Event, started: float) -> None:
        taken = round((time.perf_counter() - started) * 1000, 2)
        await self._core.store.record(replace(event, duration_ms=taken))

    @asynccontextmanager
    async def _heeding_waits(self, settings: JudgeSettings, key: str) -> AsyncIterator[None]:
        """The cause stays the same while it waits, so that a person is told of it once."""
        identity = f"judge {digest(endpoint(settings), settings.model, key)}"
        if wait := await self._waits.current(identity):
            raise BackendError(wait["cause"])
        try:
            yield
        except Unanswered as error:
            if error.retry_after:
                until = self._waits.end_of(error.retry_after)
                await self._waits.put(identity, {"cause": str(error), "remedy": "", "until": until})
            raise

    @asynccontextmanager
    async def _counted(self, limit: int) -> AsyncIterator[None]:
        """Counted first, so that two processes cannot share the last call. A refused one is given back."""
        store, today = self._core.store, self._core.clock().date().isoformat()
        try:
            if limit and not await store.write(partial(_take_one, today=today, limit=limit)):
                calls = count(limit, "call")
                raise BackendError(f"today's limit of {calls} is used up (audit.judge.daily_limit)")
        except StoreError:
            raise BackendError("its daily limit cannot be kept while the database is down") from None
        try:
            yield
        except Unanswered:
            if limit:
                with suppress(StoreError):
                    await store.write(partial(_give_back, today=today))
            raise


def _remember(tx: Transaction, name: str, judged: JudgeVerdict) -> None:
    answers.save_model_answer(tx, name, astuple(judged))


def _take_one(tx: Transaction, today: str, limit: int) -> bool:
    used = state.JUDGE_CALLS.get(tx.db).get(today, 0)
    if used < limit:
        state.JUDGE_CALLS.set(tx, {today: used + 1})
    return used < limit


def _give_back(tx: Transaction, today: str) -> None:
    if used := state.JUDGE_CALLS.get(tx.db).get(today):
        state.JUDGE_CALLS.set(tx, {today: used - 1})
