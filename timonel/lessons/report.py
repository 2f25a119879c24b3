"""The first steps of the write gate: the allow-list, the schema and scrubbing."""

import json
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from timonel.util.errors import TimonelError
from timonel.util.scrub import scrub, scrub_value
from timonel.util.text import clip, fold, one_line, printable, to_json
from timonel.vault.note import Note, NoteType

SOURCES = ("chairman_aprovou", "chairman_corrigiu", "metrica_objetiva")
VERDICTS = {"sucesso": NoteType.SUCCESS, "success": NoteType.SUCCESS} | dict.fromkeys(
    ("erro", "falha", "error", "failure"), NoteType.ERROR
)
MAX_FIELD = 10_000
MAX_TAGS = 20
_MAX_TITLE = 90
_TASK_MARK = "\n\nTask: "
_TOKEN = re.compile(r"(?<![\w-])--?\w+|\w+|!=+|[<>=~+*&|^%/\\$@#]+")
_FILLER = frozenset(("a", "an", "the", "el", "la", "los", "las", "un", "una", "o", "os", "as", "um", "uma"))


class Refusal(TimonelError):
    """Nothing was written. The message says what would be accepted."""


@dataclass(frozen=True)
class LessonReport:
    """`reportar_resultado`'s arguments, in English."""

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

    @property
    def type(self) -> NoteType:
        return VERDICTS[self.verdict]

    @property
    def lesson(self) -> str:
        """A few words, such as "it worked", mean nothing without their task."""
        return self.detail if len(self.detail.split()) >= 4 else f"{one_line(self.task, 200)}: {self.detail}"

    @property
    def body(self) -> str:
        return f"{self.lesson}{_TASK_MARK}{self.task}" + (f"\n\nResult: {self.result}" if self.result else "")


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
        detail=_text("detalhe", report.detail),
        area=one_line(_text("braco", report.area, 200), 200),
        evidence=_text("evidencia", report.evidence),
        tags=list(dict.fromkeys(filter(None, tags))),
    )
    if not admitted.task or not admitted.detail:
        raise Refusal("Give tarefa (what was asked) and detalhe (the lesson, as advice for next time).")
    return admitted


def admit_rule(rule: Mapping[str, Any]) -> dict[str, Any]:
    """A proposed rule, scrubbed, once it has passed its own examples."""
    from timonel.policy.compiler import compile_rule

    if len(text := to_json(rule)) > MAX_FIELD:
        raise Refusal(f"regra is over {MAX_FIELD:,} characters. Shorten it.")
    scrubbed = {key.lower(): value for key, value in scrub_value(json.loads(text)).items()}
    if missing := [key for key in ("fix", "bad", "good") if not scrubbed.get(key)]:
        raise Refusal(
            f"regra lacks {' and '.join(missing)}. It needs a fix, and lists of bad and good examples."
        )
    compile_rule(scrubbed)
    return scrubbed


def title_of(lesson: str) -> str:
    sentence = re.split(r"(?<=[.!?])\s++(?![a-z])|\n", lesson.strip(), maxsplit=1)[0]
    return clip(one_line(sentence, MAX_FIELD).lstrip("#{< ").rstrip("."), _MAX_TITLE) or "Lesson"


def lesson_of(note: Note) -> str:
    """Without the task and the result that gave rise to it."""
    return note.body.partition(_TASK_MARK)[0]


def wording(text: str) -> list[str]:
    """Two lessons are the same when this is. Order, operators and a flag's case all change the meaning."""
    tokens = _TOKEN.findall(unicodedata.normalize("NFC", text.partition(_TASK_MARK)[0]))
    words = (token if token.startswith("-") else fold(token) for token in tokens)
    return [word for word in words if word not in _FILLER]


def _text(name: str, value: str, limit: int = MAX_FIELD) -> str:
    if len(value) > limit:
        raise Refusal(f"{name} is over {limit:,} characters. Shorten it.")
    return scrub(printable(value)).strip()
