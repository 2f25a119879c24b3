"""The few lines in which a person is told of a lesson, or asked about its rule."""

from timonel.core import Core
from timonel.lessons import messages
from timonel.lessons.effects import flagged_today, stopped_before
from timonel.lessons.pairs import Pair, short_id
from timonel.lessons.report import lesson_of
from timonel.lessons.view import quote_of, users_words
from timonel.policy.compiler import compiled
from timonel.policy.wording import in_words
from timonel.store.events import TIMONEL
from timonel.util.text import one_line
from timonel.util.translatable import joined
from timonel.vault.note import Note, NoteStatus
from timonel.vault.snapshot import Snapshot

_SHOWN = 160


async def news_of(pair: Pair, snapshot: Snapshot, core: Core, prefix: str, *, is_repeat: bool = False) -> str:
    """It ends in one question at most."""
    lesson, subject = pair.lesson, pair.subject
    lines: list[str] = []
    if subject.rule and subject.status is NoteStatus.PENDING:
        lines = await _about_rule(pair, snapshot, core)
        if is_repeat:
            lines.insert(2, messages.SAID_AGAIN_BRIEFLY)
        ending = [
            messages.TO_ENFORCE_HELD if subject.meta.get("held") else messages.TO_ENFORCE,
            messages.TO_DROP,
        ]
    elif lesson.status is NoteStatus.RETIRED:
        ending = [messages.RETIRED_BEFORE]
    elif lesson.status is NoteStatus.PENDING:
        opening = messages.CORRECTION_NOTICED if _is_in_persons_words(lesson) else messages.LESSON_PROPOSED
        ending = [opening, messages.TO_KEEP, messages.TO_DROP]
    elif is_repeat and pair.rules:
        ending = [messages.SAID_AGAIN_DESPITE_RULE, messages.OFFER_NEVER]
    elif is_repeat:
        ending = [messages.SAID_AGAIN, messages.OFFER_NEVER, *[messages.OFFER_PIN] * (not lesson.always)]
    elif users_words(lesson):
        ending = [messages.SAVED_FROM_WORDS, *[messages.SENT_ALWAYS] * lesson.always, messages.TO_UNDO]
    else:
        return ""
    return joined("\n", [*lines, told(lesson, prefix, *ending)])


def told(note: Note, prefix: str, *sentences: str, **more: object) -> str:
    """The sentences, a line each, with the note's own parameters filled in."""
    facts = {
        "prefix": prefix,
        "id": short_id(note),
        "scope": ", ".join(note.projects) or messages.EVERY_PROJECT,
        "lesson": _shown(lesson_of(note) or note.title),
        "words": _shown(quote_of(note)),
        "rule": rule_in_words(note),
    }
    return joined("\n", (sentence.format_map(facts | more) for sentence in sentences))


def rule_in_words(note: Note) -> str:
    rule = compiled(note.rule) if note.rule else ""
    return (
        in_words(rule) if not isinstance(rule, str) else rule and messages.RULE_IS_BROKEN.format(problem=rule)
    )


async def _about_rule(pair: Pair, snapshot: Snapshot, core: Core) -> list[str]:
    note, lesson = pair.subject, pair.lesson
    origin = messages.RULE_OF_YOUR_WORDS if _is_in_persons_words(lesson) else messages.RULE_OF_LESSON
    fix = one_line(str((note.rule or {}).get("fix", "")), _SHOWN)
    facts = {
        "lesson": _shown(lesson_of(lesson) or lesson.title),
        "words": _shown(quote_of(lesson)),
        "fix": fix,
    }
    lines = [told(note, "", sentence, **facts) for sentence in (messages.RULE_PROPOSED, origin)]
    return [
        *lines,
        joined(
            " ", filter(None, [await stopped_before(note, snapshot, core), await flagged_today(note, core)])
        ),
    ]


def _is_in_persons_words(lesson: Note) -> bool:
    return lesson.meta.get("reported_by") == TIMONEL


def _shown(text: str) -> str:
    return one_line(text, _SHOWN).removesuffix(".")
