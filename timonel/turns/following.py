"""Follows the agent's edits of instruction files and of its memory, and proposes the rule that was asked for.

Only a call's own edit is noted, so a pull or a checkout never is. The importer is loaded inside functions,
as few calls and turns need it and it would slow a one-shot process.
"""

from contextlib import suppress
from pathlib import Path

from timonel.actions.model import Action
from timonel.hosts.events import HookEvent, Origin
from timonel.hosts.instruction_files import is_instruction_file
from timonel.hosts.registry import HOSTS
from timonel.store import state
from timonel.store.database import Transaction
from timonel.store.events import AGENT, Event
from timonel.turns.senders import is_owner
from timonel.turns.services import Services
from timonel.util.errors import StoreError, TimonelError, describe
from timonel.util.scrub import scrub
from timonel.util.text import one_line
from timonel.util.translatable import gettext

_MAX_CHARS = 200_000  # an import reads no larger file
_KEPT = 100
_LOGGED = 400
_COPIERS = ("cp", "mv", "ln", "install", "rsync", "git")  # what they write is not the agent's own text


async def note_added_rules(services: Services, event: HookEvent, action: Action, session_id: str) -> None:
    """Before a call that goes ahead. Only digests are stored."""
    core = services.core
    if event.remote or event.origin not in (Origin.PERSON, Origin.SUBAGENT):
        return
    copies = {it.order for it in action.commands if it.words and it.words[0] in _COPIERS}
    edits = [it for it in action.changes if it.by_hand and not it.deleted and it.order not in copies]
    files = [(path, it) for it in edits for path in it.paths[::-1] if is_instruction_file(path.as_posix())][
        :5
    ]
    files += [(it.path, it) for it in HOSTS[event.host].memory_changes(event, edits, core.places, core.env)]
    if not files:
        return
    from timonel.learning.importing.additions import added_keys

    added = [
        [str(path), key]
        for path, change in files
        if len(change.text) <= _MAX_CHARS
        for key in added_keys((change.before or "")[:_MAX_CHARS], change.text)
    ]

    def note(tx: Transaction) -> None:
        state.RULES_ADDED.set(tx, session_id, [*state.RULES_ADDED.get(tx.db, session_id), *added][-_KEPT:])

    with suppress(StoreError):  # the audit's record has reported it
        if added:
            await core.store.write(note)


async def log_memory_write(services: Services, event: HookEvent) -> None:
    """After a call of the host's tool for its memory or skills, which a background review makes unseen."""
    core = services.core
    for change in () if event.failed else HOSTS[event.host].memory_changes(event, (), core.places, core.env):
        place = one_line(scrub("/".join(change.path.parts[-2:])), _LOGGED)
        text = one_line(scrub(change.text[:_MAX_CHARS]), _LOGGED)
        await core.store.record(
            Event(
                "memory_written",
                place,
                actor=AGENT,
                cause=text,
                session_id=event.session_id,
                data={"origin": event.origin},
            )
        )


async def propose_added_rule(services: Services, event: HookEvent) -> str:
    """At a turn's end, when every other way in has had the message. Returns a failure for the person."""
    core, session_id = services.core, event.session_id
    try:
        if not await core.store.look_up(lambda db: state.RULES_ADDED.get(db, session_id)):
            return ""
        noted = await core.store.write(lambda tx: state.RULES_ADDED.take(tx, session_id))
        if event.origin is Origin.PERSON and is_owner(event, core.settings):
            await _propose(services, event, [(Path(name), key) for name, key in noted])
    except StoreError:
        pass  # the next turn says so
    except TimonelError as error:
        return await tell_not_saved(services, session_id, error)
    return ""


async def tell_not_saved(services: Services, session_id: str, error: TimonelError) -> str:
    failure = gettext("Timonel could not save your correction. {cause}", cause=describe(error))
    return await services.core.once.tell(session_id, failure)


async def _propose(services: Services, event: HookEvent, noted: list[tuple[Path, str]]) -> None:
    from timonel.learning import quotes
    from timonel.learning.importing import additions
    from timonel.turns.callers import caller
    from timonel.turns.reporting import tell_person

    core, session_id = services.core, event.session_id
    conversation, project = await caller(core, session_id, folder=event.folder)
    messages = await core.store.read(lambda db: quotes.recent(db, conversation, project.name, core.clock()))
    if not messages or not (
        addition := additions.asked_for(messages[0], additions.read_additions(noted, project, core))
    ):
        return
    message = messages[0]
    async with services.lessons.writing(session_id) as writer:
        counted = await core.store.read(lambda db: quotes.counted_for(db, session_id, message))
        taken = await additions.propose(writer, addition, message, counted, project, core)
        if not taken:
            return
        lesson_id = taken.lesson.id
        await core.store.write(lambda tx: quotes.note_counted(tx, session_id, lesson_id, message))
    await tell_person(services, taken, conversation, is_news=not taken.before)
