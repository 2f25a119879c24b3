"""Has the lent model read past conversations in batches. It proposes new lessons, and changes none."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import anyio

from timonel.audit.past import PastConversation
from timonel.audit.service import Auditor
from timonel.core import Core
from timonel.language.stance import words_of
from timonel.learning import known_lessons
from timonel.learning.intake import Origin, take
from timonel.learning.past_messages import PastMessage, exchanges_of, messages_in
from timonel.learning.reader import Reader, Reading
from timonel.lessons.files import LessonFiles
from timonel.lessons.library import Library
from timonel.lessons.model import Lesson
from timonel.models.service import Models, Purpose, Unavailable
from timonel.policy.policies import Policy
from timonel.settings.projects import Project, Projects
from timonel.store import readings
from timonel.store.database import Transaction
from timonel.util.immutable import immutable
from timonel.vault.note import NoteStatus
from timonel.vault.pack_notes import is_from_pack

BATCH_MESSAGES = 20
_KNOWN_LESSONS = 60
_FAILURES_IN_A_ROW = 2
_TASK = (
    "These messages are from past conversations, newest first. Judge each by itself, and report every one "
    "that teaches a lesson, so that repeats can be counted. If it says again what one of `lessons` says, "
    "give that id as `replaces`, its text unchanged, and no rule. If several teach the same new lesson, give "
    "each its own quote and the very same `lesson`, and give the rule only once. Leave out a message that "
    "goes against one of `lessons` or against a newer message, since the person has changed their mind."
)


@immutable
class Batch:
    """What one call reads."""

    host: str
    policy: Policy
    messages: Sequence[PastMessage]


@dataclass
class Plan:
    batches: Sequence[Batch] = ()  # newest first
    over_limit: int = 0  # messages that today's calls do not reach
    not_lent: Counter[str] = field(default_factory=Counter)  # messages, by a host that cannot lend its model

    @property
    def messages(self) -> list[PastMessage]:
        return [message for batch in self.batches for message in batch.messages]


@dataclass
class Progress:
    messages: int = 0  # that have been read
    taught: dict[str, Lesson] = field(default_factory=dict)  # by id, whether it is new or was known
    failure: str = ""  # why the last batch that failed did


class Learner:
    def __init__(self, core: Core, models: Models, lessons: LessonFiles, auditor: Auditor) -> None:
        self._core, self._models, self._lessons, self._auditor = core, models, lessons, auditor

    async def plan(self, conversations: Iterable[PastConversation]) -> Plan:
        """Sends nothing to the model."""
        projects, unread = Projects(self._core.settings, self._core.places), await self._unread(conversations)
        policies = {
            folder: await self._auditor.policy_of(_project(projects, folder), folder)
            for folder in {each.folder for each in unread}
        }
        groups, not_lent = dict[tuple[str, Policy], list[PastMessage]](), Counter[str]()
        for each in unread:
            if self._models.is_lent(host := each.message.host):
                groups.setdefault((host, policies[each.folder]), []).append(each)
            else:
                not_lent[host] += 1
        batches = [
            Batch(host, policy, messages[start : start + BATCH_MESSAGES])
            for (host, policy), messages in groups.items()
            for start in range(0, len(messages), BATCH_MESSAGES)
        ]
        batches.sort(key=lambda batch: -batch.messages[0].message.at)
        calls = await self._models.calls_left_today(Purpose.READ)
        return Plan(batches[:calls], sum(len(batch.messages) for batch in batches[calls:]), not_lent)

    async def read(self, plan: Plan, progress: Progress, on_batch: Callable[[], None]) -> None:
        """It may be cancelled at any time. A batch that fails stays unread."""
        failures = Counter[str]()
        for batch in plan.batches:
            if failures[batch.host] < _FAILURES_IN_A_ROW:
                try:
                    await self._read(batch, progress)
                    failures[batch.host] = 0
                except Unavailable as error:
                    failures[batch.host] += 1
                    progress.failure = str(error)
                on_batch()

    async def _unread(self, conversations: Iterable[PastConversation]) -> list[PastMessage]:
        """Returns the unread messages, newest first. A fork's copy of a message counts as that message."""
        found = [message for each in conversations for message in messages_in(each, self._core)]
        read = await self._core.store.read(readings.digests)
        read |= {each.key for each in found if each.message.digest in read}  # as it was typed
        unread = {each.key: each for each in found if each.key not in read}
        return sorted(unread.values(), key=lambda each: -each.message.at)

    async def _read(self, batch: Batch, progress: Progress) -> None:
        exchanges = await asyncio.to_thread(exchanges_of, batch.messages, self._core)
        if not exchanges:  # the host has deleted them meanwhile
            return
        library, said = await self._lessons.current(), await self._core.store.read(readings.said)
        reader = Reader(self._core, self._models, library, batch.policy)
        found = await reader.read([*exchanges.values()], _known(library, batch, [*said]), _TASK)
        with anyio.CancelScope(shield=True):  # or a lesson would be kept, and its message read again
            # A repeat comes with no rule, so it must find the lesson already made.
            found.sort(key=lambda each: not each.verified.rules)
            taught = [(each.exchange, it) for each in found if (it := await self._lesson_of(each))]

            def record(tx: Transaction) -> None:
                for each, exchange in exchanges.items():
                    ids = (lesson.id for teacher, lesson in taught if teacher is exchange)
                    readings.add(tx, each.key, each.message.session_id, ids)

            await self._core.store.write(record)
            progress.messages += len(exchanges)
            progress.taught |= {lesson.id: lesson for _, lesson in taught}

    async def _lesson_of(self, reading: Reading) -> Lesson | None:
        """Returns the lesson that the reading repeats, or else proposes it."""
        if known := reading.amends:
            is_repeat = not reading.retires and known_lessons.agree(reading.lesson, known)
            return known if is_repeat else None
        async with self._lessons.writing(reading.exchange.message.session_id) as writer:
            taken = await take(writer, replace(reading.submission(reminds=False), origin=Origin.PAST))
        return taken.lesson if taken else None


def _project(projects: Projects, folder: Path) -> Project:
    """What was said in a repository that has since gone must not become a lesson for every project."""
    project = projects.holding(folder)
    return project if project.folder or folder.is_dir() else projects.named(projects.canonical(folder.name))


def _known(library: Library, batch: Batch, said: Sequence[str]) -> list[Lesson]:
    """Returns the lessons that the messages are likeliest to repeat, without their rules.

    One that was found before and turned down is among them, so that it does not come back in other words.
    """
    words = {word for each in batch.messages for word in words_of(each.message.typed)}
    lessons = [
        lesson
        for lesson in library.all()
        if lesson.applies_to(batch.policy.project.name) and not (is_from_pack(lesson) or lesson.unverified)
        if lesson.id in said or lesson.status is not NoteStatus.RETIRED
    ]
    lessons.sort(key=lambda it: (it.id not in said, -len(words.intersection(words_of(it.title)))))
    return [replace(lesson, rules=(), proposal=None) for lesson in lessons[:_KNOWN_LESSONS]]
