"""Decides what a reported lesson becomes. Nothing is activated on the agent's own word."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from timonel.core import Core
from timonel.lessons import witness_quote
from timonel.lessons.notebook import Notebook, Witness, open_notebook
from timonel.lessons.report import LessonReport, Refusal, admit, admit_rule, title_of, wording
from timonel.lessons.view import kind_of, rules_of
from timonel.lessons.witness_check import Testimony, run_check
from timonel.settings.projects import GENERAL, Project
from timonel.store import state
from timonel.store.conversations import Conversation
from timonel.store.events import AGENT, Event
from timonel.util.errors import StoreError, TimonelError
from timonel.util.text import one_line
from timonel.vault.note import Note, NoteStatus, NoteType
from timonel.vault.service import Vault

CHECK_PATIENCE_SECONDS = 10
_DECLARED = Witness("declared", 'the agent\'s word, under trust = "declared"', AGENT)


@dataclass(frozen=True)
class ReportResult:
    status: str  # recorded, pending, duplicate or refused
    reason: str
    note: Note | None = None
    is_news: bool = False  # the note was just written or activated
    checking: bool = False  # a slow check will settle the note
    wants_rule: bool = False
    rule: Note | None = None  # just proposed
    rule_id: str | None = None
    rule_error: str = ""


class Oracle:
    def __init__(
        self, core: Core, vault: Callable[[], Vault], checks_for: Callable[[Project], Mapping[str, str]]
    ) -> None:
        self._core, self._vault, self._checks_for = core, vault, checks_for

    async def record(
        self, report: LessonReport, conversation: Conversation, project: Project
    ) -> ReportResult:
        try:
            report = admit(report)
            hearing = self._core.background.spawn(self._hear(report, conversation, project))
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
        async with open_notebook(self._core, self._vault, conversation.id) as notebook:
            result = await _write_lesson(notebook, report, project, testimony)
            result = await _propose_rule(notebook, report, result)
        if slow and result.note and _awaits_witness(result.note):
            self._core.background.spawn(self._settle(hearing, result.note, conversation))
            return replace(result, checking=True)
        return result

    async def _hear(self, report: LessonReport, conversation: Conversation, project: Project) -> Testimony:
        by_check = report.source == "metrica_objetiva"
        try:
            testimony = await (self._check if by_check else self._quote)(report, conversation, project)
        except StoreError as error:
            testimony = Testimony(f"No witness could be looked up. {error}")
        if self._core.settings.lessons.trust == "declared" and not (
            testimony.witness or testimony.contradiction
        ):
            return Testimony("Accepted as declared.", _DECLARED)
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

    async def _quote(self, report: LessonReport, conversation: Conversation, project: Project) -> Testimony:
        if report.type is NoteType.SUCCESS:
            return Testimony("Only a person or a check can confirm a success.")
        now = self._core.clock()
        messages = await self._core.store.read(
            lambda db: witness_quote.recent(db, conversation, project.name, now)
        )
        if sentence := witness_quote.find_sentence(report.evidence, messages):
            witness = Witness("quote", "the user's own words", details={"quote": sentence})
            return Testimony("Witnessed by the user's own words.", witness)
        return Testimony(
            "evidencia is not in what the user typed lately. It must be their exact words: "
            f"{witness_quote.MIN_WORDS} or more, or a whole message."
        )

    async def _settle(
        self, hearing: asyncio.Task[Testimony], written: Note, conversation: Conversation
    ) -> None:
        testimony = await hearing
        async with open_notebook(self._core, self._vault, conversation.id) as notebook:
            note = notebook.snapshot.notes.get(written.id)
            if not note or not _awaits_witness(note) or note.body != written.body:
                return
            if testimony.witness:
                await notebook.move(note, "activate", testimony.witness, {})
            elif testimony.contradiction and note.status is NoteStatus.PENDING:
                await notebook.move(note, "retire", testimony.contradiction, {})


async def _write_lesson(
    notebook: Notebook, report: LessonReport, project: Project, testimony: Testimony
) -> ReportResult:
    witness = testimony.witness
    holds_quote = bool(report.evidence) and report.source != "metrica_objetiva"
    privacy = {"private": True} if holds_quote else {}
    if known := _same_lesson(notebook, report, project):
        repeats = {"repeats": _repeats(known) + 1}
        notebook.log(known, Event("note_repeated", actor=AGENT, data=repeats))
        if witness and _awaits_witness(known):
            # What was witnessed is this report, so its text takes the place of the earlier one's.
            changes = repeats | privacy | {"source": report.source, "claimed_evidence": None}
            note = await notebook.move(known, "activate", witness, changes, report.body)
            return ReportResult("recorded", testimony.reason, note, is_news=True)
        # A note without a date has its file's, which this edit would make today.
        note = await notebook.edit(known, repeats | ({} if "date" in known.meta else {"date": known.date}))
        return ReportResult("duplicate", f"Already known, and {note.status}. The repeat was counted.", note)
    meta = {
        "type": report.type,
        "title": title_of(report.lesson),
        "project": [project.name] if "," in project.name else project.name,  # as text, commas make a list
        "area": report.area or None,
        "tags": report.tags or None,
        "source": report.source,
        "reported_by": one_line(report.agent, 200) or AGENT,
        "claimed_evidence": None if witness and witness is not _DECLARED else report.evidence or None,
        **privacy,
    }
    note = await notebook.create(meta, report.body, AGENT, witness)
    if witness:
        return ReportResult("recorded", testimony.reason, note, is_news=True)
    return ReportResult(
        "pending", f"{testimony.reason} Until it is witnessed, it is not recalled.", note, is_news=True
    )


async def _propose_rule(notebook: Notebook, report: LessonReport, result: ReportResult) -> ReportResult:
    """Always as a pending note of its own, whatever witnessed the lesson."""
    lesson = result.note
    assert lesson
    proposed = rules_of(lesson, notebook.snapshot)
    if not report.rule:
        enforced = proposed or kind_of(lesson, notebook.snapshot) == "enforced"
        return replace(
            result, wants_rule=result.status == "recorded" and report.type is NoteType.ERROR and not enforced
        )
    try:
        rule = admit_rule(report.rule)
    except TimonelError as error:
        return replace(result, rule_error=str(error))
    if same := next((note for note in proposed if _without_action(note.rule) == _without_action(rule)), None):
        return replace(result, rule_id=same.id)
    meta = {
        "type": NoteType.STANDARD,
        "title": lesson.title,
        # Kept to "no project", a rule would miss every repository. The person sees its reach first.
        "project": [name for name in lesson.projects if name != GENERAL] or None,
        "lesson": lesson.id,
        "reported_by": one_line(report.agent, 200) or AGENT,
        "rule": rule,
    }
    note = await notebook.create(meta, report.lesson, AGENT, None, name=f"rule {lesson.title}")
    return replace(result, rule=note, rule_id=note.id)


def _same_lesson(notebook: Notebook, report: LessonReport, project: Project) -> Note | None:
    words = wording(report.lesson)
    candidates = (
        n for n in notebook.snapshot.notes.values() if n.type is report.type and n.applies_to(project.name)
    )
    same = [note for note in candidates if wording(note.body or note.title) == words]
    return min(same, key=lambda note: note.status is not NoteStatus.ACTIVE, default=None)


def _awaits_witness(note: Note) -> bool:
    """A rule, a teammate's rival version, and a note that a person set aside all wait for a person."""
    reported = "reported_by" in note.meta and not {"witness", "replaces"} & note.meta.keys()
    retired = note.meta.get("retired")
    by_a_check = (
        note.status is NoteStatus.RETIRED and isinstance(retired, dict) and retired.get("kind") == "check"
    )
    return (note.status is NoteStatus.PENDING or by_a_check) and reported and not note.rule


def _repeats(note: Note) -> int:
    repeats = note.meta.get("repeats")
    return repeats if isinstance(repeats, int) else 0


def _without_action(rule: Mapping[str, Any] | None) -> dict[str, Any]:
    return {key: value for key, value in (rule or {}).items() if key != "action"}
