"""Decides what a reported lesson becomes. Nothing is activated on the agent's own word."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from timonel.core import Core
from timonel.lessons import witness_quote
from timonel.lessons.likeness import bears_on
from timonel.lessons.notebook import Witness, open_notebook
from timonel.lessons.recent_calls import RecentCall, recent_calls
from timonel.lessons.recording import DECLARED, ReportResult, awaits_witness, write_lesson, write_rule
from timonel.lessons.repeats import counted_for, mark_counted
from timonel.lessons.report import LessonReport, Refusal, admit
from timonel.lessons.stance import words_of
from timonel.lessons.witness_check import Testimony, run_check
from timonel.settings.projects import Project
from timonel.store import state
from timonel.store.conversations import Conversation
from timonel.store.events import AGENT, Event
from timonel.util.errors import StoreError
from timonel.util.text import one_line
from timonel.vault.note import Note, NoteStatus, NoteType
from timonel.vault.service import Vault

CHECK_PATIENCE_SECONDS = 10
_AROUND_CHARS = 600
_AROUND_CALLS = 5


class Oracle:
    def __init__(
        self, core: Core, vault: Callable[[], Vault], checks_for: Callable[[Project], Mapping[str, str]]
    ) -> None:
        self._core, self._vault, self._checks_for = core, vault, checks_for

    async def record(
        self, report: LessonReport, conversation: Conversation, project: Project
    ) -> ReportResult:
        calls = await recent_calls(self._core, conversation.id, project.folder) if conversation.host else []
        try:
            report = admit(report)
            hearing = self._core.background.spawn(self._hear(report, conversation, project, calls))
            # Hermes stalls every conversation's calls while one of them is open.
            await asyncio.wait([hearing], timeout=CHECK_PATIENCE_SECONDS)
            slow = not hearing.done()
            testimony = (
                Testimony("The check is still running, and will settle it.") if slow else hearing.result()
            )
            if testimony.contradiction:
                raise Refusal(testimony.reason)
        except Refusal as refusal:
            cause = one_line(str(refusal), 500)
            refused = Event(
                "report_refused", actor=AGENT, cause=cause, session_id=conversation.id, project=project.name
            )
            await self._core.store.record(refused)
            return ReportResult("refused", str(refusal))
        result = await self._write(report, conversation, project, testimony, calls)
        if slow and result.note and awaits_witness(result.note):
            self._core.background.spawn(self._settle(hearing, result.note, conversation))
            return replace(result, checking=True)
        return result

    async def _write(
        self,
        report: LessonReport,
        conversation: Conversation,
        project: Project,
        testimony: Testimony,
        calls: Sequence[RecentCall],
    ) -> ReportResult:
        store, message, counted = self._core.store, testimony.message, []
        with suppress(StoreError):
            counted = await store.read(lambda db: counted_for(db, conversation.id, message))
        async with open_notebook(self._core, self._vault, conversation.id) as notebook:
            result = await write_lesson(notebook, report, project.name, testimony, counted)
            result = await write_rule(notebook, report, result, testimony, calls, self._checks_for(project))
        if (note := result.note) and testimony.sentence and conversation.id:
            with suppress(StoreError):
                await store.write(lambda tx: mark_counted(tx, conversation.id, note.id, message))
        return result

    async def _hear(
        self, report: LessonReport, conversation: Conversation, project: Project, calls: Sequence[RecentCall]
    ) -> Testimony:
        try:
            if report.source == "metrica_objetiva":
                testimony = await self._check(report, conversation, project)
            else:
                testimony = await self._quote(report, conversation, project, calls)
        except StoreError as error:
            testimony = Testimony(f"No witness could be looked up. {error}")
        if self._core.settings.lessons.trust == "declared" and not (
            testimony.witness or testimony.contradiction
        ):
            return Testimony("Accepted as declared.", DECLARED)
        return testimony

    async def _check(self, report: LessonReport, conversation: Conversation, project: Project) -> Testimony:
        checks = self._checks_for(project)
        name = next((name for name in checks if name.casefold() == report.evidence.casefold()), None)
        if not name:
            known = ", ".join(checks) or "it has none"
            return Testimony(f"evidencia must be the name of one of {project.name}'s checks ({known}).")
        is_remote = (
            await self._core.store.read(lambda db: state.REMOTE.get(db, conversation.id))
            if conversation.host
            else False
        )
        if is_remote:
            return Testimony(f"The check {name} is skipped, because the agent works on another machine.")
        return await run_check(self._core, name, checks[name], project, report.type is NoteType.SUCCESS)

    async def _quote(
        self, report: LessonReport, conversation: Conversation, project: Project, calls: Sequence[RecentCall]
    ) -> Testimony:
        now = self._core.clock()
        messages = await self._core.store.read(
            lambda db: witness_quote.recent(db, conversation, project.name, now)
        )
        if report.type is NoteType.SUCCESS:
            said = report.evidence or next(iter(messages), "")
            is_mere_thanks = bool(said) and not words_of(said)
            return Testimony("Only a person or a check can confirm a success.", is_mere_thanks=is_mere_thanks)
        names = report.names
        if not (quoted := witness_quote.find_quote(report.evidence, messages)):
            return Testimony(
                f"{names.evidence} is not in what the user typed lately. It must be their exact words: "
                f"{witness_quote.MIN_WORDS} or more, or a whole message."
            )
        around = [quoted.message[:_AROUND_CHARS], *map(str, calls[-_AROUND_CALLS:])]
        if not bears_on(quoted.sentence, report.lesson, around):
            reason = (
                f"The user typed that, but it does not say what {names.detail} says. "
                f"Write {names.detail} in their language and with their terms, and add nothing to it."
            )
            return Testimony(reason, message=quoted.message)
        witness = Witness("quote", "the user's own words", details={"quote": quoted.sentence})
        return Testimony("Witnessed by the user's own words.", witness, message=quoted.message)

    async def _settle(
        self, hearing: asyncio.Task[Testimony], written: Note, conversation: Conversation
    ) -> None:
        testimony = await hearing
        async with open_notebook(self._core, self._vault, conversation.id) as notebook:
            note = notebook.snapshot.notes.get(written.id)
            if not note or not awaits_witness(note) or note.body != written.body:
                return
            if testimony.witness:
                await notebook.move(note, "activate", testimony.witness, {})
            elif testimony.contradiction and note.status is NoteStatus.PENDING:
                await notebook.move(note, "retire", testimony.contradiction, {})
