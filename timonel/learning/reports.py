"""What an agent reports, and the first steps of the write gate: the allow-list, the schema and masking."""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from timonel.learning.recent_calls import RecentCall
from timonel.lessons.model import TASK_HEADING
from timonel.policy.compiler import WrittenRule
from timonel.policy.drafts import check_draft
from timonel.policy.rule import parse_rule
from timonel.store.events import AGENT, TIMONEL
from timonel.util.errors import TimonelError
from timonel.util.scrub import MASK, scrub, scrub_value
from timonel.util.text import fold, one_line, printable, to_json
from timonel.vault.note import NoteType

SOURCES = ("chairman_aprovou", "chairman_corrigiu", "metrica_objetiva")
VERDICTS = {"sucesso": NoteType.SUCCESS, "success": NoteType.SUCCESS} | dict.fromkeys(
    ("erro", "falha", "error", "failure"), NoteType.ERROR
)
MAX_FIELD = 10_000
MAX_TAGS = 20
_MAX_FIX = 300


class Refusal(TimonelError):
    """Nothing was written. The message says what would be accepted."""


class ArgumentNames(NamedTuple):
    """What a tool calls the parts of a report, so that a reply can name them."""

    detail: str
    evidence: str
    rule: str


REPORTAR_RESULTADO = ArgumentNames("detalhe", "evidencia", "regra")
REMEMBER = ArgumentNames("lesson", "quote", "rule")


@dataclass(frozen=True)
class LessonReport:
    """`reportar_resultado`'s arguments, in English. `remember` gives no task."""

    agent: str
    task: str
    result: str
    verdict: str
    detail: str
    source: str
    tags: Sequence[str] = ()
    area: str = ""
    evidence: str = ""
    rule: Mapping[str, Any] | None = None
    always: bool = False
    names: ArgumentNames = REPORTAR_RESULTADO

    @classmethod
    def of_correction(
        cls, lesson: str, quote: str, rule: Mapping[str, Any] | None = None, always: bool = False
    ) -> Self:
        source = "chairman_corrigiu"
        return cls(
            "", "", "", "erro", lesson, source, evidence=quote, rule=rule, always=always, names=REMEMBER
        )

    @property
    def type(self) -> NoteType:
        return VERDICTS[self.verdict]

    @property
    def author(self) -> str:
        name = one_line(self.agent, 200)
        return AGENT if name in ("", TIMONEL) else name

    @property
    def lesson(self) -> str:
        """A few words, such as "it worked", mean nothing without their task."""
        stands_alone = len(self.detail.split()) >= 4 or not self.task
        return self.detail if stands_alone else f"{one_line(self.task, 200)}: {self.detail}"

    @property
    def body(self) -> str:
        if not self.task:
            return self.lesson
        return f"{self.lesson}{TASK_HEADING}{self.task}" + (
            f"\n\nResult: {self.result}" if self.result else ""
        )


def admit(report: LessonReport) -> LessonReport:
    source, verdict = fold(report.source.strip()[:50]), fold(report.verdict.strip()[:50])
    if source not in SOURCES:
        raise Refusal(
            f"fonte_veredito must be one of: {', '.join(SOURCES)}. Your own judgement is not a verdict: "
            "wait for the user's, or name a check."
        )
    if verdict not in VERDICTS:
        raise Refusal(f"veredito must be one of: {', '.join(VERDICTS)}.")
    if len(report.tags) > MAX_TAGS:
        raise Refusal(f"Give {MAX_TAGS} tags at most.")
    tags = (re.sub(r"[\s,;]+", "-", _text("tags", tag, 60).lstrip("#")) for tag in report.tags)
    admitted = replace(
        report,
        source=source,
        verdict=verdict,
        agent=_text("agente", report.agent, 200),
        task=_text("tarefa", report.task),
        result=_text("resultado", report.result),
        detail=_text(report.names.detail, report.detail),
        area=one_line(_text("braco", report.area, 200), 200),
        evidence=_text(report.names.evidence, report.evidence),
        tags=list(dict.fromkeys(filter(None, tags))),
    )
    if report.names == REMEMBER and not admitted.detail:
        raise Refusal("Give the lesson, as an instruction for next time.")
    if report.names != REMEMBER and not (admitted.task and admitted.detail):
        raise Refusal("Give tarefa (what was asked) and detalhe (the lesson, as advice for next time).")
    return admitted


def admit_rule(
    keys: Mapping[str, Any], lesson: str, name: str, calls: Sequence[RecentCall], checks: Collection[str]
) -> WrittenRule:
    """The agent's rule, masked, once it passes its examples. A call that it catches can serve as one.

    `name` is the tool's argument that held it. Raises Refusal or RuleError.
    """
    if len(text := to_json(keys)) > MAX_FIELD:
        raise Refusal(f"{name} is over {MAX_FIELD:,} characters. Shorten it.")
    rule = {key.lower(): value for key, value in scrub_value(json.loads(text)).items() if value is not None}
    rule["fix"] = rule.get("fix") or one_line(lesson, _MAX_FIX)
    if any(MASK in str(value) for key, value in rule.items() if key not in ("fix", "bad", "good")):
        raise Refusal(
            f"{name} would match a secret, or its mask. Leave that value out, or write `.*` for it."
        )
    if not rule.get("bad"):
        parsed = parse_rule(rule)
        rule["bad"] = [example for call in calls if (example := call.example_for(parsed))][-1:]
    if not rule["bad"]:
        raise Refusal(f"{name} catches none of your last calls. Add `bad`, a list of what it catches.")
    written = WrittenRule(rule)
    check_draft(written.checked(), [call.tool for call in calls], checks)
    return written


def _text(name: str, value: str, limit: int = MAX_FIELD) -> str:
    if len(value) > limit:
        raise Refusal(f"{name} is over {limit:,} characters. Shorten it.")
    return scrub(printable(value)).strip()
