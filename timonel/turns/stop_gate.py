"""The hooks that drive the stop gate: the start, the stop and the end of a turn."""

from contextlib import suppress
from dataclasses import replace

from timonel.audit import messages
from timonel.hosts.events import Decision, HookEvent, Origin
from timonel.policy.findings import AuditResult, Verdict, excerpt_of
from timonel.stopgate.gate import MAX_SEND_BACKS, TurnPlace
from timonel.store import baselines, state
from timonel.store.database import Database, Transaction
from timonel.turns.senders import command_prefix
from timonel.turns.services import Services
from timonel.turns.turn_state import read_turn_state
from timonel.util.errors import StoreError
from timonel.util.text import paragraphs
from timonel.util.translatable import gettext


async def turn_started(services: Services, event: HookEvent) -> Decision:
    if not _owns_turn(event):
        return Decision()
    with suppress(StoreError):  # the gates report it
        if await _is_under_way(services, event):
            return Decision()
        left_over, news = await services.stop_gate.begin(place_of(services, event))
        return Decision(context=left_over, notice=messages.remarks(news))
    return Decision()


async def stop(services: Services, event: HookEvent) -> Decision:
    if not _owns_turn(event):
        return Decision()
    gate, turn = services.stop_gate, place_of(services, event)
    result = await gate.review(turn, event.message)
    news = messages.remarks(result.news)
    if result.verdict is Verdict.BLOCK and await gate.send_back(turn):
        return Decision(block=messages.send_back(result.findings, command_prefix(event)), notice=news)
    if result.verdict is Verdict.BLOCK:
        await gate.give_up(turn, result.findings)
        await _fail_mission(services, event, result)
        opening = gettext(
            "Timonel sent the agent back {number} times, and its work is still unfinished:",
            number=MAX_SEND_BACKS,
        )
    else:
        opening = gettext("Timonel let the agent stop, with a warning:")
    await gate.end(turn)
    return Decision(notice=paragraphs(messages.listing(opening, result.findings), news))


async def turn_ended(services: Services, event: HookEvent) -> Decision:
    """A host may fire no stop event, as for a turn that changed files only through its terminal."""
    if not _owns_turn(event):
        return Decision()
    gate, turn = services.stop_gate, place_of(services, event)
    # Someone who interrupted the turn does not want to wait for its checks, and it has no answer.
    is_halted = (await read_turn_state(services.core, turn.session_id)).halt
    has_no_answer = event.failed or is_halted or await gate.has_seen_stop(turn)
    answer = None if has_no_answer else event.message
    result = await gate.review(turn, answer, with_checks=not event.failed, is_over=True)
    await gate.end(turn, left_over=result.findings)
    unstopped = [replace(each, verdict=Verdict.WARN) for each in result.findings]
    found = messages.listing(gettext("Timonel found this when the turn ended:"), unstopped)
    return Decision(notice=paragraphs(found, messages.remarks(result.news)))


async def _is_under_way(services: Services, event: HookEvent) -> bool:
    """A prompt can arrive in the middle of a turn. A new baseline would excuse what the turn has broken."""

    def is_open(db: Database) -> bool:
        is_same = state.TURN_ID.get(db, event.session_id) == event.turn_id
        return is_same and bool(baselines.readiness(db, event.session_id))

    return bool(event.turn_id) and await services.core.store.look_up(is_open)


def note_turn(tx: Transaction, event: HookEvent) -> None:
    """Stores the turn's id, so that a later prompt of the same turn is recognised."""
    if event.turn_id and _owns_turn(event):
        state.TURN_ID.set(tx, event.session_id, event.turn_id)


def _owns_turn(event: HookEvent) -> bool:
    """A subagent's changes are its parent's, and a host's housekeeping borrows the person's conversation."""
    return event.origin in (Origin.PERSON, Origin.SCHEDULED)


def place_of(services: Services, event: HookEvent) -> TurnPlace:
    is_child = event.origin is Origin.SUBAGENT and event.parent_session_id
    session_id = event.parent_session_id if is_child else event.session_id
    return TurnPlace(session_id, event.folder or services.core.folder, event.remote, event.host)


async def _fail_mission(services: Services, event: HookEvent, result: AuditResult) -> None:
    from timonel.gates import missions  # its state machine would slow every one-shot hook

    titles = dict.fromkeys(each.title for each in result.findings if each.verdict is Verdict.BLOCK)
    cause = excerpt_of(f"unfinished after being sent back {MAX_SEND_BACKS} times: {'; '.join(titles)}", 500)
    await services.core.store.write(lambda tx: missions.end(tx, event.session_id, "fail", cause))
