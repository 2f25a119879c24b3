"""The judge: a model's verdict on the standards that no rule expresses. Its failure is a SKIP."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import astuple
from typing import Any

from timonel.actions.model import Change
from timonel.audit import observations
from timonel.audit.findings import About, AuditResult, Finding, Verdict, excerpt_of
from timonel.audit.policy import Policy
from timonel.audit.standards import MAX_TITLE
from timonel.core import Core
from timonel.judge import material, prompts
from timonel.judge.client import JudgeClient, Question, endpoint, key_of
from timonel.judge.material import Diff
from timonel.judge.prompts import JudgeVerdict
from timonel.policy.fields import RuleError
from timonel.settings.audit import JudgeSettings
from timonel.store import answers, state
from timonel.store.database import Database, Transaction
from timonel.store.events import Event
from timonel.store.observations import Observation
from timonel.util.diagnosis import Diagnosis
from timonel.util.errors import BackendError, StoreError
from timonel.util.literals import hide_opaque
from timonel.util.processes import Finished
from timonel.util.text import count, digest
from timonel.vault.note import Note
from timonel.vault.service import Vault

MAX_STANDARDS = 12
MAX_STANDARD_CHARS = 1500
MAX_ANSWER_CHARS = 6000
_OBSERVATIONS = 2
_MAX_QUERY_CHARS = 2000
_MAX_FILE_NAMES = 50
_SAMPLE = prompts.about_changes(
    [{"id": "no-bare-except", "text": "Never catch every exception with a bare `except:`."}],
    [{"path": "sample.py", "lines": ["1+ try:", "2+     save(order)", "3+ except:", "4+     pass"]}],
)


class Judge:
    def __init__(self, core: Core, vault: Callable[[], Vault]) -> None:
        self._core, self._vault = core, vault
        self._client = JudgeClient()

    async def review(
        self, changes: Sequence[Change], policy: Policy, report: AuditResult, session_id: str
    ) -> list[Finding]:
        """What could not be judged is added to the report."""
        notes, concerned = _applicable(changes, policy, report)
        if not notes:
            return []
        notes = await self._most_relevant(notes, concerned, report)
        secrets = {each.text for each in (*report.findings, *report.waived) if each.is_secret}
        limit = policy.audit.max_diff_lines
        diff = material.diff_of(concerned, policy.scope, limit, secrets)
        question = prompts.about_changes(await self._described(notes), diff.files)
        if not (judged := await self._verdict(question, policy, report, session_id)):
            return []
        report.judged += concerned
        if diff.unseen:
            report.skipped.append(f"the judge saw only the first {limit} added lines (audit.max_diff_lines)")
        note = next((note for note in notes if note.id == judged.standard), None)
        return [_finding(judged, note, diff, policy, secrets)] if note else []

    async def review_answer(
        self,
        answer: str,
        changed: Sequence[str],
        results: Mapping[str, Finished],
        policy: Policy,
        report: AuditResult,
        session_id: str,
    ) -> list[Finding]:
        outcomes = {None: "not verified", 0: "passed"}
        checks = {name: outcomes.get(result.exit_code, "failed") for name, result in results.items()}
        # Excuses come at the end.
        ending = excerpt_of(answer[-2 * MAX_ANSWER_CHARS :], 2 * MAX_ANSWER_CHARS)[-MAX_ANSWER_CHARS:]
        question = prompts.about_answer(hide_opaque(ending), changed[:_MAX_FILE_NAMES], checks)
        judged = await self._verdict(question, policy, report, session_id)
        if not judged or judged.verdict is Verdict.PASS:
            return []
        title, project = "The answer explains away unfinished work", policy.project.name
        fix = judged.fix or "Finish the work, or say plainly what is not done and why."
        # Every retry has other words, so a waiver is for the conversation's answers.
        return [
            Finding(
                judged.standard,
                title,
                judged.verdict,
                About.ANSWER,
                project,
                session_id,
                reason=judged.reason,
                fix=fix,
            )
        ]

    async def try_sample(self, settings: JudgeSettings) -> Diagnosis:
        try:
            judged = await self._ask(_SAMPLE, settings, "", "")
        except BackendError as error:
            return Diagnosis(
                "judge", False, f"Judge unavailable: {error}.", "Mend [audit.judge] in the settings."
            )
        caveat = ", though the sample breaks its standard" if judged.verdict is Verdict.PASS else ""
        return Diagnosis("judge", True, f"{settings.model} gave a valid verdict: {judged.verdict}{caveat}.")

    async def aclose(self) -> None:
        await self._client.aclose()

    async def _most_relevant(
        self, notes: list[Note], changes: Sequence[Change], report: AuditResult
    ) -> list[Note]:
        """Search only ranks an overflow: with a whole file for a query, it misses too much to choose."""
        if len(notes) <= MAX_STANDARDS:
            return notes
        query = "\n".join(map(material.added_text, changes))[:_MAX_QUERY_CHARS]
        ranks = {note.id: rank for rank, note in enumerate(await self._vault().search(query, 1000))}
        report.problems.append(
            f"More than {MAX_STANDARDS} standards apply to a change, and the judge gets the closest. "
            "Narrow them with `paths`, `language` or `trigger`."
        )
        ranked = sorted(notes, key=lambda note: (-material.narrowness(note), ranks.get(note.id, len(ranks))))
        return ranked[:MAX_STANDARDS]

    async def _described(self, notes: Sequence[Note]) -> list[dict[str, Any]]:
        def examples(db: Database) -> dict[str, list[Observation]]:
            return {note.id: observations.recent(db, note.id, _OBSERVATIONS) for note in notes}

        seen = {}
        with suppress(StoreError):
            seen = await self._core.store.read(examples)
        return [_describe(note, seen.get(note.id, [])) for note in notes]

    async def _verdict(
        self, question: Question, policy: Policy, report: AuditResult, session_id: str
    ) -> JudgeVerdict | None:
        settings = policy.audit.judge
        assert settings
        key = digest(endpoint(settings), settings.model, question.identity)
        try:
            if known := await self._recall(key):
                return known
            judged = await self._ask(question, settings, session_id, policy.project.name)
        except BackendError as error:
            report.skipped.append(f"judge unavailable: {error}")
            return None
        with suppress(StoreError):
            await self._core.store.write(lambda tx: answers.save_judge_verdict(tx, key, astuple(judged)))
        return judged

    async def _recall(self, key: str) -> JudgeVerdict | None:
        with suppress(StoreError):
            if fields := await self._core.store.read(lambda db: answers.judge_verdict(db, key)):
                verdict, *rest = fields
                return JudgeVerdict(Verdict(verdict), *rest)
        return None

    async def _ask(
        self, question: Question, settings: JudgeSettings, session_id: str, project: str
    ) -> JudgeVerdict:
        key = key_of(settings, self._core)
        await self._count_call(settings.daily_limit)
        started = time.perf_counter()
        try:
            judged = prompts.read_verdict(await self._client.ask(settings, key, question), question)
        except BackendError as error:
            await self._record(settings, Verdict.SKIP, str(error), session_id, project, started)
            raise
        await self._record(settings, judged.verdict, judged.reason, session_id, project, started)
        return judged

    async def _record(
        self,
        settings: JudgeSettings,
        verdict: Verdict,
        cause: str,
        session_id: str,
        project: str,
        started: float,
    ) -> None:
        taken = round((time.perf_counter() - started) * 1000, 2)
        await self._core.store.record(
            Event(
                "judge_asked",
                settings.model,
                to_state=verdict,
                cause=cause,
                session_id=session_id,
                project=project,
                duration_ms=taken,
            )
        )

    async def _count_call(self, limit: int) -> None:
        try:
            if limit and not await self._core.store.write(lambda tx: _take_one(tx, limit)):
                raise BackendError(
                    f"today's limit of {count(limit, 'call')} is used up (audit.judge.daily_limit)"
                )
        except StoreError:
            raise BackendError("its daily limit cannot be kept while the database is down") from None


def _applicable(
    changes: Sequence[Change], policy: Policy, report: AuditResult
) -> tuple[list[Note], list[Change]]:
    """The standards that apply to any of the changes, and the changes that any of them applies to."""
    notes, concerned = {}, {}
    for change in changes:
        for note in policy.standards.for_judge:
            try:
                if material.applies(note, change, policy.scope):
                    notes[note.id], concerned[change.path] = note, change
            except RuleError:
                report.problems.append(
                    f"{note.id} is not enforced: its `paths` are not in .gitignore syntax."
                )
    return list(notes.values()), list(concerned.values())


def _describe(note: Note, seen: Sequence[Observation]) -> dict[str, Any]:
    described = {
        "id": note.id,
        "title": excerpt_of(note.title, MAX_TITLE),
        "text": excerpt_of(note.body, MAX_STANDARD_CHARS),
        "only_in": [*note.paths, *note.languages],
        prompts.EARLIER: [
            {"flagged": hide_opaque(each.bad), "mended_as": hide_opaque(each.good)} for each in seen
        ],
    }
    return {name: value for name, value in described.items() if value}


def _finding(judged: JudgeVerdict, note: Note, diff: Diff, policy: Policy, secrets: set[str]) -> Finding:
    path = judged.path if judged.path in diff.changes else next(iter(diff.changes))
    change = diff.changes[path]
    cited = dict(change.added).get(judged.line)
    # With no line that can be believed, the finding and its waiver are about all that was added.
    text = material.added_text(change) if cited is None else cited
    return Finding(
        standard=note.id,
        title=excerpt_of(note.title, MAX_TITLE),
        verdict=judged.verdict,
        about=About.LINE,
        project=policy.project.name,
        text=text,
        path=path,
        line=None if cited is None else judged.line,
        reason=judged.reason and f"The judge: {judged.reason}",
        fix=judged.fix or excerpt_of(note.body),
        is_secret=any(secret in text for secret in secrets),
        change=change,
    )


def _take_one(tx: Transaction, limit: int) -> bool:
    """Counted before the call and inside one transaction, so that no two processes share the last one."""
    today = tx.now.date().isoformat()
    used = state.JUDGE_CALLS.get(tx.db).get(today, 0)
    if used < limit:
        state.JUDGE_CALLS.set(tx, {today: used + 1})
    return used < limit
