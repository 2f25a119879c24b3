"""A message that a person typed, with the agent's work before and after it."""

import asyncio
from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import field
from pathlib import Path

from timonel.actions.model import Action
from timonel.audit import call_summary, past
from timonel.audit.past import PastAction
from timonel.core import Core
from timonel.hosts.registry import HOSTS
from timonel.hosts.transcripts import Step
from timonel.learning import quotes
from timonel.learning.recent_work import RecentWork
from timonel.rules.matchers.base import Stop
from timonel.store import calls, user_messages
from timonel.store.calls import CallResult, StoredCall
from timonel.store.database import Database
from timonel.util.errors import StoreError
from timonel.util.immutable import immutable
from timonel.util.text import digest

ACTING_CALLS = 12  # before a message
READS = 3
FIX_CALLS = 3  # after it
STEPS_LOOKED_AT = 100
_NEWEST_TRANSCRIPTS = 50


@immutable
class Message:
    host: str
    session_id: str
    typed: str = field(repr=False)  # as `quotes.as_kept` leaves it
    at: float  # Unix time
    transcript: Path | None = None

    @property
    def digest(self) -> str:
        """Leaves out the time, which a hook and a transcript give differently."""
        return digest(self.session_id, self.typed)


@immutable
class Exchange:
    message: Message
    asked: str = ""  # the person's message before it
    calls: Sequence[PastAction] = ()  # oldest first
    answer: str = ""
    then: Sequence[PastAction] = ()  # the first calls after the message that changed or ran something

    @classmethod
    def of(
        cls,
        message: Message,
        asked: str,
        before: Sequence[PastAction],
        answer: str,
        after: Iterable[PastAction],
    ) -> "Exchange":
        """Keeps the calls that a correction can be about, and those that can be its fix."""
        acting = [each for each in before if _acts(each.action)][-ACTING_CALLS:]
        reads = [each for each in before if each.action.reads and not _acts(each.action)][-READS:]
        kept = {*map(id, acting + reads)}
        then = [each for each in after if _acts(each.action) and each.result is not CallResult.REFUSED]
        return cls(message, asked, [each for each in before if id(each) in kept], answer, then[:FIX_CALLS])

    @property
    def follows_work(self) -> bool:
        return bool(self.calls or self.answer or self.asked)

    @property
    def work(self) -> list[PastAction]:
        """The calls, and last the answer, in which the mistake may be."""
        folder = next((each.action.folder for each in reversed(self.calls)), None)
        return [*self.calls, *[PastAction(Stop(answer=self.answer, folder=folder))] * bool(self.answer)]


async def exchange_of(core: Core, recent: RecentWork, message: Message) -> Exchange:
    """Gathers a live exchange: its calls from the history, their text from memory or the transcript."""
    session_id, stored, typed = message.session_id, list[StoredCall](), list[str]()

    def read(db: Database) -> tuple[list[StoredCall], list[str]]:
        since = core.clock() - quotes.KEPT_FOR
        return calls.latest(db, session_id, STEPS_LOOKED_AT), user_messages.of_conversation(
            db, session_id, since
        )

    with suppress(StoreError):
        stored, typed = await core.store.read(read)
    whole, answer = recent.calls(session_id), recent.answer_before(session_id, message.at)
    summaries = [(call, call_summary.from_text(call.action)) for call in stored]
    acting = [call for call, action in summaries if action.changes or action.commands][-ACTING_CALLS:]
    steps: Sequence[Step] = ()
    if answer is None or any(call.key not in whole for call in acting):
        steps = await asyncio.to_thread(_last_steps, core, message)
    written = await asyncio.to_thread(_calls_in, steps, core.places.user_home)
    branch = next((step.branch for step in reversed(steps)), "")
    found = [
        PastAction(
            whole.get(call.key) or (written[call.key].action if call.key in written else summary),
            call.result,
            call.started_at,
            branch,
        )
        for call, summary in summaries
    ] or list(written.values())
    earlier = [step for step in steps if past.time_of(step) <= message.at]
    older = typed[typed.index(message.typed) :] if message.typed in typed else typed
    asked = (*older, *(quotes.as_kept(step.event.typed) for step in reversed(earlier)))
    return Exchange.of(
        message,
        next((text for text in asked if text and text != message.typed), ""),
        [each for each in found if each.at <= message.at],
        answer or next((it.event.message for it in reversed(earlier) if past.is_answer(it)), ""),
        (each for each in found if each.at > message.at),
    )


def _last_steps(core: Core, message: Message) -> Sequence[Step]:
    if not (host := HOSTS.get(message.host)):
        return ()
    named = [message.transcript] if message.transcript else []
    transcripts = past.newest_first(host.transcripts(core.places, core.env, named))
    found = past.in_transcripts(transcripts[:_NEWEST_TRANSCRIPTS], core)
    own = next((each.transcripts for each in found if named or each.id == message.session_id), ())
    return deque(past.steps_of(own), maxlen=STEPS_LOOKED_AT)


def _calls_in(steps: Iterable[Step], user_home: Path) -> dict[str, PastAction]:
    """Returns the steps' calls by their ids."""
    found = ((step, past.call_of(step, step.event.folder or user_home, user_home)) for step in steps)
    return {step.event.call_id or str(id(step)): call for step, call in found if call}


def _acts(action: Action) -> bool:
    return bool(
        action.changes or action.commands or (action.arguments and not action.reads + action.searches)
    )
