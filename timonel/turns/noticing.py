"""Looks for a correction in what a person typed: with their model if they lend one, or else by its words."""

import asyncio
import json
import time
from contextlib import suppress

from timonel.hosts.events import Decision, HookEvent, Origin
from timonel.language import mind_changes
from timonel.language.corrections import find_correction
from timonel.language.small_talk import is_only_yes
from timonel.learning import quotes
from timonel.store import conversations, shown
from timonel.store.database import Transaction
from timonel.turns.senders import command_prefix, is_owner
from timonel.turns.services import Services
from timonel.util.errors import StoreError
from timonel.util.processes import start_detached
from timonel.util.text import one_line
from timonel.util.translatable import gettext

_AFTER_THE_REPLY = 0.05  # seconds, so that the reading takes no time from the hook that starts it
_WORDS_OF_A_YES = 4
_ONLY_A_COMMAND = (
    "Timonel: if this yes is about the lesson that Timonel proposed, do not save it again or say that it is "
    "approved. Timonel tells the user how to approve it."
)


async def hear_remark(services: Services, event: HookEvent) -> Decision:
    """Keeps words that were typed at a refusal or a question, and looks for a correction in them."""

    def keep(tx: Transaction) -> None:
        project = conversations.project_of(tx.db, event.session_id)
        quotes.keep(tx, event.session_id, project, event.typed)

    if _is_witness(services, event):
        with suppress(StoreError):  # the next turn says so
            await services.core.store.write(keep)
    return await notice_correction(services, event, at_refusal=True)


async def notice_correction(services: Services, event: HookEvent, *, at_refusal: bool = False) -> Decision:
    if not _is_witness(services, event):
        return Decision()
    offers, is_accounted_for = Decision(), False
    if heard := mind_changes.hear(event.typed):
        from timonel.turns.mind_changes import hear_change  # as seldom needed as the import below

        offers, is_accounted_for = await hear_change(services, event, heard)
    is_correction = not is_accounted_for and bool(find_correction(event.typed, at_refusal=at_refusal))
    return offers.joined(await _read(services, event, is_correction, at_refusal))


async def _read(services: Services, event: HookEvent, is_correction: bool, at_refusal: bool) -> Decision:
    services.recent_work.note_message(event.session_id, at := time.time())
    notice = "" if is_correction or at_refusal else await _how_to_approve(services, event)
    usual = Decision(context=_ONLY_A_COMMAND, notice=notice) if notice else Decision()
    if not is_only_yes(event.typed) and await _can_read(services, event.host, is_correction):
        if services.core.one_shot:
            _read_elsewhere(services, event, at)
        else:
            services.core.background.spawn(_read_here(services, event, at))
        return usual
    if not is_correction:
        return usual
    # Few prompts get this far, and the others' one-shot processes are spared the rule engine.
    from timonel.turns.corrections import save_correction

    message = quotes.as_kept(event.typed)
    correction = find_correction(message, at_refusal=at_refusal)
    return await save_correction(services, event, correction, message) if correction else Decision()


async def _how_to_approve(services: Services, event: HookEvent) -> str:
    """A yes may be for the agent's own question, so it approves nothing. The person is told how, once."""
    words, core = event.typed.split(), services.core
    if not 0 < len(words) <= _WORDS_OF_A_YES or not is_only_yes(words[0]):
        return ""
    with suppress(StoreError):  # the turn's start has reported it
        for last in (await core.store.look_up(lambda db: shown.latest(db, event.session_id)))[:1]:
            lesson = (await services.lessons.current()).get(last.lesson_id)
            if lesson and lesson.is_waiting and last.occasion == shown.Occasion.ASKED:
                notice = gettext(
                    'Timonel: a yes does not approve what it proposed about "{lesson}". '
                    "To approve it: {prefix} approve",
                    lesson=one_line(lesson.title, 160),
                    prefix=command_prefix(event),
                )
                return await core.once.tell(event.session_id, notice)
    return ""


async def _can_read(services: Services, host: str, is_correction: bool) -> bool:
    """Whether a model is lent and, for a plain correction, whether it has calls left today."""
    if services.core.settings.model.provider == "off" or not services.models.is_lent(host):
        return False
    from timonel.models.service import Purpose  # a one-shot hook with no model is spared it

    return not is_correction or await services.models.calls_left(host, Purpose.READ) > 0


async def _read_here(services: Services, event: HookEvent, at: float) -> None:
    try:
        await asyncio.sleep(_AFTER_THE_REPLY)
        from timonel.turns.reading import read_message

        await read_message(services, event, at)
    except asyncio.CancelledError:  # the host is closing, and the correction must not go with it
        _read_elsewhere(services, event, at)
        raise


def _read_elsewhere(services: Services, event: HookEvent, at: float) -> None:
    order = {name: getattr(event, name) for name in ("host", "session_id", "tool", "folder", "transcript")}
    text = json.dumps(order | {"at": at, "typed": quotes.as_kept(event.typed)}, default=str)
    start_detached("timonel.hooks.detached_reading", text, services.core.env)


def _is_witness(services: Services, event: HookEvent) -> bool:
    return bool(event.typed) and event.origin is Origin.PERSON and is_owner(event, services.core.settings)
