"""Writes a report that was heard: as a new lesson, or into the one that it repeats."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from timonel.lessons.corrections import is_about_manner
from timonel.lessons.drafting import draft_from_words
from timonel.lessons.likeness import agrees
from timonel.lessons.notebook import Notebook, Witness
from timonel.lessons.pairs import pair_of, short_name
from timonel.lessons.proposals import Proposal, admit_rule, propose
from timonel.lessons.recent_calls import RecentCall
from timonel.lessons.repeats import earlier_lesson, one_more_repeat
from timonel.lessons.report import REMEMBER, LessonReport, lesson_of, title_of
from timonel.lessons.view import repeats_of
from timonel.lessons.witness_check import Testimony
from timonel.settings.projects import GENERAL
from timonel.store.events import AGENT, TIMONEL
from timonel.util.errors import TimonelError
from timonel.util.text import one_line
from timonel.vault.note import Note, NoteStatus, NoteType

DECLARED = Witness("declared", 'the agent\'s word, under trust = "declared"', AGENT)


@dataclass(frozen=True)
class ReportResult:
    status: str  # recorded, pending, duplicate or refused
    reason: str
    note: Note | None = None
    is_news: bool = False  # the note was just written or activated
    is_repeat: bool = False  # the person had to say it again
    checking: bool = False  # a slow check will settle the note
    wants_rule: bool = False
    rule: Note | None = None  # just proposed
    rule_id: str | None = None
    rule_state: str = ""  # its note's status, or "held"
    rule_error: str = ""
    discarded: str = ""  # the id of a note that Timonel had written for the same words
    is_mere_thanks: bool = False  # the agent made a lesson of "thanks", which is worth no question

    @property
    def is_worth_telling(self) -> bool:
        return self.is_news and not (self.checking or self.is_mere_thanks)


async def write_lesson(
    notebook: Notebook, report: LessonReport, project: str, testimony: Testimony, counted: Sequence[str]
) -> ReportResult:
    """`counted` are the lessons that the quoted message has already been counted for."""
    from_message = [note for name in counted if (note := notebook.snapshot.notes.get(name))]
    known = (
        earlier_lesson(notebook.snapshot, project, report.lesson, testimony.sentence, report.type)
        or next(filter(_was_only_noticed, from_message), None)
        or next((note for note in from_message if _was_repeated_as(note, report, testimony)), None)
    )
    if not known:
        return await _create(notebook, report, project, testimony)
    if _was_only_noticed(known) and not testimony.witness:
        return ReportResult("pending", f"{testimony.reason} The user's own sentence waits for them.", known)
    result = await _join(notebook, known, report, testimony, counted)
    noticed = next((it for it in from_message if _was_only_noticed(it) and it.id != known.id), None)
    if not (noticed and testimony.sentence):
        return result
    # Timonel took the correction for a new one, and the agent's wording shows that it is not.
    for note in pair_of(noticed, notebook.snapshot).waiting:
        notebook.discard(note, f"joined with {known.id}")
    return replace(result, discarded=noticed.id)


async def _join(
    notebook: Notebook, known: Note, report: LessonReport, testimony: Testimony, counted: Sequence[str]
) -> ReportResult:
    is_counted = known.id in counted or _was_only_noticed(known)
    changes = {} if is_counted else one_more_repeat(notebook, known, AGENT)
    if testimony.witness and awaits_witness(known):
        # What was witnessed is this report, so its text takes the place of the earlier one's.
        changes |= _account_of(report, testimony) | {"quote": None}
        note = await notebook.move(known, "activate", testimony.witness, changes, report.body)
        return ReportResult("recorded", testimony.reason, note, is_news=True)
    pinned = {"always": True} if report.always and testimony.sentence and not known.always else {}
    note = await notebook.edit(known, changes | pinned) if changes or pinned else known
    is_repeat = bool(testimony.sentence) and (not is_counted or repeats_of(note) > 0)
    reason = f"Already known, and {note.status}." + " The repeat was counted." * bool(changes or is_repeat)
    return ReportResult(
        "duplicate", reason, note, is_repeat=is_repeat and note.status is not NoteStatus.PENDING
    )


async def write_rule(
    notebook: Notebook,
    report: LessonReport,
    result: ReportResult,
    testimony: Testimony,
    calls: Sequence[RecentCall],
    checks: Collection[str],
) -> ReportResult:
    """Always as a pending note of its own, whatever witnessed the lesson."""
    lesson = result.note
    assert lesson
    standing = pair_of(lesson, notebook.snapshot).rules
    if _was_only_noticed(lesson) and (standing or testimony.message):
        return result  # the rule goes with the agent's account, which the person's words did not bear out
    may_draft = not standing and bool(report.names == REMEMBER or result.is_repeat or result.discarded)
    try:
        proposal = _proposal(report, testimony, calls, checks, may_draft=may_draft)
    except TimonelError as error:
        return replace(result, rule_error=str(error))
    if proposal:
        rule, is_news = await propose(notebook, lesson, proposal)
        return _with_rule(replace(result, rule=rule if is_news else None), rule)
    if standing:
        return _with_rule(result, standing[0])
    needs_one = result.status == "recorded" or result.is_repeat
    return replace(result, wants_rule=needs_one and report.type is NoteType.ERROR and not lesson.always)


def awaits_witness(note: Note) -> bool:
    """A rule, a teammate's rival version, and a note that a person set aside all wait for a person."""
    reported = "reported_by" in note.meta and not {"witness", "replaces"} & note.meta.keys()
    retired = note.meta.get("retired")
    by_a_check = (
        note.status is NoteStatus.RETIRED and isinstance(retired, dict) and retired.get("kind") == "check"
    )
    return (note.status is NoteStatus.PENDING or by_a_check) and reported and not note.rule


async def _create(
    notebook: Notebook, report: LessonReport, project: str, testimony: Testimony
) -> ReportResult:
    account = _account_of(report, testimony)
    # What is said in every context, outside any project, must follow the person into their projects.
    scope = None if project == GENERAL and account.get("always") else project
    # As text, a name with commas would be read as a list.
    meta = {"type": report.type, "project": [scope] if "," in project else scope}
    name = short_name(report.lesson) if report.names == REMEMBER else ""
    note = await notebook.create(meta | account, report.body, AGENT, testimony.witness, name)
    if testimony.witness:
        return ReportResult("recorded", testimony.reason, note, is_news=True)
    reason = f"{testimony.reason} Until it is witnessed, it is not recalled."
    return ReportResult("pending", reason, note, is_news=True, is_mere_thanks=testimony.is_mere_thanks)


def _account_of(report: LessonReport, testimony: Testimony) -> dict[str, Any]:
    is_verified = testimony.witness not in (None, DECLARED)
    given = {
        "area": report.area,
        "tags": report.tags,
        "always": report.always or (not report.rule and is_about_manner(testimony.sentence)),
        "private": bool(report.evidence) and report.source != "metrica_objetiva",
    }
    return {
        "title": title_of(report.lesson),
        "source": report.source,
        "reported_by": _author(report),
        "claimed_evidence": None if is_verified else report.evidence or None,
        **{key: value for key, value in given.items() if value},
    }


def _proposal(
    report: LessonReport,
    testimony: Testimony,
    calls: Sequence[RecentCall],
    checks: Collection[str],
    *,
    may_draft: bool,
) -> Proposal | None:
    is_witnessed = bool(testimony.sentence)
    if report.rule:
        rule = admit_rule(report, calls, checks)
        return Proposal(title_of(report.lesson), report.lesson, rule, _author(report), is_witnessed)
    for words in (report.lesson, testimony.sentence) if may_draft and is_witnessed else ():
        if draft := draft_from_words(words, calls):
            return Proposal(draft.title, report.lesson, draft.rule, TIMONEL, is_witnessed)
    return None


def _with_rule(result: ReportResult, rule: Note) -> ReportResult:
    is_held = rule.status is NoteStatus.PENDING and rule.meta.get("held")
    return replace(result, rule_id=rule.id, rule_state="held" if is_held else rule.status)


def _author(report: LessonReport) -> str:
    name = one_line(report.agent, 200)
    return AGENT if name in ("", TIMONEL) else name


def _was_only_noticed(note: Note) -> bool:
    return note.meta.get("reported_by") == TIMONEL and awaits_witness(note)


def _was_repeated_as(note: Note, report: LessonReport, testimony: Testimony) -> bool:
    return (
        bool(testimony.sentence)
        and repeats_of(note) > 0
        and agrees(report.lesson, lesson_of(note) or note.title)
    )
