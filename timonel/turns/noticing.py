"""Looks for a correction in what a person typed: with their model if they lend one, or else by its words."""

import asyncio
import json
import time
from contextlib import suppress

from timonel.hosts.events import Decision, HookEvent, Origin
from timonel.language.corrections import find_correction
from timonel.language.small_talk import is_only_yes
from timonel.learning import quotes
from timonel.store import conversations
from timonel.store.database import Transaction
from timonel.turns.senders import is_owner
from timonel.turns.services import Services
from timonel.util.errors import StoreError
from timonel.util.processes import start_detached

_AFTER_THE_REPLY = 0.05  # seconds, so that the reading takes no time from the hook that starts it


async def hear_remark(services: Services, event: HookEvent) -> Decision:
    """Words that were typed at a refusal, an interruption or a question are a witness, as a prompt is."""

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
    services.recent_work.note_message(event.session_id, at := time.time())
    is_correction = bool(find_correction(event.typed, at_refusal=at_refusal))
    if not is_only_yes(event.typed) and await _can_read(services, event.host, is_correction):
        if services.core.one_shot:
            _read_elsewhere(services, event, at)
        else:
            services.core.background.spawn(_read_here(services, event, at))
        return Decision()
    if not is_correction:
        return Decision()
    # Few prompts get this far, and the others' one-shot processes are spared the rule engine.
    from timonel.turns.corrections import save_correction

    message = quotes.as_kept(event.typed)
    correction = find_correction(message, at_refusal=at_refusal)
    return await save_correction(services, event, correction, message) if correction else Decision()


async def _can_read(services: Services, host: str, is_correction: bool) -> bool:
    """Only a plain correction is worth asking the store whether the model answers today."""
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
