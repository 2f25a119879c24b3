"""The start of a turn: run the gates, then halt it or brief the model."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

import anyio

from timonel.gates.context import Request
from timonel.gates.envelope import as_reply
from timonel.gates.model import Reply, Run
from timonel.gates.states import GateState
from timonel.hosts.events import Decision, HookEvent, Origin
from timonel.lessons import witness_quote
from timonel.lessons.recent import recent_lessons
from timonel.lessons.view import as_lesson
from timonel.settings.projects import GENERAL
from timonel.settings.source import Loaded
from timonel.store import conversations, marks, notices
from timonel.store.database import Transaction
from timonel.store.events import Event
from timonel.turns import auditing, brief
from timonel.turns.halting import halt_message, halted_turn
from timonel.turns.senders import in_host, is_owner, joined
from timonel.util.errors import StoreError
from timonel.util.text import count, digest, one_line
from timonel.vault.service import Snapshot

if TYPE_CHECKING:
    from timonel.app import App

REPEAT_EVERY = 10
DIGEST_DAYS = 7
_DIGEST_LESSONS = 4
_VAULT_SECONDS = 0.25  # gate 1a has just read it; if that was too slow, the digest is not worth a second wait
_LOOKED_AT = 200_000  # a turn is not refused for its length, as a call of assert_gates is


async def start_turn(app: App, event: HookEvent) -> Decision:
    if event.origin is Origin.HOST:
        return Decision()
    request, inherited = await _request(app, event)
    if inherited:
        return Decision(block=halt_message(inherited, event.host))
    run = await app.preflight.run(request)
    audited = Decision() if run.status is GateState.BLOCK else await auditing.turn_started(app, event)
    snapshot = None
    with anyio.move_on_after(_VAULT_SECONDS):
        snapshot = await app.vault().refresh()
    turn = _TurnStart(event, run, app.core.settings_source.load(), snapshot, audited.context)
    try:
        decision = await app.core.store.write(turn.open)
    except StoreError as error:
        decision = await turn.unrecorded(app, error)
    return joined(decision, Decision(notice=audited.notice))


async def _request(app: App, event: HookEvent) -> tuple[Request, Reply | None]:
    """The request for the gates and, for the subagent of a halted turn, that turn's reply."""
    project, inherited, only_warn = None, None, ""
    if event.origin is Origin.SCHEDULED and not app.core.settings.hooks.block_scheduled:
        only_warn = "this is a scheduled job"
    if event.origin is Origin.SUBAGENT:
        only_warn, parent = "a subagent has its parent's verdict", event.parent_session_id
        with suppress(StoreError):
            project = (await app.core.store.read(lambda db: conversations.get(db, parent))).project
        inherited = await halted_turn(app.core, parent)
    request = Request(
        event.message[:_LOOKED_AT],
        event.session_id,
        sender=event.sender or ("user" if event.origin is Origin.PERSON else event.origin),
        project=None if project == GENERAL else project,
        folder=None if event.remote else event.folder,
        host=event.host,
        only_warn=only_warn,
    )
    return request, inherited


@dataclass(frozen=True)
class _TurnStart:
    event: HookEvent
    run: Run
    loaded: Loaded
    snapshot: Snapshot | None
    findings: str  # left over from the last turn

    def open(self, tx: Transaction) -> Decision:
        event, run, settings = self.event, self.run, self.loaded.settings
        reply = as_reply(run, settings.preflight.envelope_chars)
        marks.put(tx, event.session_id, marks.OPEN_TURN, reply)
        marks.changes(tx, event.session_id, marks.REMOTE, event.remote or None)
        if event.origin is Origin.PERSON and is_owner(event, settings):
            witness_quote.keep(tx, event.session_id, run.query.project, event.typed)
        if run.status is GateState.BLOCK:
            message = halt_message(reply, event.host)
            tx.emit(self._event("turn_halted", message))
            return Decision(block=message)
        new_day = marks.changes(tx, event.session_id, "greeted", [str(tx.now.date()), run.query.project])
        return Decision(context=self._brief(tx, new_day), notice=self._notice(tx, new_day))

    async def unrecorded(self, app: App, error: StoreError) -> Decision:
        text = brief.compose(
            self.run, self.loaded.settings.preflight.brief_chars, set(), (), [self.findings]
        ).text
        return Decision(context=text, notice=await app.hooks.once(self.event, f"Timonel: {error}"))

    def _brief(self, tx: Transaction, new_day: bool) -> str:
        session_id, run = self.event.session_id, self.run
        sent = marks.get(tx.db, session_id, marks.BRIEFED) or {}
        current = brief.fingerprints(run)
        unchanged = {
            part
            for part, fingerprint in current.items()
            if (last := sent.get(part.name)) and last[0] == fingerprint and run.turn - last[1] < REPEAT_EVERY
        }
        requests = [self.findings, marks.get(tx.db, session_id, marks.RULE_WANTED) or ""]
        limit = self.loaded.settings.preflight.brief_chars
        composed = brief.compose(run, limit, unchanged, self._digest(tx) if new_day else (), requests)
        if news := {part.name: [current[part], run.turn] for part in composed.parts & current.keys()}:
            marks.put(tx, session_id, marks.BRIEFED, sent | news)
        if requests[1] and brief.Part.REQUEST in composed.parts:
            marks.put(tx, session_id, marks.RULE_WANTED, None)
        if composed.text:
            tx.emit(self._event("brief_sent", composed.text))
        return composed.text

    def _digest(self, tx: Transaction) -> list[Reply]:
        if not self.snapshot:
            return []
        notes = recent_lessons(self.snapshot, self.run.query.project, tx.now.date(), DIGEST_DAYS)
        return [as_lesson(note, self.snapshot) for note in notes[:_DIGEST_LESSONS]]

    def _notice(self, tx: Transaction, new_day: bool) -> str:
        """A warning is told when it appears or changes, and what waits for the person once a day."""
        if self.event.origin is not Origin.PERSON:
            return ""
        session_id, lines = self.event.session_id, []
        for gate in self.run.gates:
            trouble = sorted(gate.answer.causes or [gate.message]) if brief.is_troubled(gate) else None
            if (
                marks.changes(tx, session_id, f"told of {gate.name}", trouble and digest(*trouble))
                and trouble
            ):
                lines.append(f"gate {gate.name}: {gate.message}")
        if new_day:
            lines += [*self.run.faults.values(), *self._waiting()]
        told = [f"Timonel: {one_line(line, 500)}" for line in lines] + notices.take(tx, session_id)
        return in_host("\n".join(told), self.event.host)

    def _waiting(self) -> list[str]:
        lines = [self.loaded.team_problem] if self.loaded.team_problem else []
        if waiting := self.loaded.team.waiting:
            lines.append(
                f"your team's {', '.join(waiting)} will apply once you run `timonel trust` in a terminal."
            )
        if self.snapshot and self.snapshot.pending:
            lines.append(
                f"{count(len(self.snapshot.pending), 'lesson')} to review. See them with: timonel pending"
            )
        return lines

    def _event(self, kind: str, text: str) -> Event:
        query = self.run.query
        return Event(
            kind, session_id=query.session_id, project=query.project, run_id=self.run.id, data={"text": text}
        )
