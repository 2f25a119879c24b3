"""What an agent reports, and the first steps of the write gate: the allow-list, the schema and masking."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

from timonel.lessons.model import READER, TASK_HEADING
from timonel.store.events import AGENT, TIMONEL
from timonel.util.errors import TimonelError
from timonel.util.immutable import immutable
from timonel.util.scrub import scrub
from timonel.util.text import fold, one_line, printable
from timonel.vault.note import NoteType

SOURCES = ("chairman_aprovou", "chairman_corrigiu", "metrica_objetiva")
VERDICTS = {"sucesso": NoteType.SUCCESS, "success": NoteType.SUCCESS} | dict.fromkeys(
    ("erro", "falha", "error", "failure"), NoteType.ERROR
)
MAX_FIELD = 10_000
MAX_TAGS = 20


class Refusal(TimonelError):
    """Nothing was written. The message says what would be accepted."""


class ArgumentNames(NamedTuple):
    """What a tool calls the parts of a report, so that a reply can name them."""

    detail: str
    evidence: str
    rule: str


REPORTAR_RESULTADO = ArgumentNames("detalhe", "evidencia", "regra")
REMEMBER = ArgumentNames("lesson", "quote", "rule")


@immutable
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
    rule: object = None  # as the agent wrote it
    always: bool = False
    names: ArgumentNames = REPORTAR_RESULTADO
    replaces: str = ""  # the id of the lesson that it amends
    retires: bool = False

    @classmethod
    def of_correction(cls, lesson: str, quote: str, rule: object = None, always: bool = False) -> Self:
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
        return AGENT if name in ("", TIMONEL, READER) else name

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
    if report.retires and not report.replaces:
        raise Refusal("Give `replaces`, the id of the lesson to retire.")
    if report.names != REMEMBER and not (admitted.task and admitted.detail):
        raise Refusal("Give tarefa (what was asked) and detalhe (the lesson, as advice for next time).")
    return admitted


def _text(name: str, value: str, limit: int = MAX_FIELD) -> str:
    if len(value) > limit:
        raise Refusal(f"{name} is over {limit:,} characters. Shorten it.")
    return scrub(printable(value)).strip()
