"""Sends the brief, and remembers what the model's context holds, so that it is not sent twice."""

from contextlib import suppress

import anyio

from timonel.audit import history
from timonel.gates.context import Request, extract_context
from timonel.gates.model import Run
from timonel.hosts.events import HookEvent
from timonel.hosts.registry import HOSTS
from timonel.lessons.library import Library
from timonel.settings.projects import Projects
from timonel.store import conversations, state
from timonel.store.database import Transaction
from timonel.store.events import Event
from timonel.turns import brief
from timonel.turns.lesson_choice import LessonChoice
from timonel.turns.senders import is_owner, is_private
from timonel.turns.services import Services
from timonel.util.errors import StoreError
from timonel.util.immutable import immutable
from timonel.vault.snapshot import Snapshot

# After this many turns, what the model was sent is far behind it.
STATE_AGAIN_AFTER, LESSONS_AGAIN_AFTER = 10, 20
# How long the brief waits for the vault. If gate 1a has just given up on it, it is not worth a second wait.
_VAULT_SECONDS, _VAULT_SECONDS_AFTER_FAILURE = 2.0, 0.25


@immutable
class Briefing:
    run: Run
    choice: LessonChoice
    limit: int
    findings: str  # left over from the last turn
    is_private: bool  # only an owner reads the answer, so the brief may have what nobody asked about

    def send(self, tx: Transaction, *, with_news: bool = True) -> str:
        """Returns the brief, and records it. Without news, the digest and the request for a rule wait."""
        run, session_id = self.run, self.run.query.session_id
        today = [str(tx.now.date()), run.query.project]
        with_digest = with_news and self.is_private and state.DIGEST_SENT.change(tx, session_id, today)
        rule_wanted = (
            state.RULE_WANTED.get(tx.db, session_id) if with_news and not self.choice.is_for_guest else ""
        )
        parts, lessons = state.BRIEFED.get(tx.db, session_id), self._lessons_sent(tx)
        current = brief.fingerprints(run)
        unchanged = {
            part
            for part, fingerprint in current.items()
            if (last := parts.get(part.name)) and last[0] == fingerprint
            if run.turn - last[1] < STATE_AGAIN_AFTER
        }
        candidates = self.choice.for_run(run, with_digest=with_digest)
        composed = brief.compose(
            run, self.limit, candidates, [self.findings, rule_wanted], unchanged, lessons
        )
        if news := {part.name: [current[part], run.turn] for part in composed.parts & current.keys()}:
            state.BRIEFED.set(tx, session_id, {**parts, **news})
        if composed.lessons:
            state.LESSONS_SENT.set(tx, session_id, lessons | dict.fromkeys(composed.lessons, run.turn))
            history.note_in_context(tx, session_id, filter(None, composed.lessons.values()))
        if rule_wanted and brief.Part.REQUEST in composed.parts:
            state.RULE_WANTED.clear(tx, session_id)
        if composed.text:
            tx.emit(event_about(run, "brief_sent", composed.text))
        return composed.text

    def unrecorded(self) -> str:
        """For when the store is down, and nobody knows what was sent."""
        candidates = self.choice.for_run(self.run, with_digest=False)
        return brief.compose(self.run, self.limit, candidates, [self.findings]).text

    def _lessons_sent(self, tx: Transaction) -> dict[str, int]:
        sent = state.LESSONS_SENT.get(tx.db, self.run.query.session_id)
        return {key: turn for key, turn in sent.items() if self.run.turn - turn < LESSONS_AGAIN_AFTER}


async def prepare_briefing(services: Services, event: HookEvent, run: Run, findings: str = "") -> Briefing:
    core, query, library = services.core, run.query, Library(Snapshot())
    has_failed = any(gate.answer.failure for gate in run.gates if gate.name == "1a")
    with anyio.move_on_after(_VAULT_SECONDS_AFTER_FAILURE if has_failed else _VAULT_SECONDS):
        library = await services.lessons.current(only_rules=True)  # gate 1a has just read the rest
    own = services.auditor.policies.repository_lessons(query.folder) if query.folder else []
    read_by_host = () if event.remote else HOSTS[event.host].instruction_files
    choice = LessonChoice(
        query,
        library,
        {it.id: it for it in own},
        read_by_host,
        core.places.user_home,
        services.auditor.policies.exceptions.current(),
        is_for_guest=not is_owner(event, core.settings),
        is_project_shared=core.settings.project(query.project).shared,
    )
    return Briefing(
        run, choice, core.settings.preflight.brief_chars, findings, is_private(event, core.settings)
    )


async def brief_new_context(services: Services, event: HookEvent) -> str:
    """The lessons that always apply, at once: a compaction can come in the middle of a turn."""
    core, conversation = services.core, conversations.Conversation(event.session_id)
    with suppress(StoreError):
        conversation = await core.store.read(lambda db: conversations.get(db, event.session_id))
    request = Request("", event.session_id, folder=None if event.remote else event.folder)
    query = extract_context(request, conversation, Projects(core.settings, core.places), core)
    briefing = await prepare_briefing(services, event, Run("", query, (), conversation.turns))
    with suppress(StoreError):
        return await core.store.write(lambda tx: briefing.send(tx, with_news=False))
    return briefing.unrecorded()


def event_about(run: Run, kind: str, text: str) -> Event:
    query = run.query
    return Event(kind, session_id=query.session_id, project=query.project, run_id=run.id, data={"text": text})
