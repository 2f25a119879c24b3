"""Hears the agent's report of a lesson: finds its witness, checks its rule, and hands both to the intake."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from timonel.audit.service import Auditor
from timonel.core import Core
from timonel.language.corrections import is_about_manner
from timonel.language.stance import words_of
from timonel.learning import quotes
from timonel.learning.drafting import draft_from_words
from timonel.learning.exchanges import Message, exchange_of
from timonel.learning.intake import (
    Offered,
    Origin,
    Submission,
    Taken,
    amendment,
    awaits_witness,
    new_lesson,
    short_name,
    take,
    was_only_noticed,
)
from timonel.learning.likeness import bears_on
from timonel.learning.recent_calls import RecentCall, recent_calls
from timonel.learning.recent_work import RecentWork
from timonel.learning.reports import REMEMBER, LessonReport, Refusal, admit
from timonel.learning.verification import FixCheck, Mistake, Verified, Verifier
from timonel.lessons import changes
from timonel.lessons.files import LessonFiles
from timonel.lessons.model import Lesson, Proposal, Witness, WitnessKind
from timonel.settings.projects import GENERAL, Project
from timonel.store import state
from timonel.store.conversations import Conversation
from timonel.store.events import AGENT, TIMONEL, Event
from timonel.util.clock import to_iso
from timonel.util.errors import StoreError
from timonel.util.immutable import immutable
from timonel.util.processes import run_command
from timonel.util.text import one_line
from timonel.vault.note import NoteStatus, NoteType
from timonel.vault.pack_notes import is_from_pack

CHECK_PATIENCE_SECONDS = 10
_AROUND_CHARS = 600
_AROUND_CALLS = 5
_OUTPUT_KEPT = 400


@immutable
class Testimony:
    """With neither a witness nor a contradiction, there is no verdict."""

    reason: str
    witness: Witness | None = None
    contradiction: Witness | None = None
    message: str = ""  # the person's, if the quote was found in one
    is_mere_thanks: bool = False  # the agent made a lesson of "thanks", which is worth no question

    @property
    def quote(self) -> str:
        return self.witness.quote if self.witness else ""


@immutable
class ReportResult:
    status: str  # recorded, pending, duplicate or refused
    reason: str
    taken: Taken | None = None
    is_news: bool = False  # the lesson was just written or activated, and the person should hear of it
    rule_error: str = ""
    rule_note: str = ""  # why its rule was made milder
    fix_check: FixCheck | None = None


class Oracle:
    def __init__(self, core: Core, lessons: LessonFiles, auditor: Auditor, recent_work: RecentWork) -> None:
        self._core, self._lessons, self._auditor, self._recent_work = core, lessons, auditor, recent_work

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
            amended = await self._amended(report, testimony, project) if report.replaces else None
        except Refusal as refusal:
            cause = one_line(str(refusal), 500)
            refused = Event(
                "report_refused", actor=AGENT, cause=cause, session_id=conversation.id, project=project.name
            )
            await self._core.store.record(refused)
            return ReportResult("refused", str(refusal))
        result = await self._write(report, conversation, project, testimony, calls, amended)
        if slow and result.taken and awaits_witness(result.taken.lesson):
            self._core.background.spawn(self._settle(hearing, result.taken.lesson, conversation))
            return replace(result, is_news=False)  # the check will settle it
        return result

    async def _write(
        self,
        report: LessonReport,
        conversation: Conversation,
        project: Project,
        testimony: Testimony,
        calls: Sequence[RecentCall],
        amended: Lesson | None,
    ) -> ReportResult:
        store, message, counted = self._core.store, testimony.message, []
        with suppress(StoreError):
            counted = await store.read(lambda db: quotes.counted_for(db, conversation.id, message))
        lesson = _lesson_of(report, project.name, testimony)
        verified, fix_check = await self._verify(report, lesson, testimony, conversation, project)
        rule_error = "" if verified.rules else verified.fault
        offer = _offer_of(report, testimony, calls, verified)
        if amended and rule_error:  # its new text would contradict its old rule
            return ReportResult("refused", "Nothing was changed.", rule_error=rule_error)
        if amended:
            offer = offer or Proposal(author=report.author)
            offer = amendment(
                amended, replace(offer, quote=testimony.quote), lesson.body, retires=report.retires
            )
        submission = Submission(
            Origin.REPORTED,
            lesson,
            AGENT,
            None if amended else testimony.witness,
            offer if offer and (offer.adds or offer.amends) else None,
            name=short_name(report.lesson) if report.names == REMEMBER else "",
            counted=counted,
            known=amended,
        )
        async with self._lessons.writing(conversation.id) as writer:
            taken = await take(writer, submission)
        if not taken:
            return ReportResult("refused", "That lesson has just changed. Look it up, and call again.")
        if testimony.quote and conversation.id:
            with suppress(StoreError):
                await store.write(
                    lambda tx: quotes.note_counted(tx, conversation.id, taken.lesson.id, message)
                )
        note = verified.fault if verified.rules else ""
        return replace(
            _result_of(taken, testimony), rule_error=rule_error, rule_note=note, fix_check=fix_check
        )

    async def _amended(self, report: LessonReport, testimony: Testimony, project: Project) -> Lesson:
        """The lesson that the report would replace. Raises Refusal."""
        lesson = (await self._lessons.current()).get(report.replaces)
        if not (lesson and lesson.status is NoteStatus.ACTIVE and lesson.applies_to(project.name)):
            raise Refusal("`replaces` must be the id of an active lesson of this project.")
        if is_from_pack(lesson):  # an edit would end its upgrades
            raise Refusal(
                f"That is a pack's lesson. The user can end it with `timonel retire {lesson.short_id}`."
            )
        if not testimony.quote:
            raise Refusal(f"Only the user's own words can change a lesson. {testimony.reason}")
        return lesson

    async def _verify(
        self,
        report: LessonReport,
        lesson: Lesson,
        testimony: Testimony,
        conversation: Conversation,
        project: Project,
    ) -> tuple[Verified, FixCheck | None]:
        if not report.rule or report.retires:
            return Verified(), None
        policy = await self._auditor.policy_of(project, conversation.folder)
        verifier = Verifier(self._core, await self._lessons.current(), policy)
        typed_at = self._recent_work.message_time(conversation.id) or time.time()
        message = Message(conversation.host, conversation.id, testimony.message, typed_at)
        exchange = await exchange_of(self._core, self._recent_work, message) if conversation.host else None
        mistake = Mistake.UNSEEN if report.replaces else Mistake.UNSAID
        verified = await verifier.verify(
            report.rule, replace(lesson, quote=testimony.quote), exchange, mistake
        )
        return verified, FixCheck(verifier, exchange) if exchange else None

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
            return Testimony("Accepted as declared.", self._witness(WitnessKind.DECLARED))
        return testimony

    async def _check(self, report: LessonReport, conversation: Conversation, project: Project) -> Testimony:
        """Runs a check from the settings. The agent names it, and never supplies a command."""
        core, checks = self._core, self._auditor.policies.checks_for(project)
        name = next((name for name in checks if name.casefold() == report.evidence.casefold()), None)
        if not name:
            known = ", ".join(checks) or "it has none"
            return Testimony(f"evidencia must be the name of one of {project.name}'s checks ({known}).")
        if bool(conversation.host) and await core.store.read(
            lambda db: state.REMOTE.get(db, conversation.id)
        ):
            return Testimony(f"The check {name} is skipped, because the agent works on another machine.")
        if not project.folder:
            return Testimony(f"The check {name} has no folder to run in. Set projects.{project.name}.path.")
        seconds = core.settings.lessons.check_timeout_ms / 1000
        finished = await run_command(checks[name], project.folder, core.env, seconds)
        if finished.exit_code is None:
            return Testimony(f"The check {name} {finished.output.rstrip('.')}, which is no verdict.")
        witness = replace(
            self._witness(WitnessKind.CHECK),
            check=name,
            exit_code=finished.exit_code,
            output=finished.output[-_OUTPUT_KEPT:],
        )
        claims_success = report.type is NoteType.SUCCESS
        if (finished.exit_code == 0) == claims_success:
            return Testimony(f"Witnessed: {witness.summary}.", witness)
        accepted = (
            "Mend it and report again, or report an erro" if claims_success else "Report a sucesso instead"
        )
        reason = f"The verdict is contradicted: {witness.summary}. {accepted}. Its output:\n{finished.output}"
        return Testimony(reason, contradiction=witness)

    async def _quote(
        self, report: LessonReport, conversation: Conversation, project: Project, calls: Sequence[RecentCall]
    ) -> Testimony:
        now = self._core.clock()
        messages = await self._core.store.read(lambda db: quotes.recent(db, conversation, project.name, now))
        if report.type is NoteType.SUCCESS:
            latest = next(iter(messages), "")
            is_mere_thanks = bool(said := report.evidence or latest) and not words_of(said)
            reason = "Only a person or a check can confirm a success."
            return Testimony(reason, message=latest, is_mere_thanks=is_mere_thanks)
        names = report.names
        if not (quoted := quotes.find_quote(report.evidence, messages)):
            return Testimony(
                f"{names.evidence} is not in what the user typed lately. It must be their exact words: "
                f"{quotes.MIN_WORDS} or more, or a whole message."
            )
        around = [quoted.message[:_AROUND_CHARS], *map(str, calls[-_AROUND_CALLS:])]
        # To change their mind is to take the other side, and a person decides on any such change.
        if not report.replaces and not bears_on(quoted.sentence, report.lesson, around):
            reason = (
                f"The user typed that, but it does not say what {names.detail} says. "
                f"Write {names.detail} in their language and with their terms, and add nothing to it."
            )
            return Testimony(reason, message=quoted.message)
        witness = replace(self._witness(WitnessKind.QUOTE), quote=quoted.sentence)
        return Testimony("Witnessed by the user's own words.", witness, message=quoted.message)

    async def _settle(
        self, hearing: asyncio.Task[Testimony], written: Lesson, conversation: Conversation
    ) -> None:
        """Activates or retires a lesson when its slow check ends."""
        testimony = await hearing
        async with self._lessons.writing(conversation.id) as writer:
            lesson = writer.library.get(written.id)
            if not lesson or not awaits_witness(lesson) or lesson.body != written.body:
                return
            if testimony.witness:
                await writer.save(lesson, changes.vouch(lesson, testimony.witness), TIMONEL)
            elif testimony.contradiction and lesson.status is NoteStatus.PENDING:
                await writer.save(lesson, changes.retire(lesson, testimony.contradiction), TIMONEL)

    def _witness(self, kind: WitnessKind) -> Witness:
        return Witness(kind, to_iso(self._core.clock()))


def _lesson_of(report: LessonReport, project: str, testimony: Testimony) -> Lesson:
    always = report.always or (not report.rule and is_about_manner(testimony.quote))
    is_verified = testimony.witness and testimony.witness.kind != WitnessKind.DECLARED
    return new_lesson(
        report.body,
        # What is said in every context, outside any project, must follow the person into their projects.
        None if project == GENERAL and always else project,
        type=report.type,
        source=report.source,
        author=report.author,
        areas=(report.area,) if report.area else (),
        tags=tuple(report.tags),
        always=always,
        claimed_evidence="" if is_verified else report.evidence,
    )


def _offer_of(
    report: LessonReport, testimony: Testimony, calls: Sequence[RecentCall], verified: Verified
) -> Proposal | None:
    """The agent's rule or, for a witnessed correction that came with none, one that Timonel can draft."""
    if report.rule:
        offer = Proposal(author=report.author, reminds=bool(testimony.quote), adds=verified.rules)
        return offer if verified.rules else None
    drafts = (draft_from_words(words, calls) for words in (report.lesson, testimony.quote) if testimony.quote)
    return next((draft.offer for draft in drafts if draft), None)


def _result_of(taken: Taken, testimony: Testimony) -> ReportResult:
    lesson, before = taken.lesson, taken.before
    if taken.was_activated:
        return ReportResult("recorded", testimony.reason, taken, is_news=True)
    if taken.offered is Offered.WAITS and lesson.proposal and lesson.proposal.amends:
        return ReportResult("pending", "The lesson stays as it is until the user approves the change.", taken)
    if not before:
        reason = f"{testimony.reason} Until it is witnessed, it is not recalled."
        return ReportResult("pending", reason, taken, is_news=not testimony.is_mere_thanks)
    if was_only_noticed(lesson):
        return ReportResult("pending", f"{testimony.reason} The user's own sentence waits for them.", taken)
    is_counted = lesson.repeats > before.repeats or taken.is_repeat
    return ReportResult(
        "duplicate", f"Already known, and {lesson.status}." + " The repeat was counted." * is_counted, taken
    )
