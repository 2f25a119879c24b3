"""Has the lent model read a person's message in the background, and tells the person what it proposes."""

import asyncio
from weakref import WeakValueDictionary

from timonel.hosts.events import HookEvent
from timonel.language.corrections import find_correction
from timonel.learning import quotes
from timonel.learning.drafting import draft_from_words
from timonel.learning.exchanges import Message, exchange_of
from timonel.learning.intake import Taken, take, was_only_noticed
from timonel.learning.reader import Reader, Reading
from timonel.learning.verification import FixCheck
from timonel.lessons.library import Library
from timonel.lessons.model import Lesson
from timonel.models.service import Unavailable
from timonel.settings.projects import Project
from timonel.store import findings, readings, shown, state
from timonel.store.conversations import Conversation
from timonel.store.database import Database, Transaction
from timonel.turns.callers import caller
from timonel.turns.corrections import save_correction
from timonel.turns.reporting import tell_person, watch_fix
from timonel.turns.services import Services
from timonel.vault.note import NoteStatus
from timonel.vault.pack_notes import is_from_pack

_AMENDABLE = 5
_TURNS = WeakValueDictionary[str, asyncio.Lock]()


async def read_message(services: Services, event: HookEvent, at: float) -> None:
    """`at` is when it was typed. A conversation's messages take turns, since one may amend the last."""
    async with _TURNS.setdefault(event.session_id, asyncio.Lock()):
        await _read(services, event, at)


async def _read(services: Services, event: HookEvent, at: float) -> None:
    """Without a usable reply, the message is treated as it is with no model."""
    core = services.core
    message = Message(event.host, event.session_id, quotes.as_kept(event.typed), at, event.transcript)
    correction = find_correction(message.typed, at_refusal=bool(event.tool))
    exchange = await exchange_of(core, services.recent_work, message)
    conversation, project = await caller(core, event.session_id, folder=event.folder)
    # A conversation's first message is a task, unless it is a standing order or is about a lesson.
    is_read = exchange.follows_work or correction
    if not (is_read or (await services.vault().recall(message.typed, project=project.name, limit=1)).notes):
        return
    library, policy = (
        await services.lessons.current(),
        await services.auditor.policy_of(project, event.folder),
    )
    reader = Reader(core, services.models, library, policy)
    try:
        found = await reader.read([exchange], await _amendable(services, library, message, project))
    except Unavailable:
        if correction:
            request = (await save_correction(services, event, correction, message.typed)).context
            await core.store.write(lambda tx: state.RULE_WANTED.set(tx, event.session_id, request))
        return
    if not found and correction and (draft := draft_from_words(correction.words, ())) and draft.is_choice:
        await save_correction(services, event, correction, message.typed)
    await core.store.write(lambda tx: readings.add(tx, message.digest, message.session_id))
    for reading in found:
        if taken := await _propose(services, reading, message, conversation):
            watch_fix(services, FixCheck(reader.verifier, exchange), taken.lesson, conversation)


async def _propose(
    services: Services, reading: Reading, message: Message, conversation: Conversation
) -> Taken | None:
    async with services.lessons.writing(conversation.id) as writer:
        counted = await services.core.store.read(
            lambda db: quotes.counted_for(db, conversation.id, message.typed)
        )
        taken = await take(writer, reading.submission(reminds=True, counted=counted))
    if not taken:
        return None
    lesson = taken.lesson

    def note(tx: Transaction) -> None:
        quotes.note_counted(tx, conversation.id, lesson.id, message.typed)
        readings.add(tx, message.digest, message.session_id, [lesson.id])
        # The agent has only just been told, and a rule that merely marks the moment would refuse its fix.
        if lesson.waiting_rules and not any(
            it.parsed and it.parsed.action.stops for it in lesson.waiting_rules
        ):
            state.REMINDED.set(tx, conversation.id, [*state.REMINDED.get(tx.db, conversation.id), lesson.id])

    await services.core.store.write(note)
    await tell_person(services, taken, conversation, is_news=not taken.before)
    return taken


async def _amendable(
    services: Services, library: Library, message: Message, project: Project
) -> list[Lesson]:
    """The lessons that have just stopped a call or been shown, and those that the message is about."""

    def just_met(db: Database) -> list[str]:
        stopped = findings.last_lessons(db, message.session_id, 2)
        return [*stopped, *(each.lesson_id for each in shown.latest(db, message.session_id)[:1])]

    met = filter(None, map(library.get, await services.core.store.read(just_met)))
    about = library.of_all(
        it for it in await services.vault().search(message.typed[:2000]) if not it.unverified
    )
    lessons = (
        lesson
        for lesson in (*met, *about)
        if lesson.status is NoteStatus.ACTIVE or was_only_noticed(lesson)
        if lesson.proposed.applies_to(project.name) and not is_from_pack(lesson)
    )
    return list({lesson.id: lesson for lesson in lessons}.values())[:_AMENDABLE]
