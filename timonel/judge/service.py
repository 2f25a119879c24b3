"""The judge: a model's verdict on the standards that no rule expresses. Its failure is a SKIP."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from timonel.actions.model import Change
from timonel.audit import observations
from timonel.core import Core
from timonel.judge import breaches, material
from timonel.judge.asking import EARLIER, Asker, Question
from timonel.judge.breaches import Breach
from timonel.judge.material import Diff
from timonel.policy.findings import About, AuditResult, Finding, Verdict, excerpt_of, relative
from timonel.policy.policies import Policy
from timonel.policy.standards import MAX_TITLE
from timonel.rules.fields import RuleError
from timonel.settings.schema import JudgeSettings
from timonel.store.database import Database
from timonel.store.observations import Observation
from timonel.util.diagnosis import Diagnosis
from timonel.util.errors import BackendError, StoreError, describe
from timonel.util.literals import hide_opaque
from timonel.util.processes import Finished
from timonel.util.text import to_json
from timonel.util.translatable import gettext
from timonel.vault.note import Note
from timonel.vault.service import Vault

MAX_STANDARDS = 12
MAX_ANSWER_CHARS = 6000
_OBSERVATIONS = 2
_MAX_QUERY_CHARS = 2000
_MAX_FILE_NAMES = 50
_SMALL_CONTEXT = gettext(
    "the judge's context held only part of the lines or standards (raise OLLAMA_CONTEXT_LENGTH)"
)
_UNFINISHED = {
    "id": "unfinished-work",
    "text": "An answer must not explain away unfinished work: calling the task done while leaving part of it "
    "for later, or dismissing a failure as unrelated or out of scope with no evidence. Asking the user a "
    "question, or saying plainly what could not be done and why, is fine.",
}
_SAMPLE = Question(
    [{"id": "no-bare-except", "text": "Never catch every exception with a bare `except:`."}],
    {
        "files": [
            {"path": "sample.py", "lines": ["1+ try:", "2+     save(order)", "3+ except:", "4+     pass"]}
        ]
    },
)


class ModelJudge:
    def __init__(self, core: Core, vault: Callable[[], Vault]) -> None:
        self._core, self._vault = core, vault
        self._asker = Asker(core)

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
        diff_of = partial(material.diff_of, concerned, policy.scope, secrets=secrets)
        drafts = _Drafts(await self._described(notes), diff_of, limit)
        if (found := await self._verdict(drafts, policy, report, session_id)) is None:
            return []
        report.judged += concerned
        diff = drafts.diff
        if diff.unseen and drafts.lines == limit:
            report.skipped.append(
                gettext(
                    "the judge saw only the first {limit} added lines (audit.max_diff_lines)", limit=limit
                )
            )
        if (diff.unseen and drafts.lines < limit) or len(drafts.standards) < len(notes):
            report.skipped.append(_SMALL_CONTEXT)
        by_id = {note.id: note for note in notes}
        return [_finding(each, by_id[each.lesson], diff, policy, secrets) for each in found]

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
        ending = hide_opaque(excerpt_of(answer[-2 * MAX_ANSWER_CHARS :], 2 * MAX_ANSWER_CHARS))
        questions = (
            Question(
                [_UNFINISHED],
                {
                    "files": [{"path": "(answer)", "lines": [f"1+ {ending[-MAX_ANSWER_CHARS // part :]}"]}],
                    "changed_files": changed[: _MAX_FILE_NAMES // part],
                    "checks": checks,
                },
            )
            for part in (1, 2, 4)
        )
        # Every retry has other words, so a waiver is for the conversation's answers.
        place = Finding(
            _UNFINISHED["id"],
            gettext("The answer explains away unfinished work"),
            Verdict.BLOCK,
            About.ANSWER,
            policy.project.name,
            session_id,
            fix=gettext("Finish the work, or say plainly what is not done and why."),
        )
        found = await self._verdict(questions, policy, report, session_id)
        return [breaches.as_finding(each, place) for each in found or ()]

    async def try_sample(self, settings: JudgeSettings) -> Diagnosis:
        try:
            found = await self._asker.trial(_SAMPLE, settings)
        except BackendError as error:
            return Diagnosis(
                "judge", False, f"Judge unavailable: {error}.", "Mend [audit.judge] in the settings."
            )
        verdict = "BLOCK" if found else "PASS, though the sample breaks its standard"
        return Diagnosis("judge", True, f"{settings.model} gave a valid verdict: {verdict}.")

    async def aclose(self) -> None:
        await self._asker.aclose()

    async def _most_relevant(
        self, notes: list[Note], changes: Sequence[Change], report: AuditResult
    ) -> list[Note]:
        """Cuts the standards to the limit. Search only ranks them, since it misses too much to choose."""
        if len(notes) <= MAX_STANDARDS:
            return notes
        query = "\n".join(map(material.added_text, changes))[:_MAX_QUERY_CHARS]
        ranks = {note.id: rank for rank, note in enumerate(await self._vault().search(query, 1000))}
        report.problems.append(
            gettext(
                "More than {limit} standards apply to a change, and the judge gets the closest. "
                "Narrow them with `paths`, `language` or `trigger`.",
                limit=MAX_STANDARDS,
            )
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
        self, questions: Iterable[Question], policy: Policy, report: AuditResult, session_id: str
    ) -> list[Breach] | None:
        assert policy.audit.judge
        try:
            return await self._asker.verdict(questions, policy.audit.judge, session_id, policy.project.name)
        except BackendError as error:
            report.skipped.append(gettext("judge unavailable: {cause}", cause=describe(error)))
            return None


class _Drafts:
    """A question about changes, and ever shorter ones. The fields describe the last one that was taken."""

    diff: Diff

    def __init__(self, standards: list[dict[str, Any]], diff_of: Callable[[int], Diff], lines: int) -> None:
        self.standards, self._diff_of, self.lines = standards, diff_of, lines

    def __iter__(self) -> Iterator[Question]:
        while True:
            self.diff = self._diff_of(self.lines)
            question = Question(self.standards, {"files": self.diff.files})
            yield question
            shown = sum(len(file["lines"]) for file in self.diff.files)
            are_standards_longer = len(to_json(self.standards)) > len(question.prompt.text)
            if len(self.standards) > 1 and (are_standards_longer or shown == 1):
                self.standards = self.standards[:-1]
            elif shown > 1:
                self.lines = shown * 3 // 4
            else:
                return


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
                    gettext("{id} is not enforced: its `paths` are not in .gitignore syntax.", id=note.id)
                )
    return list(notes.values()), list(concerned.values())


def _describe(note: Note, seen: Sequence[Observation]) -> dict[str, Any]:
    described = {
        **breaches.described(note),
        "only_in": [*note.paths, *note.languages],
        EARLIER: [{"flagged": hide_opaque(each.bad), "mended_as": hide_opaque(each.good)} for each in seen],
    }
    return {name: value for name, value in described.items() if value}


def _finding(breach: Breach, note: Note, diff: Diff, policy: Policy, secrets: set[str]) -> Finding:
    change = diff.changes[breach.path]
    cited = dict(change.added).get(breach.line)
    # With no line that can be believed, the finding and its waiver are about all that was added.
    text = material.added_text(change) if cited is None else cited
    place = Finding(
        standard=note.id,
        title=excerpt_of(note.title, MAX_TITLE),
        verdict=Verdict.BLOCK,
        about=About.LINE,
        project=policy.project.name,
        text=text,
        path=relative(change.path, policy.scope),
        line=None if cited is None else breach.line,
        fix=excerpt_of(note.body),
        is_secret=any(secret in text for secret in secrets),
        change=change,
    )
    return breaches.as_finding(breach, place)
