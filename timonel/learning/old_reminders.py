"""Offers a rule, once, to each lesson that has none. Nothing changes until the person says yes."""

from collections.abc import AsyncIterator, Sequence

from timonel.audit.service import Auditor
from timonel.core import Core
from timonel.learning import quotes
from timonel.learning.exchanges import Exchange, Message
from timonel.learning.reader import Reader, Reading, may_send
from timonel.lessons import changes
from timonel.lessons.files import LessonFiles
from timonel.lessons.library import Library
from timonel.lessons.model import READER, Lesson, Proposal
from timonel.models.service import Models
from timonel.rules.compiler import WrittenRule
from timonel.settings.projects import GENERAL, Projects
from timonel.store.state import RULE_OFFERED
from timonel.util.text import digest
from timonel.vault.note import NoteStatus, NoteType
from timonel.vault.pack_notes import is_from_pack

_A_CALL = 8


async def without_offer(core: Core, library: Library) -> list[Lesson]:
    """Returns the lessons that only a prompt can bring, and that no model has been asked about."""
    offered, has_judge = set(await core.store.read(RULE_OFFERED.get)), bool(core.settings.audit.judge)
    return [
        lesson
        for lesson in library.all()
        if lesson.status is NoteStatus.ACTIVE and lesson.type is not NoteType.SUCCESS
        if not (
            lesson.all_rules or lesson.proposal or lesson.always or lesson.declined or lesson.wants_no_rule
        )
        if not (is_from_pack(lesson) or (has_judge and lesson.is_for_judge) or _key(lesson) in offered)
    ]


async def offer_rules(
    core: Core, files: LessonFiles, auditor: Auditor, models: Models, host: str
) -> AsyncIterator[Lesson]:
    """Yields each lesson in which a proposal now waits. Raises Unavailable, and can be run again then."""
    library, by_project = await files.current(), dict[str, list[Lesson]]()
    for lesson in await without_offer(core, library):
        by_project.setdefault(next(iter(lesson.projects), GENERAL), []).append(lesson)
    for name, lessons in by_project.items():
        policy = await auditor.policy_of(Projects(core.settings, core.places).named(name, core.folder))
        reader = Reader(core, models, library, policy)
        sent = [it for it in lessons if may_send(it, host, policy, core)]
        await _note_offered(core, [it for it in lessons if it not in sent])  # or they would be due for ever
        for start in range(0, len(sent), _A_CALL):
            for lesson in await _offer(core, files, reader, host, sent[start : start + _A_CALL]):
                yield lesson


async def _offer(
    core: Core, files: LessonFiles, reader: Reader, host: str, lessons: Sequence[Lesson]
) -> list[Lesson]:
    texts = (quotes.as_kept(lesson.advice or lesson.title) for lesson in lessons)
    exchanges = [Exchange(Message(host, "", text, 0)) for text in texts]
    readings, offered = await reader.read(exchanges), []
    async with files.writing() as writer:
        for lesson, exchange in zip(lessons, exchanges, strict=True):
            proposal = _proposal([each for each in readings if each.exchange is exchange])
            if proposal and writer.library.get(lesson.id) == lesson:  # unless it has changed meanwhile
                offered.append(await writer.save(lesson, changes.offer(lesson, proposal), READER))
    await _note_offered(core, lessons)
    return offered


async def _note_offered(core: Core, lessons: Sequence[Lesson]) -> None:
    await core.store.write(lambda tx: RULE_OFFERED.set(tx, [*RULE_OFFERED.get(tx.db), *map(_key, lessons)]))


def _proposal(readings: Sequence[Reading]) -> Proposal | None:
    """A lesson about no action is offered as `always`. One whose draft failed is left as it is."""
    drafts = (rule.keys for each in readings for rule in each.verified.rules)
    # With no `fix`, the agent is shown the lesson's own text, and not the model's wording of it.
    if rules := tuple(
        dict.fromkeys(WrittenRule({k: v for k, v in it.items() if k != "fix"}) for it in drafts)
    ):
        return Proposal(author=READER, adds=rules)
    return Proposal(author=READER, always=True) if readings and not any(it.draft for it in readings) else None


def _key(lesson: Lesson) -> str:
    return digest(lesson.id)[:12]
