"""What an audit finds."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Any

from timonel.actions.model import Change
from timonel.lessons.model import Lesson
from timonel.rules.globs import Scope
from timonel.rules.matchers.base import About as About
from timonel.rules.rule import RuleAction
from timonel.util.immutable import immutable
from timonel.util.scrub import MASK, scrub
from timonel.util.text import digest, legible, one_line

MAX_EXCERPT = 200
_SCRUBBED_CHARS = 2000  # more than is shown, so that a secret is never cut before it is scrubbed


class Verdict(StrEnum):
    """Mildest first."""

    PASS = "PASS"
    SKIP = "SKIP"
    WARN = "WARN"
    BLOCK = "BLOCK"


@immutable
class Finding:
    standard: str  # a note's id, except for a check or an answer
    title: str
    verdict: Verdict
    about: About
    project: str
    text: str = field(repr=False)  # as it was written, so it may hold a secret: show `excerpt`
    path: str = ""  # relative to the project's folder
    line: int | None = None
    reason: str = ""
    fix: str = ""
    is_secret: bool = False
    change: Change | None = field(default=None, repr=False, compare=False)
    action: RuleAction | None = None  # its rule's. The judge's findings and the stop checks' have none
    has_conditions: bool = False
    waiver_scope: str = ""  # what a waiver is for, in place of `text`, where a retry has other words
    pass_id: str = ""
    mended: tuple[str, str] | None = None  # an earlier break of the standard, and what replaced it
    rule_version: str = ""  # a digest of its rule's keys
    former_ids: tuple[str, ...] = ()  # of its lesson. Waivers and records under them still count
    lesson: Lesson | None = field(default=None, repr=False, compare=False)  # for a rule's finding

    @property
    def lesson_ids(self) -> tuple[str, ...]:
        return self.standard, *self.former_ids

    @property
    def fingerprint(self) -> str:
        return self.fingerprints[0]

    @property
    def fingerprints(self) -> list[str]:
        """One for each of the lesson's ids. The line's number and indentation change, and are left out."""
        text = self.waiver_scope or " ".join(self.text.split())
        return [digest(name, self.project, self.path, text) for name in self.lesson_ids]

    @property
    def excerpt(self) -> str:
        return MASK if self.is_secret and not self.names_a_file else excerpt_of(self.text)

    @property
    def names_a_file(self) -> bool:
        return self.about in (About.PATH, About.READ)

    @property
    def quotes_the_call(self) -> bool:
        return self.about in (About.TOOL, About.COMMAND)

    @property
    def rule_action(self) -> str:
        return (self.action or self.verdict.lower()).lower()

    @property
    def is_reminder(self) -> bool:
        return self.action is RuleAction.REMIND

    @property
    def mildness(self) -> int:
        return list(RuleAction).index(self.action or RuleAction.BLOCK)

    @property
    def breaks_a_note(self) -> bool:
        return self.about not in (About.CHECK, About.ANSWER)

    def as_reminder(self) -> "Finding":
        return replace(self, action=RuleAction.REMIND)

    def as_json(self) -> dict[str, Any]:
        return {
            "id": self.pass_id,
            "standard": self.standard,
            "title": self.title,
            "verdict": self.verdict.value,
            "action": self.rule_action,
            "path": self.path,
            "line": self.line,
            "text": self.excerpt,
            "reason": self.reason,
            "fix": self.fix,
        }


@dataclass
class AuditResult:
    findings: list[Finding] = field(default_factory=list)
    waived: list[Finding] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # what should have been audited and was not, and why
    exempt: list[str] = field(default_factory=list)  # what the settings leave out
    problems: list[str] = field(default_factory=list)  # broken rules and untrusted files, for the person
    news: list[str] = field(default_factory=list)  # what the person has not yet been told of those
    changes: list[Change] = field(default_factory=list)  # those that were audited
    judged: list[Change] = field(default_factory=list)  # those on which the judge gave a verdict
    commands: int = 0
    project: str = ""
    store_failed: bool = False

    @property
    def verdict(self) -> Verdict:
        is_unaudited = self.skipped or (self.exempt and not self.changes and not self.commands)
        verdicts = [Verdict.SKIP if is_unaudited else Verdict.PASS, *(it.verdict for it in self.findings)]
        return max(verdicts, key=list(Verdict).index)

    @property
    def blocking(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.verdict is Verdict.BLOCK]

    @property
    def is_worth_recording(self) -> bool:
        """A call that only reads, and breaks no rule, would bury the rest of the log."""
        return bool(self.changes or self.commands or self.skipped or self.findings or self.waived)

    def goes_ahead(self, can_ask: bool) -> bool:
        """Whether the call may run, either at once or after the host has asked the person."""
        return all(can_ask and finding.action is RuleAction.ASK for finding in self.blocking)

    def as_json(self, limit: int | None = None) -> dict[str, Any]:
        findings = [finding.as_json() for finding in self.findings[:limit]]
        extras = {
            "more_findings": len(self.findings) - len(findings),
            "skipped": unique([*self.skipped, *self.exempt]),
            "problems": unique(self.problems),
        }
        return {"verdict": self.verdict.value, "findings": findings} | {k: v for k, v in extras.items() if v}


def unique(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(texts))


def excerpt_of(text: str, limit: int = MAX_EXCERPT) -> str:
    longest = limit + _SCRUBBED_CHARS
    return one_line(scrub(text if len(text) <= longest else text.strip()[:longest]), limit)


def relative(path: Path, scope: Scope) -> str:
    """Outside the project only the file's name is kept, since observations travel to other machines."""
    return legible(scope.name_of(path) if scope.root_of(path) else path.name)
