"""The end of a turn, and both ends of a conversation. If the store fails here, the next turn says so.

The stop gate, missions and the brief are imported inside functions, as they would slow the one-shot process
of every other event.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from timonel.hosts.events import Decision, HookEvent, Origin
from timonel.store import state
from timonel.store.database import Transaction
from timonel.turns.handing_over import note_outcome
from timonel.turns.senders import take_notices
from timonel.turns.services import Services
from timonel.util.errors import StoreError, TimonelError
from timonel.util.translatable import joined


async def end_turn(services: Services, event: HookEvent) -> Decision:
    from timonel.turns import stop_gate
    from timonel.turns.following import propose_added_rule

    def close(tx: Transaction) -> Decision:
        state.OPEN_TURN.clear(tx, event.session_id)
        state.STOP_SEEN.clear(tx, event.session_id)
        if event.origin is not Origin.PERSON:
            return Decision()
        return Decision(notice=joined("\n", take_notices(tx, event, services.core.settings)))

    if event.origin is Origin.HOST:  # it shares its conversation's id, but not its turn
        return Decision()
    decision = await stop_gate.turn_ended(services, event)
    decision = decision.joined(Decision(notice=await propose_added_rule(services, event)))
    with suppress(StoreError):
        if event.origin is Origin.PERSON:
            services.recent_work.note_answer(event.session_id, event.message)
            await note_outcome(services.core, event)
        return decision.joined(await services.core.store.write_briefly(close))
    return decision


async def start_conversation(services: Services, event: HookEvent) -> Decision:
    """Makes the next brief send the checkpoint and cards again, since a resumed conversation's are stale."""
    return await _write_and_tidy(services, lambda tx: state.BRIEFED.clear(tx, event.session_id))


async def after_compaction(services: Services, event: HookEvent) -> Decision:
    """The model has lost what it was told."""
    from timonel.turns.briefing import brief_new_context

    event = replace(event, session_id=event.context_id)

    def forget(tx: Transaction) -> None:
        for told in (state.BRIEFED, state.LESSONS_SENT, state.DIGEST_SENT, state.REMINDED):
            told.clear(tx, event.session_id)

    await _write_and_tidy(services, forget)
    return Decision(context=await brief_new_context(services, event))


async def end_conversation(services: Services, event: HookEvent) -> Decision:
    from timonel.gates import missions

    def close(tx: Transaction) -> None:
        state.BRIEFED.clear(tx, event.session_id)
        state.OPEN_TURN.clear(tx, event.session_id)
        if event.failed:
            missions.end(tx, event.session_id, "abort", "the conversation was interrupted")
        else:
            missions.end(tx, event.session_id, "complete", "the conversation ended")

    with suppress(TimonelError):
        await note_outcome(services.core, event)
    return await _write_and_tidy(services, close)


async def _write_and_tidy(services: Services, work: Callable[[Transaction], None]) -> Decision:
    from timonel.turns.housekeeping import tidy

    def write(tx: Transaction) -> None:
        work(tx)
        tidy(tx)

    with suppress(StoreError):
        await services.core.store.write(write)
    return Decision()
