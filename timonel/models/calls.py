"""What every call to a model goes through: the cache, the back-off, the limits, masking and the log."""

import json
import sys
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from typing import Any

import anyio

from timonel.core import Core
from timonel.core.waits import Waits
from timonel.models.base import MAX_REPLY_BYTES, Model, Prompt, Unanswered, Unavailable
from timonel.store import answers
from timonel.store.database import Database, Transaction
from timonel.store.events import Event
from timonel.store.state import HomeValue
from timonel.util.errors import StoreError
from timonel.util.immutable import immutable
from timonel.util.literals import hide_opaque
from timonel.util.scrub import scrub, scrub_value
from timonel.util.text import to_json

NO_LIMIT = sys.maxsize


@immutable
class Limit:
    counter: HomeValue[Mapping[str, int]]
    calls: int  # a day
    used_up: str  # the cause to give

    def used(self, db: Database, today: str) -> int:
        return self.counter.get(db).get(today, 0)


@immutable
class Call:
    model: Model
    prompt: Prompt
    read: Callable[[str], Any]  # turns the reply into the JSON value to keep, or raises Unavailable
    limits: Sequence[Limit]
    deadline: float  # on anyio's clock
    late: str  # the cause to give then
    event: Event  # recorded with the cause, if the model is called and fails
    answered: Callable[[Any], Event]  # recorded otherwise
    outage_key: str  # calls that share it back off together. An empty one turns the back-off off
    outage_seconds: str = ""  # the back-off after a refused or late call, if the model names none
    cache_key: str = ""  # a digest. With none, the answer is not kept


class FailedCall(Unavailable):
    """The model was called, and its failure is on record."""


class Caller:
    def __init__(self, core: Core) -> None:
        self._core, self._waits = core, Waits(core)

    async def cached(self, key: str) -> Any:
        """Returns None if no answer is kept under that key."""
        with suppress(StoreError):
            return await self._core.store.read(lambda db: answers.model_answer(db, key))
        return None

    async def outage(self, key: str) -> str:
        """Returns why the model must not be asked now. It stays the same, so that a person is told once."""
        wait = await self._waits.current(key)
        return wait["cause"] if wait else ""

    async def end_outage(self, key: str) -> None:
        await self._waits.put(key, None)

    async def used(self, limit: Limit) -> int:
        return await self._core.store.read(lambda db: limit.used(db, self._today()))

    async def call(self, call: Call) -> Any:
        """Returns what `call.read` made of the reply, or raises Unavailable."""
        if cause := await self.outage(call.outage_key):
            raise Unavailable(cause)
        started = None
        try:
            async with self._counted(call.limits):
                started = time.perf_counter()
                answer = call.read(await _reply_to(call))
        except Unavailable as error:
            if started is None:
                raise
            wait = error.retry_after or (call.outage_seconds if isinstance(error, Unanswered) else "")
            if wait and call.outage_key:
                until = self._waits.end_of(wait)
                await self._waits.put(call.outage_key, {"cause": str(error), "remedy": "", "until": until})
            await self._record(replace(call.event, cause=str(error)), started)
            raise FailedCall(error.args[0], error.retry_after) from None
        await self._record(call.answered(answer), started)
        if call.cache_key:
            with suppress(StoreError):
                await self._core.store.write(lambda tx: answers.save_model_answer(tx, call.cache_key, answer))
        return answer

    def _today(self) -> str:
        return self._core.clock().date().isoformat()

    async def _record(self, event: Event, started: float) -> None:
        taken = round((time.perf_counter() - started) * 1000, 2)
        await self._core.store.record(replace(event, duration_ms=taken))

    @asynccontextmanager
    async def _counted(self, limits: Sequence[Limit]) -> AsyncIterator[None]:
        """Counts first, so that two processes cannot share the last call. A refused one is given back."""
        store, today = self._core.store, self._today()
        try:
            if reached := await store.write(lambda tx: _take_one(tx, limits, today)):
                raise Unavailable(reached.used_up)
        except StoreError:
            if any(limit.calls != NO_LIMIT for limit in limits):
                raise Unavailable("its daily limit cannot be kept while the database is down") from None
        try:
            yield
        except Unanswered:
            with suppress(StoreError):
                await store.write(lambda tx: _give_back(tx, limits, today))
            raise


async def _reply_to(call: Call) -> str:
    prompt = replace(
        call.prompt, instructions=scrub(call.prompt.instructions), text=_masked(call.prompt.text)
    )
    with anyio.CancelScope(deadline=call.deadline):
        reply = await call.model.answer(prompt)
        if len(reply) > MAX_REPLY_BYTES:
            raise Unavailable(f"its reply is larger than {MAX_REPLY_BYTES:,} bytes")
        return reply
    raise Unavailable(call.late, call.outage_seconds)


def _masked(text: str) -> str:
    """JSON is masked string by string, since its escapes would hide a quoted secret."""
    try:
        return to_json(_without_opaque(scrub_value(json.loads(text))))
    except (ValueError, RecursionError):
        return hide_opaque(scrub(text))


def _without_opaque(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_opaque(item) for key, item in value.items()}
    if isinstance(value, list):
        return [*map(_without_opaque, value)]
    return hide_opaque(value) if isinstance(value, str) else value


def _take_one(tx: Transaction, limits: Sequence[Limit], today: str) -> Limit | None:
    """Returns the limit that leaves no call to take."""
    reached = next((limit for limit in limits if limit.used(tx.db, today) >= limit.calls), None)
    for limit in () if reached else limits:
        limit.counter.set(tx, {today: limit.used(tx.db, today) + 1})
    return reached


def _give_back(tx: Transaction, limits: Sequence[Limit], today: str) -> None:
    for limit in limits:
        if used := limit.used(tx.db, today):
            limit.counter.set(tx, {today: used - 1})
