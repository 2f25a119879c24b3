"""Answers a host's events. A failure in here must never be the reason that someone is stuck.

Each handler imports what it needs, so that a one-shot process loads only the code of its own moment.
"""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from timonel.core.pause import paused_until
from timonel.hosts import outage
from timonel.hosts.events import Decision, HookEvent, Moment
from timonel.language.errands import without_errands
from timonel.settings.one_reading import one_reading
from timonel.settings.places import is_disabled
from timonel.store.events import Event
from timonel.turns import boundaries, guests
from timonel.turns.language import for_the_person
from timonel.turns.pausing import notice_of_pause
from timonel.turns.senders import command_prefix, notice_task
from timonel.turns.services import Services
from timonel.util.errors import describe
from timonel.util.scrub import scrub
from timonel.util.text import one_line
from timonel.util.translatable import gettext

Handler = Callable[[Services, HookEvent], Awaitable[Decision]]


async def _start_turn(services: Services, event: HookEvent) -> Decision:
    from timonel.turns import task_scope
    from timonel.turns.halts import answer_halt
    from timonel.turns.noticing import notice_correction
    from timonel.turns.start import start_turn

    with one_reading():
        release = await answer_halt(services, event)
        if release.is_refused:
            return Decision(block=release.notice)
        decision = await start_turn(services, event, release)
        if not decision.block:
            decision = decision.joined(Decision(context=await task_scope.context(services, event)))
        released = () if decision.still_halted else release.as_typed(event)
        for said in () if decision.block else (*released, event):
            decision = decision.joined(await notice_correction(services, said))
        return decision


async def _before_tool(services: Services, event: HookEvent) -> Decision:
    from timonel.turns.tool_calls import before_tool

    with one_reading():
        return guests.refuse_owners_tool(services, event) or await before_tool(services, event)


async def _after_tool(services: Services, event: HookEvent) -> Decision:
    from timonel.turns.tool_calls import after_tool

    return await after_tool(services, event)


async def _hear_answer(services: Services, event: HookEvent) -> Decision:
    from timonel.turns.passes import tell_of_overrides
    from timonel.turns.tool_calls import ask_answered

    decision = await ask_answered(services, event)
    await tell_of_overrides(services, event)
    return decision


async def _after_compaction(services: Services, event: HookEvent) -> Decision:
    from timonel.turns import task_scope

    decision = await boundaries.after_compaction(services, event)
    return decision.joined(Decision(context=await task_scope.context(services, event)))


async def _hear_remark(services: Services, event: HookEvent) -> Decision:
    from timonel.turns.noticing import hear_remark

    return await hear_remark(services, event)


async def _stop(services: Services, event: HookEvent) -> Decision:
    from timonel.turns.stop_gate import stop

    return await stop(services, event)


async def _check_answer(services: Services, event: HookEvent) -> Decision:
    from timonel.turns.answers import check_answer

    return await check_answer(services, event)


async def _obey(services: Services, event: HookEvent) -> Decision:
    from timonel.turns.commands import obey

    return Decision(notice=await obey(services, event))


HANDLERS: dict[Moment, Handler] = {
    Moment.CONVERSATION_START: boundaries.start_conversation,
    Moment.TURN_START: _start_turn,
    Moment.BEFORE_TOOL: _before_tool,
    Moment.AFTER_TOOL: _after_tool,
    Moment.ASK_ANSWERED: _hear_answer,
    Moment.REMARK: _hear_remark,
    Moment.COMPACTED: _after_compaction,
    Moment.STOP: _stop,
    Moment.ANSWER: _check_answer,
    Moment.TURN_END: boundaries.end_turn,
    Moment.CONVERSATION_END: boundaries.end_conversation,
    Moment.COMMAND: _obey,
}
_CAN_BLOCK = (Moment.TURN_START, Moment.BEFORE_TOOL)


class Hooks:
    def __init__(self, services: Services) -> None:
        self._services, self._core = services, services.core

    async def handle(self, event: HookEvent) -> Decision:
        if is_disabled(self._core.env) and event.moment is not Moment.COMMAND:
            return Decision()
        try:
            event = await guests.with_parents_sender(self._services, event)
            if event.typed:
                event = replace(event, typed=without_errands(event.typed))
            await self._core.background.finish(notice_task(event.session_id))
            decision = await HANDLERS[event.moment](self._services, event)
        except Exception as error:
            decision = await self._after_failure(event, one_line(scrub(describe(error)), 600))
        if event.moment in _CAN_BLOCK and (notice := await notice_of_pause(self._services, event)):
            decision = Decision(notice=notice).joined(decision)
        return for_the_person(self._core, event, decision)

    def _fails_closed(self) -> bool:
        try:
            return self._core.settings.hooks.on_failure == "block"
        except Exception:  # reading them may be what failed
            return outage.fails_closed(self._core.places.home)

    async def _after_failure(self, event: HookEvent, cause: str) -> Decision:
        is_paused = paused_until(self._core, event.parent_session_id or event.session_id)
        closed = event.moment in _CAN_BLOCK and self._fails_closed() and not is_paused
        notice = await self._core.once.tell(
            event.session_id,
            gettext("Timonel is not checking this work: {cause} Run `timonel doctor`.", cause=cause),
        )
        if notice or closed:
            failure = Event("hook_failed", event.moment, cause=cause, session_id=event.session_id)
            await self._core.store.record(replace(failure, to_state="BLOCK" if closed else "SKIP"))
        if closed:
            way_out = gettext("To go on: {prefix} pause", prefix=command_prefix(event))
            return Decision(
                block=gettext(
                    "Timonel failed, and is set to block when it does: {cause} {way_out}",
                    cause=cause,
                    way_out=way_out,
                )
            )
        return Decision(notice=notice)
