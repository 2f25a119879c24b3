"""Has a model read what a person typed. Its reply is untrusted, and can only propose what it quotes."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import field, replace
from fnmatch import fnmatchcase
from typing import Any

from timonel.actions.model import Change
from timonel.core import Core
from timonel.hosts.registry import HOSTS
from timonel.language.stance import words_of
from timonel.learning import quotes
from timonel.learning.exchanges import Exchange
from timonel.learning.intake import Origin, Submission, amendment, new_lesson, scope_of, short_name
from timonel.learning.reader_request import INSTRUCTIONS, MAX_LESSONS, SCHEMA, request_for
from timonel.learning.verification import Mistake, Verified, Verifier
from timonel.lessons.library import Library
from timonel.lessons.model import READER, Lesson, Proposal
from timonel.models.service import Models, Purpose, Request, Unavailable
from timonel.policy.policies import Policy
from timonel.settings.places import expand
from timonel.util.immutable import immutable
from timonel.util.text import one_line, to_json

MAX_LESSON_CHARS = 500
BATCH_SECONDS = 180
_MIN_QUOTE_WORDS = 2
AGAIN = (
    "You have read these messages before, and the rules under `rejected` failed when they were tried. Give "
    "those lessons again, with the same quote and a mended rule. A rule that is too wide to block can judge "
    "or remind instead."
)


@immutable
class Reading:
    """One lesson that the model found in one message."""

    exchange: Exchange
    lesson: Lesson  # pending, with the person's sentence as its quote, and no rule yet
    draft: object = None  # its rule, as the model wrote it
    mistake: Mistake = Mistake.UNSAID
    amends: Lesson | None = None
    retires: bool = False
    verified: Verified = field(default_factory=Verified)

    def submission(self, *, reminds: bool, counted: Sequence[str] = ()) -> Submission:
        """`reminds` is for what the person has only just said."""
        lesson, rules = self.lesson, self.verified.rules
        offer = Proposal(author=READER, reminds=reminds, adds=rules, quote=lesson.quote)
        if self.amends:
            offer = amendment(self.amends, offer, lesson.body, retires=self.retires)
            if self.draft and not rules and offer.body:  # the old rule would contradict the new text
                offer = replace(offer, adds=(), drops=self.amends.rules)
        return Submission(
            Origin.READ,
            replace(lesson, always=not self.draft and not self.amends),
            READER,
            offer=offer if rules or offer.amends else None,
            name=_name_of(lesson),
            counted=counted,
            known=self.amends,
        )


def may_send(lesson: Lesson, host: str, policy: Policy, core: Core) -> bool:
    """Whether that host's model may read it: not if it is from a skipped file, or another host's memory."""
    if not lesson.imported:
        return True
    file = (policy.project.folder or core.folder) / expand(lesson.imported.files[0], core.places.user_home)
    others = [it for name, it in HOSTS.items() if name != host and core.settings.model.provider == "host"]
    memories = (glob for it in others for glob in it.own_files(core.places, core.env).memory)
    is_anothers = any(fnmatchcase(file.as_posix(), glob) for glob in memories)
    return not is_anothers and not policy.skips(Change(file, False, None, None))


class Reader:
    """Reads the messages of one host in one project."""

    def __init__(self, core: Core, models: Models, library: Library, policy: Policy) -> None:
        self._core, self._models, self._policy = core, models, policy
        self.verifier = Verifier(core, library, policy)

    async def read(
        self, exchanges: Sequence[Exchange], known: Sequence[Lesson] = (), task: str = ""
    ) -> list[Reading]:
        """`known` are the lessons that the messages may amend. Raises Unavailable."""
        known = [it for it in known if may_send(it, exchanges[0].message.host, self._policy, self._core)]
        request = await asyncio.to_thread(request_for, exchanges, known, self._policy)
        found = await self._ask(request | {"task": task} if task else request, exchanges, known)
        readings = [await self._verify(each) for each in found]
        if not (failed := [each for each in readings if each.verified.fault]):
            return readings
        rejected = [
            {
                "quote": it.lesson.quote,
                "lesson": it.lesson.body,
                "rule": it.draft,
                "reason": it.verified.fault,
            }
            for it in failed
        ]
        with suppress(Unavailable):
            again = [it for it in exchanges if any(each.exchange is it for each in failed)]
            if len(again) < len(exchanges):
                request = await asyncio.to_thread(request_for, again, known, self._policy)
            mended = await self._ask(request | {"rejected": rejected, "task": AGAIN}, again, known)
            return [await self._mend(each, mended) if each.verified.fault else each for each in readings]
        return readings

    async def _ask(
        self, request: Mapping[str, Any], exchanges: Sequence[Exchange], known: Sequence[Lesson]
    ) -> list[Reading]:
        message, project = exchanges[0].message, self._policy.project.name
        asked = Request(
            INSTRUCTIONS, to_json(request), SCHEMA, Purpose.READ, message.host, message.session_id, project
        )
        if len(exchanges) > 1:
            asked = replace(asked, session_id="", seconds=BATCH_SECONDS)
        items = (await self._models.ask(asked))["lessons"]
        readings = [each for exchange in exchanges for each in _readings(items, exchange, known, project)]
        if items and not readings and len(exchanges) == 1 and "task" not in request:
            raise Unavailable("no lesson in its reply quotes the message")
        return readings

    async def _verify(self, reading: Reading) -> Reading:
        if not reading.draft or reading.retires:
            return reading
        verified = await self.verifier.verify(
            reading.draft, reading.lesson, reading.exchange, reading.mistake
        )
        return replace(reading, verified=verified)

    async def _mend(self, first: Reading, mended: Sequence[Reading]) -> Reading:
        """Takes only the rule from the second reply, and only if it is no worse."""
        same = [
            it for it in mended if it.exchange is first.exchange and it.lesson.quote == first.lesson.quote
        ]
        if not (again := min(same, key=lambda it: it.lesson.body != first.lesson.body, default=None)):
            return first
        second = await self._verify(replace(first, draft=again.draft, verified=Verified()))
        return second if second.verified.rules else first


def _readings(
    items: Sequence[object], exchange: Exchange, known: Sequence[Lesson], project: str
) -> list[Reading]:
    """Drops each item that is malformed, quotes what was not typed, or names a lesson that was not sent."""

    def found() -> Iterator[Reading]:
        for item in (it for it in items if isinstance(it, dict)):
            quote, text, replaces = item.get("quote"), item.get("lesson"), item.get("replaces")
            if not (
                isinstance(quote, str) and isinstance(text, str) and 0 < len(text.strip()) <= MAX_LESSON_CHARS
            ):
                continue
            quoted = quotes.find_quote(quote, [exchange.message.typed], _MIN_QUOTE_WORDS)
            amends = next((it for it in known if it.id == replaces), None)
            retires = item.get("retire") is True
            if quoted and (amends or not (replaces or retires)):
                body = one_line(text, MAX_LESSON_CHARS)
                lesson = new_lesson(body, scope_of(project), author=READER, quote=quoted.sentence)
                yield Reading(
                    exchange, lesson, item.get("rule"), _mistake(item, bool(amends)), amends, retires
                )

    return list(found())[:MAX_LESSONS]


def _mistake(item: Mapping[str, Any], is_amendment: bool) -> Mistake:
    if item.get("mistake"):
        return Mistake.SEEN
    return Mistake.UNSEEN if "mistake" in item or is_amendment else Mistake.UNSAID


def _name_of(lesson: Lesson) -> str:
    """The agent is shown the id before any yes, so it holds no word that the person did not use."""
    said = set(words_of(lesson.quote))
    words = [word for word in lesson.title.split() if said.issuperset(words_of(word))]
    return short_name(" ".join(words) if any(map(words_of, words)) else lesson.quote)
