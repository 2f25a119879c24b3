"""Notices a correction in what a person typed, saves it, and asks the model to record it."""

from contextlib import suppress

from timonel.hosts.events import Decision, HookEvent, Origin
from timonel.language.corrections import find_correction
from timonel.learning import quotes
from timonel.store import conversations
from timonel.store.database import Transaction
from timonel.turns.senders import is_owner
from timonel.turns.services import Services
from timonel.util.errors import StoreError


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
    if not _is_witness(services, event) or not find_correction(event.typed, at_refusal=at_refusal):
        return Decision()
    # Few prompts get this far, and the others' one-shot processes are spared the rule engine.
    from timonel.turns.corrections import save_correction

    message = quotes.as_kept(event.typed)
    correction = find_correction(message, at_refusal=at_refusal)
    return await save_correction(services, event, correction, message) if correction else Decision()


def _is_witness(services: Services, event: HookEvent) -> bool:
    return bool(event.typed) and event.origin is Origin.PERSON and is_owner(event, services.core.settings)
