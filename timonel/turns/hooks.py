"""Answers a host's events. A failure in here must never be the reason that someone is stuck."""

from __future__ import annotations

from collections import deque
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from timonel.core.pause import paused_until
from timonel.hosts.events import Decision, HookEvent, Moment, Origin
from timonel.settings.places import is_disabled
from timonel.store import marks, notices
from timonel.store.database import Transaction
from timonel.store.events import Event
from timonel.turns.senders import in_host, joined
from timonel.util.errors import SettingsError, StoreError, describe
from timonel.util.scrub import scrub
from timonel.util.text import digest, one_line

if TYPE_CHECKING:
    from timonel.app import App

_GUARDED = (Moment.TURN_START, Moment.BEFORE_TOOL)


class Hooks:
    """Each moment imports its own code, so that `timonel hook` loads no more than its event needs."""

    def __init__(self, app: App) -> None:
        self._app, self._core = app, app.core
        self._fails_closed = False  # as of the last settings that could be read
        self._told: deque[str] = deque(maxlen=1000)

    async def handle(self, event: HookEvent) -> Decision:
        if event.moment is Moment.COMMAND:
            from timonel.turns.commands import obey

            return Decision(notice=await obey(self._app, event))
        if is_disabled(self._core.env):
            return Decision()
        try:
            with suppress(SettingsError):  # self-protection needs no settings; all else raises this again
                self._fails_closed = self._core.settings.hooks.on_failure == "block"
            return await self._answer(event)
        except Exception as error:
            return await self._after_failure(event, one_line(scrub(describe(error)), 600))

    async def once(self, event: HookEvent, notice: str) -> str:
        """The notice, the first time in a conversation. Kept here too, as the store may be down."""
        key = digest(event.session_id, notice)
        if key in self._told:
            return ""
        self._told.append(key)
        with suppress(StoreError):
            if not await self._core.store.write(lambda tx: marks.changes(tx, event.session_id, key, True)):
                return ""
        return notice

    async def _answer(self, event: HookEvent) -> Decision:
        match event.moment:
            case Moment.TURN_START:
                from timonel.turns.start import start_turn

                return await start_turn(self._app, event)
            case Moment.CONVERSATION_START | Moment.CONVERSATION_END:
                with suppress(StoreError):  # the next turn says so
                    await self._core.store.write(lambda tx: _conversation_changed(tx, event))
                return Decision()
            case _:
                return await self._answer_work(event)

    async def _answer_work(self, event: HookEvent) -> Decision:
        from timonel.turns import auditing
        from timonel.turns.halting import halt_message, halted_turn

        match event.moment:
            case Moment.BEFORE_TOOL:
                # Some of a host's modes cannot be halted. Their turn goes on, but without tools.
                if "timonel" not in event.tool and (reply := await halted_turn(self._core, event.session_id)):
                    return Decision(block=halt_message(reply, event.host))
                return await auditing.before_tool(self._app, event)
            case Moment.AFTER_TOOL:
                return await auditing.after_tool(self._app, event)
            case Moment.STOP:
                return await auditing.stop(self._app, event)
            case _:
                decision = await auditing.turn_ended(self._app, event)
                with suppress(StoreError):
                    return joined(decision, await self._core.store.write(lambda tx: _close_turn(tx, event)))
                return decision

    async def _after_failure(self, event: HookEvent, cause: str) -> Decision:
        closed = self._fails_closed and event.moment in _GUARDED and not paused_until(self._core)
        notice = await self.once(event, f"Timonel is not checking this work: {cause} Run `timonel doctor`.")
        if notice or closed:
            failure = Event("hook_failed", event.moment, cause=cause, session_id=event.session_id)
            await self._core.store.record(replace(failure, to_state="BLOCK" if closed else "SKIP"))
        if closed:
            message = f"Timonel failed, and is set to block when it does: {cause} To go on: timonel pause"
            return Decision(block=in_host(message, event.host))
        return Decision(notice=notice)


def _conversation_changed(tx: Transaction, event: HookEvent) -> None:
    from timonel.gates import missions
    from timonel.turns.housekeeping import tidy

    # A conversation that starts again has been resumed or compacted, and the model may have lost its brief.
    marks.put(tx, event.session_id, marks.BRIEFED, None)
    if event.moment is Moment.CONVERSATION_END:
        marks.put(tx, event.session_id, marks.OPEN_TURN, None)
        ending = (
            ("abort", "the conversation was interrupted")
            if event.failed
            else ("complete", "the conversation ended")
        )
        missions.end(tx, event.session_id, *ending)
    tidy(tx)


def _close_turn(tx: Transaction, event: HookEvent) -> Decision:
    if event.origin is Origin.HOST:  # it shares its conversation's id, but not its turn
        return Decision()
    marks.put(tx, event.session_id, marks.OPEN_TURN, None)
    told = notices.take(tx, event.session_id) if event.origin is Origin.PERSON else []
    return Decision(notice=in_host("\n".join(told), event.host))
